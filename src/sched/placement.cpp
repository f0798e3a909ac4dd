#include "sched/placement.h"

#include <algorithm>
#include <limits>

namespace gangway::sched {
namespace {

constexpr std::uint32_t kAny = std::numeric_limits<std::uint32_t>::max();

std::uint32_t or_any(std::uint32_t limit) { return limit == 0 ? kAny : limit; }

// The most that a node could take, and what it is given.
struct Offer {
  NodeId node{};
  Portion most;
  Portion given;
};

std::optional<Offer> offer_of(NodeId node, const Ask& ask, const Room& room, const Extent& extent) {
  const std::uint32_t tasks = most_tasks(ask, room, extent.least, extent.most_tasks_per_node);
  if (tasks == 0) return std::nullopt;
  const std::uint32_t devices =
      extent.devices == 0 ? 0 : most_devices(ask, room, extent.least, extent.devices);
  return Offer{node, {tasks, devices}, extent.least};
}

// The required nodes first, then the others, the roomiest first.
std::optional<std::vector<Offer>> gather(const GroupDemand& demand, const Rooms& rooms,
                                         const NodeSet& candidates, const Extent& extent) {
  std::vector<Offer> offers;
  for (const NodeId node : demand.required) {
    if (!candidates.contains(node) || !demand.eligible.contains(node)) return std::nullopt;
    const auto offer = offer_of(node, demand.ask, rooms[node], extent);
    if (!offer) return std::nullopt;
    offers.push_back(*offer);
  }

  // No later node can beat one that takes all that it may, so enough of those end the search.
  const std::uint32_t nodes_for_tasks =
      extent.tasks == 0 ? 1 : (extent.tasks - 1) / extent.most_tasks_per_node + 1;
  const std::uint32_t enough = extent.greedy ? extent.max_nodes : std::max(extent.min_nodes, nodes_for_tasks);
  std::uint32_t unbeatable = 0;
  demand.eligible.for_each_shared_with(candidates, [&](NodeId node) {
    if (std::ranges::binary_search(demand.required, node)) return true;
    if (const auto offer = offer_of(node, demand.ask, rooms[node], extent)) {
      offers.push_back(*offer);
      if (offer->most.tasks == extent.most_tasks_per_node && offer->most.devices == extent.devices)
        ++unbeatable;
    }
    return unbeatable < enough;
  });
  std::stable_sort(offers.begin() + static_cast<std::ptrdiff_t>(demand.required.size()), offers.end(),
                   [](const Offer& a, const Offer& b) {
                     return std::pair{a.most.devices, a.most.tasks} > std::pair{b.most.devices, b.most.tasks};
                   });
  return offers;
}

// Drops the offers that are not needed. False if they are too few.
bool choose(std::vector<Offer>& offers, const Extent& extent) {
  std::size_t count = 0;
  std::uint64_t tasks = 0;
  std::uint64_t devices = 0;
  const auto satisfied = [&] {
    return count >= extent.min_nodes && tasks >= extent.tasks && devices >= extent.devices;
  };
  for (; count < offers.size() && count < extent.max_nodes && (extent.greedy || !satisfied()); ++count) {
    tasks += offers[count].most.tasks;
    devices += offers[count].most.devices;
  }
  offers.resize(count);
  std::ranges::sort(offers, {}, &Offer::node);
  return satisfied();
}

// Brings the sum of one part of the portions up to `total`, as evenly as the nodes allow; earlier ones get
// the odd ones. False if they cannot take that many.
bool deal(std::vector<Offer>& offers, std::uint32_t Portion::* part, std::uint64_t total) {
  for (const Offer& offer : offers) total -= offer.given.*part;
  while (total > 0) {
    const auto open =
        std::ranges::count_if(offers, [&](const Offer& o) { return o.given.*part < o.most.*part; });
    if (open == 0) return false;
    const std::uint64_t share = std::max<std::uint64_t>(1, total / static_cast<std::uint64_t>(open));
    for (Offer& offer : offers) {
      const std::uint64_t more =
          std::min({share, total, std::uint64_t{offer.most.*part - offer.given.*part}});
      offer.given.*part += static_cast<std::uint32_t>(more);
      total -= more;
    }
  }
  return true;
}

}  // namespace

Extent extent_of(const GroupDemand& demand) {
  const Group& group = *demand.ask.group;
  Extent extent;
  extent.tasks =
      group.tasks.min == 0 && group.tasks_per_gpu > 0 ? least_size(group, {}).tasks : group.tasks.min;
  extent.devices =
      group.total.devices.empty() ? 0 : static_cast<std::uint32_t>(group.total.devices.front().count.whole());
  extent.least = {extent.tasks == 0 ? std::max(group.tasks_per_node, 1U) : 1, std::min(extent.devices, 1U)};

  // Every node gets a task and, of devices asked for in total, one of them.
  extent.min_nodes = std::max({group.nodes.min, static_cast<std::uint32_t>(demand.required.size()), 1U});
  extent.max_nodes = std::min(
      {or_any(group.nodes.max), or_any(demand.max_nodes), or_any(extent.tasks), or_any(extent.devices)});
  extent.greedy = group.nodes.max > extent.min_nodes || (group.spread && extent.tasks > 0);

  const std::uint32_t on_other_nodes = std::min(extent.min_nodes - 1, std::max(extent.tasks, 1U) - 1);
  extent.most_tasks_per_node = extent.tasks == 0
                                   ? extent.least.tasks
                                   : std::min(or_any(group.tasks_per_node), extent.tasks - on_other_nodes);
  return extent;
}

std::optional<std::vector<Placed>> place(const GroupDemand& demand, const Rooms& rooms,
                                         const NodeSet& candidates) {
  const Extent extent = extent_of(demand);
  auto offers = gather(demand, rooms, candidates, extent);
  if (!offers || !choose(*offers, extent)) return std::nullopt;

  if (extent.devices > 0) {
    if (!deal(*offers, &Portion::devices, extent.devices)) return std::nullopt;
    // Devices can bring CPUs and memory with them, which leaves less for tasks.
    for (Offer& offer : *offers)
      offer.most.tasks = most_tasks(demand.ask, rooms[offer.node], offer.given, offer.most.tasks);
  }
  if (extent.tasks > 0 && !deal(*offers, &Portion::tasks, extent.tasks)) return std::nullopt;

  std::vector<Placed> placed;
  placed.reserve(offers->size());
  for (const Offer& offer : *offers) {
    const Room& room = rooms[offer.node];
    placed.push_back(
        {offer.node, make_slot(room, offer.given.tasks, fit(demand.ask, room, offer.given).value())});
  }
  return placed;
}

std::optional<std::vector<Placed>> place(const std::vector<GroupDemand>& groups, const Rooms& rooms,
                                         const NodeSet& candidates) {
  if (groups.size() == 1) return place(groups.front(), rooms, candidates);
  Rooms tentative = rooms;
  std::vector<Placed> all;
  for (std::uint32_t index = 0; index < groups.size(); ++index) {
    auto placed = place(groups[index], tentative, candidates);
    if (!placed) return std::nullopt;
    for (Placed& one : *placed) {
      one.slot.group = index;
      tentative.edit(one.node).take(one.slot, groups[index].ask.tenant);
      all.push_back(std::move(one));
    }
  }
  std::ranges::stable_sort(all, {}, &Placed::node);
  return all;
}

}  // namespace gangway::sched
