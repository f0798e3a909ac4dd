#include "os/clock.h"

namespace gangway::os {

Instant now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

Duration monotonic_now() {
  return std::chrono::floor<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

}  // namespace gangway::os
