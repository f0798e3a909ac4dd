#pragma once

#include <optional>

#include "faults/work.h"
#include "model/job.h"

namespace gangway::faults {

// A job as its user knows it: what was asked for, what was answered, and what was done to it since.
struct Submission {
  // Its name is no other's, and is also its script.
  JobSpec spec;
  std::uint32_t uid = 0;
  Work work;
  // How many steps its script or its client starts.
  std::uint32_t steps = 0;
  const Submission* depends_on = nullptr;
  bool must_be_accepted = false;

  std::optional<JobId> acknowledged_as;
  bool was_refused = false;
  bool cancel_was_acknowledged = false;

  // These are set when the command is given, whatever becomes of it.
  bool was_released = false;
  bool was_requeued = false;
  bool was_suspended = false;
  // Someone may have changed how it ends.
  bool was_disturbed = false;
};

}  // namespace gangway::faults
