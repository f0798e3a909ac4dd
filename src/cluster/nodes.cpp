#include "cluster/nodes.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "cluster/attempts.h"
#include "cluster/authority.h"
#include "cluster/machines.h"
#include "cluster/rolling.h"
#include "cluster/steps.h"

namespace gangway::cluster {
namespace {

constexpr std::int64_t kMostCpusOrDevices = 1'000'000;
constexpr std::size_t kLeastMassSilence = 3;
constexpr std::uint32_t kMostReprieves = 11;

void tell_scheduler(ClusterState& state, const NodeRecord& node) {
  ++state.node_edits;
  if (!state.rolling.empty()) state.next_roll_turn = {};
  state.scheduler.set_usable(node.node.spec.name, is_usable(node));
}

std::vector<DeviceIds> devices_held_by(const std::vector<Stray>& strays) {
  std::vector<DeviceIds> devices;
  for (const Stray& stray : strays) {
    auto of_kind = std::ranges::find(devices, stray.kind, &DeviceIds::kind);
    if (of_kind == devices.end()) of_kind = devices.insert(of_kind, {stray.kind, {}});
    of_kind->ids.insert(stray.device);
  }
  return devices;
}

void set_lost_at(ClusterState& state, NodeRecord& node, Instant when) {
  state.node_timers.erase({node.lost_at, node.node.spec.name});
  node.lost_at = when;
  if (when != kNever) state.node_timers.emplace(when, node.node.spec.name);
}

void fail_jobs(ClusterState& state, const NodeRecord& node, const std::string& detail) {
  for (const JobId id : jobs_of(state, node)) fail_with_node(state, *state.jobs.find(id), detail);
}

Result<> check_spec(const NodeSpec& spec) {
  const auto is_sane = [](Quantity amount) {
    return amount.thousandths >= 0 && amount.whole() <= kMostCpusOrDevices;
  };
  if (spec.name.empty() || spec.name.find_first_of("[], \t\n") != std::string::npos) {
    return fail(Fault::Invalid, fmt::format("'{:.200}' cannot be a node's name", spec.name),
                "use no blanks, commas or brackets");
  }
  if (!is_sane(spec.capacity.cpus) ||
      !std::ranges::all_of(spec.capacity.devices, is_sane, &DeviceCount::count)) {
    return fail(Fault::Invalid,
                fmt::format("node {} claims more than {} CPUs or devices", spec.name, kMostCpusOrDevices),
                "correct its agent's options");
  }
  if (spec.capacity.devices.size() > kMaxDeviceModels) {
    return fail(
        Fault::Invalid,
        fmt::format("node {} has more than {} kinds and models of devices", spec.name, kMaxDeviceModels),
        "count some of them as one model");
  }
  return {};
}

// Orders that were sent while it was away are lost, so they follow again from the rows.
void reconcile(ClusterState& state, NodeRecord& node, const NodeReport& report) {
  const std::string& name = report.spec.name;
  const std::set<StepKey> running{report.running.begin(), report.running.end()};
  // Before any exit is applied, since the stops that follow from one must come after the launches.
  std::vector<StepKey> unseen{node.launches.begin(), node.launches.end()};
  std::set<StepKey> known = running;
  for (const StepExited& exit : report.exited) known.insert(exit.key);
  std::erase_if(unseen, [&](const StepKey& key) { return known.contains(key); });

  const auto job_of = [&](const StepKey& key) -> const Job& { return state.jobs.find(key.job)->job; };
  const auto send = [&](NodeOrder order) { state.outbox.effects.push_back({name, std::move(order)}); };
  // Before any launch, which may have to wait for their logins to end.
  for (const CloseJob& open : report.open_jobs) {
    const Record* record = state.jobs.find(open.job);
    if (record == nullptr || record->job.attempt != open.attempt || !holds_resources(record->job.state) ||
        record->job.state == State::Completing)
      send(open);
  }
  node.strays.clear();
  for (const StepKey& key : running) {
    if (!node.launches.contains(key)) {
      // With no grace: its next attempt may be running, and writing the same files.
      node.strays.insert(key);
      send(StopStep{key, StopCause::NodeFailure});
      send(SignalStep{key, SIGKILL});
    } else if (const Step& step = state.steps.at(key); step.state == State::Completing) {
      send(StopStep{key, stop_cause_of(job_of(key))});
    } else {
      send(adjustment_of(state, job_of(key), step));
    }
  }
  std::vector<StepExited> never_started;
  for (const StepKey& key : unseen) {
    const Step& step = state.steps.at(key);
    if (step.state == State::Completing) {
      never_started.push_back({.key = key, .stopped_for = stop_cause_of(job_of(key))});
      continue;
    }
    send(launch_of(state, job_of(key), step));
    if (job_of(key).state == State::Suspended) send(adjustment_of(state, job_of(key), step));
  }
  for (const StepExited& exit : report.exited) step_exited(state, node, exit);
  for (const StepExited& exit : never_started) step_exited(state, node, exit);
  if (const Roll& roll = node.node.roll; roll.phase >= Roll::Phase::Working)
    send(RollNode{roll.begun, roll.expects_reboot, roll.was_wiped});
}

Result<> check_removable(const ClusterState& state, const NodeRecord& node) {
  // A job that winds down elsewhere keeps the node only for an epilog, which can be given up.
  const auto has_left = [&](JobId id) { return state.jobs.find(id)->job.state == State::Completing; };
  if (!node.connected && node.launches.empty() && std::ranges::all_of(jobs_of(state, node), has_left))
    return {};
  return fail(Fault::Busy,
              fmt::format("node {} has {}", node.node.spec.name, node.connected ? "a running agent" : "jobs"),
              "drain it and stop its agent first");
}

void apply_action(ClusterState& state, NodeRecord& record, const Caller& caller,
                  const ControlNodes& command) {
  Node& node = record.node;
  if (command.comment) node.comment = *command.comment;
  if (command.reason) set_reason(node, *command.reason, caller.user.name, state.now);
  switch (command.action) {
    case NodeAction::Drain: node.drained = true; break;
    case NodeAction::Down: node.down = true; break;
    case NodeAction::Resume: node.down = node.drained = false; break;
    case NodeAction::Undrain: node.drained = false; break;
    case NodeAction::Roll:
      // A group's machine is replaced, not rebooted.
      if (!node.machine.is_elastic()) join_roll(state, record, caller, command);
      break;
    case NodeAction::Interrupt: interrupt_machine(state, record); break;
    case NodeAction::CancelRoll: leave_roll(state, record, false); break;
    case NodeAction::None:
    case NodeAction::Remove: break;
  }
  const bool lifted = command.action == NodeAction::Resume || command.action == NodeAction::Undrain;
  if (lifted || command.action == NodeAction::Drain) node.drained_by_check = false;
  if (lifted) clear_suspicion(state, record);
  if (lifted) resume_in_roll(state, record);
  if (lifted && !node.drained && !node.down) {
    set_reason(node, std::string{node.lost ? kSilentReason : ""}, {}, node.lost ? state.now : Instant{});
  }
  node_changed(state, record);
  if (command.action != NodeAction::Down) return;
  const std::string detail = fmt::format("{} took node {} down", caller.user.name, node.spec.name);
  if (record.connected) {
    fail_jobs(state, record, detail);
  } else {
    abandon(state, record, detail);
  }
}

}  // namespace

std::vector<JobId> jobs_of(const ClusterState& state, const NodeRecord& record) {
  return record.is_pod() ? std::vector{record.node.pod_of} : state.scheduler.jobs_on(record.node.spec.name);
}

void abandon(ClusterState& state, NodeRecord& node, const std::string& detail) {
  const std::set<StepKey> lost = node.launches;
  fail_jobs(state, node, detail);
  for (const StepKey& key : lost) step_exited(state, node, {.key = key, .lost = true});
  // Those are the epilogs that have followed. A node that is there runs them, and the next job must wait.
  while (!node.connected && !node.launches.empty())
    step_exited(state, node, {.key = *node.launches.begin(), .lost = true});
}

void remove_node(ClusterState& state, const std::string& name) {
  const auto found = state.nodes.find(name);
  if (found == state.nodes.end()) return;
  for (const JobId id : state.scheduler.jobs_on(name)) state.scheduler.release(id, name);
  set_lost_at(state, found->second, kNever);
  leave_roll(state, found->second, true);
  clear_suspicion(state, found->second);
  state.unsaved_nodes.insert(name);
  state.hosts_changed = state.hosts_changed || !found->second.is_pod();
  state.nodes.erase(found);
}

bool is_usable(const NodeRecord& record) {
  // Whether a pod may go to a cordoned or failing node is a matter of its tolerations. It is lost while its
  // whole cluster is.
  if (record.takes_pods) return !record.node.lost;
  return record.connected && !record.node.drained && !record.node.down && !record.node.lost &&
         record.strays.empty() && record.node.machine.phase != MachinePhase::Interrupted;
}

void node_changed(ClusterState& state, const NodeRecord& record) {
  state.unsaved_nodes.insert(record.node.spec.name);
  tell_scheduler(state, record);
}

void set_reason(Node& node, std::string reason, std::string user, Instant when) {
  node.reason = std::move(reason);
  node.reason_user = std::move(user);
  node.reason_time = when;
}

void clear_suspicion(ClusterState& state, NodeRecord& record) {
  if (!std::exchange(record.has_failures, false)) return;
  --state.nodes_with_failures;
  record.failures.clear();
  if (!std::exchange(record.node.suspicion, {}).empty()) node_changed(state, record);
}

void sync_hosts(ClusterState& state) {
  if (!std::exchange(state.hosts_changed, false)) return;
  ++state.node_edits;
  std::vector<sched::Host> hosts;
  hosts.reserve(state.nodes.size());
  for (const auto& [name, record] : state.nodes) {
    if (record.is_pod()) continue;
    hosts.push_back({name, record.node.spec.capacity, is_usable(record), record.node.spec.threads_per_core,
                     record.takes_pods, record.load, devices_held_by(record.node.spec.strays)});
  }
  state.scheduler.configure(state.policy, std::move(hosts), state.now, state.platform);
}

void restore_node(ClusterState& state, Node node) {
  NodeRecord& record = state.nodes[node.spec.name];
  record.node = std::move(node);
  record.has_failures = !record.node.suspicion.empty();
  state.nodes_with_failures += record.has_failures ? 1 : 0;
  if (record.node.roll.phase != Roll::Phase::None) state.rolling.insert(record.node.spec.name);
  if (record.node.roll.phase == Roll::Phase::Working)
    record.roll_due = after(state.now, state.policy.execution.roll.timeout);
  state.next_roll_turn = std::min(state.next_roll_turn, record.roll_due);
  // Silence counts only while the controller listens. How long a pod may take to start is for its driver to
  // say.
  const bool is_starting = record.is_pod() && record.node.spool_id.empty();
  if (!record.node.lost && !is_starting && !record.node.machine.is_absent())
    set_lost_at(state, record, after(state.now, state.policy.node_timeout));
}

Result<> node_reported(ClusterState& state, const NodeReport& report) {
  if (auto sane = check_spec(report.spec); !sane) return sane;
  const auto [entry, is_new] = state.nodes.try_emplace(report.spec.name);
  NodeRecord& record = entry->second;
  if (record.takes_pods)
    return fail(Fault::Invalid, fmt::format("{} is a node of Kubernetes", report.spec.name),
                "give this one another name");
  if (auto expected = machine_reported(state, record, report.spec); !expected) return expected;
  Node& node = record.node;
  const bool has_changed = is_new || node.spec.capacity != report.spec.capacity ||
                           node.spec.threads_per_core != report.spec.threads_per_core;
  state.hosts_changed = state.hosts_changed || (has_changed && !record.is_pod());
  if (!is_new) strays_found(state, record, report.spec.strays);
  node.spec = report.spec;
  // What waits for a pod's first report has been sent nowhere yet.
  if (record.is_pod() && node.spool_id.empty()) node.spool_id = report.spool_id;
  if (std::exchange(node.lost, false) && !node.drained && !node.down) set_reason(node, {}, {}, {});
  record.connected = true;
  record.reprieves = 0;
  set_lost_at(state, record, kNever);
  node_changed(state, record);

  // Launching again what an earlier record may have started would run it twice.
  if (std::exchange(node.spool_id, report.spool_id) != report.spool_id) {
    node.roll.was_wiped = node.roll.phase >= Roll::Phase::Working;
    abandon(state, record, fmt::format("node {} came back with no record of its jobs", node.spec.name));
  }
  reconcile(state, record, report);
  tell_scheduler(state, record);
  return {};
}

void strays_found(ClusterState& state, NodeRecord& record, std::vector<Stray> strays) {
  if (strays == record.node.spec.strays) return;
  record.node.spec.strays = std::move(strays);
  state.scheduler.set_withheld(record.node.spec.name, devices_held_by(record.node.spec.strays));
  node_changed(state, record);
}

void node_disconnected(ClusterState& state, NodeRecord& node) {
  if (!std::exchange(node.connected, false)) return;
  set_lost_at(state, node, after(state.now, state.policy.node_timeout));
  tell_scheduler(state, node);
  if (node.node.machine.phase == MachinePhase::Interrupted)
    abandon(state, node, interruption_words(node.node));
}

void forget_agent(ClusterState& state, NodeRecord& node) {
  node.connected = false;
  node.strays.clear();
  set_lost_at(state, node, kNever);
}

void node_timed_out(ClusterState& state, NodeRecord& record) {
  Node& node = record.node;
  // The fault is then more likely the controller's own network, behind which the jobs run on.
  const std::size_t silent = state.node_timers.size();
  if (silent >= kLeastMassSilence && 2 * silent + state.scaling.absent >= state.nodes.size() &&
      record.reprieves < kMostReprieves) {
    ++record.reprieves;
    return set_lost_at(state, record, after(state.now, state.policy.node_timeout));
  }
  set_lost_at(state, record, kNever);
  node.lost = true;
  if (node.reason.empty()) set_reason(node, std::string{kSilentReason}, {}, state.now);
  node_changed(state, record);
  abandon(state, record, fmt::format("node {} stopped responding", node.spec.name));
}

Result<Done> control_nodes(ClusterState& state, const Caller& caller, const ControlNodes& command) {
  if (auto allowed = authorise_nodes(state, caller, command); !allowed) return fail(allowed.error());
  for (const std::string& name : command.nodes) {
    const auto found = state.nodes.find(name);
    if (found == state.nodes.end() || found->second.is_pod()) {
      return fail(Fault::UnknownNode, fmt::format("there is no node '{:.200}'", name),
                  "`gangway nodes` lists them");
    }
    if (found->second.takes_pods)
      return fail(Fault::Denied, fmt::format("node {} belongs to Kubernetes", name),
                  "use kubectl cordon or drain");
    if (auto fitting = check_machine_action(state, found->second.node, command.action); !fitting)
      return fail(fitting.error());
    if (command.action != NodeAction::Remove) continue;
    if (auto removable = check_removable(state, found->second); !removable) return fail(removable.error());
  }
  if (command.action == NodeAction::Roll) {
    if (auto possible = check_roll(state, command); !possible) return fail(possible.error());
  }
  for (const std::string& name : command.nodes) {
    if (command.action == NodeAction::Remove) {
      remove_node(state, name);
    } else {
      apply_action(state, state.nodes.at(name), caller, command);
    }
  }
  return Done{};
}

}  // namespace gangway::cluster
