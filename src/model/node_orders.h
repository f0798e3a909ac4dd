#pragma once

// What the core tells a node, and what a node reports. Every order is safe to repeat but SignalStep.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/job.h"
#include "model/node.h"
#include "model/step.h"

namespace gangway {

// Start the step's tasks on this node, unless it has been started here before. The node enforces the job's
// time limit and warning, and the step's own limit.
struct LaunchStep {
  Job job;
  Step step;
  // Until the job's limit, counted from when the order was made, so that the two clocks need not agree.
  Duration time_left = kUnlimited;
  Duration kill_grace{};
  std::string cluster_name;
};

enum class StopCause : std::uint8_t {
  None,
  Cancelled,
  // The job's limit, not the step's own.
  JobTimeLimit,
  StepTimeLimit,
  Requeued,
  NodeFailure,
  // The job's script has ended, or its allocation was released.
  JobEnded,
  // The step's client asked for it, or went away.
  ClientGone,
  Preempted,
  CpuTimeLimit,
  AddressSpaceLimit,
};

// SIGCONT and SIGTERM, then SIGKILL after the grace period. The first cause stands.
struct StopStep {
  StepKey key;
  StopCause cause = StopCause::Cancelled;
};

struct SignalStep {
  StepKey key;
  std::uint32_t signal = 0;
  // Otherwise only the tasks themselves get it, not their children.
  bool whole_tree = true;
};

// The job's limit has changed, or it was suspended (its processes stop, and so does its clock) or resumed.
struct AdjustStep {
  StepKey key;
  Duration time_left = kUnlimited;
  bool suspended = false;
  // Rules::cpu_time, and what the job's ended steps have used.
  Duration cpu_time{};
  Duration cpu_time_used{};
};

// The exit is in the store, so the node need not keep it.
struct ForgetStep {
  StepKey key;
};

// The attempt has ended, so what its steps shared on the node can go. A batch step's end implies it.
struct CloseJob {
  JobId job{};
  std::uint32_t attempt = 0;

  auto operator<=>(const CloseJob&) const = default;
};

// Run the site's command, unless that was done for this roll, and answer with Rolled.
struct RollNode {
  Instant roll;
  bool expects_reboot = true;
  // As in Roll. The command must not run again.
  bool was_wiped = false;
};

// The positions are sent: add at the end.
using NodeOrder = std::variant<LaunchStep, StopStep, SignalStep, AdjustStep, ForgetStep, CloseJob, RollNode>;

struct OutOfMemory {
  Bytes limit;
  Bytes peak;
};

// Every process of the step on this node is gone.
struct StepExited {
  StepKey key;
  // The worst of its tasks'.
  ExitStatus exit;
  Instant end;
  Usage usage;
  StopCause stopped_for = StopCause::None;
  // Its keeper died or the node rebooted, so its exit status is unknown.
  bool lost = false;
  // The path and the system's error, if a task could not be started.
  std::string start_error;
  // The kernel killed one of the job's processes on this node while the step ran.
  std::optional<OutOfMemory> out_of_memory;
  // The node is not fit for jobs: its health check or a hook failed. Nothing of the user's has run.
  std::string node_fault;
  bool fault_is_from_check = false;
  // The fault is only that a stray process holds one of the job's devices.
  bool fault_is_from_stray = false;
};

// What an agent says first on each connection: everything that it has been told to start and not to forget.
struct NodeReport {
  NodeSpec spec;
  std::string spool_id;
  std::vector<StepKey> running;
  std::vector<StepExited> exited;
  // Those that it has yet to be told to close.
  std::vector<CloseJob> open_jobs;
};

// The result of a node's health check.
struct NodeHealth {
  // Empty if it passed.
  std::string fault;
};

// In place of NodeSpec::strays.
struct NodeStrays {
  std::vector<Stray> strays;
};

// The node is through with the site's command, and with the reboot if one was expected.
struct Rolled {
  Instant roll;
  // Empty if all went well.
  std::string failure;
};

}  // namespace gangway
