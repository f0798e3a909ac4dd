#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "wire/codec.h"

namespace gangway::wire {

// A frame is a message's length in four bytes, the lowest first, then the message.
inline constexpr std::size_t kFrameHeaderBytes = 4;

// Writes the header at `start` for all that follows it.
void seal_frame(std::string& out, std::size_t start);
// For a message that is encoded already.
std::string frame_of_bytes(std::string_view message);

template <class Message>
void append_frame(std::string& out, const Message& message) {
  const std::size_t start = out.size();
  out.append(kFrameHeaderBytes, '\0');
  encode_to(out, message);
  seal_frame(out, start);
}

template <class Message>
std::string frame(const Message& message) {
  std::string out;
  append_frame(out, message);
  return out;
}

// Cuts a stream of bytes into messages.
class FrameReader {
 public:
  void append(std::string_view bytes);
  // Empty until a whole message has come; an error as soon as a header announces one past the limit.
  // The view lasts until the next `append`.
  Result<std::optional<std::string_view>> next();
  // Bytes that have come and are not yet part of a whole message.
  [[nodiscard]] std::size_t pending() const { return buffer_.size() - consumed_; }

 private:
  std::string buffer_;
  std::size_t consumed_ = 0;
};

}  // namespace gangway::wire
