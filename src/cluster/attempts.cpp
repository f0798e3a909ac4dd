#include "cluster/attempts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

#include "base/spoken.h"
#include "cluster/dependencies.h"
#include "cluster/displacement.h"
#include "cluster/hooks.h"
#include "cluster/job_pods.h"
#include "cluster/node_health.h"
#include "cluster/rivals.h"
#include "cluster/steps.h"
#include "cluster/terms.h"
#include "cluster/user_waits.h"
#include "cluster/waiting.h"
#include "model/early_opening.h"
#include "model/run_record.h"
#include "sched/across_clusters.h"
#include "sched/platform.h"

namespace gangway::cluster {
namespace {

// Nodes enforce limits themselves. The controller's timer is for allocations with nothing running, and comes
// late enough to let a node speak first.
constexpr Duration kLimitSlack{500};
constexpr Duration kLongestRetryDelay = std::chrono::days{1};

void advance(Job& job, const Event& event) {
  const std::optional<State> next = transition(job.state, event);
  assert(next);
  job.state = *next;
}

void arm_limit(ClusterState& state, Record& record) {
  const Job& job = record.job;
  const Instant limit = job.state == State::Running ? after(limit_reached_at(job), kLimitSlack) : kNever;
  set_timer(state, record, is_in_grace(job) ? std::min(limit, job.run->displacement->due) : limit);
}

void announce_end(ClusterState& state, const Job& job) {
  wake_dependents(state, job);
  wake_namesakes(state, job);
  tell_rivals(state, job);
  if (job.array.is_set()) loosen_throttle(state, job.array->array);
}

// Its limit may have been cut to fit a gap that is gone.
void restore_limit(ClusterState& state, Job& job) {
  if (!job.request->min_time && job.request->reservation.empty() && job.rules->deadline == Instant{}) return;
  Job anew = job;
  if (set_terms(state, {.user = *job.user}, anew) && anew.terms->time_limit > job.terms->time_limit)
    job.terms = anew.terms;
}

void begin_next_attempt(ClusterState& state, Job& job, Duration delay) {
  const Instant now = state.now;
  restore_limit(state, job);
  advance(job, event::Requeued{});
  ++job.attempt;
  if (job.run.is_set() && job.run->is_preparing && job.false_starts < UINT16_MAX) ++job.false_starts;
  job.next_step = 0;
  job.run = {};
  job.predicted = job.rules->expected_run;
  // A job that lost its node or its place keeps its age. One that someone put back starts anew.
  if (job.outcome->state != State::NodeFailed && job.outcome->state != State::Preempted) {
    job.submitted = now;
    job.eligible = {};
    job.not_before = now + delay;
  }
  job.outcome = {};
}

bool is_due_a_retry(const Job& job, const Outcome& outcome) {
  return (outcome.state == State::Failed || outcome.state == State::OutOfMemory) &&
         job.kind == JobKind::Batch &&
         job.retries_used < std::min<std::uint32_t>(job.rules->retries, UINT16_MAX);
}

Duration take_retry(Job& job) {
  const Duration first = std::clamp(job.rules->retry_delay, Duration{}, kLongestRetryDelay);
  const Duration doubled = first * (std::int64_t{1} << std::min<int>(job.retries_used++, 30));
  return std::min(doubled, kLongestRetryDelay);
}

void blame_memory(const Job& job, Outcome& outcome) {
  if (job.run->out_of_memory.empty() || (outcome.state != State::Completed && outcome.state != State::Failed))
    return;
  outcome.state = State::OutOfMemory;
  outcome.detail = job.run->out_of_memory;
}

// As soon as it is stopped, since a node on which it has only logins may go to another job at once.
void close_on_nodes(ClusterState& state, const Job& job) {
  if (job.next_step == 0 && !(opens_before_steps(job) && needs_preparing(state, job))) return;
  for (std::string& node : node_names(job.run->slots))
    state.outbox.effects.push_back({std::move(node), CloseJob{job.id, job.attempt}});
}

void finish(ClusterState& state, Record& record) {
  const Job& job = record.job;
  state.scheduler.finish(job);
  if (job.kind != JobKind::Pods) judge_node_by(state, job);
  if (!state.rolling.empty()) state.next_roll_turn = {};
  change_job(state, record, [&](Job& ending) {
    advance(ending, event::Released{ending.outcome->state});
    if (!ending.outcome->requeue) return;
    // In one change, so that no dependent sees the job as ended.
    state.outbox.changes.jobs.push_back(ending);
    const bool is_retry = is_due_a_retry(ending, *ending.outcome);
    begin_next_attempt(state, ending, is_retry ? take_retry(ending) : state.policy.requeue_delay);
  });
  if (has_ended(job.state)) {
    announce_end(state, job);
  } else {
    wake_namesakes(state, job);
    tell_rivals(state, job);
  }
}

bool decides_job(const Job& job, const Step& step) {
  return step.key.step == kBatchStep || (job.kind == JobKind::SingleStep && step.key.step == StepId{0});
}

State state_after(const Outcome& main_step, StopCause cause) {
  if (cause == StopCause::JobTimeLimit || cause == StopCause::StepTimeLimit) return State::TimedOut;
  // A client stops its own step when one task has failed, for instance. The tasks' exits tell the rest.
  if (cause != StopCause::None && cause != StopCause::ClientGone) return State::Cancelled;
  if (main_step.state == State::OutOfMemory) return State::OutOfMemory;
  return main_step.exit.ok() && !main_step.could_not_start ? State::Completed : State::Failed;
}

void take_over_result(Outcome& outcome, const Outcome& main_step) {
  outcome.exit = main_step.exit;
  outcome.could_not_start = main_step.could_not_start;
  if (outcome.detail.empty()) outcome.detail = main_step.detail;
}

Outcome outcome_after(const Job& job, const Step& main_step, StopCause cause, bool was_warned) {
  Outcome outcome =
      excess_of(job, cause)
          .value_or(Outcome{.state = state_after(main_step.outcome, cause), .end = main_step.outcome.end});
  // However it exits after its warning, it may have done so only because of that.
  if (cause == StopCause::None && was_warned) outcome = displaced_outcome(job);
  take_over_result(outcome, main_step.outcome);
  return outcome;
}

// A job that ended before its time limit ends as it would have if the news had not been slow.
void revise_time_out(const Job& job, const Step& main_step, StopCause cause, Outcome& outcome) {
  if (cause != StopCause::None && !excess_of(job, cause)) return;
  Outcome own = outcome_after(job, main_step, cause, job.run->was_told_to_leave());
  blame_memory(job, own);
  outcome.requeue =
      outcome.requeue || (!outcome.cancelled_by_uid && (own.requeue || is_due_a_retry(job, own)));
  outcome.state = own.state;
  outcome.excess = own.excess;
  outcome.detail = std::move(own.detail);
  outcome.end = main_step.outcome.end;
}

void add_step_to_totals(Job& job, const Step& step) {
  const auto add = [&](auto& totals) {
    totals.usage += step.outcome.usage;
    if (step.key.step != kBatchStep && step.outcome.exit.shell_code() > totals.worst_step_exit.shell_code()) {
      totals.worst_step_exit = step.outcome.exit;
    }
  };
  if (job.outcome.is_set()) {
    job.outcome.edit(add);
  } else {
    job.run.edit(add);
  }
}

// The script runs on the first slot's node. A node's slots stay together.
void lead_with_first_group(std::vector<Slot>& slots) {
  const auto first = std::ranges::find(slots, 0U, &Slot::group);
  if (first == slots.begin() || first == slots.end()) return;
  std::rotate(slots.begin(), first,
              std::find_if(first, slots.end(), [&](const Slot& slot) { return slot.node != first->node; }));
}

void mark_stopping(ClusterState& state, Record& record, Outcome outcome) {
  if (outcome.end == Instant{}) outcome.end = state.now;
  change_job(state, record, [&](Job& job) {
    if (job.state == State::Suspended) {
      end_stretch(job, state.now);
      job.run.edit(
          [&](Attempt& run) { run.suspended_for += state.now - std::exchange(run.suspended_since, {}); });
    }
    outcome.usage = job.run->usage;
    outcome.worst_step_exit = job.run->worst_step_exit;
    blame_memory(job, outcome);
    outcome.requeue = outcome.requeue || is_due_a_retry(job, outcome);
    advance(job, event::Stopped{outcome.state});
    job.outcome = std::move(outcome);
  });
  set_timer(state, record, kNever);
}

}  // namespace

void start_job(ClusterState& state, sched::Start decision) {
  Record* record = state.jobs.find(decision.job);
  if (record->job.array.is_set()) record = &split_off(state, *record, {record->job.array->indices.front()});
  std::string cluster = decision.slots.empty()
                            ? ""
                            : sched::cluster_of_node(state.scheduler.state(), decision.slots.front().node);
  // Kubernetes picks the CPUs and devices.
  if (record->job.kind == JobKind::Pods) {
    for (Slot& slot : decision.slots)
      slot = {std::move(slot.node), slot.group, slot.tasks, std::move(slot.resources)};
  } else if (state.platform != nullptr) {
    give_pods(state, record->job, decision.slots);
  }
  if (record->job.kind != JobKind::Pods) lead_with_first_group(decision.slots);
  for (const sched::Victim& victim : decision.to_suspend) displace(state, record->job, victim);
  change_job(state, *record, [&](Job& job) {
    advance(job, event::Started{});
    job.predicted = decision.predicted == kUnlimited ? Duration{} : decision.predicted;
    job.run = Attempt{.partition = std::move(decision.partition),
                      .start = state.now,
                      .slots = std::move(decision.slots),
                      .billing = decision.billing,
                      .priority = decision.priority,
                      .is_backfill = decision.is_backfill,
                      .cluster = std::move(cluster)};
    if (needs_preparing(state, job)) job.run.edit([](Attempt& run) { run.is_preparing = true; });
    if (job.rules->deadline != Instant{})
      decision.time_limit = std::min(decision.time_limit, job.rules->deadline - state.now);
    if (decision.time_limit == job.terms->time_limit) return;
    job.terms.edit([&](Terms& terms) { terms.time_limit = decision.time_limit; });
  });
  occupy(state, *record);
  if (record->job.kind == JobKind::Pods) {
    state.platform->started(record->job);
  } else if (record->job.run->is_preparing) {
    launch_prolog(state, record->job);
  } else if (record->job.kind == JobKind::Batch) {
    launch_script(state, record->job);
  }
  wake_dependents(state, record->job);
  tell_rivals(state, record->job);
}

void occupy(ClusterState& state, Record& record) {
  state.scheduler.occupy(record.job);
  arm_limit(state, record);
}

StopCause stop_cause_of(const Job& job) {
  if (!job.outcome.is_set()) return StopCause::Cancelled;
  switch (job.outcome->state) {
    case State::Cancelled: return StopCause::Cancelled;
    case State::TimedOut: return StopCause::JobTimeLimit;
    case State::Requeued: return StopCause::Requeued;
    case State::Preempted: return StopCause::Preempted;
    case State::NodeFailed: return StopCause::NodeFailure;
    default: return StopCause::JobEnded;
  }
}

std::optional<Outcome> excess_of(const Job& job, StopCause cause) {
  const Duration most = job.rules->cpu_time;
  if (cause == StopCause::AddressSpaceLimit)
    return Outcome{.state = State::Failed,
                   .detail = "it took more address space than it asked for",
                   .excess = Excess::AddressSpace};
  if (cause != StopCause::CpuTimeLimit) return std::nullopt;
  return Outcome{.state = State::Failed,
                 .detail = fmt::format("it used more than its {} of CPU time", spoken(most)),
                 .excess = Excess::CpuTime};
}

void stop_job(ClusterState& state, Record& record, Outcome outcome) {
  if (!transition(record.job.state, event::Stopped{outcome.state})) return;
  mark_stopping(state, record, std::move(outcome));
  if (has_ended(record.job.state)) {
    announce_end(state, record.job);
    return;
  }
  for (Step* step : live_steps(state, record.job)) stop_step(state, *step, stop_cause_of(record.job));
  close_on_nodes(state, record.job);
  wind_down(state, record);
}

void wind_down(ClusterState& state, Record& record) {
  const Job& job = record.job;
  if (job.state != State::Completing) return;
  if (job.kind == JobKind::Pods) return state.scheduler.retime(job);
  if (live_steps(state, job).empty() && !(awaits_epilog(state, job) && launch_epilog(state, record)) &&
      !has_pods_left(state, job)) {
    finish(state, record);
    return;
  }
  state.scheduler.retime(job);
  for (const Slot& slot : job.run->slots) free_if_vacated(state, job, slot.node);
}

void finish_pods(ClusterState& state, Record& record) {
  const Job& job = record.job;
  if (job.state == State::Completing && std::ranges::all_of(job.run->slots, &Slot::released))
    finish(state, record);
}

void step_ended(ClusterState& state, Record& record, const Step& step, StopCause cause) {
  state.jobs.edit(record, [&](Job& job) {
    if (!is_hook(step.key.step)) add_step_to_totals(job, step);
    if (!job.outcome.is_set() || !decides_job(job, step) || step.outcome.state == State::NodeFailed) return;
    job.outcome.edit([&](Outcome& outcome) {
      take_over_result(outcome, step.outcome);
      if (outcome.state == State::TimedOut) revise_time_out(job, step, cause, outcome);
    });
  });
  if (record.job.state == State::Completing) {
    wind_down(state, record);
  } else if (step.outcome.state == State::NodeFailed) {
    fail_with_node(state, record, step.outcome.detail);
  } else if (step.key.step == kPrologStep) {
    prolog_passed(state, record);
  } else if (decides_job(record.job, step)) {
    stop_job(state, record, outcome_after(record.job, step, cause, is_in_grace(record.job)));
  } else if (std::optional<Outcome> excess = excess_of(record.job, cause)) {
    stop_job(state, record, std::move(*excess));
  } else if (cause == StopCause::JobTimeLimit) {
    stop_job(state, record, {.state = State::TimedOut});
  } else if (record.job.rules->cpu_time != Duration{}) {
    // Each node sees only its own processes, so all are told what has been used in all.
    retime(state, record);
  }
}

void note_out_of_memory(ClusterState& state, Record& record, std::string detail) {
  if (!record.job.run->out_of_memory.empty()) return;
  state.jobs.edit(record, [&](Job& job) {
    job.run.edit([&](Attempt& run) { run.out_of_memory = std::move(detail); });
    if (job.outcome.is_set()) job.outcome.edit([&](Outcome& outcome) { blame_memory(job, outcome); });
  });
}

void time_is_up(ClusterState& state, Record& record) {
  const Job& job = record.job;
  if (!is_in_grace(job) && make_up_for_user_wait(state, record)) return;
  stop_job(state, record,
           is_in_grace(job) && state.now < limit_reached_at(job) ? displaced_outcome(job)
                                                                 : Outcome{.state = State::TimedOut});
}

void fail_with_node(ClusterState& state, Record& record, std::string detail) {
  if (record.job.run->is_preparing) return call_off_start(state, record, std::move(detail));
  stop_job(state, record,
           {.state = State::NodeFailed,
            .requeue = record.job.rules->may_requeue.value_or(false),
            .detail = std::move(detail)});
}

void requeue_ended(ClusterState& state, Record& record, Duration delay) {
  if (record.unsaved) state.outbox.changes.jobs.push_back(record.job);
  change_job(state, record, [&](Job& job) { begin_next_attempt(state, job, delay); });
}

void suspend(ClusterState& state, Record& record) {
  change_job(state, record, [&](Job& job) {
    end_stretch(job, state.now);
    advance(job, event::Suspended{});
    job.run.edit([&](Attempt& run) { run.suspended_since = state.now; });
  });
  retime(state, record);
}

void resume(ClusterState& state, Record& record) {
  change_job(state, record, [&](Job& job) {
    end_stretch(job, state.now);
    advance(job, event::Resumed{});
    job.run.edit([&](Attempt& run) {
      run.suspended_for += state.now - std::exchange(run.suspended_since, {});
      if (run.displacement && run.displacement->action == WhenPreempted::Suspend) run.displacement.reset();
    });
  });
  retime(state, record);
}

void retime(ClusterState& state, Record& record) {
  state.scheduler.retime(record.job);
  arm_limit(state, record);
  for (const Step* step : live_steps(state, record.job))
    order_for_step(state, *step, adjustment_of(state, record.job, *step));
}

}  // namespace gangway::cluster
