#pragma once

// Starts the nodes of groups that waiting jobs need, and stops those that nothing needs.

#include <string>
#include <unordered_map>
#include <vector>

#include "model/job.h"

namespace gangway {
struct ClusterState;
}

namespace gangway::cluster {

// What the groups can do for a waiting job.
struct Prospect {
  enum class Kind : std::uint8_t {
    Starting,
    // It has waited for less than Elastic::start_after.
    TooEarly,
    OverNodeCap,
    OverCostCap,
    // What the caps leave is kept for an earlier job.
    BehindCapped,
    // Other jobs have, or will get, all the nodes that it could use.
    Behind,
    // More nodes would not help.
    Limited,
  };

  Kind kind = Kind::Starting;
  // For Starting: a host list, and when the last of them should have joined.
  std::string nodes;
  Instant ready;
  // For the caps: it would pass them even with no other node on.
  bool is_hopeless = false;
  Shared<LimitReached> limit;
};

struct Prospects {
  std::unordered_map<JobId, Prospect> of_job;
  // For the other jobs of a class, under the id of its first.
  std::unordered_map<JobId, Prospect> of_class;
};

struct Scaling {
  // By group, then those that have left theirs and are still to be stopped.
  std::vector<std::string> nodes;
  std::unordered_map<std::string, std::size_t> group_places;

  bool is_stale = false;
  // Of the job table and the nodes, at the last turn.
  std::uint64_t edits = 0;
  Instant last_turn;
  // Changes wait until then, so that a flood of them costs one turn.
  Instant rest_until;
  // When time alone calls for a turn.
  Instant wake = kNever;

  // As of the last turn.
  std::size_t absent = 0;
  Prospects prospects;
};

Instant next_scaling_turn(const ClusterState& state);
void scale(ClusterState& state);

}  // namespace gangway::cluster
