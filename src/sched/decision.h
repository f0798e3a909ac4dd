#pragma once

// What the scheduler asks the cluster to do.

#include <string>
#include <variant>
#include <vector>

#include "model/attempt.h"

namespace gangway::sched {

struct Victim {
  JobId job{};
  // Not Never.
  WhenPreempted action = WhenPreempted::Requeue;
  // Completes "because".
  std::string why;
};

struct Start {
  JobId job{};
  std::string partition;
  std::vector<Slot> slots;
  // Less than the job's own where it was cut to fit before a reserved job or a reservation, or within one.
  Duration time_limit{};
  // kUnlimited if nothing is known.
  Duration predicted{};
  std::int64_t billing = 0;
  std::uint32_t priority = 0;
  // It started behind a job that has nodes reserved.
  bool is_backfill = false;
  // Before it starts.
  std::vector<Victim> to_suspend;
};

// They get their warning now, and are requeued or cancelled after the grace period.
struct Displace {
  JobId by{};
  std::vector<Victim> victims;
};

// A job that was suspended for others has its CPUs again.
struct Resume {
  JobId job{};
};

// The first task of a range is to displace jobs, and needs a record of its own so that the next can too.
struct Split {
  JobId range{};
};

using Decision = std::variant<Start, Displace, Resume, Split>;

}  // namespace gangway::sched
