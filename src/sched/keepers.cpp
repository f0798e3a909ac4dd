#include "sched/keepers.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace gangway::sched {
namespace {

// When the node will have none but the partition's own jobs.
Instant vacancy(const Situation& state, NodeId node, std::uint32_t partition) {
  Instant last = state.now;
  for (const Timeline::Occupant& occupant : state.timeline.occupants(node)) {
    if (occupant.holding->payer->partition != partition) last = std::max(last, occupant.end);
  }
  return last;
}

void keep_more(Situation& state, Keeper& keeper, std::size_t wanted) {
  std::vector<std::tuple<Instant, std::int32_t, std::int64_t, NodeId>> choices;
  for (const NodeKind& kind : state.nodes.kinds()) {
    if (!contains(kind.partitions, keeper.partition)) continue;
    for (const NodeId node : kind.nodes) {
      const NodeTable::Entry& entry = state.nodes[node];
      // Among equals, one that its jobs are on already.
      if (entry.usable && entry.kept_for == kNone)
        choices.emplace_back(vacancy(state, node, keeper.partition), -kind.traits.priority, entry.free.cpus,
                             node);
    }
  }
  const auto count = static_cast<std::ptrdiff_t>(std::min(choices.size(), wanted - keeper.kept.size()));
  std::ranges::partial_sort(choices, choices.begin() + count);
  for (auto choice = choices.begin(); choice != choices.begin() + count; ++choice) {
    const NodeId node = std::get<NodeId>(*choice);
    state.nodes.keep_for(node, keeper.partition);
    state.timeline.unmark_all_on(node);
    keeper.kept.push_back(node);
  }
}

}  // namespace

void keep_nodes_free(Situation& state) {
  for (Keeper& keeper : state.keepers) {
    const Partition& partition = state.policy->partitions[keeper.partition];
    const Instant until = keeper.jobs > 0 ? kNever : after(keeper.idle_since, partition.keep_free_for);
    const bool has_demand = keeper.idle_since != Instant{} && state.now < until;
    std::erase_if(keeper.kept, [&](NodeId node) {
      if (has_demand && state.nodes[node].usable) return false;
      state.nodes.keep_for(node, kNone);
      for (Plan& plan : state.plans) plan.could_improve = true;
      return true;
    });
    if (!has_demand) continue;
    state.next_pass_at = std::min(state.next_pass_at, until);
    if (keeper.kept.size() < partition.keep_free_nodes) keep_more(state, keeper, partition.keep_free_nodes);
  }
}

}  // namespace gangway::sched
