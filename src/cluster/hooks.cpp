#include "cluster/hooks.h"

#include "cluster/attempts.h"
#include "cluster/dependencies.h"
#include "cluster/queries.h"
#include "cluster/steps.h"
#include "cluster/waiting.h"
#include "sched/job_pods.h"

namespace gangway::cluster {
namespace {

constexpr std::uint32_t kPrologFailuresToHold = 3;

bool has_real_agent(const ClusterState& state, const Job& job) {
  const auto first = state.nodes.find(job.run->slots.front().node);
  return first == state.nodes.end() || first->second.node.spec.checks_health;
}

bool launch_hook(ClusterState& state, const Job& job, StepId id) {
  Step step{.key = {job.id, job.attempt, id}, .start = state.now};
  for (std::string& name : node_names(job.run->slots)) {
    const auto found = state.nodes.find(name);
    if (found != state.nodes.end() && can_run_hooks(found->second) &&
        (id == kPrologStep || !found->second.is_pod()))
      step.slots.push_back({.node = std::move(name)});
  }
  if (step.slots.empty()) return false;
  launch(state, job, std::move(step));
  return true;
}

}  // namespace

bool needs_preparing(const ClusterState& state, const Job& job) {
  const Execution& site = state.policy.execution;
  const bool takes_time = !site.hooks.prolog.empty() || !site.health.disks.empty() ||
                          (!site.health.script.empty() && site.health.script_before_jobs);
  // Its answer says that a pod's agent is there.
  if (runs_in_pods(job)) return true;
  return job.kind != JobKind::Pods &&
         (takes_time || job.kind != JobKind::Batch || job.run->slots.size() > 1) &&
         has_real_agent(state, job);
}

void launch_prolog(ClusterState& state, const Job& job) { launch_hook(state, job, kPrologStep); }

void prolog_passed(ClusterState& state, Record& record) {
  state.jobs.edit(record, [](Job& job) { job.run.edit([](Attempt& run) { run.is_preparing = false; }); });
  state.prolog_failures.erase(submission_id(record.job));
  state.pod_failures.erase(submission_id(record.job));
  wake_dependents(state, record.job);
  if (record.job.kind != JobKind::Batch) return;
  launch_script(state, record.job);
  if (record.job.state == State::Suspended) retime(state, record);
}

void call_off_start(ClusterState& state, Record& record, std::string detail, bool may_return) {
  if (record.job.outcome.is_set()) return;
  state.jobs.edit(record, [](Job& job) { job.run.edit([](Attempt& run) { run.is_preparing = true; }); });
  stop_job(state, record, {.state = State::NodeFailed, .requeue = may_return, .detail = std::move(detail)});
}

bool count_prolog_failure(ClusterState& state, Record& record) {
  const JobId submission = submission_id(record.job);
  if (++state.prolog_failures[submission] < kPrologFailuresToHold) return true;
  if (record.job.kind != JobKind::Batch) return false;
  for (const Record* part : records_named(state, {.id = submission})) {
    const Job& job = part->job;
    const bool has_not_run = job.state == State::Pending || (job.run->is_preparing && !has_ended(job.state));
    if (has_not_run && !job.holds.by_user)
      change_job(state, *state.jobs.find(job.id), [](Job& held) { held.holds.by_user = true; });
  }
  return true;
}

bool count_stray(ClusterState& state, Record& record) {
  if (record.job.false_starts + 1U < kFalseStartsToHold) return true;
  if (record.job.kind != JobKind::Batch) return false;
  change_job(state, record, [](Job& held) { held.holds.by_user = true; });
  return true;
}

bool can_run_hooks(const NodeRecord& record) {
  return record.connected || !(record.node.lost || record.node.down);
}

bool awaits_epilog(const ClusterState& state, const Job& job) {
  return !state.policy.execution.hooks.epilog.empty() && !job.run->epilog_has_begun &&
         has_real_agent(state, job) && std::ranges::any_of(job.run->slots, &std::string::empty, &Slot::host);
}

bool launch_epilog(ClusterState& state, Record& record) {
  state.jobs.edit(record, [](Job& job) { job.run.edit([](Attempt& run) { run.epilog_has_begun = true; }); });
  return launch_hook(state, record.job, kEpilogStep);
}

}  // namespace gangway::cluster
