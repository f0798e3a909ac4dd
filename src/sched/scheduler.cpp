#include "sched/scheduler.h"

#include <algorithm>
#include <limits>

#include "base/host_list.h"
#include "base/text.h"

namespace gangway::sched {
namespace {

constexpr Rank kTopOfLine{.negated_priority = std::numeric_limits<std::int64_t>::min()};

bool starts_jobs(const Option& option) {
  return option.partition->state == PartitionState::Up || option.partition->state == PartitionState::Draining;
}

std::vector<Slot> slots_of(std::vector<Placed> placed) {
  std::vector<Slot> slots;
  slots.reserve(placed.size());
  for (Placed& one : placed) slots.push_back(std::move(one.slot));
  return slots;
}

std::string unusable_nodes(const Demand& demand, const NodeTable& nodes) {
  const GroupDemand& group = demand.front().groups.front();
  std::vector<std::string> names;
  group.eligible.for_each_shared_with(nodes.all(), [&](NodeId node) {
    const bool wanted = group.required.empty() || contains(group.required, node);
    if (wanted && !nodes.usable().contains(node)) names.push_back(nodes.hosts()[number(node)].name);
    return true;
  });
  return fold_host_list(names);
}

}  // namespace

void Scheduler::set_policy(const Policy& policy) {
  partitions_ = policy.partitions;
  backfill_ = policy.backfill;
  invalidate_demands();
}

void Scheduler::set_hosts(std::vector<Host> hosts) {
  nodes_ = NodeTable{std::move(hosts)};
  timeline_.take_again(nodes_);
  invalidate_demands();
}

void Scheduler::set_usable(const std::string& node, bool usable) {
  const auto id = nodes_.find(node);
  if (!id || nodes_.usable().contains(*id) == usable) return;
  nodes_.set_usable(*id, usable);
  ++usable_version_;
  room_freed();
}

void Scheduler::invalidate_demands() {
  ++layout_version_;
  ++usable_version_;
  reserved_.clear();
  cursor_.reset();
  room_freed();
}

void Scheduler::room_freed() {
  ++room_version_;
  ++plan_version_;
  pass_wanted_ = true;
}

const Result<Demand>& Scheduler::demand_of(JobClass& job_class) const {
  if (job_class.resolved_at != layout_version_) {
    job_class.demand = resolve(job_class.example, partitions_, nodes_);
    job_class.resolved_at = layout_version_;
  }
  return job_class.demand;
}

Result<> Scheduler::check(const Job& job) const {
  const Job& last = last_checked_.example;
  if (!job.request.shares_with(last.request) || !job.terms.shares_with(last.terms)) {
    last_checked_ = JobClass{.example = {.user = job.user, .request = job.request, .terms = job.terms}};
  }
  if (const Result<Demand>& demand = demand_of(last_checked_); !demand) return fail(demand.error());
  return {};
}

void Scheduler::enqueue(const Job& job) {
  dequeue(job.id);
  line_.add(job);
  pass_wanted_ = true;
}

void Scheduler::dequeue(JobId job) {
  if (!line_.remove(job)) return;
  if (std::erase_if(reserved_, [&](const Reserved& reserved) { return reserved.job == job; }) > 0) {
    // Its successor lies above the cursor, and the jobs below must not get past that one.
    cursor_.reset();
    pass_wanted_ = true;
  }
}

void Scheduler::occupy(const Job& job) {
  timeline_.add(job, nodes_);
  const Tenant tenant = tenant_of(job);
  for (Reserved& reserved : reserved_) {
    if (!reserved.plan || reserved.planned_at != plan_version_ ||
        !reserved.plan->overlaps(limit_reached_at(job)))
      continue;
    for (const Slot& slot : job.run->slots) {
      const auto node = nodes_.find(slot.node);
      const auto spare = node ? reserved.plan->spare.find(*node) : reserved.plan->spare.end();
      if (spare != reserved.plan->spare.end()) spare->second.take(slot, tenant);
    }
  }
}

void Scheduler::set_expected_end(JobId job, Instant end) {
  timeline_.set_end(job, end);
  ++plan_version_;
  pass_wanted_ = true;
}

void Scheduler::release(JobId job, const std::string& node) {
  timeline_.release(job, node, nodes_);
  room_freed();
}

void Scheduler::release_all(JobId job) {
  timeline_.release_all(job, nodes_);
  room_freed();
}

bool Scheduler::can_ever_start(JobClass& job_class) const {
  const Result<Demand>& demand = demand_of(job_class);
  if (job_class.usable_checked_at != usable_version_) {
    job_class.usable_checked_at = usable_version_;
    job_class.fits_usable_nodes =
        demand && std::ranges::any_of(*demand, [&](const Option& option) {
          return starts_jobs(option) && place(option.groups, Rooms{nodes_.empty_rooms()}, nodes_.usable());
        });
  }
  return job_class.fits_usable_nodes;
}

std::optional<Plan> Scheduler::earliest_plan(const Demand& demand, Instant now) const {
  std::optional<Plan> earliest;
  for (const Option& option : demand) {
    if (!starts_jobs(option)) continue;
    auto plan = timeline_.plan(option, nodes_, now);
    if (plan && (!earliest || plan->start < earliest->start)) earliest = std::move(plan);
  }
  return earliest;
}

const std::optional<Plan>& Scheduler::plan_of(const Reserved& reserved, Instant now) const {
  if (reserved.planned_at != plan_version_) {
    reserved.plan = earliest_plan(*demand_of(*line_.class_of(reserved.job)), now);
    reserved.planned_at = plan_version_;
  }
  return reserved.plan;
}

bool Scheduler::is_blocked(const Partition* partition) const {
  return std::ranges::any_of(
      reserved_, [&](const Reserved& reserved) { return contains(reserved.partitions, partition); });
}

std::optional<std::vector<Placed>> Scheduler::place_beside_plans(const Option& option, Instant end,
                                                                 Instant now) const {
  Rooms rooms{nodes_.free_rooms()};
  for (const Reserved& reserved : reserved_) {
    const std::optional<Plan>& plan = plan_of(reserved, now);
    if (!plan || !plan->overlaps(end)) continue;
    for (const auto& [node, spare] : plan->spare) {
      if (nodes_.open().contains(node)) rooms.edit(node).limit_to(spare);
    }
  }
  return place(option.groups, rooms, nodes_.open());
}

std::optional<Decision> Scheduler::backfill(const Option& option, const Job& job, Instant now) const {
  if (!backfill_ && is_blocked(option.partition)) return std::nullopt;
  std::vector<Duration> limits{job.terms->time_limit};
  for (const Reserved& reserved : reserved_) {
    const std::optional<Plan>& plan = plan_of(reserved, now);
    if (!job.request->min_time || !plan || plan->start == kNever) continue;
    const Duration gap = plan->start - now;
    if (gap > Duration{} && gap >= *job.request->min_time && gap < job.terms->time_limit)
      limits.push_back(gap);
  }
  std::ranges::sort(limits, std::greater{});
  for (const Duration limit : limits) {
    if (auto placed = place_beside_plans(option, after(now, limit), now)) {
      return Decision{{}, option.partition->name, slots_of(std::move(*placed)), limit};
    }
  }
  return std::nullopt;
}

std::optional<Decision> Scheduler::try_start(JobClass& job_class, Instant now) const {
  const Result<Demand>& demand = demand_of(job_class);
  if (!demand || !nodes_.any_open() || job_class.found_no_room_at == room_version_) return std::nullopt;
  const Job& job = job_class.example;
  bool has_room = false;
  for (const Option& option : *demand) {
    if (!starts_jobs(option)) continue;
    auto placed = place(option.groups, Rooms{nodes_.free_rooms()}, nodes_.open());
    if (!placed) continue;
    has_room = true;
    if (reserved_.empty())
      return Decision{{}, option.partition->name, slots_of(std::move(*placed)), job.terms->time_limit};
    if (auto decision = backfill(option, job, now)) return decision;
  }
  if (!has_room) job_class.found_no_room_at = room_version_;
  return std::nullopt;
}

void Scheduler::reserve(JobClass& job_class) {
  const Result<Demand>& demand = demand_of(job_class);
  if (!demand) return;
  Reserved reserved{.job = job_class.jobs.begin()->job};
  for (const Option& option : *demand) {
    if (starts_jobs(option) && !is_blocked(option.partition)) reserved.partitions.push_back(option.partition);
  }
  if (!reserved.partitions.empty() && can_ever_start(job_class)) reserved_.push_back(std::move(reserved));
}

std::optional<Decision> Scheduler::next_start(Instant now, std::int64_t& budget) {
  if (!cursor_) {
    if (!pass_wanted_) return std::nullopt;
    pass_wanted_ = false;
    cursor_ = kTopOfLine;
    reserved_.clear();
  }
  const auto nothing_left_to_decide = [&] {
    return !nodes_.any_open() &&
           std::ranges::all_of(partitions_, [&](const Partition& p) { return is_blocked(&p); });
  };
  for (auto head = line_.heads().lower_bound(*cursor_);
       head != line_.heads().end() && !nothing_left_to_decide(); ++head) {
    cursor_ = head->first;
    if (budget-- <= 0) return std::nullopt;
    if (auto decision = try_start(*head->second, now)) {
      decision->job = head->first.job;
      return decision;
    }
    reserve(*head->second);
  }
  cursor_.reset();
  return std::nullopt;
}

void Scheduler::explain(JobView& view, Instant now) const {
  JobClass* job_class = line_.class_of(view.job.id);
  if (job_class == nullptr) return;
  const Result<Demand>& demand = demand_of(*job_class);
  const auto reserved = std::ranges::find(reserved_, view.job.id, &Reserved::job);
  if (!demand) {
    view.reason = WaitReason::Unsatisfiable;
  } else if (std::ranges::none_of(*demand, starts_jobs)) {
    view.reason = WaitReason::PartitionDown;
  } else if (!can_ever_start(*job_class)) {
    view.reason = WaitReason::NodesUnavailable;
    view.nodes_in_question = unusable_nodes(*demand, nodes_);
  } else if (reserved == reserved_.end()) {
    view.reason = WaitReason::Priority;
  } else {
    view.reason = WaitReason::Resources;
    if (const std::optional<Plan>& plan = plan_of(*reserved, now); plan && plan->start != kNever) {
      view.expected_start = plan->start;
      view.nodes_in_question = fold_host_list(node_names(slots_of(plan->slots)));
    }
  }
}

Estimate Scheduler::estimate(const Job& job, Instant now) const {
  JobClass alone{.example = job};
  if (auto decision = try_start(alone, now))
    return {now, std::move(decision->partition), std::move(decision->slots)};

  const Demand& demand = *demand_of(alone);
  std::optional<Plan> plan = earliest_plan(demand, now);
  if (!plan) {
    auto placed = place(demand.front().groups, Rooms{nodes_.empty_rooms()}, nodes_.all());
    return {kNever, demand.front().partition->name,
            slots_of(std::move(placed).value_or(std::vector<Placed>{}))};
  }
  for (const Reserved& reserved : reserved_) {
    const std::optional<Plan>& ahead = plan_of(reserved, now);
    if (ahead && contains(reserved.partitions, plan->partition))
      plan->start = std::max(plan->start, ahead->start);
  }
  return {plan->start, plan->partition->name, slots_of(std::move(plan->slots))};
}

}  // namespace gangway::sched
