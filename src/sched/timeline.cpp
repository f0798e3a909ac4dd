#include "sched/timeline.h"

#include <algorithm>

#include "base/text.h"

namespace gangway::sched {
namespace {

// A pod numbers its own CPUs and devices.
bool holds_numbers(const Holding& holding, const Holding::Part& part) {
  return part.slot != kNone && holding.job->run->slots[part.slot].host.empty();
}

}  // namespace

Timeline::Timeline(NodeTable& nodes, Instant now)
    : nodes_{&nodes}, tenancies_(nodes.size(), {.last_busy = now}) {
  for (std::uint32_t index = 0; index < nodes.hosts().size(); ++index) {
    if (!nodes.hosts()[index].withheld.empty()) withhold(NodeId{index});
  }
}

// A device that a job has too must not be counted twice, which would keep another out of use.
void Timeline::withhold(NodeId node) {
  Tenancy& tenancy = tenancies_[number(node)];
  for (const Grant& grant : tenancy.withheld) nodes_->give_back(node, grant);
  tenancy.withheld.clear();
  const Room& free = (*nodes_)[node].free;
  for (Fraction device : nodes_->withheld(node)) {
    const std::string& kind = free.hardware->devices[device.model].kind;
    const auto has_it = [&](const Occupant& occupant) {
      const Slot& slot = occupant.holding->job->run->slots[occupant.holding->parts[occupant.part].slot];
      return std::ranges::any_of(slot.device_ids, [&](const DeviceIds& held) {
        return held.kind == kind && held.ids.contains(static_cast<IndexSet::Index>(device.id));
      });
    };
    const auto rest = std::ranges::find_if(
        free.shared, [&](const Fraction& one) { return one.model == device.model && one.id == device.id; });
    Grant grant{.tenant = {.is_load = true}};
    if (rest != free.shared.end()) {
      grant.fraction = *rest;
    } else if (std::ranges::none_of(tenancy.occupants, has_it)) {
      grant.whole[device.model] = 1;
    }
    nodes_->take(node, tenancy.withheld.emplace_back(grant));
  }
}

Holding* Timeline::find(JobId job) {
  const auto found = holdings_.find(job);
  return found == holdings_.end() ? nullptr : &found->second;
}

void Timeline::take_numbers(const Holding& holding, const Holding::Part& part) {
  Tenancy& tenancy = tenancies_[number(part.node)];
  if (holds_numbers(holding, part) &&
      tenancy.numbering.take(holding.job->run->slots[part.slot], *(*nodes_)[part.node].free.hardware)) {
    tenancy.shares_numbers = true;
  }
}

Holding& Timeline::add(Holding holding) {
  const JobId job = holding.job->id;
  Holding& added = holdings_[job] = std::move(holding);
  added.among_ends = ends_.insert({added.end, job, &added}).first;
  for (std::uint32_t index = 0; index < added.parts.size(); ++index) {
    Holding::Part& part = added.parts[index];
    Tenancy& tenancy = tenancies_[number(part.node)];
    part.place = static_cast<std::uint32_t>(tenancy.occupants.size());
    tenancy.occupants.push_back({added.end, &added, index});
    nodes_->take(part.node, part.grant);
    take_numbers(added, part);
    if (!tenancy.withheld.empty()) withhold(part.node);
    for (Mark& mark : tenancy.marks) {
      if (!mark.plan->meets(added.end)) continue;
      mark.base.take(part.grant);
      // The job came first in the order, and did not have to leave room.
      if (mark.plan->rank == kNone) broken_.push_back(mark.plan);
    }
  }
  unmark_broken();
  return added;
}

void Timeline::set_end(Holding& holding, Instant end) {
  const Instant before = std::exchange(holding.end, end);
  if (before == end) return;
  ends_.erase(holding.among_ends);
  holding.among_ends = ends_.insert({end, holding.job->id, &holding}).first;
  holding.for_each_part([&](const Holding::Part& part) {
    Tenancy& tenancy = tenancies_[number(part.node)];
    tenancy.occupants[part.place].end = end;
    for (Mark& mark : tenancy.marks) {
      if (mark.plan->is_claim || mark.plan->meets(before) == mark.plan->meets(end)) continue;
      if (end > before) {
        broken_.push_back(mark.plan);
      } else {
        mark.base.give_back(part.grant);
        nodes_->note_freed(part.node);
      }
    }
  });
  unmark_broken();
  for (Plan* plan : marked_)
    plan->could_improve = plan->could_improve || (end < before && before >= plan->start);
}

void Timeline::release(Holding& holding, Holding::Part& part, Instant now) {
  Tenancy& tenancy = tenancies_[number(part.node)];
  tenancy.last_busy = now;
  const Occupant moved = tenancy.occupants[part.place] = tenancy.occupants.back();
  moved.holding->parts[moved.part].place = part.place;
  tenancy.occupants.pop_back();
  part.place = kNone;

  if (tenancy.occupants.empty()) {
    tenancy.numbering.clear();
  } else if (holds_numbers(holding, part)) {
    tenancy.numbering.give_back(holding.job->run->slots[part.slot], *(*nodes_)[part.node].free.hardware);
  }
  if (std::exchange(tenancy.shares_numbers, false)) {
    tenancy.numbering.clear();
    for (const Occupant& other : tenancy.occupants)
      take_numbers(*other.holding, other.holding->parts[other.part]);
  }
  for (Mark& mark : tenancy.marks) {
    // These two kinds of plan do not say by a time which jobs they count on to end.
    if (!mark.plan->is_claim && holding.end > mark.plan->start) mark.base.give_back(part.grant);
  }
  nodes_->give_back(part.node, part.grant);
  if (!tenancy.withheld.empty() && !holding.job->run->slots[part.slot].device_ids.empty()) {
    withhold(part.node);
    // They may count on a device that stays withheld.
    unmark_forecasts_on(part.node);
  }
  for (Plan* plan : marked_) {
    // The early end of a job that was to end before the plan's start cannot bring that start forward.
    plan->could_improve = plan->could_improve || holding.end >= plan->start || plan->rank > 0;
    --plan->debt;
  }
}

bool Timeline::release(Holding& holding, NodeId node, Instant now) {
  bool held = false;
  for (std::size_t place = occupants(node).size(); place-- > 0;) {
    const Occupant occupant = occupants(node)[place];
    if (occupant.holding != &holding) continue;
    release(holding, holding.parts[occupant.part], now);
    held = true;
  }
  return held;
}

void Timeline::remove(Holding& holding, Instant now) {
  for (Holding::Part& part : holding.parts) {
    if (part.place != kNone) release(holding, part, now);
  }
  ends_.erase(holding.among_ends);
  holdings_.erase(JobId{holding.job->id});
}

std::vector<Slot> Timeline::slots_for(const std::vector<Placed>& placed,
                                      const std::vector<JobId>& to_suspend) const {
  std::vector<Slot> slots;
  slots.reserve(placed.size());
  Numbering tentative;
  for (std::size_t index = 0; index < placed.size() && !nodes_->is_pool(placed[index].node); ++index) {
    const NodeId node = placed[index].node;
    const Hardware& hardware = *(*nodes_)[node].free.hardware;
    const Numbering* numbering = &at(node).numbering;
    const bool follows = index > 0 && placed[index - 1].node == node;
    const bool is_followed = index + 1 < placed.size() && placed[index + 1].node == node;
    const bool is_tentative = is_followed || !to_suspend.empty() || !at(node).withheld.empty();
    if (!follows && is_tentative) {
      tentative = {};
      tentative.take({.device_ids = nodes_->hosts()[number(node)].withheld}, hardware);
      for (const Occupant& other : at(node).occupants) {
        Slot kept = other.holding->job->run->slots[other.holding->parts[other.part].slot];
        if (contains(to_suspend, other.holding->job->id)) kept.cpu_ids = {};
        tentative.take(kept, hardware);
      }
    }
    if (follows || is_tentative) numbering = &tentative;
    Slot& slot = slots.emplace_back(numbering->slot_for(placed[index].grant, hardware));
    slot.node = nodes_->name(node);
    slot.group = placed[index].group;
    slot.tasks = placed[index].tasks;
    if (is_followed) tentative.take(slot, hardware);
  }
  return slots;
}

void Timeline::mark(Plan& plan, const Overlay& future) {
  for (const Placed& part : plan.parts) {
    std::vector<Mark>& marks = tenancies_[number(part.node)].marks;
    if (marks.empty() || marks.back().plan != &plan) {
      for (const Mark& other : marks) {
        // It was made without regard to plans that come later in the order.
        if (other.plan->rank > plan.rank) broken_.push_back(other.plan);
      }
      marks.push_back({&plan, future[part.node], {}});
    }
    marks.back().grants.push_back(part.grant);
  }
  plan.is_worked_out = true;
  plan.could_improve = false;
  marked_.push_back(&plan);
  unmark_broken();
}

void Timeline::unmark(Plan& plan) {
  if (!std::exchange(plan.is_worked_out, false)) return;
  for (const Placed& part : plan.parts) {
    if (std::erase_if(tenancies_[number(part.node)].marks,
                      [&](const Mark& mark) { return mark.plan == &plan; }))
      nodes_->note_freed(part.node);
  }
  plan.parts.clear();
  plan.is_claim = false;
  plan.leaving.clear();
  plan.to_suspend.clear();
  plan.start = plan.end = kNever;
  plan.debt = 0;
  std::erase(marked_, &plan);
  for (Plan* other : marked_) other->could_improve = other->could_improve || other->rank >= plan.rank;
}

void Timeline::unmark_all_on(NodeId node) {
  while (!marks(node).empty()) unmark(*marks(node).back().plan);
}

void Timeline::unmark_forecasts_on(NodeId node) {
  for (const Mark& mark : marks(node)) {
    if (!mark.plan->is_claim) broken_.push_back(mark.plan);
  }
  unmark_broken();
}

void Timeline::unmark_broken() {
  for (Plan* plan : broken_) unmark(*plan);
  broken_.clear();
}

}  // namespace gangway::sched
