#pragma once

#include <compare>
#include <cstdint>
#include <limits>

#include "base/ids.h"

namespace gangway::sched {

// Less goes first. It is a time of arrival less credits, so that the mere passing of time changes no key.
struct Key {
  std::int64_t value = std::numeric_limits<std::int64_t>::max();
  JobId submission{};

  [[nodiscard]] bool is_set() const { return submission != JobId{}; }
  auto operator<=>(const Key&) const = default;
};

}  // namespace gangway::sched
