#pragma once

#include <cstdint>
#include <string>

#include "wire/frame.h"
#include "wire/stream_messages.h"

namespace gangway {

// One end of a forwarded X connection, between a local socket, of the X client or the X server, and a link to
// the other end. Each byte arrives once and in order, however often the link is replaced. Nothing here waits.
class DisplayTunnel {
 public:
  enum class End : std::uint8_t { Client, Node };
  enum class State : std::uint8_t { Open, LinkBroke, Over };

  explicit DisplayTunnel(End end) : end_{end} {}

  // Call it for each new link.
  void begin_link();
  // Moves what can be moved. `link` is negative while there is none.
  State turn(int local, int link);
  // For poll or epoll.
  [[nodiscard]] short local_events() const;
  [[nodiscard]] short link_events() const;

 private:
  State read_link(int link);
  bool take(const wire::stream::Segment& segment);
  void serve_local(int local);
  void write_link(int link);
  [[nodiscard]] std::uint64_t taken() const { return received_ - inbox_.size(); }

  End end_;
  wire::FrameReader frames_;
  std::string unsent_;
  // The keeper reads the Attach before it hands the link on, and would swallow what followed.
  bool may_speak_ = false;
  bool owes_word_ = false;

  // From the local socket: what the other end may not have taken, from `held_offset_` on.
  std::string held_;
  std::uint64_t held_offset_ = 0;
  std::uint64_t sent_ = 0;
  bool has_ended_ = false;
  bool end_was_sent_ = false;

  // For the local socket: the last of the `received_` bytes.
  std::string inbox_;
  std::uint64_t received_ = 0;
  std::uint64_t told_taken_ = 0;
  bool other_has_ended_ = false;
};

}  // namespace gangway
