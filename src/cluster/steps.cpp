#include "cluster/steps.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/admission.h"
#include "cluster/attempts.h"
#include "cluster/authority.h"
#include "cluster/hooks.h"
#include "cluster/node_health.h"
#include "cluster/nodes.h"
#include "sched/step_layout.h"

namespace gangway::cluster {
namespace {

Duration time_left(const Job& job, Instant now) {
  if (job.terms->time_limit == kUnlimited) return kUnlimited;
  return std::max(Duration{}, job.terms->time_limit - run_time(job, now));
}

State state_of(const StepExited& exit) {
  if (exit.lost || !exit.node_fault.empty()) return State::NodeFailed;
  if (exit.stopped_for == StopCause::StepTimeLimit) return State::TimedOut;
  if (!exit.start_error.empty()) return State::Failed;
  if (exit.out_of_memory) return State::OutOfMemory;
  if (exit.stopped_for != StopCause::None || exit.exit.signal != 0) return State::Cancelled;
  return exit.exit.ok() ? State::Completed : State::Failed;
}

std::string memory_words(const OutOfMemory& memory, const std::string& node) {
  return fmt::format("out of memory on {}: its limit there was {} MiB, and its peak {} MiB", node,
                     memory.limit.mib(), memory.peak.mib());
}

void merge(Outcome& outcome, const StepExited& exit, const std::string& node, Instant end) {
  // But for a node's failure, the states of ended steps are declared from the best to the worst.
  const State here = state_of(exit);
  if (outcome.state != State::NodeFailed)
    outcome.state = here == State::NodeFailed ? here : std::max(outcome.state, here);
  outcome.end = std::max(outcome.end, end);
  if (exit.exit.shell_code() > outcome.exit.shell_code()) outcome.exit = exit.exit;
  outcome.usage += exit.usage;
  outcome.could_not_start = outcome.could_not_start || !exit.start_error.empty();
  if (!outcome.detail.empty()) return;
  if (exit.out_of_memory) {
    outcome.detail = memory_words(*exit.out_of_memory, node);
    return;
  }
  outcome.detail =
      exit.lost ? fmt::format("node {} went down or lost track of its processes", node) : exit.start_error;
}

// The caller has yet to take the step off the books, so the job cannot end in here.
void take_node_fault(ClusterState& state, NodeRecord& node, Record& record, const StepExited& exit) {
  if (exit.fault_is_from_check) {
    health_checked(state, node, exit.node_fault);
  } else if (!exit.fault_is_from_stray) {
    drain_for(state, node, fmt::format("{:.500}", exit.node_fault));
  }
  if (exit.key.step != kPrologStep && exit.key.step != kBatchStep) return;
  const std::string detail =
      fmt::format("node {} was not fit for it: {:.500}", node.node.spec.name, exit.node_fault);
  // The next pod would be like this one, where the next node is not.
  if (node.is_pod()) state.pod_failures[submission_id(record.job)] = detail;
  const bool may_return =
      exit.fault_is_from_stray && !node.is_pod()
          ? count_stray(state, record)
          : (exit.fault_is_from_check && !node.is_pod()) || count_prolog_failure(state, record);
  call_off_start(state, record, detail, may_return);
}

Result<> check_can_have_steps(const ClusterState& state, const Caller& caller, const Record* record,
                              JobId id) {
  if (record == nullptr) {
    if (id != JobId{} && id < state.jobs.next_id())
      return fail(Fault::JobEnded, fmt::format("job {} has ended", number(id)));
    return fail(Fault::UnknownJob, fmt::format("there is no job {}", number(id)));
  }
  const Job& job = record->job;
  if (auto allowed = authorise(state, caller, *job.user); !allowed) return allowed;
  if (job.kind == JobKind::Pods)
    return fail(Fault::Invalid, fmt::format("job {} is Kubernetes' and has no steps", number(id)),
                "use kubectl exec");
  if (job.state == State::Pending)
    return fail(Fault::JobPending, fmt::format("job {} has not started", number(id)));
  if (job.state == State::Suspended) return fail(Fault::Busy, fmt::format("job {} is suspended", number(id)));
  if (job.state != State::Running) return fail(Fault::JobEnded, fmt::format("job {} has ended", number(id)));
  if (job.run->is_preparing)
    return fail(Fault::Busy, fmt::format("the nodes of job {} are being prepared", number(id)));
  return {};
}

}  // namespace

std::vector<Step*> live_steps(ClusterState& state, const Job& job) {
  std::vector<Step*> steps;
  for (auto entry = state.steps.lower_bound({job.id, job.attempt, {}});
       entry != state.steps.end() && entry->first.job == job.id; ++entry) {
    steps.push_back(&entry->second);
  }
  return steps;
}

LaunchStep launch_of(const ClusterState& state, const Job& job, const Step& step) {
  return {job, step, time_left(job, state.now), state.policy.kill_grace, state.policy.cluster_name};
}

AdjustStep adjustment_of(const ClusterState& state, const Job& job, const Step& step) {
  return {step.key, time_left(job, state.now), job.state == State::Suspended, job.rules->cpu_time,
          job.run->usage.user_cpu + job.run->usage.system_cpu};
}

void order_for_step(ClusterState& state, const Step& step, const NodeOrder& order) {
  const std::string* previous = nullptr;
  for (const Slot& slot : step.slots) {
    if (!slot.released && (previous == nullptr || *previous != slot.node))
      state.outbox.effects.push_back({slot.node, order});
    previous = &slot.node;
  }
}

Step& track_step(ClusterState& state, Step step) {
  for (const Slot& slot : step.slots) {
    if (!slot.released) state.nodes.at(slot.node).launches.insert(step.key);
  }
  const StepKey key = step.key;
  return state.steps.insert_or_assign(state.steps.end(), key, std::move(step))->second;
}

void launch(ClusterState& state, const Job& job, Step planned) {
  const Step& step = track_step(state, std::move(planned));
  state.unsaved_steps.insert(step.key);
  order_for_step(state, step, launch_of(state, job, step));
}

StartedStep locate(const ClusterState& state, const Job& job, Step step) {
  StartedStep located{.job = job, .step = std::move(step)};
  for (const Slot& slot : located.step.slots) {
    const auto node = state.nodes.find(slot.node);
    located.stream_addresses.push_back(node == state.nodes.end() ? ""
                                                                 : node->second.node.spec.stream_address);
  }
  return located;
}

void launch_script(ClusterState& state, const Job& job) {
  launch(state, job,
         {.key = {job.id, job.attempt, kBatchStep}, .start = state.now, .slots = {job.run->slots.front()}});
}

Result<StartedStep> start_step(ClusterState& state, const Caller& caller, StartStep command) {
  Record* record = state.jobs.find(command.job);
  const StepSpec& spec = command.spec;
  const Result<> allowed =
      check_can_have_steps(state, caller, record, command.job)
          .and_then([&] { return check_name(spec.name); })
          .and_then([&] { return check_bounds(spec.shape); })
          .and_then([&] { return check_length(spec.time_limit.value_or(kUnlimited), "time limit"); });
  if (!allowed) return fail(allowed.error());

  const Job& job = record->job;
  const std::vector<Step*> running = live_steps(state, job);
  auto layout = sched::lay_out_step(spec, *job.run, {running.begin(), running.end()});
  if (!layout) return fail(layout.error());

  Step step{.key = {job.id, job.attempt, StepId{job.next_step}},
            .spec = std::move(command.spec),
            .start = state.now,
            .slots = std::move(layout->slots),
            .ranks = std::move(layout->ranks)};
  state.jobs.edit(*record, [](Job& counted) { ++counted.next_step; });
  launch(state, job, step);
  return locate(state, job, std::move(step));
}

void signal_job(ClusterState& state, const Job& job, std::uint32_t signal, SignalTarget target) {
  for (const Step* step : live_steps(state, job)) {
    if (is_hook(step->key.step)) continue;
    const bool is_script = step->key.step == kBatchStep;
    if (target == SignalTarget::Everything || is_script == (target == SignalTarget::Script))
      order_for_step(state, *step, SignalStep{step->key, signal, target != SignalTarget::Script});
  }
}

void stop_step(ClusterState& state, Step& step, StopCause cause) {
  const std::optional<State> next = transition(step.state, event::Stopped{State::Cancelled});
  // A hook that was cut short would leave its node half prepared.
  if (!next || is_hook(step.key.step)) return;
  step.state = *next;
  state.unsaved_steps.insert(step.key);
  order_for_step(state, step, StopStep{step.key, cause});
}

void free_if_vacated(ClusterState& state, const Job& job, const std::string& node_name) {
  const auto found = state.nodes.find(node_name);
  // Even a node that is down may be back in time for the epilog, which must not meet its next job.
  if (found == state.nodes.end() || awaits_epilog(state, job)) return;
  const NodeRecord& node = found->second;
  const auto launch = node.launches.lower_bound({job.id, job.attempt, {}});
  if (launch != node.launches.end() && launch->job == job.id) return;
  state.scheduler.release(job.id, node_name);
}

void step_exited(ClusterState& state, NodeRecord& node, const StepExited& exit) {
  const std::string& name = node.node.spec.name;
  state.outbox.effects.push_back({name, ForgetStep{exit.key}});
  if (node.strays.erase(exit.key) != 0) node_changed(state, node);
  // A repeat, or an attempt that was given up while the node was silent.
  if (node.launches.erase(exit.key) == 0) return;

  const auto found = state.steps.find(exit.key);
  Step& step = found->second;
  // The node's clock is believed only as far as it can be right.
  const Instant end = exit.end == Instant{} ? state.now : std::max(step.start, std::min(exit.end, state.now));
  merge(step.outcome, exit, name, end);
  for (Slot& slot : step.slots) slot.released = slot.released || slot.node == name;

  Record& record = *state.jobs.find(exit.key.job);
  if (exit.out_of_memory) note_out_of_memory(state, record, memory_words(*exit.out_of_memory, name));
  if (!exit.node_fault.empty()) take_node_fault(state, node, record, exit);
  if (!std::ranges::all_of(step.slots, &Slot::released)) {
    state.unsaved_steps.insert(exit.key);
    if (record.job.state == State::Completing) {
      free_if_vacated(state, record.job, name);
    } else if (exit.lost) {
      fail_with_node(state, record, step.outcome.detail);
    } else if (exit.stopped_for == StopCause::JobTimeLimit) {
      stop_job(state, record, {.state = State::TimedOut});
    } else if (std::optional<Outcome> excess = excess_of(record.job, exit.stopped_for)) {
      stop_job(state, record, std::move(*excess));
    }
    return;
  }
  step.state = step.outcome.state;
  state.unsaved_steps.erase(exit.key);
  const std::size_t row = state.outbox.changes.steps.size();
  state.outbox.changes.steps.push_back(std::move(step));
  state.steps.erase(found);
  step_ended(state, record, state.outbox.changes.steps[row], exit.stopped_for);
}

}  // namespace gangway::cluster
