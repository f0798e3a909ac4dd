#include "cluster/rolling.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/spoken.h"
#include "cluster/nodes.h"

namespace gangway::cluster {
namespace {

using Phase = Roll::Phase;

// By this beginning the roll knows its own drain from one that someone made before or during it.
constexpr std::string_view kRollReason = "Rolling reboot: ";
constexpr std::string_view kDraining = "waiting for its jobs to end";
constexpr std::string_view kWorking = "the command has been ordered";

void enter_phase(ClusterState& state, NodeRecord& record, Phase phase, std::string_view stage) {
  Node& node = record.node;
  node.roll.phase = phase;
  record.roll_due = phase == Phase::Working ? after(state.now, state.policy.execution.roll.timeout) : kNever;
  if (!node.drained || std::exchange(node.drained_by_check, false) || is_drained_for_roll(node))
    set_reason(node, fmt::format("{}{}", kRollReason, stage), node.roll.user, state.now);
  node.drained = true;
  node_changed(state, record);
}

void lift_own_drain(ClusterState& state, NodeRecord& record) {
  Node& node = record.node;
  if (is_drained_for_roll(node)) {
    node.drained = false;
    set_reason(node, std::string{node.lost ? kSilentReason : ""}, {}, node.lost ? state.now : Instant{});
  }
  node_changed(state, record);
}

void tend_rolling_node(ClusterState& state, NodeRecord& record) {
  Node& node = record.node;
  if (node.roll.phase == Phase::Draining && record.connected && record.launches.empty() &&
      state.scheduler.jobs_on(node.spec.name).empty()) {
    enter_phase(state, record, Phase::Working, kWorking);
    state.outbox.effects.push_back({node.spec.name, RollNode{node.roll.begun, node.roll.expects_reboot}});
  } else if (record.roll_due <= state.now) {
    const std::string last = is_drained_for_roll(node) ? node.reason.substr(kRollReason.size()) : node.reason;
    enter_phase(state, record, Phase::Failed,
                fmt::format("not back after {} ({})", spoken(state.policy.execution.roll.timeout), last));
  }
}

}  // namespace

bool is_drained_for_roll(const Node& node) { return node.drained && node.reason.starts_with(kRollReason); }

void explain_roll(ClusterState& state, NodeRecord& record, std::string_view stage) {
  std::string reason = fmt::format("{}{}", kRollReason, stage);
  if (record.node.roll.phase != Phase::Working || reason == record.node.reason) return;
  record.node.reason = std::move(reason);
  node_changed(state, record);
}

Result<> check_roll(const ClusterState& state, const ControlNodes& command) {
  if (state.policy.execution.roll.command.empty()) {
    return fail(Fault::Invalid, "the site has no command for a roll",
                "add 'roll: {command: systemctl reboot}' to gangway.yaml, and run `scontrol reconfigure`");
  }
  if (command.at_once == 0) return fail(Fault::Invalid, "no nodes at once would never end", "take 1 or more");
  for (const std::string& name : command.nodes) {
    const Phase phase = state.nodes.at(name).node.roll.phase;
    if (phase == Phase::None || phase == Phase::Failed) continue;
    return fail(Fault::Busy, fmt::format("node {} is in a roll already", name),
                "wait for it, or end it with `gangway node roll --cancel`");
  }
  return {};
}

void join_roll(ClusterState& state, NodeRecord& record, const Caller& caller, const ControlNodes& command) {
  record.node.roll = {Phase::Waiting, state.now, command.at_once, command.expects_reboot, caller.user.name};
  state.rolling.insert(record.node.spec.name);
  node_changed(state, record);
}

void leave_roll(ClusterState& state, NodeRecord& record, bool even_if_working) {
  Node& node = record.node;
  if (!even_if_working && (node.roll.phase == Phase::Working || node.roll.phase == Phase::Failed)) return;
  node.roll = {};
  record.roll_due = kNever;
  state.rolling.erase(node.spec.name);
  lift_own_drain(state, record);
}

void resume_in_roll(ClusterState& state, NodeRecord& record) {
  Node& node = record.node;
  if (node.roll.phase == Phase::Failed) return leave_roll(state, record, true);
  if (node.roll.phase != Phase::Draining && node.roll.phase != Phase::Working) return;
  node.drained = true;
  set_reason(node,
             fmt::format("{}{}", kRollReason, node.roll.phase == Phase::Draining ? kDraining : kWorking),
             node.roll.user, state.now);
}

void node_rolled(ClusterState& state, NodeRecord& record, const Rolled& news) {
  const Roll& roll = record.node.roll;
  if (roll.begun != news.roll || roll.phase < Phase::Working) return;
  if (news.failure.empty()) return leave_roll(state, record, true);
  enter_phase(state, record, Phase::Failed, fmt::format("{:.500}", news.failure));
}

void advance_rolls(ClusterState& state) {
  std::map<Instant, std::uint32_t> out_of_service;
  std::vector<std::pair<std::size_t, NodeRecord*>> waiting;
  for (const std::string& name : state.rolling) {
    NodeRecord& record = state.nodes.at(name);
    if (record.node.roll.phase == Phase::Draining && (record.node.lost || record.node.down)) {
      record.node.roll.phase = Phase::Waiting;
      lift_own_drain(state, record);
    }
    if (record.node.roll.phase != Phase::Waiting) {
      ++out_of_service[record.node.roll.begun];
    } else if (record.connected && !record.node.down) {
      waiting.emplace_back(0, &record);
    }
  }
  const auto has_no_place = [&](const auto& one) {
    return out_of_service[one.second->node.roll.begun] >= one.second->node.roll.at_once;
  };
  std::erase_if(waiting, has_no_place);
  // Those with the fewest jobs will be through soonest.
  for (auto& [jobs, record] : waiting) jobs = state.scheduler.jobs_on(record->node.spec.name).size();
  std::ranges::sort(waiting, [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first
                              : host_name_less(a.second->node.spec.name, b.second->node.spec.name);
  });
  for (const auto& one : waiting) {
    if (has_no_place(one)) continue;
    ++out_of_service[one.second->node.roll.begun];
    enter_phase(state, *one.second, Phase::Draining, kDraining);
  }
  Instant next = kNever;
  for (const std::string& name : state.rolling) {
    NodeRecord& record = state.nodes.at(name);
    tend_rolling_node(state, record);
    next = std::min(next, record.roll_due);
  }
  state.next_roll_turn = next;
}

}  // namespace gangway::cluster
