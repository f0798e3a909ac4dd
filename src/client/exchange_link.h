#pragma once

#include <poll.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "os/descriptor.h"
#include "wire/frame.h"
#include "wire/pmi_messages.h"
#include "wire/stream_messages.h"

namespace gangway {

// One end of the exchange between srun and gangway-pmi on a node. Each message arrives once and in order,
// however often the connection under it breaks and is replaced. Nothing here waits.
class ExchangeLink {
 public:
  enum class End : std::uint8_t { Hub, Node };
  // Many links can send one copy.
  using Payload = std::shared_ptr<const std::string>;
  using Taker = std::function<void(wire::pmi::Message message, std::string payload)>;

  explicit ExchangeLink(End end) : end_{end} {}
  static Payload pack(std::string_view bytes);

  // In place of any earlier connection.
  void connect(os::Descriptor socket);
  [[nodiscard]] bool is_connected() const { return static_cast<bool>(socket_); }
  void send(const wire::pmi::Message& message, Payload payload = nullptr);

  // Sends what the socket takes, and says what to wait for.
  pollfd flush();
  void read(const Taker& take);

 private:
  void fill();
  bool take_segment(const wire::stream::Segment& segment);
  void forget_taken();
  // From the first byte that the other end is not known to have.
  void resume();
  void take_messages(const Taker& take);

  End end_;
  os::Descriptor socket_;
  wire::FrameReader segments_;
  std::string unsent_;
  // The keeper reads the hub's Attach before it hands the socket on, and would swallow what followed.
  bool may_speak_ = false;
  bool owes_word_ = false;

  // What the other end may not have, from `held_offset_` on. The first `next_part_` parts have been sent, and
  // `next_byte_` bytes of the one after; `sent_` is the same place as an offset.
  std::deque<Payload> held_;
  std::uint64_t held_offset_ = 0;
  std::size_t next_part_ = 0;
  std::size_t next_byte_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t taken_ = 0;

  std::uint64_t received_ = 0;
  wire::FrameReader messages_;
  std::string payload_;
};

}  // namespace gangway
