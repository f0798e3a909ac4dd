#pragma once

// The daemons' event loop. Asio stays behind these classes, because each file that includes it is slow to
// compile. All of it is for the loop's own thread, but `Loop::post`.

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "os/descriptor.h"

namespace boost::asio {
class io_context;
}

namespace gangway::net {

class TlsSession;
struct Identity;

class Loop {
 public:
  Loop();
  ~Loop();

  // Until `stop`.
  void run();
  void stop();
  // From any thread.
  void post(std::function<void()> work);
  void on_signals(const std::vector<int>& signals, const std::function<void(int)>& handler);
  // For a file that uses Asio itself.
  boost::asio::io_context& context();

 private:
  friend class Timer;
  friend class Listener;
  friend class Channel;
  struct Inner;
  std::unique_ptr<Inner> inner_;
};

// On the monotonic clock. Nothing is called once it is cancelled, set again or destroyed.
class Timer {
 public:
  explicit Timer(Loop& loop);
  ~Timer();

  void after(Duration delay, std::function<void()> work);
  void cancel();

 private:
  struct Inner;
  std::shared_ptr<Inner> inner_;
};

// Accepts connections until it is destroyed, and pauses while the process is out of descriptors.
class Listener {
 public:
  Listener(Loop& loop, os::Descriptor listening, std::function<void(os::Descriptor)> on_connection);
  ~Listener();

 private:
  struct Inner;
  std::shared_ptr<Inner> inner_;
};

// Framed messages over a connected socket. Destroying it closes the socket, after which no handler is called;
// a handler may do so.
class Channel {
 public:
  struct Handlers {
    std::function<void(std::string_view message)> on_message;
    // The peer has gone, or broke the framing. Called once.
    std::function<void(const Error& why)> on_closed;
    // All that had to wait in `send` has been written. May be empty.
    std::function<void()> on_drained;
    // So many bytes of a message have come, and the rest has not. May be empty.
    std::function<void(std::size_t bytes)> on_partial;
  };

  Channel(Loop& loop, os::Descriptor socket, Handlers handlers);
  // The socket may still be connecting.
  Channel(Loop& loop, os::Descriptor socket, std::unique_ptr<TlsSession> tls, Handlers handlers);
  // Takes over a connection, which a handler of `other` may do.
  Channel(Channel&& other, Handlers handlers);
  ~Channel();

  // Null without TLS, and while the peer has shown no certificate.
  [[nodiscard]] const Identity* peer() const;

  // Whole frames (wire/frame.h). Writes at once what the socket takes, and queues the rest. Calls no handler.
  void send(std::string_view frames);
  // Bytes queued.
  [[nodiscard]] std::size_t backlog() const;
  // Asks the kernel, so on one host it knows before `on_closed` is called.
  [[nodiscard]] bool peer_has_gone() const;
  // While paused it delivers no messages, and does not notice that the peer has gone.
  void pause_reading(bool paused);

 private:
  struct Inner;
  std::shared_ptr<Inner> inner_;
};

}  // namespace gangway::net
