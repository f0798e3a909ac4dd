#include "cluster/machines.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/spoken.h"
#include "cluster/attempts.h"
#include "cluster/nodes.h"
#include "cluster/rolling.h"

namespace gangway::cluster {
namespace {

void enter(ClusterState& state, NodeRecord& record, MachinePhase phase) {
  record.node.machine.phase = phase;
  record.node.machine.since = state.now;
  node_changed(state, record);
}

void take_terms(GroupMachine& machine, const NodeGroup& group) {
  machine.group = group.name;
  machine.stop = group.stop;
  machine.stop_timeout = group.stop_timeout;
  machine.cost = group.cost;
}

// Without a machine, a node is what its group promises.
void make_vacant(ClusterState& state, Node& node, const NodeGroup& group) {
  state.hosts_changed =
      state.hosts_changed || node.spec.capacity != group.capacity || node.spec.threads_per_core != 1;
  node.spec = {.name = node.spec.name, .capacity = group.capacity, .host_name = node.spec.name};
  take_terms(node.machine, group);
}

// What was wrong with one machine says nothing of the next. An operator's drain is of the name, and stays.
void forget_faults(ClusterState& state, NodeRecord& record) {
  Node& node = record.node;
  clear_suspicion(state, record);
  node.lost = false;
  if (node.down || (node.drained && !node.reason_user.empty())) return;
  node.drained = node.drained_by_check = false;
  set_reason(node, {}, {}, {});
}

const NodeGroup* listing_group(const ClusterState& state, const std::string& node) {
  const auto found = state.scaling.group_places.find(node);
  return found == state.scaling.group_places.end() ? nullptr : &state.policy.elastic.groups[found->second];
}

void become_off(ClusterState& state, NodeRecord& record) {
  const std::string name = record.node.spec.name;
  const NodeGroup* group = listing_group(state, name);
  if (group == nullptr) return remove_node(state, name);
  forget_faults(state, record);
  make_vacant(state, record.node, *group);
  enter(state, record, MachinePhase::Off);
}

// Such a machine would be started again and again for a job that it cannot take.
std::string shortfall(const Resources& found, const Resources& promised) {
  const auto words = [](const std::string& has, std::string_view key, const std::string& wanted) {
    return fmt::format("it has {}, and its group says '{}: {}'", has, key, wanted);
  };
  if (found.cpus < promised.cpus)
    return words(counted(found.cpus.whole(), "CPU"), "cpus", std::to_string(promised.cpus.whole()));
  if (found.memory < promised.memory)
    return words(fmt::format("{}M of memory", found.memory.mib()), "memory",
                 fmt::format("{}M", promised.memory.mib()));
  if (found.devices_of(kGpu) < promised.devices_of(kGpu))
    return words(counted(found.devices_of(kGpu).whole(), "GPU"), "gpus",
                 std::to_string(promised.devices_of(kGpu).whole()));
  return {};
}

void adopt_node(ClusterState& state, const std::string& name, const NodeGroup& group) {
  const auto [entry, is_new] = state.nodes.try_emplace(name);
  NodeRecord& record = entry->second;
  if (record.takes_pods || record.is_pod()) return;
  GroupMachine& machine = record.node.machine;
  record.node.spec.name = name;
  if (!is_new && !machine.is_elastic()) {
    // It joined before it was in a group, so there is a machine to stop.
    take_terms(machine, group);
    leave_roll(state, record, true);
    enter(state, record, MachinePhase::On);
  } else if (machine.phase == MachinePhase::Off) {
    make_vacant(state, record.node, group);
  } else if (machine.group == group.name && (machine.stop != group.stop || machine.cost != group.cost ||
                                             machine.stop_timeout != group.stop_timeout)) {
    take_terms(machine, group);
    node_changed(state, record);
  }
}

}  // namespace

void adopt_groups(ClusterState& state) {
  Scaling& scaling = state.scaling;
  const std::vector<NodeGroup>& groups = state.policy.elastic.groups;
  scaling.group_places.clear();
  scaling.nodes.clear();
  for (std::size_t place = 0; place < groups.size(); ++place) {
    for (const std::string& name : groups[place].nodes) {
      scaling.group_places.emplace(name, place);
      scaling.nodes.push_back(name);
      adopt_node(state, name, groups[place]);
    }
  }
  std::set<std::string> unlisted;
  for (const auto& [name, record] : state.nodes) {
    if (record.node.machine.is_elastic() && !scaling.group_places.contains(name)) unlisted.insert(name);
  }
  for (const std::string& name : unlisted) {
    if (state.nodes.at(name).node.machine.phase == MachinePhase::Off) {
      remove_node(state, name);
    } else {
      scaling.nodes.push_back(name);
    }
  }
  scaling.is_stale = true;
  if (scaling.nodes.empty()) scaling = {};
}

const NodeGroup* group_of(const ClusterState& state, const Node& node) {
  const NodeGroup* group = listing_group(state, node.spec.name);
  return group != nullptr && group->name == node.machine.group ? group : nullptr;
}

void start_machine(ClusterState& state, NodeRecord& record, const NodeGroup& group) {
  GroupMachine& machine = record.node.machine;
  machine.begun = std::max(state.now, machine.begun + Duration{1});
  machine.busy_until = after(state.now, group.start_timeout);
  machine.failure.clear();
  enter(state, record, MachinePhase::Starting);
  state.outbox.machine_orders.push_back(
      {record.node.spec.name, group.name, true, machine.begun, machine.busy_until, group.start});
}

void begin_stop(ClusterState& state, NodeRecord& record) {
  forget_agent(state, record);
  forget_faults(state, record);
  enter(state, record, MachinePhase::Stopping);
}

void order_stop(ClusterState& state, NodeRecord& record) {
  GroupMachine& machine = record.node.machine;
  machine.busy_until = after(state.now, machine.stop_timeout);
  node_changed(state, record);
  state.outbox.machine_orders.push_back(
      {record.node.spec.name, machine.group, false, machine.begun, machine.busy_until, machine.stop});
}

void fail_start(ClusterState& state, NodeRecord& record, const std::string& failure) {
  GroupMachine& machine = record.node.machine;
  // Which tells the next turn, the earliest that could start another, to work out the pause.
  machine.retry_at = {};
  machine.failure = fmt::format("{:.500}", failure);
  machine.failed_at = state.now;
  begin_stop(state, record);
}

void machine_order_ended(ClusterState& state, const MachineOrder& order, const std::string& failure) {
  const auto found = state.nodes.find(order.node);
  if (found == state.nodes.end()) return;
  NodeRecord& record = found->second;
  GroupMachine& machine = record.node.machine;
  if (machine.begun != order.begun || machine.busy_until != order.busy_until) return;
  machine.busy_until = {};
  node_changed(state, record);
  if (order.is_start) {
    if (!failure.empty() && machine.phase == MachinePhase::Starting)
      fail_start(state, record, "the start command failed: " + failure);
  } else if (failure.empty()) {
    become_off(state, record);
  } else {
    const NodeGroup* group = group_of(state, record.node);
    machine.failure = fmt::format("the stop command failed: {:.500}", failure);
    machine.busy_until = after(state.now, group != nullptr ? group->backoff : NodeGroup{}.backoff);
  }
}

Result<> machine_reported(ClusterState& state, NodeRecord& record, const NodeSpec& spec) {
  const GroupMachine& machine = record.node.machine;
  if (!machine.is_absent()) return {};
  if (machine.phase != MachinePhase::Starting) {
    return fail(Fault::Denied,
                fmt::format("node {} is in group {}, and is not being started", spec.name, machine.group),
                "leave it to the group's start command, or give this node another name");
  }
  const NodeGroup* group = group_of(state, record.node);
  if (const std::string lack = group == nullptr ? "" : shortfall(spec.capacity, group->capacity);
      !lack.empty()) {
    fail_start(state, record, lack);
    return fail(Fault::Invalid, fmt::format("node {} is too small: {}", spec.name, lack),
                "correct the group in gangway.yaml");
  }
  enter(state, record, MachinePhase::On);
  return {};
}

Result<> check_machine_action(const ClusterState& state, const Node& node, NodeAction action) {
  const std::string& name = node.spec.name;
  if (action == NodeAction::Interrupt && !node.machine.is_elastic())
    return fail(Fault::Invalid, fmt::format("node {} is in no group", name), "use `gangway node down`");
  if (const NodeGroup* group = listing_group(state, name); group != nullptr && action == NodeAction::Remove)
    return fail(Fault::Invalid, fmt::format("node {} is in group {}", name, group->name),
                "take it out of the group in gangway.yaml");
  return {};
}

void interrupt_machine(ClusterState& state, NodeRecord& record) {
  if (record.node.machine.phase == MachinePhase::Starting)
    return fail_start(state, record, "it was interrupted while it started");
  // There may be a machine that the store does not know, as after a restore.
  if (record.node.machine.phase == MachinePhase::Off) return begin_stop(state, record);
  if (record.node.machine.phase != MachinePhase::On) return;
  enter(state, record, MachinePhase::Interrupted);
  if (!record.connected) return abandon(state, record, interruption_words(record.node));
  // One that may not be requeued can still end in the time that is left.
  for (const JobId id : jobs_of(state, record)) {
    Record& job = *state.jobs.find(id);
    if (job.job.rules->may_requeue.value_or(false))
      fail_with_node(state, job, interruption_words(record.node));
  }
}

std::string interruption_words(const Node& node) {
  return fmt::format("node {} was taken back by its provider", node.spec.name);
}

}  // namespace gangway::cluster
