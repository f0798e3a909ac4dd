#include "wire/call_key.h"

#include <sys/random.h>

#include <cerrno>
#include <chrono>
#include <cstdint>

namespace gangway::wire {

std::string new_call_key() {
  constexpr std::size_t kClockBytes = 8;
  std::string key(2 * kClockBytes, '\0');
  const auto clock = static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
  for (std::size_t i = 0; i < kClockBytes; ++i) key[i] = static_cast<char>(clock >> (56 - (8 * i)));
  while (::getrandom(&key[kClockBytes], kClockBytes, 0) < 0 && errno == EINTR) {
  }
  return key;
}

}  // namespace gangway::wire
