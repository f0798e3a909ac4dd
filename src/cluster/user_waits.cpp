#include "cluster/user_waits.h"

#include <algorithm>

#include "cluster/attempts.h"
#include "cluster/waiting.h"

namespace gangway::cluster {

void note_user_waits(ClusterState& state, const std::string& node, const std::vector<StepKey>& steps) {
  const auto known = state.nodes.find(node);
  const std::set<StepKey> waiting{steps.begin(), steps.end()};
  for (auto next = state.user_waits.begin(); next != state.user_waits.end();) {
    const auto wait = next++;
    const auto& [key, where] = wait->first;
    if (where != node || waiting.contains(key)) continue;
    if (key.step == kBatchStep && state.steps.contains(key))
      make_up_for_user_wait(state, *state.jobs.find(key.job));
    state.user_waits.erase(wait);
  }
  for (const StepKey& key : waiting) {
    if (known != state.nodes.end() && known->second.launches.contains(key))
      state.user_waits.try_emplace({key, node}, state.now);
  }
}

std::vector<std::string> nodes_awaiting_user(const ClusterState& state, const Job& job) {
  if (job.state != State::Running || state.user_waits.empty()) return {};
  std::set<std::string> nodes;
  for (auto wait = state.user_waits.lower_bound({{job.id, job.attempt, {}}, {}});
       wait != state.user_waits.end() && wait->first.first.job == job.id; ++wait) {
    if (state.steps.contains(wait->first.first)) nodes.insert(wait->first.second);
  }
  return {nodes.begin(), nodes.end()};
}

bool make_up_for_user_wait(ClusterState& state, Record& record) {
  if (record.job.state != State::Running || record.job.run->slots.empty()) return false;
  const auto wait = state.user_waits.find(
      {{record.job.id, record.job.attempt, kBatchStep}, record.job.run->slots.front().node});
  if (wait == state.user_waits.end() || wait->second == state.now) return false;
  // It may have been suspended for a part of the wait.
  const Duration lost =
      std::min(state.now - std::exchange(wait->second, state.now), run_time(record.job, state.now));
  change_job(state, record,
             [&](Job& job) { job.run.edit([&](Attempt& run) { run.suspended_for += lost; }); });
  retime(state, record);
  return true;
}

}  // namespace gangway::cluster
