#include "wire/frame.h"

#include <fmt/core.h>

#include "base/limits.h"

namespace gangway::wire {

void seal_frame(std::string& out, std::size_t start) {
  const std::size_t length = out.size() - start - kFrameHeaderBytes;
  for (std::size_t i = 0; i < kFrameHeaderBytes; ++i) out[start + i] = static_cast<char>(length >> (8 * i));
}

std::string frame_of_bytes(std::string_view message) {
  std::string out(kFrameHeaderBytes, '\0');
  seal_frame(out += message, 0);
  return out;
}

void FrameReader::append(std::string_view bytes) {
  buffer_.erase(0, consumed_);
  consumed_ = 0;
  buffer_ += bytes;
}

Result<std::optional<std::string_view>> FrameReader::next() {
  const std::string_view rest = std::string_view{buffer_}.substr(consumed_);
  if (rest.size() < kFrameHeaderBytes) return std::nullopt;
  std::size_t length = 0;
  for (std::size_t i = 0; i < kFrameHeaderBytes; ++i) {
    length |= std::size_t{static_cast<unsigned char>(rest[i])} << (8 * i);
  }
  if (length > kMaxMessageBytes) {
    return fail(Fault::TooLarge, fmt::format("a message of {} bytes is past the limit of {} MiB", length,
                                             kMaxMessageBytes >> 20U));
  }
  if (rest.size() - kFrameHeaderBytes < length) return std::nullopt;
  consumed_ += kFrameHeaderBytes + length;
  return rest.substr(kFrameHeaderBytes, length);
}

}  // namespace gangway::wire
