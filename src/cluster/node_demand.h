#pragma once

// Which nodes the waiting jobs need: a copy of the scheduler runs one pass as if the groups' nodes were on.
// So the order, limits, constraints and packing are the scheduler's own.

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "cluster/scaling.h"
#include "model/node_group.h"

namespace gangway::cluster {

// What counts against the caps.
struct Outlay {
  std::uint32_t nodes = 0;
  HourlyCost cost = 0;

  void add(HourlyCost node) {
    ++nodes;
    cost += node;
  }
  [[nodiscard]] std::optional<Prospect::Kind> cap_passed(const Elastic& caps) const;
};

struct NodeSupply {
  // For each group, those that could be started.
  std::vector<std::vector<std::string>> off;
  std::vector<std::string> starting;
  Outlay used;
};

struct NodeDemand {
  // To start if they are off, and to keep if not.
  std::unordered_set<std::string> wanted;
  // A job would get its nodes if idle ones were stopped, but for those that it would use itself.
  bool lacks_room_under_cap = false;
  // That job, if the nodes that are on could never hold it, and what would count once its own had started.
  const Job* shut_out = nullptr;
  Outlay with_shut_out;
  std::unordered_set<std::string> spared;
  Prospects prospects;
  Instant wake = kNever;
  // In units of about a microsecond.
  std::int64_t work = 0;
};

NodeDemand work_out_demand(ClusterState& state, const NodeSupply& supply);

}  // namespace gangway::cluster
