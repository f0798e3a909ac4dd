#include "sched/pass.h"

#include <algorithm>

#include "sched/keepers.h"
#include "sched/planner.h"
#include "sched/preemption.h"
#include "sched/seating.h"

namespace gangway::sched {
namespace {

// The budget's unit is about a microsecond.
constexpr std::int64_t kNodesPerUnit = 8;
// How often in a row a class that came first by an old key gives way when it is ranked afresh.
constexpr int kMostSecondThoughts = 4;
// A line of more than a few classes is ranked again no sooner than the first, and one in which nothing could
// start no sooner than the second.
constexpr std::size_t kAlwaysRanked = 24;
constexpr Duration kYoungOrder = std::chrono::minutes{1};
constexpr Duration kOldestOrder = std::chrono::minutes{10};
constexpr std::uint32_t kMostEndlessPlans = 3;
constexpr std::size_t kMostAskedAtOnce = 64;
// In nodes and jobs looked at: the most that searches for victims may owe, and what pays it off.
constexpr std::int64_t kMostDisplacingDebt = 100'000;
constexpr std::int64_t kDebtPaidByEvent = 32;
constexpr std::int64_t kDebtPaidByMillisecond = 100;

// A running job that has outlived its prediction is taken to run to its limit.
void expire_predictions(Situation& state) {
  const std::set<End>& ends = state.timeline.ends();
  for (auto next = ends.begin(); next != ends.end() && next->when <= state.now;) {
    Holding& holding = *(next++)->holding;
    if (holding.job->state == State::Running && !holding.job->run->displacement)
      state.timeline.set_end(holding, limit_reached_at(*holding.job));
  }
}

}  // namespace

// New jobs, and the class that comes first, are ranked in any case.
bool Pass::is_time_to_rank() const {
  const Line& line = state_.line;
  const Duration age = state_.now - ranked_at_;
  if (line.is_long() || age >= kOldestOrder) return true;
  if (line.size() > kAlwaysRanked && age < kYoungOrder) return false;
  return state_.policy->preemption.enabled || line.has_job_within(state_.nodes.free_cpus());
}

void Pass::begin() {
  const Duration elapsed = std::max(Duration{}, state_.now - std::exchange(began_, state_.now));
  ++number_;
  log_at_begin_ = state_.nodes.log_end();
  state_.is_pass_wanted = false;
  state_.next_pass_at = kNever;
  state_.shapes.sweep();
  if (state_.policy->scheduling.plan_on == PlanBasis::Predictions) expire_predictions(state_);
  keep_nodes_free(state_);
  unconfirm_plans(state_);
  restore_passed_over(state_);
  state_.line.clear_reserved_counts();
  if (is_time_to_rank()) {
    state_.line.rerank(state_.events, elapsed);
    ranked_at_ = state_.now;
  }
  const std::int64_t paid =
      std::exchange(state_.events, 0) * kDebtPaidByEvent +
      std::min<Duration>(elapsed, std::chrono::hours{1}).count() * kDebtPaidByMillisecond;
  displacing_debt_ = std::max<std::int64_t>(0, displacing_debt_ - paid);

  // A claim holds against every level.
  pinned_.clear();
  for (Plan& plan : state_.plans) {
    if (!plan.is_claim) continue;
    confirm_plan(state_, *plan.seat, *plan.job);
    pinned_.insert(pinned_.begin(), plan.job->id);
  }
  stage_ = Stage::Claims;
}

void Pass::begin_level(std::uint32_t below) {
  lanes_.clear();
  for (Lane* lane : state_.line.lanes()) {
    if (!lanes_.empty() && lane->level != level_) break;
    if (lane->level >= below || lane->rows.empty() ||
        !is_open(state_, lane->front->partition, lane->front->reservation))
      continue;
    level_ = lane->level;
    lanes_.push_back(lane);
  }
  if (lanes_.empty()) level_ = 0;
  pinned_.clear();
  for (const Plan& plan : state_.plans) {
    if (plan.debt > 0 && plan.rank == kNone && plan.seat->parked_at == nullptr &&
        std::ranges::count(lanes_, plan.seat->shape->lane) > 0)
      pinned_.insert(pinned_.begin(), plan.job->id);
  }
  stage_ = Stage::DearPlans;
}

bool Pass::is_closed(const Front& front) const {
  return front.reserved >= state_.policy->scheduling.reserved_jobs;
}

Candidate Pass::candidate_at(const Entry& entry) {
  const Job* job = entry.seat->head();

  return {job,
          entry.seat->shape,
          entry.payer,
          entry.predicted,
          plan_of(state_, job->id),
          entry.frequency,
          entry.resources};
}

Start Pass::start(const Candidate& candidate, const std::vector<JobId>& to_suspend) {
  const Payer& payer = *candidate.payer;
  const Entry entry{.payer = &payer,
                    .since = candidate.job->eligible,
                    .frequency = candidate.frequency,
                    .nice = candidate.job->request->nice,
                    .resources = candidate.resources};
  Start start{.job = candidate.job->id,
              .partition = state_.policy->partitions[payer.partition].name,
              .slots = state_.timeline.slots_for(fit_.placed, to_suspend),
              .time_limit = fit_.limit,
              .predicted = std::min(candidate.predicted, fit_.limit),
              .priority = candidate.job->fixed_priority != 0
                              ? candidate.job->fixed_priority
                              : Order::priority(state_.order.parts(entry, candidate.shape->width)),
              .is_backfill = stage_ == Stage::Backfill,
              .to_suspend = victims_to_suspend(state_, candidate, to_suspend)};
  state_.last_nodes.resize(fit_.placed.size());
  std::ranges::transform(fit_.placed, state_.last_nodes.begin(), &Placed::node);
  start.billing =
      billing_of(state_, candidate, state_.meter.of(start.slots, candidate.job->request->pools), fit_.placed);
  return start;
}

std::optional<Decision> Pass::try_displacing(Seat& seat, const Candidate& candidate, bool is_held_by_quota) {
  if (!might_displace(state_, candidate)) return std::nullopt;
  if (displacing_debt_ > kMostDisplacingDebt) {
    state_.next_pass_at = std::min(state_.next_pass_at, state_.now + std::chrono::seconds{1});
    return std::nullopt;
  }
  const Preemption& rules = state_.policy->preemption;
  const std::int64_t effort = state_.search.effort();
  work_out_plans(state_);
  const bool is_needless =
      !is_held_by_quota && could_start_by(state_, candidate, after(state_.now, rules.worth_waiting));
  auto clearing = is_needless ? std::nullopt : find_victims(state_, candidate);
  displacing_debt_ += state_.search.effort() - effort;
  if (!clearing) return std::nullopt;
  if (clearing->leaving.empty()) {
    fit_ = std::move(clearing->fit);
    return start(candidate, clearing->to_suspend);
  }
  if (candidate.job->array->indices.size() > 1) return Split{candidate.job->id};
  if (candidate.plan != nullptr) drop_plan(state_, *plan_of(state_, candidate.job->id));
  Plan& claim = confirm_plan(state_, seat, *candidate.job);
  claim.is_claim = true;
  claim.leaving = std::move(clearing->leaving);
  claim.to_suspend = std::move(clearing->to_suspend);
  claim.start = after(state_.now, rules.grace);
  claim.end = after(claim.start, candidate.job->terms->time_limit);
  claim.parts = std::move(clearing->fit.placed);
  state_.timeline.mark(claim, state_.overlay);
  pass_over(state_, seat);
  return Displace{candidate.job->id, std::move(clearing->to_warn)};
}

std::optional<Decision> Pass::try_start(Seat& seat, const Candidate& candidate, Key rank, bool is_backfill,
                                        bool& is_parked) {
  auto refusal = quota_refusal(state_, candidate);
  if (!refusal && fit_now(state_, candidate, is_backfill, fit_)) {
    refusal = fit_under_quota(state_, candidate, fit_);
    if (!refusal) return start(candidate, {});
    // The nodes that are free would give it more than it may ever have, and only others' ends can change
    // that.
    is_parked = refusal->is_hopeless();
    if (is_parked) {
      pass_over_all(state_, seat);
      return std::nullopt;
    }
    fit_.longest = kUnlimited;
  }
  if (!refusal || !refusal->is_hopeless()) {
    if (auto decision = try_displacing(seat, candidate, refusal.has_value())) return decision;
  }
  is_parked = refusal.has_value();
  if (!refusal) return std::nullopt;
  if (Plan* plan = plan_of(state_, candidate.job->id); plan != nullptr && plan->seat == &seat)
    drop_plan(state_, *plan);
  park(state_, seat, rank, *refusal);
  return std::nullopt;
}

std::optional<Decision> Pass::step_claim(Plan& claim) {
  const Candidate candidate = candidate_of(state_, *claim.job, *claim.seat->shape, *claim.seat->payer);
  const Setting& setting = candidate.shape->setting;
  const bool may_start =
      is_open(state_, setting.partition, setting.reservation) && !quota_refusal(state_, candidate);
  if (may_start && fit_now(state_, candidate, false, fit_) && !trim_to_quota(state_, candidate, fit_))
    return start(candidate, {});
  if (may_start && claim.is_claim && fit_claim(state_, candidate, claim, fit_) &&
      !trim_to_quota(state_, candidate, fit_))
    return start(candidate, claim.to_suspend);
  const auto is_still_there = [&](JobId job) {
    const Holding* holding = state_.timeline.find(job);
    return holding != nullptr &&
           (holding->job->run->displacement || holding->job->state == State::Completing);
  };
  if (std::ranges::none_of(claim.leaving, is_still_there)) drop_plan(state_, claim);
  return std::nullopt;
}

// A plan that was dear to make is not given up for a job of its own level until it has paid for itself.
std::optional<Decision> Pass::step_dear_plan(Plan& plan) {
  Seat& seat = *plan.seat;
  const Candidate candidate = candidate_of(state_, *plan.job, *seat.shape, *seat.payer);
  if (is_closed(*seat.shape->lane->front) || quota_refusal(state_, candidate)) return std::nullopt;
  if (fit_now(state_, candidate, false, fit_) && !trim_to_quota(state_, candidate, fit_))
    return start(candidate, {});
  confirm_plan(state_, seat, *plan.job);
  ++seat.shape->lane->front->reserved;
  return std::nullopt;
}

Lane::Row* Pass::first_open_row() {
  Lane::Row* first = nullptr;
  for (Lane* lane : lanes_) {
    Lane::Row* row = is_closed(*lane->front) ? nullptr : state_.line.first_row(*lane, number_);
    if (row == nullptr) continue;
    if (first == nullptr || row->best.first < first->best.first) first = row;
  }
  return first;
}

// A job tries its partitions of one level in the order in which it names them.
Seat& Pass::first_named(Seat& picked) {
  for (Seat& seat : picked.owner->seats) {
    if (&seat == &picked) break;
    Shape& shape = *seat.shape;
    if (seat.parked_at == nullptr && seat.head() == picked.head() &&
        std::ranges::count(lanes_, shape.lane) > 0 && !is_closed(*shape.lane->front) &&
        fits_usable_nodes(state_, shape)) {
      return seat;
    }
  }
  return picked;
}

void Pass::reserve(Seat& seat, const Candidate& candidate) {
  if (!state_.calendar.empty() &&
      std::exchange(seat.gap_checked_at, state_.availability()) != seat.gap_checked_at)
    seat.has_gap = has_gap(state_, candidate, false);
  if (!state_.calendar.empty() && !seat.has_gap) {
    pass_over_all(state_, seat);
    return;
  }
  Front& front = *seat.shape->lane->front;
  // It may have a claim, or a plan in another of its partitions.
  if (candidate.plan == nullptr || candidate.plan->rank == kNone) {
    const Plan& plan = confirm_plan(state_, seat, *candidate.job);
    // One that may wait for ever must not leave the jobs behind it without protection for as long.
    const std::set<End>& ends = state_.timeline.ends();
    const bool may_be_endless = state_.nodes.free_cpus() > 0 && !ends.empty() &&
                                ends.rbegin()->when == kNever && front.endless < kMostEndlessPlans;
    if (may_be_endless) work_out_plans(state_);
    ++(may_be_endless && plan.start == kNever ? front.endless : front.reserved);
  }
  if (!is_closed(front)) pass_over(state_, seat);
}

std::optional<Decision> Pass::step_strict() {
  Lane::Row* row = first_open_row();
  if (row == nullptr) {
    begin_backfill();
    return std::nullopt;
  }
  Shape& shape = *row->shape;
  if (!fits_usable_nodes(state_, shape)) {
    row->set_aside_in = number_;
    return std::nullopt;
  }
  const Key ranked = row->best.first;
  const Pick pick = state_.line.first(shape);
  // Its account has started jobs since it was ranked, so another may come first after all.
  if (pick.entry == nullptr || (ranked < pick.key && ++second_thoughts_ <= kMostSecondThoughts))
    return std::nullopt;
  second_thoughts_ = 0;
  Seat& seat = first_named(*pick.entry->seat);
  const Candidate candidate = candidate_at(seat.shape->entries[seat.place]);
  if (candidate.plan != nullptr && candidate.plan->rank != kNone &&
      (candidate.plan->is_claim || candidate.plan->seat == &seat)) {
    pass_over(state_, seat);
    return std::nullopt;
  }
  bool is_parked = false;
  auto decision = try_start(seat, candidate, pick.key, false, is_parked);
  if (!decision && !is_parked) reserve(seat, candidate);
  return decision;
}

Duration Pass::longest_chance(Lane::Row& row) {
  if (row.is_stale) state_.line.sum_up(*row.shape);
  if (fresh_.leave_refused(row)) return Duration{-1};
  Instant latest;
  const Outlook outlook = present_outlook(state_, *row.shape);
  for (Way& way : row.shape->ways) latest = std::max(latest, state_.search.refused_beyond(way, outlook));
  const Duration longest = latest == kNever ? kUnlimited : std::max(latest - state_.now, Duration{-1});
  if (longest < row.best.shortest) fresh_.note_refused(row);
  return longest;
}

void Pass::begin_backfill() {
  for (auto plan = state_.plans.begin(); plan != state_.plans.end();) {
    Plan& one = *plan++;
    if (one.rank == kNone && one.seat->shape->level >= level_) drop_plan(state_, one);
  }
  hopes_.clear();
  stage_ = Stage::Backfill;
  const bool may_displace = state_.policy->preemption.enabled;
  const std::int64_t free_cpus = state_.nodes.free_cpus();
  if (!state_.policy->backfill || (free_cpus == 0 && !may_displace)) return;
  for (Lane* lane : lanes_) {
    if (!is_closed(*lane->front)) continue;
    state_.line.refresh(*lane);
    if (!lane->rows.empty()) fresh_.gather(present_outlook(state_, *lane->rows.front().shape), log_seen_);
    // Most of the room goes to the first few, so in a long line the rest are asked only afterwards.
    const bool asks_later = may_displace || lane->rows.size() > kMostAskedAtOnce;
    for (Lane::Row& row : lane->rows) {
      if (!row.best.backfill.is_set() || row.set_aside_in == number_ ||
          (row.least_cpus > free_cpus && !may_displace))
        continue;
      if (asks_later || longest_chance(row) >= row.best.shortest)
        hopes_.push_back({row.best.backfill, row.shape});
    }
  }
  std::ranges::make_heap(hopes_, std::less<Hope>{});
}

std::optional<Decision> Pass::step_backfill() {
  const bool may_displace = state_.policy->preemption.enabled;
  if (hopes_.empty() || (state_.nodes.free_cpus() == 0 && !may_displace)) {
    if (level_ > 0) {
      begin_level(level_);
    } else {
      stage_ = Stage::Resume;
    }
    return std::nullopt;
  }
  std::ranges::pop_heap(hopes_, std::less<Hope>{});
  Hope hope = hopes_.back();
  hopes_.pop_back();
  Shape& shape = *hope.shape;
  if (shape.entries.empty()) return std::nullopt;
  const Duration longest = std::min(hope.longest, longest_chance(shape.lane->rows[shape.row]));
  Pick pick = longest < Duration{} ? Pick{} : state_.line.first_for_backfill(shape, longest);
  if (pick.entry == nullptr && may_displace && hope.longest == kUnlimited) {
    pick = state_.line.first(shape);
    if (pick.entry == nullptr || !might_displace(state_, candidate_at(*pick.entry))) return std::nullopt;
    pick.key = hope.key;
  }
  if (pick.entry == nullptr || !fits_usable_nodes(state_, shape)) return std::nullopt;

  std::optional<Decision> decision;
  if (hopes_.empty() || state_.line.is_long() || pick.key <= std::max(hope.key, hopes_.front().key)) {
    Seat& seat = *pick.entry->seat;
    const Duration span = pick.entry->span;
    const Candidate candidate = candidate_at(*pick.entry);
    const Plan* plan = candidate.plan;
    bool is_parked = false;
    fit_.longest = kUnlimited;
    if (plan != nullptr && plan->rank != kNone && plan->is_claim) {
      pass_over(state_, seat);
      is_parked = true;
    } else if (plan == nullptr || plan->rank == kNone || plan->seat != &seat) {
      const Key rank = state_.order.keys(*pick.entry, shape.width, shape.level).first;
      decision = try_start(seat, candidate, rank, true, is_parked);
    }
    fresh_.invalidate();
    if (!decision && !is_parked) hope.longest = std::min({hope.longest, fit_.longest, span - Duration{1}});
  }
  hope.key = std::max(hope.key, pick.key);
  hopes_.push_back(hope);
  std::ranges::push_heap(hopes_, std::less<Hope>{});
  return decision;
}

std::optional<Decision> Pass::step() {
  switch (stage_) {
    case Stage::Idle: begin(); break;
    case Stage::Claims:
    case Stage::DearPlans:
      if (!pinned_.empty()) {
        Plan* plan = plan_of(state_, pinned_.back());
        pinned_.pop_back();
        if (plan != nullptr) return stage_ == Stage::Claims ? step_claim(*plan) : step_dear_plan(*plan);
      } else if (stage_ == Stage::Claims) {
        begin_level(kNone);
      } else {
        stage_ = Stage::Strict;
      }
      break;
    case Stage::Strict: return step_strict();
    case Stage::Backfill: return step_backfill();
    case Stage::Resume:
      if (const auto job = job_to_resume(state_)) return Resume{*job};
      log_seen_ = log_at_begin_;
      stage_ = Stage::Idle;
      break;
  }
  return std::nullopt;
}

std::optional<Decision> Pass::next(std::int64_t& budget) {
  while (budget > 0 && (is_under_way() || state_.is_pass_wanted)) {
    const std::int64_t effort = state_.search.effort();
    auto decision = step();
    budget -= 1 + (state_.search.effort() - effort) / kNodesPerUnit;
    if (decision) return decision;
  }
  return std::nullopt;
}

}  // namespace gangway::sched
