#include "cluster/cluster.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.h"
#include "cluster/admission.h"
#include "cluster/amendment.h"
#include "cluster/attempts.h"
#include "cluster/authority.h"
#include "cluster/dependencies.h"
#include "cluster/displacement.h"
#include "cluster/explanation.h"
#include "cluster/job_control.h"
#include "cluster/job_pods.h"
#include "cluster/job_update.h"
#include "cluster/machines.h"
#include "cluster/node_health.h"
#include "cluster/nodes.h"
#include "cluster/pods.h"
#include "cluster/policy_edit.h"
#include "cluster/queries.h"
#include "cluster/reserved_jobs.h"
#include "cluster/rolling.h"
#include "cluster/state.h"
#include "cluster/steps.h"
#include "cluster/user_waits.h"
#include "cluster/waiting.h"
#include "sched/diagnosis.h"

namespace gangway {
namespace {

using cluster::Record;

// In units of about a microsecond: a timer, a settled job or a class tried each cost a few.
constexpr std::int64_t kTickBudget = 4000;
constexpr std::int64_t kSettleCost = 1;
constexpr std::int64_t kStartCost = 24;
// Ended jobs are forgotten in batches, and no sooner than any commit of theirs has long returned.
constexpr Duration kForgetBatch = std::chrono::seconds{2};

void restore_jobs(ClusterState& state, Snapshot snapshot) {
  // The ended ones in the order in which they are to be forgotten.
  std::ranges::stable_sort(
      snapshot.jobs, {}, [](const Job& job) { return has_ended(job.state) ? job.outcome->end : Instant{}; });
  cluster::remember_fates(state, snapshot.fates);
  for (Step& step : snapshot.steps) cluster::track_step(state, std::move(step));
  for (Job& job : snapshot.jobs) {
    state.jobs.intern(job);
    if (job.array.is_set()) {
      cluster::Array& array = state.jobs.array(job.array->array);
      if (array.indices.empty()) {
        const Fate& fate = state.fates.at(job.array->array);
        array.indices = fate.indices;
        array.failed = fate.failed;
      }
      if (!has_ended(job.state)) array.unfinished = array.unfinished | job.array->indices;
    }
    Record& record = state.jobs.insert(std::move(job));
    if (record.job.state == State::Pending) cluster::unsettle(state, record);
    if (!holds_resources(record.job.state)) continue;
    cluster::occupy(state, record);
    cluster::wind_down(state, record);
  }
}

bool fire_timer(ClusterState& state) {
  if (!state.node_timers.empty() && state.node_timers.begin()->first <= state.now) {
    cluster::node_timed_out(state, state.nodes.at(state.node_timers.begin()->second));
    return true;
  }
  if (state.job_timers.empty() || state.job_timers.begin()->first > state.now) return false;
  Record& record = *state.jobs.find(state.job_timers.begin()->second);
  cluster::set_timer(state, record, kNever);
  if (record.job.state == State::Pending) {
    cluster::unsettle(state, record);
  } else {
    cluster::time_is_up(state, record);
  }
  return true;
}

bool settle_one(ClusterState& state) {
  if (state.unsettled.empty()) return false;
  Record& record = *state.jobs.find(state.unsettled.front());
  state.unsettled.pop_front();
  record.unsettled = false;
  if (record.job.state == State::Pending) cluster::settle(state, record);
  return true;
}

void carry_out(ClusterState& state, sched::Decision& decision, std::int64_t& budget) {
  std::visit(Overloaded{[&](sched::Start& start) {
                          budget -= kStartCost + static_cast<std::int64_t>(start.slots.size());
                          Record& record = *state.jobs.find(start.job);
                          cluster::start_job(state, std::move(start));
                          if (record.job.rules->reserves_its_nodes) cluster::reserve_nodes_of(state, record);
                        },
                        [&](const sched::Displace& displace) {
                          for (const sched::Victim& victim : displace.victims)
                            cluster::displace(state, state.jobs.find(displace.by)->job, victim);
                        },
                        [&](sched::Split split) {
                          Record& range = *state.jobs.find(split.range);
                          cluster::split_off(state, range, {range.job.array->indices.front()});
                        },
                        [&](sched::Resume resume) { cluster::resume(state, *state.jobs.find(resume.job)); }},
             decision);
}

bool has_pass_to_run(const ClusterState& state) {
  return state.scheduler.has_work() || (state.hosts_changed && state.jobs.waiting_records() > 0);
}

Instant forget_time(const ClusterState& state) {
  // Any tick forgets what is due, so one for that alone can wait.
  const Duration keep = state.policy.keep_ended;
  return after(after(state.jobs.oldest_end(), keep), std::max(2 * kForgetBatch, keep / 4));
}

}  // namespace

Cluster::Cluster(Policy policy, Snapshot snapshot, Instant now)
    : state_{std::make_unique<ClusterState>(
          ClusterState{.file_policy = std::move(policy),
                       .additions = std::move(snapshot.additions),
                       .now = now,
                       .jobs = cluster::JobTable{snapshot.next_job},
                       .scheduler = {std::move(snapshot.usage), std::move(snapshot.histories)}})} {
  cluster::adopt_policy(*state_);
  for (Node& node : snapshot.nodes) cluster::restore_node(*state_, std::move(node));
  cluster::adopt_groups(*state_);
  state_->hosts_changed = true;
  cluster::sync_hosts(*state_);
  restore_jobs(*state_, std::move(snapshot));
}

Cluster::~Cluster() = default;

std::vector<JobId> Cluster::forgotten_targets(const Dependencies& dependencies) const {
  return cluster::forgotten_targets(*state_, dependencies);
}

Result<Admitted> Cluster::apply(const Caller& caller, SubmitJob command, const std::vector<Fate>& fates,
                                Instant now) {
  advance_to(now);
  cluster::remember_fates(*state_, fates);
  return cluster::submit(*state_, caller, command);
}

Result<JobId> Cluster::apply(const Caller& caller, SubmitJobs command, const std::vector<Fate>& fates,
                             Instant now) {
  advance_to(now);
  cluster::remember_fates(*state_, fates);
  return cluster::submit(*state_, caller, command);
}

Result<Controlled> Cluster::apply(const Caller& caller, const ControlJobs& command,
                                  const std::vector<Fate>& fates, Instant now, const UpdateRule& rule) {
  advance_to(now);
  cluster::remember_fates(*state_, fates);
  return cluster::control_jobs(*state_, caller, command, rule);
}

Result<StartedStep> Cluster::apply(const Caller& caller, StartStep command, Instant now) {
  advance_to(now);
  return cluster::start_step(*state_, caller, std::move(command));
}

Result<Done> Cluster::apply(const Caller& caller, const ReleaseAllocation& command, Instant now) {
  advance_to(now);
  return cluster::release_allocation(*state_, caller, command);
}

Result<Done> Cluster::apply(const Caller& caller, const ControlNodes& command, Instant now) {
  advance_to(now);
  return cluster::control_nodes(*state_, caller, command);
}

Result<Done> Cluster::apply(const Caller& caller, EditPolicy command, Instant now) {
  advance_to(now);
  return cluster::edit_policy(*state_, caller, std::move(command));
}

Result<> Cluster::amend_forgotten(const Caller& caller, Job job, const DialectRecord& entries, Instant now) {
  advance_to(now);
  if (find(job.id) != nullptr || !has_ended(job.state))
    return fail(Fault::Stale, "it has changed meanwhile", "try again");
  return cluster::authorise_control(*state_, caller, job).map([&] {
    cluster::set_record_entries(job, entries);
    cluster::mark_amended(job);
    state_->outbox.changes.jobs.push_back(std::move(job));
  });
}

void Cluster::set_policy(Policy policy, Instant now) {
  advance_to(now);
  state_->file_policy = std::move(policy);
  cluster::adopt_policy(*state_);
}

void Cluster::advance_to(Instant now) {
  state_->now = now;
  state_->scheduler.set_time(now);
}

Result<> Cluster::node_reported(const NodeReport& report, Instant now) {
  advance_to(now);
  return cluster::node_reported(*state_, report);
}

void Cluster::node_disconnected(const std::string& node, Instant now) {
  advance_to(now);
  if (const auto found = state_->nodes.find(node); found != state_->nodes.end())
    cluster::node_disconnected(*state_, found->second);
}

void Cluster::step_exited(const std::string& node, const StepExited& exit, Instant now) {
  advance_to(now);
  if (const auto found = state_->nodes.find(node); found != state_->nodes.end())
    cluster::step_exited(*state_, found->second, exit);
}

void Cluster::health_checked(const std::string& node, const NodeHealth& health, Instant now) {
  advance_to(now);
  if (const auto found = state_->nodes.find(node);
      found != state_->nodes.end() && !found->second.node.machine.is_absent())
    cluster::health_checked(*state_, found->second, health.fault);
}

void Cluster::launches_await_users(const std::string& node, const std::vector<StepKey>& steps, Instant now) {
  advance_to(now);
  cluster::note_user_waits(*state_, node, steps);
}

void Cluster::node_rolled(const std::string& node, const Rolled& news, Instant now) {
  advance_to(now);
  if (const auto found = state_->nodes.find(node); found != state_->nodes.end())
    cluster::node_rolled(*state_, found->second, news);
}

void Cluster::strays_found(const std::string& node, const NodeStrays& news, Instant now) {
  advance_to(now);
  if (const auto found = state_->nodes.find(node); found != state_->nodes.end())
    cluster::strays_found(*state_, found->second, news.strays);
}

void Cluster::machine_order_ended(const MachineOrder& order, const std::string& failure, Instant now) {
  advance_to(now);
  cluster::machine_order_ended(*state_, order, failure);
}

const GroupMachine* Cluster::find_machine(const std::string& node) const {
  const auto found = state_->nodes.find(node);
  return found != state_->nodes.end() && found->second.node.machine.is_elastic() ? &found->second.node.machine
                                                                                 : nullptr;
}

void Cluster::set_platform(sched::Platform& platform) {
  state_->platform = &platform;
  state_->hosts_changed = true;
  cluster::sync_hosts(*state_);
}

void Cluster::set_pod_node(Node node, bool is_ready) {
  cluster::set_pod_node(*state_, std::move(node), is_ready);
}

void Cluster::remove_pod_node(const std::string& name) { cluster::remove_pod_node(*state_, name); }

void Cluster::set_load(const std::string& node, Resources load) {
  cluster::set_load(*state_, node, std::move(load));
}

void Cluster::look_again() { state_->scheduler.look_again(); }

JobId Cluster::add_pods(const User& user, const JobSpec& spec, Instant now) {
  advance_to(now);
  return cluster::add_pods(*state_, user, spec);
}

Result<> Cluster::revise_pods(JobId job, const Request& request, bool is_held, Instant now) {
  advance_to(now);
  return cluster::revise_pods(*state_, *state_->jobs.find(job), request, is_held);
}

void Cluster::seat_pods(JobId job, std::vector<Slot> slots, const std::string& partition, Instant now) {
  advance_to(now);
  cluster::seat_pods(*state_, *state_->jobs.find(job), std::move(slots), partition);
}

void Cluster::stop_pods(JobId job, Outcome outcome, Instant now) {
  advance_to(now);
  cluster::stop_job(*state_, *state_->jobs.find(job), std::move(outcome));
}

std::optional<std::string> Cluster::node_for_pod(JobId job, const Group& pod,
                                                 const std::vector<Slot>& spare) {
  cluster::sync_hosts(*state_);
  return state_->scheduler.node_for(*find(job), pod, spare);
}

const Node* Cluster::find_pod(const std::string& name) const {
  const auto found = state_->nodes.find(name);
  return found != state_->nodes.end() && found->second.is_pod() ? &found->second.node : nullptr;
}

void Cluster::lose_pod(const std::string& name, const PodEnd& end, Instant now) {
  advance_to(now);
  cluster::lose_pod(*state_, name, end);
}

void Cluster::tick(Instant now) {
  ClusterState& state = *state_;
  advance_to(now);
  // Nodes join in their thousands, and the table is built anew for each change: not while nobody waits.
  if (state.jobs.waiting_records() > 0) cluster::sync_hosts(state);
  // Before the pass, which would fill a node whose turn has come.
  if (state.next_roll_turn <= now) cluster::advance_rolls(state);
  state.scheduler.resume_work();
  state.scaling.is_stale = state.scaling.is_stale || state.scheduler.has_work();
  for (std::int64_t budget = kTickBudget; budget > 0; --budget) {
    if (fire_timer(state) || settle_one(state)) {
      budget -= kSettleCost;
    } else if (auto decision = state.scheduler.next(budget)) {
      carry_out(state, *decision, budget);
    } else if (!state.scheduler.has_work()) {
      break;
    }
  }
  if (cluster::next_scaling_turn(state) <= now) cluster::scale(state);
  // An unsettled job may still have to read how its target ended.
  if (!state.unsettled.empty()) return;
  state.fates.clear();
  state.jobs.forget_ended_by(now - std::min(state.policy.keep_ended, now.time_since_epoch()) - kForgetBatch);
}

Instant Cluster::next_tick() const {
  const ClusterState& state = *state_;
  if (!state.unsettled.empty() || has_pass_to_run(state)) return Instant{};
  Instant next = state.jobs.has_unsaved() ? kNever : forget_time(state);
  next =
      std::min({next, state.scheduler.next_wake(), state.next_roll_turn, cluster::next_scaling_turn(state)});
  if (!state.job_timers.empty()) next = std::min(next, state.job_timers.begin()->first);
  if (!state.node_timers.empty()) next = std::min(next, state.node_timers.begin()->first);
  return next;
}

Outbox Cluster::take_outbox() {
  ClusterState& state = *state_;
  Changes& changes = state.outbox.changes;
  state.jobs.collect_unsaved(changes.jobs);
  for (const StepKey& key : std::exchange(state.unsaved_steps, {}))
    changes.steps.push_back(state.steps.at(key));
  for (const std::string& name : std::exchange(state.unsaved_nodes, {})) {
    if (const auto found = state.nodes.find(name); found != state.nodes.end()) {
      changes.nodes.push_back(found->second.node);
    } else {
      changes.removed_nodes.push_back(name);
    }
  }
  state.scheduler.collect_unsaved(changes);
  changes.next_job = state.jobs.next_id();
  return std::exchange(state.outbox, {});
}

Result<> Cluster::authorise(const Caller& caller, const User& owner) const {
  return cluster::authorise(*state_, caller, owner);
}

bool Cluster::is_operator(const Caller& caller) const { return cluster::is_operator(*state_, caller); }

bool Cluster::is_administrator(const Caller& caller) const {
  return cluster::is_administrator(*state_, caller);
}
const Policy& Cluster::policy() const { return state_->policy; }

ClusterView Cluster::describe() const { return cluster::describe(*state_); }

bool Cluster::has_issued(JobId id) const { return id != JobId{} && id < state_->jobs.next_id(); }

const Job* Cluster::find(JobId id) const {
  const Record* record = state_->jobs.find(id);
  return record == nullptr ? nullptr : &record->job;
}

std::vector<JobId> Cluster::select(const JobFilter& filter) const { return cluster::select(*state_, filter); }

std::optional<JobView> Cluster::view(JobId id, ViewDetail detail) const {
  const Record* record = state_->jobs.find(id);
  return record == nullptr ? std::nullopt : std::optional{cluster::view(*state_, *record, detail)};
}

Result<Explanation> Cluster::explain(const JobRef& ref) const { return cluster::explain(*state_, ref); }

Explanation Cluster::explain_briefly(JobId id) const {
  return cluster::explain_briefly(*state_, *state_->jobs.find(id));
}

std::vector<Share> Cluster::shares() const { return sched::list_shares(state_->scheduler.state()); }

std::vector<Step> Cluster::steps_of(JobId id) const {
  std::vector<Step> steps;
  const Job* job = find(id);
  if (job == nullptr) return steps;
  for (const Step* step : cluster::live_steps(*state_, *job)) {
    if (!is_hook(step->key.step)) steps.push_back(*step);
  }
  // The batch step has the highest number, and is listed first.
  if (!steps.empty() && steps.back().key.step == kBatchStep) std::ranges::rotate(steps, steps.end() - 1);
  return steps;
}

Result<std::vector<StartedStep>> Cluster::locate_steps(const Caller& caller, JobId id) const {
  const Job* job = find(id);
  if (job == nullptr)
    return fail(has_issued(id) ? Fault::JobEnded : Fault::UnknownJob,
                fmt::format("job {} is not running", number(id)));
  return authorise(caller, *job->user).map([&] {
    std::vector<StartedStep> located;
    for (Step& step : steps_of(id)) located.push_back(cluster::locate(*state_, *job, std::move(step)));
    return located;
  });
}

std::vector<std::uint32_t> Cluster::gids_on(const std::string& node, std::uint32_t uid) const {
  std::vector<std::uint32_t> gids;
  if (!state_->nodes.contains(node)) return gids;
  for (const JobId id : cluster::jobs_of(*state_, state_->nodes.at(node))) {
    if (const User& owner = *find(id)->user; owner.uid == uid && owner.gid) gids.push_back(*owner.gid);
  }
  return gids;
}

std::optional<Progress> Cluster::progress(const JobRef& ref) const { return cluster::progress(*state_, ref); }

}  // namespace gangway
