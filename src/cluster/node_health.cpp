#include "cluster/node_health.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/nodes.h"
#include "cluster/rolling.h"

namespace gangway::cluster {
namespace {

// A node is suspect when so many users' jobs have failed this fast within this time, and none has succeeded.
constexpr std::size_t kUsersForSuspicion = 3;
constexpr Duration kFastFailure = std::chrono::seconds{30};
constexpr Duration kFailuresCountFor = std::chrono::minutes{10};

}  // namespace

void health_checked(ClusterState& state, NodeRecord& record, const std::string& fault) {
  Node& node = record.node;
  if (fault.empty()) {
    if (!std::exchange(node.drained_by_check, false)) return;
    node.drained = false;
    if (!node.down) set_reason(node, {}, {}, {});
    return node_changed(state, record);
  }
  const std::string reason = fmt::format("Health check failed: {:.500}", fault);
  if (is_drained_for_roll(node)) return explain_roll(state, record, reason);
  // Someone else's drain, and its reason, stand.
  if (node.drained && (!node.drained_by_check || node.reason == reason)) return;
  node.drained = node.drained_by_check = true;
  if (!node.down) set_reason(node, reason, {}, state.now);
  node_changed(state, record);
}

void drain_for(ClusterState& state, NodeRecord& record, std::string reason) {
  Node& node = record.node;
  if (node.drained && !node.drained_by_check && !is_drained_for_roll(node)) return;
  node.drained = true;
  node.drained_by_check = false;
  if (!node.down) set_reason(node, std::move(reason), {}, state.now);
  node_changed(state, record);
}

void judge_node_by(ClusterState& state, const Job& ended) {
  const bool has_failed = ended.outcome->state == State::Failed;
  if (!has_failed && (state.nodes_with_failures == 0 || ended.outcome->state != State::Completed)) return;
  const WhenJobsFail action = state.policy.execution.health.when_jobs_fail;
  const auto found = state.nodes.find(ended.run->slots.front().node);
  // An allocation's exit is that of a command on another host.
  if (found == state.nodes.end() || ended.kind == JobKind::Allocation) return;
  NodeRecord& record = found->second;
  if (!has_failed) return clear_suspicion(state, record);
  if (action == WhenJobsFail::Ignore || run_time(ended, state.now) > kFastFailure) return;

  if (!std::exchange(record.has_failures, true)) ++state.nodes_with_failures;
  std::erase_if(record.failures,
                [&](const auto& failure) { return state.now - failure.second > kFailuresCountFor; });
  record.failures[ended.user->name] = state.now;
  if (record.failures.size() < kUsersForSuspicion || !record.node.suspicion.empty()) return;
  record.node.suspicion = fmt::format("Jobs of {} users have failed here at once, the last being job {}",
                                      record.failures.size(), job_label(ended));
  node_changed(state, record);
  if (action == WhenJobsFail::Drain) drain_for(state, record, record.node.suspicion);
}

}  // namespace gangway::cluster
