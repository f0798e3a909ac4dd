#pragma once

#include <chrono>
#include <cstdint>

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

// For time_t. system_clock::to_time_t goes through nanoseconds, which overflow after the year 2262.
constexpr std::int64_t unix_seconds(Instant time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

}  // namespace gangway
