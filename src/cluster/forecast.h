#pragma once

// When waiting jobs should start: a copy of the scheduler is played forward with predicted run times.

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/job.h"

namespace gangway {
struct ClusterState;
}

namespace gangway::cluster {

struct Estimate {
  Instant start;
  std::string partition;
  std::vector<Slot> slots;
};

struct Forecast {
  Instant made_at;
  // Of the job table and the nodes.
  std::uint64_t edits = 0;
  // Without those that are too far back, or behind a job whose end nothing tells.
  std::unordered_map<JobId, Estimate> starts;
};

// Null if there is none for this job.
const Estimate* estimate_of(ClusterState& state, JobId job);
// For a job that is not in the table.
std::optional<Estimate> estimate_for_new(const ClusterState& state, const Job& job);
// Whether a pass would start the job now if it took the place of the one with its id. Empty where the cluster
// is too large to try.
std::optional<bool> pass_would_start(const ClusterState& state, const Job& changed);

}  // namespace gangway::cluster
