#pragma once

// A request resolved against the nodes of one partition.

#include <cstdint>
#include <vector>

#include "base/result.h"
#include "sched/node_table.h"
#include "sched/placement.h"

namespace gangway::sched {

// A group and the nodes that its fixed filters leave it.
struct GroupDemand : GroupAsk {
  using GroupAsk::GroupAsk;

  [[nodiscard]] bool allows(NodeId node, std::uint32_t kind) const;

  // By kind: its nodes are in the partition and the reservation, and meet the constraint.
  std::vector<std::uint8_t> allowed_kinds;
  // Of those, the kinds whose nodes are large enough, the highest priority first, and then those without
  // GPUs.
  std::vector<std::uint32_t> kinds;
  // Sorted.
  std::vector<NodeId> excluded;
  // With Kubernetes: by node, whether the filter of its pods allows it.
  std::vector<bool> allowed_nodes;
  // If its nodes were all of the roomiest kind.
  std::uint32_t fewest_nodes = 1;
};

// What a search that failed leaves for the next: a list with every node that could take part.
struct Shortlist {
  // How far it has followed the table's log; zero if there is no list.
  std::uint64_t position = 0;
  std::vector<NodeId> nodes;
  // They were tried and were not enough, and none has been added since.
  bool is_too_few = false;
  // It holds for jobs that would still run after this, and so meet the same plans.
  Instant beyond;
};

// One way to run a job: one reading of its constraints.
struct Way {
  std::vector<GroupDemand> groups;
  bool meets_preference = false;
  // Then the shortlists stay unused.
  bool minds_neighbours = false;
  std::int64_t least_cpus = 0;
  // By what is free now, and by what is free beside the plans.
  Shortlist physical;
  Shortlist beside_plans;
  // All its nodes must lie in one of the outermost placement sets.
  bool stays_in_one_set = false;
  // Where there are several: the one that it is in.
  std::string cluster;
};

// What the site makes of a job's groups.
struct Setting {
  std::uint32_t partition = 0;
  std::uint32_t reservation = kNone;
  // Zero is no limit.
  std::uint32_t max_nodes = 0;
  Bytes default_memory_per_cpu;
  Tenant tenant;
};

// The most wanted first. They point into `groups`, and have yet to be tried on any nodes.
Result<std::vector<Way>> ways_of(const std::vector<Group>& groups, const Setting& setting,
                                 const NodeTable& nodes, const std::string& partition);

}  // namespace gangway::sched
