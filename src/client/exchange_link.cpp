#include "client/exchange_link.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "client/segment_in.h"

namespace gangway {
namespace {

namespace stream = wire::stream;

constexpr std::size_t kSegmentBytes = std::size_t{64} << 10U;
constexpr std::size_t kPieceBytes = std::size_t{1} << 20U;

}  // namespace

ExchangeLink::Payload ExchangeLink::pack(std::string_view bytes) {
  std::string frames;
  for (std::size_t at = 0; at < bytes.size(); at += kPieceBytes) {
    const wire::pmi::Piece piece{std::string{bytes.substr(at, kPieceBytes)}};
    wire::append_frame(frames, wire::pmi::Message{.body = piece});
  }
  return frames.empty() ? nullptr : std::make_shared<const std::string>(std::move(frames));
}

void ExchangeLink::connect(os::Descriptor socket) {
  socket_ = std::move(socket);
  segments_ = {};
  unsent_.clear();
  may_speak_ = end_ == End::Node;
  owes_word_ = true;
  resume();
}

void ExchangeLink::send(const wire::pmi::Message& message, Payload payload) {
  if (payload) held_.push_back(std::move(payload));
  held_.push_back(std::make_shared<const std::string>(wire::frame(message)));
}

void ExchangeLink::fill() {
  if (!may_speak_ || (next_part_ == held_.size() && !owes_word_)) return;
  stream::Segment segment{.offset = sent_, .taken = received_};
  while (next_part_ < held_.size() && segment.bytes.size() < kSegmentBytes) {
    const std::string_view part = *held_[next_part_];
    const std::string_view fresh = part.substr(next_byte_, kSegmentBytes);
    segment.bytes += fresh;
    next_byte_ += fresh.size();
    if (next_byte_ < part.size()) break;
    ++next_part_;
    next_byte_ = 0;
  }
  sent_ += segment.bytes.size();
  owes_word_ = false;
  unsent_ = end_ == End::Hub ? wire::frame(stream::FromClient{std::move(segment)})
                             : wire::frame(stream::ToClient{std::move(segment)});
}

pollfd ExchangeLink::flush() {
  while (socket_) {
    if (unsent_.empty()) fill();
    if (unsent_.empty()) break;
    const ssize_t count = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    // Reading tells of a break.
    if (count < 0) break;
    unsent_.erase(0, static_cast<std::size_t>(count));
  }
  return {.fd = socket_.get(), .events = static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT)};
}

void ExchangeLink::read(const Taker& take) {
  std::array<char, 2 * kSegmentBytes> block;  // NOLINT(*-member-init)
  const ssize_t count = ::recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
  if (count <= 0) {
    if (count == 0 || errno != EAGAIN) socket_.close();
    return;
  }
  segments_.append({block.data(), static_cast<std::size_t>(count)});
  while (socket_) {
    const auto bytes = segments_.next();
    if (bytes && !*bytes) break;
    const auto decode = end_ == End::Hub ? segment_in<stream::ToClient> : segment_in<stream::FromClient>;
    // Anything else is a refusal or a farewell.
    const std::optional<stream::Segment> segment = decode(bytes ? **bytes : "");
    if (!segment || !take_segment(*segment)) socket_.close();
  }
  take_messages(take);
}

bool ExchangeLink::take_segment(const stream::Segment& segment) {
  if (segment.offset > received_) return false;
  may_speak_ = true;
  owes_word_ = owes_word_ || !segment.bytes.empty();
  // After a break, the other end sends again what it is not sure of.
  if (const std::uint64_t known = received_ - segment.offset; known < segment.bytes.size()) {
    messages_.append(std::string_view{segment.bytes}.substr(known));
    received_ += segment.bytes.size() - known;
  }
  taken_ = std::max(taken_, segment.taken);
  forget_taken();
  return true;
}

void ExchangeLink::forget_taken() {
  while (!held_.empty() && held_offset_ + held_.front()->size() <= taken_) {
    held_offset_ += held_.front()->size();
    held_.pop_front();
    if (next_part_ > 0) --next_part_;
  }
  if (sent_ <= taken_) resume();
}

void ExchangeLink::resume() {
  sent_ = taken_;
  next_part_ = 0;
  next_byte_ = taken_ - held_offset_;
}

void ExchangeLink::take_messages(const Taker& take) {
  for (auto bytes = messages_.next(); bytes && *bytes; bytes = messages_.next()) {
    Result<wire::pmi::Message> message = wire::decode<wire::pmi::Message>(**bytes);
    // Of a kind that only a later release knows.
    if (!message) continue;
    if (const auto* piece = std::get_if<wire::pmi::Piece>(&message->body)) {
      payload_ += piece->bytes;
    } else {
      take(std::move(*message), std::exchange(payload_, {}));
    }
  }
}

}  // namespace gangway
