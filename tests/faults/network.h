#pragma once

#include <map>
#include <optional>

#include "faults/world.h"
#include "os/descriptor.h"
#include "wire/frame.h"

namespace gangway::faults {

// Where the controller listens for other hosts. Every other address is the path of a Unix socket.
inline constexpr std::string_view kPort = "port";

// One end of a connection, or a listener.
struct Socket {
  struct Packet {
    enum class Kind : std::uint8_t { Open, Bytes, Close } kind;
    std::string bytes;
    Time sent{};
    Time due{};
  };

  int descriptor = 0;
  Process& owner;
  // Its own, so that no draw depends on the order in which a daemon writes to its sockets.
  Random random;
  Socket* peer = nullptr;
  bool is_remote = false;
  bool is_closed = false;
  // Nothing follows what is in `input`.
  bool peer_has_gone = false;
  // Whatever it sends is lost.
  bool is_broken = false;
  wire::FrameReader input;
  std::uint32_t messages_read = 0;
  std::deque<Packet> in_flight;
  // For a listener.
  std::vector<Socket*> callers;
  // Called as its owner, some time after any change.
  std::function<void()> on_ready;
  bool is_woken = false;
};

// Unix sockets, whose bytes and closes arrive at once, and TCP, which keeps order and loses only a
// connection's tail. There is one at a time.
class Network {
 public:
  static constexpr int kFirstDescriptor = 1 << 24;

  Network();
  ~Network();

  // These are the running process's.
  os::Descriptor listen(std::string_view address);
  Result<os::Descriptor> connect(std::string_view address);
  Socket& find(int descriptor) { return sockets_.at(descriptor - kFirstDescriptor); }

  void send(Socket& socket, std::string_view frames);
  // The next whole message, which lasts until the next event.
  std::optional<std::string_view> receive(Socket& socket);
  void close(Socket& socket);
  static void wake(Socket& socket);
  [[nodiscard]] bool has_backlog(const Socket& socket) const { return socket.in_flight.size() > window_; }

  // Without power, its host tells nobody.
  void kill(Process& process, bool has_power = true);
  // One connection between hosts fails, and each end learns of it in its own time.
  void break_connection();
  [[nodiscard]] std::size_t connections_of(const Process& process) const;

  // Sees each message as it is read.
  std::function<void(const Socket& to, std::string_view message)> tap;

 private:
  Socket& add_socket(Process& owner);
  bool join(Socket& caller, std::string_view address);
  void launch(Socket& socket, Socket::Packet packet);
  void carry_first(Socket& socket);
  static void reset_after(Socket& socket, Time delay);

  std::uint64_t seed_;
  // So many packets fit in a socket's buffer.
  std::size_t window_;
  std::deque<Socket> sockets_;
  std::map<std::string, Socket*, std::less<>> listeners_;
};

Network& network();

}  // namespace gangway::faults
