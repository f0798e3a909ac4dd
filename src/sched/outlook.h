#pragma once

#include <algorithm>
#include <cstdint>

#include "sched/calendar.h"
#include "sched/timeline.h"

namespace gangway::sched {

// The nodes as one job would find them over the time that it runs.
struct Outlook {
  // By what reservations leave of them. It notes a refusal in `closed_at`.
  [[nodiscard]] bool may_use(const NodeKind& kind) const;
  // What is free at the start, whatever is planned.
  [[nodiscard]] const Room& unplanned(NodeId node) const {
    return overlay != nullptr ? (*overlay)[node] : (*nodes)[node].free;
  }
  // What stays free for the whole time; in `scratch` if that is less. It notes a difference in `hindered_at`.
  const Room& room(NodeId node, Room& scratch) const;

  const NodeTable* nodes = nullptr;
  const Timeline* timeline = nullptr;
  // In place of what is free now.
  const Overlay* overlay = nullptr;
  // As if nothing ran or was planned.
  bool is_idle = false;
  bool counts_unusable = false;

  Instant start;
  // Plans meet it until its expected end, and reservations until its limit.
  Instant end;
  Instant limit_end;
  // It leaves room for the plans before this rank, other than its own.
  std::uint32_t plans_before = 0;
  const Plan* own = nullptr;
  // As of `start`; null takes no notice of reservations.
  const Calendar* calendar = nullptr;
  std::uint32_t reservation = kNone;
  std::uint32_t partition = kNone;
  bool may_use_kept = false;

  // The latest start of a plan, and of a reservation, that stood in its way. A job that also runs past these
  // fares no better.
  mutable Instant hindered_at;
  mutable Instant closed_at;

 private:
  [[nodiscard]] bool counts(const Plan& plan) const { return plan.rank < plans_before && &plan != own; }
  void take_planned(const std::vector<Mark>& marks, Instant moment, const Plan* starting, Room& room) const;
};

}  // namespace gangway::sched
