#pragma once

#include "base/time.h"

namespace gangway::os {

inline Instant now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

// Since some fixed moment; it never jumps.
inline Duration monotonic_now() {
  return std::chrono::floor<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

}  // namespace gangway::os
