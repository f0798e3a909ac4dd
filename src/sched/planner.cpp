#include "sched/planner.h"

#include <algorithm>
#include <queue>

namespace gangway::sched {
namespace {

// Past so many slots, a plan is made of nodes that fall wholly idle, which takes no walk through their jobs.
constexpr std::size_t kLongestWalk = 10'000;
// A plan that looked at more nodes than this is kept until as many slots has been freed.
constexpr std::size_t kCheapPlan = 256;
// After a failed try, this part of the nodes in question must change before the next.
constexpr std::size_t kNodesPerSkippedTry = 64;

// Goes forward in time, freeing what running jobs hold, until one way of a job fits. The overlay then has the
// nodes as they will be.
class Walk {
 public:
  Walk(Situation& state, const Candidate& candidate, Way& way, std::uint32_t plans_before)
      : state_{state}, candidate_{candidate}, way_{way}, outlook_{present_outlook(state, *candidate.shape)} {
    outlook_.plans_before = plans_before;
    outlook_.own = candidate.plan;
    state.overlay.clear();
    for (const NodeId node : state.search.fitting_now(way, outlook_)) touch(state.overlay.edit(node));
    outlook_.overlay = &state.overlay;
    free_cpus_ = state.nodes.free_cpus();
    move_to(state.now);
  }

  // Only a start before `before` will do, unless that is kNever.
  bool run(Instant before, std::vector<Placed>& placed) {
    const auto is_too_late = [&](Instant moment) { return before != kNever && moment >= before; };
    const std::set<End>& ends = state_.timeline.ends();
    auto next = ends.begin();
    for (;;) {
      if (is_too_late(moment_)) return false;
      // Jobs without limits are taken one by one, the oldest first, so that the plan needs few nodes.
      for (; next != ends.end() && next->when <= moment_; ++next) {
        free(*next->holding);
        if (moment_ != kNever) continue;
        ++next;
        break;
      }
      const Instant turn = next_turn();
      if (fits(next == ends.end() || turn <= next->when, placed)) return true;
      if (walked_ > kLongestWalk && candidate_.shape->pools.empty()) return run_by_vacancy(before, placed);
      if (next == ends.end() && (moment_ == kNever || (turn == kNever && outlook_.plans_before == 0)))
        return false;
      move_to(next == ends.end() ? turn : std::min(turn, next->when));
    }
  }

  [[nodiscard]] Instant start() const { return moment_; }

 private:
  [[nodiscard]] bool matters(NodeId node) const {
    return state_.nodes.is_pool(node) ? !candidate_.shape->pools.empty() : is_of_use(state_, way_, node);
  }

  void touch(Overlay::Patch& patch) {
    if (!std::exchange(patch.is_touched, true)) touched_.push_back(patch.node);
    ++changes_;
  }

  void free(const Holding& holding) {
    holding.for_each_part([&](const Holding::Part& part) {
      ++walked_;
      if (!matters(part.node)) return;
      Overlay::Patch& patch = state_.overlay.edit(part.node);
      patch.room.give_back(part.grant);
      free_cpus_ += part.grant.cpus;
      touch(patch);
    });
  }

  // When something other than a running job's end next makes room.
  [[nodiscard]] Instant next_turn() const {
    Instant turn = calendar_ && windows_ < kMostWindows ? calendar_->next_change() : kNever;
    for (std::uint32_t rank = 0; rank < outlook_.plans_before; ++rank) {
      if (const Instant end = state_.confirmed[rank]->end; end > moment_) turn = std::min(turn, end);
    }
    return turn;
  }

  void move_to(Instant moment) {
    const bool has_turned = moment_ != kNever && moment >= next_turn();
    moment_ = moment;
    if (moment == kNever) {
      calendar_.reset();
    } else if (!state_.calendar.empty() && (!calendar_ || moment >= calendar_->next_change())) {
      calendar_.emplace(*state_.policy, moment);
      ++windows_;
    }
    if (!has_turned) return;
    for (std::size_t place = 0; place < state_.overlay.patches().size(); ++place)
      touch(state_.overlay.edit(state_.overlay.patches()[place].node));
  }

  void count_offers() {
    const GroupDemand& group = way_.groups.front();
    for (const NodeId node : touched_) {
      const std::uint32_t kind = state_.nodes[node].kind;
      const std::uint32_t tasks = group.allows(node, kind) && outlook_.may_use(state_.nodes.kinds()[kind])
                                      ? offer_of(group, outlook_.room(node, scratch_)).tasks
                                      : 0;
      Overlay::Patch& patch = state_.overlay.edit(node);
      nodes_ += (tasks > 0 ? 1 : 0) - (patch.tasks > 0 ? 1 : 0);
      tasks_ += std::int64_t{tasks} - std::exchange(patch.tasks, tasks);
      patch.is_touched = false;
    }
    touched_.clear();
  }

  bool fits(bool is_last_chance, std::vector<Placed>& placed) {
    if (free_cpus_ < way_.least_cpus) return false;
    outlook_.calendar = calendar_ ? &*calendar_ : nullptr;
    if (const std::uint32_t own = outlook_.reservation;
        calendar_ && own != kNone &&
        (!calendar_->is_under_way(own) ||
         calendar_->window(own).end - moment_ < least_window(state_, candidate_))) {
      return false;
    }
    set_run(outlook_, state_, candidate_, moment_, least_limit(*candidate_.job));
    count_offers();
    const GroupDemand& group = way_.groups.front();
    if (nodes_ < group.fewest_nodes || tasks_ < group.extent.tasks) return false;
    if ((changes_ < next_try_ && !is_last_chance) || !has_pools(*candidate_.shape, outlook_)) return false;

    std::vector<NodeId> nodes;
    for (const Overlay::Patch& patch : state_.overlay.patches()) {
      if (patch.tasks > 0 || way_.groups.size() > 1) nodes.push_back(patch.node);
    }
    next_try_ = changes_ + state_.overlay.patches().size() / kNodesPerSkippedTry;
    return state_.search.among(way_, nodes, outlook_, placed);
  }

  bool run_by_vacancy(Instant before, std::vector<Placed>& placed) {
    using Vacancy = std::tuple<Instant, std::size_t, NodeId>;
    std::vector<Vacancy> all;
    for (std::uint32_t index = 0; index < state_.nodes.hosts().size(); ++index) {
      const std::vector<Timeline::Occupant>& occupants = state_.timeline.occupants(NodeId{index});
      if (occupants.empty() || !matters(NodeId{index})) continue;
      all.emplace_back(std::ranges::max(occupants, {}, &Timeline::Occupant::end).end, occupants.size(),
                       NodeId{index});
    }
    std::priority_queue vacancies{std::greater<Vacancy>{}, std::move(all)};
    free_cpus_ = way_.least_cpus;
    for (;;) {
      const Instant turn = next_turn();
      if (vacancies.empty() && turn == kNever) return false;
      const bool is_vacancy = !vacancies.empty() && std::get<Instant>(vacancies.top()) <= turn;
      move_to(is_vacancy ? std::max(moment_, std::get<Instant>(vacancies.top())) : turn);
      if (before != kNever && moment_ >= before) return false;
      if (is_vacancy) {
        Overlay::Patch& patch = state_.overlay.edit(std::get<NodeId>(vacancies.top()));
        patch.room = state_.nodes.idle_room(patch.node);
        touch(patch);
        vacancies.pop();
      }
      if (fits(vacancies.empty() || !is_vacancy, placed)) return true;
    }
  }

  Situation& state_;
  const Candidate& candidate_;
  Way& way_;
  Outlook outlook_;
  Instant moment_;
  std::optional<Calendar> calendar_;
  int windows_ = 0;
  std::size_t walked_ = 0;
  // An upper bound, which spares most looks at the nodes.
  std::int64_t free_cpus_ = 0;
  // What the nodes offer the first group.
  std::int64_t nodes_ = 0;
  std::int64_t tasks_ = 0;
  std::vector<NodeId> touched_;
  std::size_t changes_ = 0;
  std::size_t next_try_ = 0;
  Room scratch_;
};

// A plan that still holds is only ever replaced by an earlier one.
void work_out(Situation& state, Plan& plan) {
  Shape& shape = *plan.seat->shape;
  const Candidate candidate = candidate_of(state, *plan.job, shape, *plan.seat->payer);
  // One behind jobs with no limit cannot be compared, and goes out of date as they end.
  if (plan.start == kNever) state.timeline.unmark(plan);
  std::size_t looked_at = 0;
  std::vector<Placed> placed;
  for (Way& way : shape.ways) {
    Walk walk{state, candidate, way, plan.rank};
    const bool found = walk.run(plan.start, placed);
    looked_at += state.overlay.patches().size();
    if (!found || (walk.start() == kNever && plan.is_worked_out)) continue;
    state.timeline.unmark(plan);
    add_pools(shape, placed);
    Outlook run = present_outlook(state, shape);
    run.calendar = nullptr;
    set_run(run, state, candidate, walk.start(), plan.job->terms->time_limit);
    plan.start = run.start;
    plan.end = run.end;
    plan.parts = std::move(placed);
    state.timeline.mark(plan, state.overlay);
  }
  if (!plan.is_worked_out) state.timeline.mark(plan, state.overlay);
  plan.could_improve = false;
  plan.debt = looked_at > kCheapPlan ? static_cast<std::int64_t>(looked_at) : 0;
  state.search.add_effort(looked_at);
}

}  // namespace

Plan& confirm_plan(Situation& state, Seat& seat, const Job& job) {
  Plan* plan = plan_of(state, job.id);
  if (plan == nullptr) plan = &state.plans.emplace_back(Plan{.job = &job, .seat = &seat});
  if (std::exchange(plan->seat, &seat) != &seat) state.timeline.unmark(*plan);
  plan->rank = static_cast<std::uint32_t>(state.confirmed.size());
  state.confirmed.push_back(plan);
  if (!seat.payer->ledgers.has_limits) return *plan;
  for (Ledger* ledger : seat.payer->ledgers.all)
    ledger->promises.push_back({job.id, job.eligible, &seat.shape->charge, &seat});
  return *plan;
}

void drop_plan(Situation& state, Plan& plan) {
  state.timeline.unmark(plan);
  if (plan.rank != kNone) {
    state.confirmed.erase(state.confirmed.begin() + plan.rank);
    for (std::uint32_t rank = plan.rank; rank < state.confirmed.size(); ++rank)
      state.confirmed[rank]->rank = rank;
  }
  const Ledgers& ledgers = plan.seat->payer->ledgers;
  const JobId job = plan.job->id;
  state.plans.remove_if([&](const Plan& one) { return &one == &plan; });
  if (!ledgers.has_limits) return;
  for (Ledger* ledger : ledgers.all) {
    std::erase_if(ledger->promises, [&](const Promise& promise) { return promise.job == job; });
  }
}

void unconfirm_plans(Situation& state) {
  for (Plan* plan : state.confirmed) {
    plan->rank = kNone;
    for (Ledger* ledger : plan->seat->payer->ledgers.all) ledger->promises.clear();
  }
  state.confirmed.clear();
}

void work_out_plans(Situation& state) {
  for (Plan* plan : state.confirmed) {
    const bool is_due = plan->could_improve && plan->debt <= 0 && plan->start > state.now;
    if (!plan->is_worked_out || (is_due && !plan->is_claim)) work_out(state, *plan);
  }
}

bool could_start_by(Situation& state, const Candidate& candidate, Instant moment) {
  work_out_plans(state);
  std::vector<Placed> placed;
  return std::ranges::any_of(candidate.shape->ways, [&](Way& way) {
    Walk walk{state, candidate, way, static_cast<std::uint32_t>(state.confirmed.size())};
    return walk.run(moment + Duration{1}, placed);
  });
}

}  // namespace gangway::sched
