#include "sched/scheduler.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "sched/pass.h"
#include "sched/planner.h"
#include "sched/seating.h"

namespace gangway::sched {
namespace {

Instant expected_end(const Situation& state, const Job& job) {
  const Instant limit = limit_reached_at(job);
  const Duration kill_grace = state.policy->kill_grace;
  if (job.state == State::Completing) return std::min(limit, after(job.outcome->end, kill_grace));
  if (job.state == State::Suspended) return kNever;
  if (const auto& displacement = job.run->displacement) return std::min(limit, displacement->due);
  if (state.policy->scheduling.plan_on == PlanBasis::Limits || job.predicted == Duration{}) return limit;
  const Instant predicted = after(job.run->start + job.run->suspended_for, job.predicted);
  return predicted > state.now ? std::min(limit, predicted) : limit;
}

void note_suspension(Situation& state, const Job& job) {
  const bool lends = job.state == State::Suspended && job.run->displacement;
  if (!lends) std::erase(state.suspended, job.id);
  if (lends && !contains(state.suspended, job.id)) state.suspended.push_back(job.id);
}

std::int64_t set_aside_for(const Job& job, const Payer& payer) {
  // One that began with no limit before there was a budget is billed when it ends.
  const std::int64_t cost = payer.ledgers.has_budget ? cost_of(job.run->billing, job.terms->time_limit) : 0;
  return cost == kUnlimited.count() ? 0 : cost;
}

Holding& take_slots(Situation& state, const Job& job, Payer& payer) {
  const std::vector<Slot>& slots = job.run->slots;
  Holding holding{.job = &job,
                  .end = expected_end(state, job),
                  .payer = &payer,
                  .charge = state.meter.in(payer.partition, state.meter.of(slots, job.request->pools)),
                  .set_aside = set_aside_for(job, payer)};
  const Tenant tenant{payer.person->number,
                      std::ranges::count(job.request->groups, Sharing::SameUser, &Group::sharing) > 0};
  payer.person->keeps_others_out = payer.person->keeps_others_out || tenant.keeps_others_out;
  holding.parts.reserve(slots.size());
  for (std::uint32_t index = 0; index < slots.size(); ++index) {
    if (slots[index].released) continue;
    const NodeId likely = index < state.last_nodes.size() ? state.last_nodes[index] : NodeId{kNone};
    const bool is_right = !state.nodes.is_pool(likely) && state.nodes.name(likely) == slots[index].machine();
    if (const auto node = is_right ? likely : state.nodes.find(slots[index].machine()))
      holding.parts.push_back(
          {*node, index, kNone, Grant::of(slots[index], *state.nodes[*node].free.hardware, tenant)});
  }
  for (const PoolCount& wanted : job.request->pools) {
    if (const PoolCount* pool = find_named(state.policy->pools, wanted.name)) {
      holding.parts.push_back(
          {.node = state.nodes.pool(static_cast<std::size_t>(pool - state.policy->pools.data())),
           .grant = {.cpus = static_cast<std::int64_t>(wanted.count)}});
    }
  }
  state.quotas.count(payer.ledgers, holding.charge, holding.set_aside, 1);
  return state.timeline.add(std::move(holding));
}

Holding& hold(Situation& state, const Job& job) {
  Payer& payer = state.payers.of(job, job.run->partition);
  state.shares.count_job(*payer.share, 1);
  state.shares.start(*payer.share, job.run->billing, job.run->start);
  payer.credit_version = 0;
  ++state.running_at_level[payer.level];
  count_demand(state, payer.partition, 1);
  note_suspension(state, job);
  return take_slots(state, job, payer);
}

void bill(Situation& state, const Job& job, Payer& payer) {
  const Duration ran = run_time(job, state.now);
  const Duration held = std::max({state.now - job.run->start, ran, Duration{1}});
  const double decayed =
      state.shares.stop(*payer.share, job.run->billing, job.run->start,
                        static_cast<double>(ran.count()) / static_cast<double>(held.count()));
  state.book->charge(*payer.usage, job, decayed, state.now, state.policy->scheduling.half_life,
                     state.periods);
  for (Ledger* account = payer.ledgers.account; account != nullptr; account = account->parent)
    account->spent += state.periods.spent(job, account->period, state.now);

  const State ending = job.outcome->state;
  const bool was_cut_short = ending == State::Cancelled || ending == State::Preempted ||
                             ending == State::Requeued || ending == State::NodeFailed ||
                             job.outcome->could_not_start;
  if (!was_cut_short && state.policy->scheduling.predictor != Predictor::None)
    state.book->add_run(*payer.person,
                        {job.terms->time_limit, least_size(*job.request, *job.terms).resources.cpus, ran});
}

Result<> check_narrowest(const Situation& state, const Shape& shape, const Partition& partition) {
  for (const Amount& amount : partition.narrowest_job) {
    if (shape.charge[state.meter.place_of(amount.resource)] >= state.quotas.count_of(amount)) continue;
    return fail(Fault::OverLimit,
                fmt::format("partition {} is for jobs of at least {}", partition.name, to_string(amount)),
                "ask for more or choose another partition");
  }
  return {};
}

}  // namespace

Scheduler::Scheduler(std::vector<UsageRecord> usage, std::vector<RunHistory> histories)
    : book_{std::make_unique<UsageBook>()} {
  book_->restore(std::move(usage), std::move(histories));
}

Scheduler::~Scheduler() = default;
Scheduler::Scheduler(Scheduler&& other) noexcept = default;
Scheduler& Scheduler::operator=(Scheduler&& other) noexcept = default;

void Scheduler::configure(Shared<Policy> policy, std::vector<Host> hosts, Instant now,
                          const Platform* platform) {
  const std::unique_ptr<Situation> old = std::exchange(
      state_, std::make_unique<Situation>(std::move(policy), std::move(hosts), platform, *book_, now));
  pass_ = std::make_unique<Pass>(*state_);
  state_->is_pass_wanted = true;
  if (!old) return;
  state_->packing = old->packing;
  for (const End& end : old->timeline.ends()) {
    Holding& holding = hold(*state_, *end.holding->job);
    for (const Holding::Part& part : end.holding->parts) {
      const auto node = part.place == kNone && part.slot != kNone
                            ? state_->nodes.find(old->nodes.name(part.node))
                            : std::nullopt;
      if (node) state_->timeline.release(holding, *node, now);
    }
  }
  for (std::uint32_t index = 0; index < old->nodes.hosts().size(); ++index) {
    if (const auto node = state_->nodes.find(old->nodes.name(NodeId{index})))
      state_->timeline.set_last_busy(*node, old->timeline.last_busy(NodeId{index}));
  }
  // In an order that does not depend on addresses.
  std::vector<JobClass*> classes = classes_.all();
  std::ranges::sort(classes,
                    [](const JobClass* a, const JobClass* b) { return *a->jobs.begin() < *b->jobs.begin(); });
  for (JobClass* job_class : classes) seat_class(*state_, *job_class);
}

Scheduler Scheduler::empty_copy() const { return empty_copy(state_->policy); }

Scheduler Scheduler::empty_copy(Shared<Policy> policy) const {
  Scheduler copy{{}, {}};
  *copy.book_ = book_->copy();
  copy.configure(std::move(policy), state_->nodes.hosts(), state_->now, state_->nodes.platform());
  copy.state_->packing = state_->packing;
  for (std::size_t place = 0; place < state_->keepers.size(); ++place) {
    const Keeper& keeper = state_->keepers[place];
    copy.state_->keepers[place] = {keeper.partition, 0, keeper.idle_since, keeper.kept};
    for (const NodeId node : keeper.kept) copy.state_->nodes.keep_for(node, keeper.partition);
  }
  return copy;
}

void Scheduler::set_time(Instant now) {
  Situation& state = *state_;
  if (std::exchange(state.now, now) == now) return;
  state.order.set_time(now);
  state.shares.set_time(now);
  if (now >= state.next_pass_at) state.is_pass_wanted = true;
  if (now >= state.calendar.next_change()) {
    state.calendar = Calendar{*state.policy, now};
    ++state.calendar_changes;
    for (Plan& plan : state.plans) {
      if (!plan.is_claim) state.timeline.unmark(plan);
    }
    state.is_pass_wanted = true;
  }
  if (now < state.periods.next_month) return;
  state.periods = Periods{now, state.policy->zone};
  state.quotas.set_spending(*book_, state.periods);
  for (const Account& account : state.policy->accounts) unpark_all(state, state.quotas.account(account.name));
}

void Scheduler::set_usable(const std::string& name, bool usable) {
  const auto node = state_->nodes.find(name);
  if (!node || state_->nodes[*node].usable == usable) return;
  state_->nodes.set_usable(*node, usable);
  state_->timeline.unmark_all_on(*node);
  look_again();
}

void Scheduler::set_load(const std::string& name, const Resources& load) {
  const auto node = state_->nodes.find(name);
  if (!node) return;
  state_->nodes.set_load(*node, load);
  state_->timeline.unmark_forecasts_on(*node);
  look_again();
}

void Scheduler::set_withheld(const std::string& name, std::vector<DeviceIds> devices) {
  const auto node = state_->nodes.find(name);
  if (!node) return;
  state_->nodes.set_withheld(*node, std::move(devices));
  state_->timeline.withhold(*node);
  state_->timeline.unmark_all_on(*node);
  look_again();
}

void Scheduler::look_again() {
  for (Plan& plan : state_->plans) plan.could_improve = true;
  state_->is_pass_wanted = true;
}

Result<> Scheduler::check(const Job& job, const std::string& partition) {
  Situation& state = *state_;
  if (!pass_->is_under_way()) state.shapes.sweep();
  const Payer& payer = state.payers.of(job, partition);
  Shape& shape = shape_of(state, job, payer, false);
  if (shape.ways.empty()) return fail(shape.why_not);
  if (auto wide = check_narrowest(state, shape, state.policy->partitions[payer.partition]); !wide)
    return wide;
  if (!payer.ledgers.has_limits) return {};

  const Candidate candidate{&job, &shape, &payer};
  const auto refusal_of = [&](const Charge& charge) {
    return state.quotas.refusal_alone(payer.ledgers, bid_of(state, candidate, charge, job.terms->time_limit));
  };
  if (!shape.idle_charge.empty() && !refusal_of(shape.idle_charge)) return {};
  Outlook idle = idle_outlook(state, shape);
  idle.counts_unusable = idle.may_use_kept = true;
  Way least{.groups = shape.ways.back().groups};
  for (GroupDemand& group : least.groups) group.extent.greedy = false;
  auto refusal = refusal_of(shape.charge);
  for (std::vector<Placed> placed;
       !refusal_of(shape.charge) && state.search.when_idle(least, idle, placed);) {
    shape.idle_charge = charge_of(state, candidate, placed);
    refusal = refusal_of(shape.idle_charge);
    if (!refusal || !leave_out_largest_kind(state, placed, least)) break;
  }
  if (!refusal) return {};
  const bool is_about_time = refusal->measure == Measure::LongestJob || refusal->measure == Measure::Budget;
  return fail(Fault::OverLimit, to_string(state.quotas.describe(*refusal)),
              is_about_time ? "give it a shorter time limit" : "ask for less");
}

Duration Scheduler::predict(const Job& job) {
  const Duration limit = job.terms->time_limit;
  const Prediction prediction =
      sched::predict(state_->policy->scheduling.predictor, book_->person(job.user->name).history, limit,
                     least_size(*job.request, *job.terms).resources.cpus);
  return prediction.is_guess ? limit : prediction.run;
}

Ticket Scheduler::enqueue(const Job& job, bool is_patient) {
  Situation& state = *state_;
  const auto [job_class, is_new] = classes_.find_or_add({job, is_patient});
  const auto turn = job_class.jobs.insert(
      job_class.jobs.end(),
      {job.eligible, submission_id(job), job.array.is_set() ? job.array->indices.front() : 0, &job});
  if (is_new) {
    job_class.is_patient = is_patient;
    seat_class(state, job_class);
  } else if (turn == job_class.jobs.begin() || std::ranges::any_of(job_class.seats, &Seat::passed_over)) {
    update_seats(state, job_class);
  }
  if (const std::vector<Way>& ways = job_class.seats.front().shape->ways; !ways.empty()) {
    const GroupDemand& group = ways.front().groups.front();
    if (group.ask.has_devices)
      state.packing.note(floor_of(group.ask, group.extent.share_of(group.fewest_nodes), 0));
  }
  ++state.events;
  state.is_pass_wanted = true;
  return {&job_class, turn};
}

void Scheduler::dequeue(Ticket ticket) {
  Situation& state = *state_;
  JobClass& job_class = *ticket.job_class;
  const Job& job = *ticket.turn->job;
  if (Plan* plan = plan_of(state, job.id)) {
    // Its successor must be found before the jobs behind get past it.
    if (plan->rank != kNone) {
      pass_->abandon();
      state.is_pass_wanted = true;
    }
    drop_plan(state, *plan);
  }
  if (job_class.jobs.size() == 1) {
    unseat_class(state, job_class);
    classes_.erase(ClassKey{job, job_class.is_patient});
    return;
  }
  const bool was_first = ticket.turn == job_class.jobs.begin();
  job_class.jobs.erase(ticket.turn);
  if (was_first || std::ranges::any_of(job_class.seats, &Seat::passed_over)) update_seats(state, job_class);
}

void Scheduler::occupy(const Job& job) {
  const Ledgers& ledgers = hold(*state_, job).payer->ledgers;
  if (!ledgers.has_limits) return;
  for (Ledger* ledger : ledgers.all) unpark_more(*state_, *ledger);
}

void Scheduler::retime(const Job& job) {
  Situation& state = *state_;
  Holding& holding = *state.timeline.find(job.id);
  state.timeline.set_end(holding, expected_end(state, job));
  note_suspension(state, job);
  const std::int64_t more = set_aside_for(job, *holding.payer) - holding.set_aside;
  holding.set_aside += more;
  for (Ledger* ledger : holding.payer->ledgers.all) {
    ledger->set_aside += more;
    if (more < 0) unpark(state, *ledger);
  }
  state.is_pass_wanted = true;
}

void Scheduler::lift(const Job& job) {
  Situation& state = *state_;
  Holding& holding = *state.timeline.find(job.id);
  holding.for_each_part([&](const Holding::Part& part) { state.timeline.unmark_forecasts_on(part.node); });
  state.quotas.count(holding.payer->ledgers, holding.charge, holding.set_aside, -1);
  state.timeline.remove(holding, state.now);
}

void Scheduler::put_back(const Job& job) {
  Situation& state = *state_;
  Payer& payer = state.payers.of(job, job.run->partition);
  take_slots(state, job, payer).for_each_part([&](const Holding::Part& part) {
    state.timeline.unmark_forecasts_on(part.node);
  });
  if (payer.ledgers.has_limits) {
    for (Ledger* ledger : payer.ledgers.all) unpark(state, *ledger);
  }
  state.is_pass_wanted = true;
}

std::int64_t Scheduler::billing_of(const Job& job, const std::string& partition,
                                   const std::vector<Slot>& slots) {
  const Payer& payer = state_->payers.of(job, partition);
  return state_->meter.billing(state_->meter.of(slots, {}), *payer.rates, payer.billing_factor);
}

std::optional<std::string> Scheduler::node_for(const Job& job, const Group& pod,
                                               const std::vector<Slot>& spare) {
  Situation& state = *state_;
  Job one = job;
  one.request = Request{.groups = {pod}};
  Shape& shape = shape_of(state, one, state.payers.of(job, job.run->partition), false);
  if (shape.ways.empty()) return std::nullopt;
  state.overlay.clear();
  std::vector<NodeId> nodes;
  for (const Slot& slot : spare) {
    const auto node = state.nodes.find(slot.node);
    if (!node) continue;
    state.overlay.edit(*node).room.give_back(Grant::of(slot, *state.nodes[*node].free.hardware, {}));
    nodes.push_back(*node);
  }
  // Its room was granted before any plan that stands now was made.
  Outlook outlook = present_outlook(state, shape);
  outlook.plans_before = 0;
  outlook.overlay = &state.overlay;
  std::vector<Placed> placed;
  if (!state.search.among(shape.ways.front(), nodes, outlook, placed)) {
    const std::span<const NodeId> others = state.search.fitting_now(shape.ways.front(), outlook);
    nodes.assign(others.begin(), others.end());
    if (!state.search.among(shape.ways.front(), nodes, outlook, placed)) return std::nullopt;
  }
  return state.nodes.name(placed.front().node);
}

void Scheduler::release(JobId job, const std::string& name) {
  const auto node = state_->nodes.find(name);
  if (node && state_->timeline.release(*state_->timeline.find(job), *node, state_->now))
    state_->is_pass_wanted = true;
}

std::vector<JobId> Scheduler::jobs_on(const std::string& name) const {
  std::vector<JobId> jobs;
  const auto node = state_->nodes.find(name);
  if (!node) return jobs;
  for (const Timeline::Occupant& occupant : state_->timeline.occupants(*node))
    jobs.push_back(occupant.holding->job->id);
  std::ranges::sort(jobs);
  jobs.erase(std::unique(jobs.begin(), jobs.end()), jobs.end());
  return jobs;
}

Instant Scheduler::last_busy(const std::string& name) const {
  const auto node = state_->nodes.find(name);
  return node ? state_->timeline.last_busy(*node) : state_->now;
}

void Scheduler::finish(const Job& job) {
  Situation& state = *state_;
  Holding& holding = *state.timeline.find(job.id);
  Payer& payer = *holding.payer;
  state.quotas.count(payer.ledgers, holding.charge, holding.set_aside, -1);
  state.timeline.remove(holding, state.now);
  bill(state, job, payer);
  state.shares.count_job(*payer.share, -1);
  --state.running_at_level[payer.level];
  count_demand(state, payer.partition, -1);
  std::erase(state.suspended, job.id);
  if (payer.ledgers.has_limits) {
    for (Ledger* ledger : payer.ledgers.all) unpark(state, *ledger);
  }
  ++state.events;
  state.is_pass_wanted = true;
}

bool Scheduler::has_work() const { return state_->is_pass_wanted || pass_->is_under_way(); }

Instant Scheduler::next_wake() const {
  const Situation& state = *state_;
  if (classes_.empty()) return state.next_pass_at;
  return std::min({state.next_pass_at, state.calendar.next_change(), state.periods.next_month});
}

void Scheduler::resume_work() {
  if (state_->is_pass_wanted) pass_->abandon();
}

std::optional<Decision> Scheduler::next(std::int64_t& budget) { return pass_->next(budget); }

void Scheduler::collect_unsaved(Changes& changes) { book_->collect_unsaved(changes, state_->now); }

}  // namespace gangway::sched
