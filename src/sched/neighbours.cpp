#include "sched/neighbours.h"

#include <algorithm>
#include <map>

#include "sched/platform.h"

namespace gangway::sched {
namespace {

// Pods that must stay together go where the first of them went, which may be too small a domain.
constexpr int kMostFreshStarts = 32;

struct Spot {
  NodeId node{};
  Room room;
};

// Tasks by node and group.
using Counts = std::map<std::pair<NodeId, std::uint32_t>, std::uint32_t>;

bool place_all(const Way& way, std::vector<Spot> spots, const NodeTable& nodes, Counts& counts) {
  const std::unique_ptr<Trial> trial = nodes.platform()->trial();
  const auto place_one = [&](std::uint32_t index) {
    const GroupDemand& group = way.groups[index];
    const std::string& filter = group.ask.group->filter;
    for (Spot& spot : spots) {
      if (!group.allows(spot.node, nodes[spot.node].kind)) continue;
      const auto grant = fit(group.ask, spot.room, {});
      if (!grant || trial->objection(filter, nodes.name(spot.node)) != nullptr) continue;
      spot.room.take(*grant);
      trial->add(filter, nodes.name(spot.node));
      ++counts[{spot.node, index}];
      return true;
    }
    return false;
  };
  std::vector<std::uint32_t> missing;
  missing.reserve(way.groups.size());
  for (const GroupDemand& group : way.groups) missing.push_back(group.extent.tasks);
  // One group may have to follow another that comes later.
  for (bool has_moved = true; std::exchange(has_moved, false);) {
    for (std::uint32_t index = 0; index < missing.size(); ++index) {
      for (; missing[index] > 0 && place_one(index); --missing[index]) has_moved = true;
    }
  }
  return std::ranges::count(missing, 0U) == std::ssize(missing);
}

}  // namespace

bool place_among_neighbours(const Way& way, std::span<const NodeId> nodes, const Outlook& outlook,
                            std::vector<Placed>& placed) {
  const NodeTable& table = *outlook.nodes;
  std::vector<Spot> spots;
  for (const NodeId node : nodes) {
    if (!table[node].takes_pods || !table[node].usable || !outlook.may_use(table.kinds()[table[node].kind]))
      continue;
    Room scratch;
    spots.push_back({node, outlook.room(node, scratch)});
  }
  std::ranges::sort(spots, {},
                    [](const Spot& spot) { return std::tuple{spot.room.gpus(), spot.room.cpus, spot.node}; });
  for (int start = 0; start < kMostFreshStarts; ++start) {
    Counts counts;
    if (place_all(way, spots, table, counts)) {
      for (const auto& [place, tasks] : counts) {
        const auto [node, group] = place;
        placed.push_back(
            {node, group, tasks, fit(way.groups[group].ask, table.empty_room(node), {tasks}).value()});
      }
      return true;
    }
    const auto was_tried = [&](const Spot& spot) {
      const auto found = counts.lower_bound({spot.node, 0});
      return found != counts.end() && found->first.first == spot.node;
    };
    if (std::erase_if(spots, was_tried) == 0) break;
  }
  return false;
}

}  // namespace gangway::sched
