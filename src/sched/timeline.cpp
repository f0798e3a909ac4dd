#include "sched/timeline.h"

#include <algorithm>

namespace gangway::sched {

void Timeline::add(const Job& job, NodeTable& nodes) {
  const Holding& holding = holdings_[job.id] =
      Holding{job.run, std::vector<bool>(job.run->slots.size()), tenant_of(job), limit_reached_at(job)};
  by_end_.emplace(holding.end, job.id);
  holding.for_each([&](const Slot& slot) {
    if (const auto node = nodes.find(slot.node)) nodes.take(*node, slot, holding.tenant);
  });
}

void Timeline::set_end(JobId job, Instant end) {
  Holding& holding = holdings_.at(job);
  by_end_.erase({holding.end, job});
  holding.end = end;
  by_end_.emplace(end, job);
}

void Timeline::release(JobId job, const std::string& node, NodeTable& nodes) {
  Holding& holding = holdings_.at(job);
  const std::optional<NodeId> id = nodes.find(node);
  for (std::size_t i = 0; i < holding.released.size(); ++i) {
    if (holding.released[i] || holding.run->slots[i].node != node) continue;
    holding.released[i] = true;
    if (id) nodes.give_back(*id, holding.run->slots[i], holding.tenant);
  }
}

void Timeline::release_all(JobId job, NodeTable& nodes) {
  const Holding& holding = holdings_.at(job);
  holding.for_each([&](const Slot& slot) {
    if (const auto node = nodes.find(slot.node)) nodes.give_back(*node, slot, holding.tenant);
  });
  by_end_.erase({holding.end, job});
  holdings_.erase(job);
}

void Timeline::take_again(NodeTable& nodes) const {
  for_each_slot([&](JobId job, const Slot& slot) {
    if (const auto node = nodes.find(slot.node)) nodes.take(*node, slot, holdings_.at(job).tenant);
  });
}

std::optional<Plan> Timeline::plan(const Option& option, const NodeTable& nodes, Instant now) const {
  // The future is known by how many of the running jobs have ended, in the order of their limits.
  Rooms rooms{nodes.free_rooms()};
  std::size_t ended = 0;
  auto next = by_end_.begin();
  const auto shift = [&](JobId job, void (Room::*change)(const Slot&, const Tenant&)) {
    const Holding& holding = holdings_.at(job);
    holding.for_each([&](const Slot& slot) {
      if (const auto node = nodes.find(slot.node)) (rooms.edit(*node).*change)(slot, holding.tenant);
    });
  };
  const auto place_after = [&](std::size_t count) {
    for (; ended < count; ++ended) shift((next++)->second, &Room::give_back);
    for (; ended > count; --ended) shift((--next)->second, &Room::take);
    return place(option.groups, rooms, nodes.usable());
  };

  // More ends never hurt, so gallop to a count that is enough and then bisect.
  std::size_t low = 0;
  std::size_t high = 0;
  while (!place_after(high)) {
    if (high == by_end_.size()) return std::nullopt;
    low = high + 1;
    high = std::min(2 * high + 1, by_end_.size());
  }
  while (low < high) {
    const std::size_t middle = low + (high - low) / 2;
    if (place_after(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }

  auto slots = place_after(high);
  if (!slots) return std::nullopt;
  Plan plan{high == 0 ? now : std::max(now, std::prev(next)->first), option.partition, std::move(*slots), {}};
  // Jobs that end at the same moment leave room too.
  while (plan.start != kNever && next != by_end_.end() && next->first <= plan.start) {
    shift((next++)->second, &Room::give_back);
  }
  for (const Placed& placed : plan.slots) {
    plan.spare.try_emplace(placed.node, rooms[placed.node])
        .first->second.take(placed.slot, option.groups[placed.slot.group].ask.tenant);
  }
  return plan;
}

}  // namespace gangway::sched
