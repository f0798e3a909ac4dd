#include "cluster/hooks.h"

#include "cluster/attempts.h"
#include "cluster/steps.h"
#include "cluster/waiting.h"

namespace gangway::cluster {
namespace {

// A job whose prolog fails everywhere must not drain the whole cluster.
constexpr std::uint32_t kMostSuspectStarts = 3;

bool has_real_agent(const ClusterState& state, const Job& job) {
  const auto first = state.nodes.find(job.run->slots.front().node);
  return first == state.nodes.end() || first->second.node.spec.checks_health;
}

bool launch_hook(ClusterState& state, const Job& job, StepId id) {
  Step step{.key = {job.id, job.attempt, id}, .start = state.now};
  for (std::string& name : node_names(job.run->slots)) {
    const auto found = state.nodes.find(name);
    if (found == state.nodes.end()) continue;
    const NodeRecord& record = found->second;
    if (record.connected || !(record.node.lost || record.node.down))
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
  return (takes_time || job.kind != JobKind::Batch || job.run->slots.size() > 1) &&
         has_real_agent(state, job);
}

void launch_prolog(ClusterState& state, const Job& job) { launch_hook(state, job, kPrologStep); }

void prolog_passed(ClusterState& state, Record& record) {
  state.jobs.edit(record, [](Job& job) { job.run.edit([](Attempt& run) { run.is_preparing = false; }); });
  if (record.job.kind != JobKind::Batch) return;
  launch_script(state, record.job);
  if (record.job.state == State::Suspended) retime(state, record);
}

void call_off_start(ClusterState& state, Record& record, std::string detail, bool is_suspect) {
  if (record.job.outcome.is_set()) return;
  const bool is_last_chance = is_suspect && record.job.false_starts + 1U >= kMostSuspectStarts;
  const bool is_batch = record.job.kind == JobKind::Batch;
  change_job(state, record, [&](Job& job) {
    job.run.edit([](Attempt& run) { run.is_preparing = true; });
    if (is_last_chance && is_batch) job.holds.by_user = true;
  });
  stop_job(state, record,
           {.state = State::NodeFailed, .requeue = is_batch || !is_last_chance, .detail = std::move(detail)});
}

bool awaits_epilog(const ClusterState& state, const Job& job) {
  return !state.policy.execution.hooks.epilog.empty() && !job.run->epilog_has_begun &&
         has_real_agent(state, job);
}

bool launch_epilog(ClusterState& state, Record& record) {
  state.jobs.edit(record, [](Job& job) { job.run.edit([](Attempt& run) { run.epilog_has_begun = true; }); });
  return launch_hook(state, record.job, kEpilogStep);
}

}  // namespace gangway::cluster
