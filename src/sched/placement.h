#pragma once

// Which nodes a group gets, and how many of its tasks each.

#include <optional>
#include <vector>

#include "sched/fit.h"
#include "sched/node_set.h"

namespace gangway::sched {

// A group and the nodes that its fixed filters leave it.
struct GroupDemand {
  Ask ask;
  NodeSet eligible;
  // Sorted.
  std::vector<NodeId> required;
  // The partition's limit; zero is none.
  std::uint32_t max_nodes = 0;
};

// The numbers that a group's blanks work out to.
struct Extent {
  std::uint32_t min_nodes = 1;
  std::uint32_t max_nodes = 1;
  // As many nodes as can be had, not as few as will do.
  bool greedy = false;
  // Zero where each node simply gets `least.tasks`.
  std::uint32_t tasks = 0;
  std::uint32_t devices = 0;
  // What each node gets at least, and the most tasks that one may get.
  Portion least;
  std::uint32_t most_tasks_per_node = 1;
};
Extent extent_of(const GroupDemand& demand);

struct Placed {
  NodeId node{};
  Slot slot;
};

// Slots in node order, on `candidates`. It takes the fewest nodes that will do, the earliest among equals.
std::optional<std::vector<Placed>> place(const GroupDemand& demand, const Rooms& rooms,
                                         const NodeSet& candidates);

// All the groups at once, or none.
std::optional<std::vector<Placed>> place(const std::vector<GroupDemand>& groups, const Rooms& rooms,
                                         const NodeSet& candidates);

}  // namespace gangway::sched
