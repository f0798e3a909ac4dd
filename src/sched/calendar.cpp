#include "sched/calendar.h"

#include <algorithm>

namespace gangway::sched {

Calendar::Calendar(const Policy& policy, Instant moment) : policy_{&policy}, moment_{moment} {
  for (const Reservation& reservation : policy.reservations) {
    const Window& window =
        windows_.emplace_back(window_at(reservation, moment, policy.zone).value_or(Window{kNever, kNever}));
    next_change_ = std::min(next_change_, window.start > moment ? window.start : window.end);
  }
}

std::uint32_t Calendar::next_to_close(const NodeKind& kind, std::uint32_t own) const {
  if (own != kNone && policy_->reservations[own].is_maintenance) return kNone;
  std::uint32_t first = kNone;
  for (const std::uint32_t other : kind.reservations) {
    if (other == own || windows_[other].start == kNever) continue;
    // Where two were allowed to overlap, both have the nodes.
    if (own != kNone && !policy_->reservations[other].is_maintenance &&
        windows_[other].start < windows_[own].end)
      continue;
    if (first == kNone || windows_[other].start < windows_[first].start) first = other;
  }
  return first;
}

}  // namespace gangway::sched
