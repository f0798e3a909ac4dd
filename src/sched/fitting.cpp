#include "sched/fitting.h"

#include <algorithm>

#include "sched/planner.h"

namespace gangway::sched {
namespace {

bool fits_when_idle(Situation& state, const Shape& shape, const Outlook& outlook) {
  std::vector<Placed> placed;
  return std::ranges::any_of(shape.ways,
                             [&](const Way& way) { return state.search.when_idle(way, outlook, placed); });
}

// The limits below `limit` with which it would end just before a plan or a reservation, the longest first.
std::vector<Duration> shorter_limits(const Situation& state, const Job& job, Duration limit) {
  std::vector<Duration> limits;
  const auto consider = [&](Instant obstacle) {
    const Duration gap = obstacle == kNever ? limit : obstacle - state.now;
    if (gap < limit && gap >= *job.request->min_time) limits.push_back(gap);
  };
  for (const Plan* plan : state.confirmed) consider(plan->start);
  for (std::uint32_t place = 0; place < state.policy->reservations.size(); ++place)
    consider(state.calendar.window(place).start);
  std::ranges::sort(limits, std::greater{});
  limits.erase(std::unique(limits.begin(), limits.end()), limits.end());
  return limits;
}

bool fit_with_limit(Situation& state, const Candidate& candidate, bool is_backfill, Duration limit,
                    Fit& fit) {
  Shape& shape = *candidate.shape;
  Outlook outlook = present_outlook(state, shape);
  outlook.own = candidate.plan;
  set_run(outlook, state, candidate, state.now, limit);
  Instant obstacle;
  if (has_pools(shape, outlook)) {
    for (Way& way : shape.ways) {
      outlook.hindered_at = outlook.closed_at = {};
      if (state.search.now(way, outlook, is_backfill, fit.placed)) {
        add_pools(shape, fit.placed);
        fit.way = &way;
        fit.limit = limit;
        return true;
      }
      obstacle = std::max({obstacle, outlook.hindered_at, outlook.closed_at});
    }
  }
  fit.longest = std::max(obstacle, outlook.hindered_at) - state.now;
  return false;
}

}  // namespace

Plan* plan_of(Situation& state, JobId job) {
  const auto plan = std::ranges::find(state.plans, job, [](const Plan& one) { return one.job->id; });
  return plan == state.plans.end() ? nullptr : &*plan;
}

bool is_of_use(const Situation& state, const Way& way, NodeId node) {
  const NodeTable::Entry& entry = state.nodes[node];
  return entry.usable && std::ranges::any_of(way.groups, [&](const GroupDemand& group) {
           return group.allows(node, entry.kind);
         });
}

Candidate candidate_of(Situation& state, const Job& job, Shape& shape, const Payer& payer) {
  const Entry entry = state.order.entry_of(job, payer, shape.charge);
  return {&job, &shape, &payer, entry.predicted, plan_of(state, job.id), entry.frequency, entry.resources};
}

bool is_open(const Situation& state, std::uint32_t partition, std::uint32_t reservation) {
  if (partition == kNone || (reservation != kNone && !state.calendar.is_under_way(reservation))) return false;
  const PartitionState status = state.policy->partitions[partition].state;
  return status == PartitionState::Up || status == PartitionState::Draining;
}

bool fits_usable_nodes(Situation& state, Shape& shape) {
  if (std::exchange(shape.checked_at, state.availability()) == shape.checked_at)
    return shape.fits_usable_nodes;
  Outlook outlook = idle_outlook(state, shape);
  outlook.may_use_kept = false;
  const bool fits_without = fits_when_idle(state, shape, outlook);
  outlook.may_use_kept = true;
  // Otherwise a partition that always has jobs would starve the widest ones.
  const bool needs_kept = !fits_without && !state.keepers.empty() && fits_when_idle(state, shape, outlook);
  if (std::exchange(shape.needs_kept_nodes, needs_kept) != needs_kept) {
    for (Way& way : shape.ways) way.beside_plans = {};
    if (shape.row != kNone) shape.lane->rows[shape.row].refused_at = 0;
  }
  return shape.fits_usable_nodes = fits_without || needs_kept;
}

bool has_gap(Situation& state, const Candidate& candidate, bool only_now) {
  Outlook outlook = idle_outlook(state, *candidate.shape);
  Instant moment = state.now;
  for (int step = 0; step < (only_now ? 1 : kMostWindows) && moment != kNever; ++step) {
    const Calendar calendar{*state.policy, moment};
    outlook.calendar = &calendar;
    set_run(outlook, state, candidate, moment, least_limit(*candidate.job));
    const std::uint32_t own = outlook.reservation;
    if ((own == kNone || calendar.is_under_way(own)) && fits_when_idle(state, *candidate.shape, outlook))
      return true;
    moment = calendar.next_change();
  }
  return false;
}

Outlook idle_outlook(const Situation& state, const Shape& shape) {
  Outlook outlook = present_outlook(state, shape);
  outlook.is_idle = true;
  outlook.calendar = nullptr;
  return outlook;
}

Outlook present_outlook(const Situation& state, const Shape& shape) {
  Outlook outlook;
  outlook.nodes = &state.nodes;
  outlook.timeline = &state.timeline;
  outlook.start = outlook.end = outlook.limit_end = state.now;
  outlook.plans_before = static_cast<std::uint32_t>(state.confirmed.size());
  outlook.calendar = state.calendar.empty() ? nullptr : &state.calendar;
  outlook.reservation = shape.setting.reservation;
  outlook.partition = shape.setting.partition;
  outlook.may_use_kept = shape.needs_kept_nodes || shape.setting.reservation != kNone;
  return outlook;
}

void set_run(Outlook& outlook, const Situation& state, const Candidate& candidate, Instant start,
             Duration limit) {
  outlook.start = start;
  outlook.limit_end = after(start, limit);
  if (outlook.reservation != kNone && outlook.calendar != nullptr)
    outlook.limit_end = std::min(outlook.limit_end, outlook.calendar->window(outlook.reservation).end);
  outlook.end = outlook.limit_end;
  if (state.policy->scheduling.plan_on == PlanBasis::Predictions)
    outlook.end = std::min(outlook.end, after(start, candidate.predicted));
}

Duration least_limit(const Job& job) {
  return std::min(job.terms->time_limit, job.request->min_time.value_or(kUnlimited));
}

Duration least_window(const Situation& state, const Candidate& candidate) {
  // A pass comes a moment after a window opens.
  constexpr Duration kSlack = std::chrono::minutes{1};
  const Job& job = *candidate.job;
  const Reservation& own = state.policy->reservations[candidate.shape->setting.reservation];
  if (job.request->min_time) return least_limit(job);
  return own.recurrence == Recurrence::Once || own.length == kUnlimited
             ? Duration{}
             : std::min(job.terms->time_limit, own.length - kSlack);
}

bool has_pools(const Shape& shape, const Outlook& outlook) {
  return std::ranges::all_of(shape.pools, [&](const Shape::PoolNeed& need) {
    Room scratch;
    return outlook.unplanned(need.node).cpus >= need.count &&
           outlook.room(need.node, scratch).cpus >= need.count;
  });
}

void add_pools(const Shape& shape, std::vector<Placed>& placed) {
  for (const Shape::PoolNeed& need : shape.pools)
    placed.push_back({.node = need.node, .grant = {.cpus = need.count}});
}

Charge charge_of(const Situation& state, const Candidate& candidate, const std::vector<Placed>& placed) {
  Resources total;
  std::uint32_t nodes = 0;
  for (std::size_t index = 0; index < placed.size() && !state.nodes.is_pool(placed[index].node); ++index) {
    total += placed[index].grant.resources(*state.nodes[placed[index].node].free.hardware);
    nodes += index == 0 || placed[index - 1].node != placed[index].node ? 1 : 0;
  }
  return state.meter.in(candidate.payer->partition,
                        state.meter.of(total, nodes, candidate.job->request->pools));
}

std::int64_t billing_of(const Situation& state, const Candidate& candidate, Charge charge,
                        const std::vector<Placed>& placed) {
  if (std::ranges::count(candidate.job->request->groups, Sharing::Exclusive, &Group::sharing) > 0) {
    std::int64_t memory = 0;
    for (std::size_t index = 0; index < placed.size() && !state.nodes.is_pool(placed[index].node); ++index) {
      if (index == 0 || placed[index - 1].node != placed[index].node)
        memory += state.nodes[placed[index].node].free.all_memory;
    }
    charge[Meter::kMemoryPlace] = std::max(charge[Meter::kMemoryPlace], memory);
  }
  return state.meter.billing(charge, *candidate.payer->rates, candidate.payer->billing_factor);
}

Bid bid_of(const Situation& state, const Candidate& candidate, const Charge& charge, Duration limit) {
  const Payer& payer = *candidate.payer;
  return {.job = candidate.job->id,
          .waiting_since = candidate.job->eligible == Instant{} ? state.now : candidate.job->eligible,
          .charge = &charge,
          .limit = limit,
          .billing =
              payer.ledgers.has_budget ? state.meter.billing(charge, *payer.rates, payer.billing_factor) : 0,
          .may_be_wider = candidate.shape->may_be_wider};
}

std::optional<QuotaRefusal> quota_refusal(const Situation& state, const Candidate& candidate) {
  const Ledgers& ledgers = candidate.payer->ledgers;
  if (!ledgers.has_limits) return std::nullopt;
  return state.quotas.refusal(
      ledgers, bid_of(state, candidate, candidate.shape->charge, candidate.job->terms->time_limit));
}

bool fit_now(Situation& state, const Candidate& candidate, bool is_backfill, Fit& fit) {
  const Job& job = *candidate.job;
  Shape& shape = *candidate.shape;
  fit.longest = Duration{-1};
  if (shape.ways.empty() || shape.ways.front().least_cpus > state.nodes.free_cpus()) return false;
  work_out_plans(state);
  Duration limit = job.terms->time_limit;
  if (shape.setting.reservation != kNone) {
    const Instant end = state.calendar.window(shape.setting.reservation).end;
    if (end != kNever) limit = std::min(limit, end - state.now);
    if (limit < least_window(state, candidate)) {
      fit.longest = limit;
      return false;
    }
  }
  if (fit_with_limit(state, candidate, is_backfill, limit, fit)) return true;
  if (!job.request->min_time || fit.longest < *job.request->min_time) return false;
  return std::ranges::any_of(shorter_limits(state, job, limit), [&](Duration shorter) {
    return fit_with_limit(state, candidate, is_backfill, shorter, fit);
  });
}

bool leave_out_largest_kind(const Situation& state, const std::vector<Placed>& placed, Way& way) {
  const auto size_of = [&](const Placed& one) {
    const NodeTable::Entry& entry = state.nodes[one.node];
    return entry.kind == kNone ? 0 : one.grant.cpus + one.grant.gpus(*entry.free.hardware);
  };
  const std::uint32_t kind = state.nodes[std::ranges::max_element(placed, {}, size_of)->node].kind;
  way.physical = way.beside_plans = {};
  return std::ranges::all_of(way.groups, [&](GroupDemand& group) {
    group.allowed_kinds[kind] = 0;
    std::erase(group.kinds, kind);
    return !group.kinds.empty();
  });
}

std::optional<QuotaRefusal> fit_under_quota(Situation& state, const Candidate& candidate, Fit& fit) {
  auto refusal = trim_to_quota(state, candidate, fit);
  if (!refusal || refusal->measure == Measure::RunningJobs) return refusal;
  const Way* whole = fit.way;
  Way fewer = *whole;
  Outlook outlook = present_outlook(state, *candidate.shape);
  outlook.own = candidate.plan;
  set_run(outlook, state, candidate, state.now, fit.limit);
  fit.way = &fewer;
  while (refusal && leave_out_largest_kind(state, fit.placed, fewer) &&
         state.search.now(fewer, outlook, false, fit.placed)) {
    add_pools(*candidate.shape, fit.placed);
    refusal = trim_to_quota(state, candidate, fit);
  }
  fit.way = whole;
  return refusal;
}

std::optional<QuotaRefusal> trim_to_quota(Situation& state, const Candidate& candidate, Fit& fit) {
  const Ledgers& ledgers = candidate.payer->ledgers;
  if (!ledgers.has_limits) return std::nullopt;
  const auto refusal_of = [&](const std::vector<Placed>& placed) {
    const Charge charge = charge_of(state, candidate, placed);
    Bid bid = bid_of(state, candidate, charge, fit.limit);
    if (ledgers.has_budget) bid.billing = billing_of(state, candidate, charge, placed);
    return state.quotas.refusal(ledgers, bid);
  };
  auto refusal = refusal_of(fit.placed);
  if (!refusal || fit.way->groups.size() > 1 || !fit.way->groups.front().extent.greedy) return refusal;

  std::vector<NodeId> nodes;
  for (const Placed& one : fit.placed) {
    if (!state.nodes.is_pool(one.node)) nodes.push_back(one.node);
  }
  Way fewer{.groups = fit.way->groups};
  Extent& extent = fewer.groups.front().extent;
  Outlook outlook = present_outlook(state, *candidate.shape);
  outlook.own = candidate.plan;
  set_run(outlook, state, candidate, state.now, fit.limit);
  std::vector<Placed> placed;
  for (auto low = extent.min_nodes, high = static_cast<std::uint32_t>(nodes.size()); low < high;) {
    extent.max_nodes = low + (high - low) / 2;
    const bool fits = state.search.among(fewer, nodes, outlook, placed);
    if (fits && refusal_of(placed)) {
      high = extent.max_nodes;
      continue;
    }
    low = extent.max_nodes + 1;
    if (!fits) continue;
    add_pools(*candidate.shape, placed);
    fit.placed = placed;
    refusal.reset();
  }
  return refusal;
}

}  // namespace gangway::sched
