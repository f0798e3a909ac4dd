#include "client/display_tunnel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "client/segment_in.h"

namespace gangway {
namespace {

namespace stream = wire::stream;

constexpr std::size_t kSegmentBytes = std::size_t{64} << 10U;
constexpr int kAtOnce = MSG_DONTWAIT | MSG_NOSIGNAL;

}  // namespace

void DisplayTunnel::begin_link() {
  frames_ = {};
  unsent_.clear();
  may_speak_ = end_ == End::Node;
  owes_word_ = true;
  sent_ = held_offset_;
  end_was_sent_ = false;
}

DisplayTunnel::State DisplayTunnel::turn(int local, int link) {
  const State state = link >= 0 ? read_link(link) : State::Open;
  serve_local(local);
  if (other_has_ended_ && inbox_.empty()) return State::Over;
  if (link >= 0 && state == State::Open) write_link(link);
  return state;
}

short DisplayTunnel::local_events() const {
  const bool has_room = !has_ended_ && held_.size() < stream::kWindowBytes;
  return static_cast<short>((has_room ? POLLIN : 0) | (inbox_.empty() ? 0 : POLLOUT));
}

short DisplayTunnel::link_events() const { return unsent_.empty() ? POLLIN : POLLIN | POLLOUT; }

DisplayTunnel::State DisplayTunnel::read_link(int link) {
  std::array<char, 2 * kSegmentBytes> block;  // NOLINT(*-member-init)
  const ssize_t count = ::recv(link, block.data(), block.size(), kAtOnce);
  if (count < 0 && errno == EAGAIN) return State::Open;
  // The other end hangs up when it has passed on our last byte.
  if (count <= 0) return end_was_sent_ && unsent_.empty() ? State::Over : State::LinkBroke;
  frames_.append({block.data(), static_cast<std::size_t>(count)});
  while (true) {
    const auto bytes = frames_.next();
    if (bytes && !*bytes) return frames_.pending() <= stream::kWindowBytes ? State::Open : State::Over;
    const auto decode = end_ == End::Client ? segment_in<stream::ToClient> : segment_in<stream::FromClient>;
    // Anything else is a refusal or a farewell.
    const std::optional<stream::Segment> segment = decode(bytes ? **bytes : "");
    if (!segment || !take(*segment)) return State::Over;
  }
}

bool DisplayTunnel::take(const stream::Segment& segment) {
  if (segment.offset > received_ || segment.taken > held_offset_ + held_.size()) return false;
  may_speak_ = true;
  // After a break, the other end sends again what it is not sure of.
  if (const std::uint64_t known = received_ - segment.offset; known < segment.bytes.size()) {
    inbox_.append(segment.bytes, known);
    received_ += segment.bytes.size() - known;
  }
  other_has_ended_ = other_has_ended_ || segment.is_last;
  if (segment.taken > held_offset_) {
    held_.erase(0, segment.taken - held_offset_);
    held_offset_ = segment.taken;
    sent_ = std::max(sent_, held_offset_);
  }
  return inbox_.size() <= stream::kWindowBytes + kSegmentBytes;
}

void DisplayTunnel::serve_local(int local) {
  if (!inbox_.empty()) {
    const ssize_t count = ::send(local, inbox_.data(), inbox_.size(), kAtOnce);
    // What is meant for a socket that has closed is dropped, and reading tells of its end.
    if (count >= 0 || errno != EAGAIN)
      inbox_.erase(0, count < 0 ? inbox_.size() : static_cast<std::size_t>(count));
  }
  if ((local_events() & POLLIN) == 0) return;
  std::array<char, kSegmentBytes> block;  // NOLINT(*-member-init)
  const ssize_t count = ::recv(local, block.data(), block.size(), kAtOnce);
  if (count > 0) held_.append(block.data(), static_cast<std::size_t>(count));
  has_ended_ = count == 0 || (count < 0 && errno != EAGAIN);
}

void DisplayTunnel::write_link(int link) {
  while (may_speak_) {
    if (unsent_.empty()) {
      const std::string_view rest = std::string_view{held_}.substr(sent_ - held_offset_);
      if (rest.empty() && has_ended_ == end_was_sent_ && !owes_word_ &&
          taken() - told_taken_ < stream::kWindowBytes / 4) {
        return;
      }
      stream::Segment segment{.offset = sent_,
                              .bytes = std::string{rest.substr(0, kSegmentBytes)},
                              .taken = taken(),
                              .is_last = has_ended_ && rest.size() <= kSegmentBytes};
      sent_ += segment.bytes.size();
      told_taken_ = segment.taken;
      end_was_sent_ = segment.is_last;
      owes_word_ = false;
      unsent_ = end_ == End::Client ? wire::frame(stream::FromClient{std::move(segment)})
                                    : wire::frame(stream::ToClient{std::move(segment)});
    }
    const ssize_t count = ::send(link, unsent_.data(), unsent_.size(), kAtOnce);
    // Reading tells of a break.
    if (count < 0) return;
    unsent_.erase(0, static_cast<std::size_t>(count));
  }
}

}  // namespace gangway
