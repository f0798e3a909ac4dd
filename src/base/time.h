#pragma once

#include <chrono>

namespace gangway {

using Duration = std::chrono::milliseconds;
// Instant{} means "not yet" or "unknown".
using Instant = std::chrono::sys_time<Duration>;

inline constexpr Duration kUnlimited = Duration::max();
inline constexpr Instant kNever = Instant::max();

// `start + length`, where an unlimited length ends never.
constexpr Instant after(Instant start, Duration length) {
  return length >= kNever - start ? kNever : start + length;
}

}  // namespace gangway
