#pragma once

// Which of some nodes a group gets, and how many of its tasks each.

#include <cstdint>
#include <vector>

#include "base/ids.h"
#include "sched/fit.h"
#include "sched/packing.h"

namespace gangway::sched {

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

  // How many nodes it takes if each offers this much.
  [[nodiscard]] std::uint32_t nodes_at(Portion offer) const;
  // The largest portion when it is dealt evenly to so many nodes.
  [[nodiscard]] Portion share_of(std::uint32_t nodes) const;
};

struct GroupAsk {
  GroupAsk() = default;
  GroupAsk(Ask asked, std::vector<NodeId> required_nodes, std::uint32_t most_nodes);

  Ask ask;
  // Sorted.
  std::vector<NodeId> required;
  // The partition's limit; zero is none.
  std::uint32_t max_nodes = 0;
  Extent extent;
};

// The most that a room could take of a group; no tasks if not even the least.
Portion offer_of(const GroupAsk& group, const Room& room);

struct Placed {
  NodeId node{};
  std::uint32_t group = 0;
  std::uint32_t tasks = 0;
  Grant grant;
};

// Collects offers for one group, and takes the fewest nodes that will do. It keeps its memory between uses.
class Chooser {
 public:
  void begin(const GroupAsk& group);
  // False if the room cannot take part. It must stay as it is until `choose`.
  bool consider(NodeId node, const Room& room, std::int32_t priority);
  // Appends slots in node order. Without `packing`, the earliest nodes win among those that are roomy enough.
  bool choose(const Packing* packing, std::vector<Placed>& placed);

 private:
  struct Offer {
    NodeId node{};
    bool is_required = false;
    std::int32_t priority = 0;
    const Room* room = nullptr;
    Portion most;
    // Up to an even share, beyond which more room is no advantage.
    Portion useful;
    Portion given;
    Waste waste;
  };

  void weigh(const Packing* packing);
  // How many of the offers, in their present order, it takes; zero if they are not enough.
  [[nodiscard]] std::size_t count_needed() const;
  bool deal(std::uint32_t Portion::* part, std::uint64_t total);

  const GroupAsk* group_ = nullptr;
  std::vector<Offer> offers_;
  std::size_t required_ = 0;
};

}  // namespace gangway::sched
