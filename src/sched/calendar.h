#pragma once

#include <cstdint>
#include <vector>

#include "model/policy.h"
#include "sched/node_table.h"

namespace gangway::sched {

// The reservations' windows as they stand at one moment: the one under way, or else the next.
class Calendar {
 public:
  Calendar(const Policy& policy, Instant moment);

  [[nodiscard]] bool empty() const { return windows_.empty(); }
  // Both ends are kNever once the last is over.
  [[nodiscard]] const Window& window(std::uint32_t reservation) const { return windows_[reservation]; }
  [[nodiscard]] bool is_under_way(std::uint32_t reservation) const {
    return windows_[reservation].start <= moment_;
  }
  // The first reservation other than `own` to take nodes of this kind; kNone if none will.
  [[nodiscard]] std::uint32_t next_to_close(const NodeKind& kind, std::uint32_t own) const;
  // When a window next begins or ends.
  [[nodiscard]] Instant next_change() const { return next_change_; }

 private:
  const Policy* policy_;
  Instant moment_;
  Instant next_change_ = kNever;
  std::vector<Window> windows_;
};

}  // namespace gangway::sched
