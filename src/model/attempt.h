#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/index_set.h"
#include "base/time.h"
#include "model/account.h"
#include "model/life_cycle.h"
#include "model/resources.h"

namespace gangway {

// Devices are numbered from 0 within their kind on each node.
struct DeviceIds {
  std::string kind;
  IndexSet ids;
};

// What an attempt or a step holds on one node.
struct Slot {
  std::string node;
  std::uint32_t group = 0;
  std::uint32_t tasks = 0;
  Resources resources;
  IndexSet cpu_ids;
  std::vector<DeviceIds> device_ids;
  // For a step: the node has reported its exit. For pods: they have ended.
  bool released = false;
  // Set where `node` is a pod that was made for the job: the node of Kubernetes that it runs on.
  std::string host;

  // Whose room it takes.
  [[nodiscard]] const std::string& machine() const { return host.empty() ? node : host; }
};

Resources total_resources(const std::vector<Slot>& slots);
std::uint32_t total_tasks(const std::vector<Slot>& slots);
std::vector<std::string> node_names(const std::vector<Slot>& slots);

struct ExitStatus {
  std::uint32_t code = 0;
  // Not zero if a signal ended the process.
  std::uint32_t signal = 0;

  [[nodiscard]] bool ok() const { return code == 0 && signal == 0; }
  // As a shell reports it.
  [[nodiscard]] std::uint32_t shell_code() const { return signal != 0 ? 128 + signal : code; }
  auto operator<=>(const ExitStatus&) const = default;
};

struct Usage {
  Duration user_cpu{};
  Duration system_cpu{};
  // Of the largest single process.
  Bytes peak_memory;
  Bytes read;
  Bytes written;
  // Of all the job's processes on one node together; zero where no cgroup counts it.
  Bytes peak_job_memory;
  // How long its GPUs were busy, summed over them, and the most memory in use on any one.
  Duration gpu_time{};
  Bytes peak_gpu_memory;
  // Of all its processes on one node together, as far as they were sampled.
  Bytes peak_address_space;
  // The session of a batch script on its node; zero for any other step.
  std::uint32_t session = 0;

  Usage& operator+=(const Usage& other);
};

// Another job is to have an attempt's place.
struct Displacement {
  JobId by{};
  // "displaced by job 12 of alice, because ...".
  std::string why;
  // Requeue, Suspend or Cancel.
  WhenPreempted action = WhenPreempted::Requeue;
  // When its grace period ends.
  Instant due;
};

// A part of an attempt in which it held the same.
struct Stretch {
  Instant end;
  // Then it is charged for nothing.
  bool is_suspended = false;
  Resources resources;
  std::uint32_t nodes = 0;
};

// One run of a job.
struct Attempt {
  std::string partition;
  Instant start;
  // In the order of node lists. A batch script runs on the first.
  std::vector<Slot> slots;
  // Time spent suspended, which does not count against the limit. The present suspension is not yet in it.
  Duration suspended_for{};
  Instant suspended_since;
  // Of the steps that have ended so far; the outcome takes them over.
  ExitStatus worst_step_exit;
  Usage usage;
  // Thousandths of a billed hour for each hour, by the rates at its start.
  std::int64_t billing = 0;
  // Set from its warning, and while it is suspended for another job.
  std::optional<Displacement> displacement;
  // As it stood at the start, and whether it started behind a job that had nodes reserved.
  std::uint32_t priority = 0;
  bool is_backfill = false;
  // Its nodes are being checked, or its prolog runs, and nothing of the user's has started.
  bool is_preparing = false;
  bool epilog_has_begun = false;
  // Set, in plain words, once the kernel has killed any of its processes for want of memory.
  std::string out_of_memory;
  // Empty for the controller's own.
  std::string cluster;
  // Those that are over, if it was ever suspended or has changed its size.
  std::vector<Stretch> stretches;

  // Displaced, and not by being suspended.
  [[nodiscard]] bool was_told_to_leave() const {
    return displacement && displacement->action != WhenPreempted::Suspend;
  }
};

// What it was stopped for using too much of, where its state does not tell.
enum class Excess : std::uint8_t { None, CpuTime, AddressSpace };

// How an attempt or a step ended. It is set from the moment that it is Completing.
struct Outcome {
  State state = State::Completed;
  Instant end;
  ExitStatus exit;
  // For an attempt, the worst exit of its steps other than the script.
  ExitStatus worst_step_exit;
  // For an attempt, the sum over its steps.
  Usage usage;
  std::optional<std::uint32_t> cancelled_by_uid;
  bool could_not_start = false;
  // Another attempt follows.
  bool requeue = false;
  // The cause in plain words, where the state and the exit status do not tell it.
  std::string detail;
  Excess excess = Excess::None;
};

}  // namespace gangway
