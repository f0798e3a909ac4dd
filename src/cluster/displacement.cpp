#include "cluster/displacement.h"

#include <fmt/core.h>

#include "cluster/attempts.h"
#include "cluster/steps.h"

namespace gangway::cluster {

void displace(ClusterState& state, const Job& by, const sched::Victim& victim) {
  Record& record = *state.jobs.find(victim.job);
  const Preemption& rules = state.policy.preemption;
  const bool suspends = victim.action == WhenPreempted::Suspend;
  state.jobs.edit(record, [&](Job& job) {
    if (!job.run->displacement) ++job.displacements;
    job.run.edit([&](Attempt& run) {
      run.displacement = {
          by.id,
          fmt::format("displaced by job {} of {}, because {}", job_label(by), by.user->name, victim.why),
          victim.action, suspends ? state.now : after(state.now, rules.grace)};
    });
  });
  if (suspends && record.job.state == State::Running) return suspend(state, record);
  // Pods have grace periods of their own.
  if (record.job.kind == JobKind::Pods) return stop_job(state, record, displaced_outcome(record.job));
  retime(state, record);
  const Warning warning =
      record.job.rules->warning.value_or(Warning{.signal = rules.signal, .target = SignalTarget::Everything});
  if (!suspends && warning.signal != 0) signal_job(state, record.job, warning.signal, warning.target);
}

bool is_in_grace(const Job& job) { return job.state == State::Running && job.run->was_told_to_leave(); }

Outcome displaced_outcome(const Job& job) {
  const Displacement& displacement = *job.run->displacement;
  return {.state = State::Preempted,
          .requeue = displacement.action == WhenPreempted::Requeue,
          .detail = displacement.why};
}

}  // namespace gangway::cluster
