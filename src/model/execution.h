#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.h"
#include "base/units.h"

// What the site says of how nodes run jobs and look after themselves. Programs are absolute paths on the
// node; an empty one is none.
namespace gangway {

enum class CpuUnit : std::uint8_t { Thread, Core };
enum class ContainerRuntime : std::uint8_t { Any, Apptainer, Podman };

struct Confinement {
  bool cpus = true;
  bool memory = true;
  bool devices = true;
  // Each job gets a TMPDIR of its own in `tmp_dir`.
  bool private_tmp = true;
  std::string tmp_dir = "/tmp";
};

// What becomes of a node on which many users' jobs fail at once.
enum class WhenJobsFail : std::uint8_t { Flag, Drain, Ignore };

struct HealthChecks {
  std::string script;
  bool script_before_jobs = true;
  Duration interval = std::chrono::minutes{5};
  Duration timeout = std::chrono::minutes{1};
  // Beside Confinement::tmp_dir.
  std::vector<std::string> disks;
  Bytes least_free_disk = 16_MiB;
  bool gpus = true;
  WhenJobsFail when_jobs_fail = WhenJobsFail::Flag;
  // Look for processes outside jobs that hold devices. Those of these programs do not count.
  bool strays = true;
  std::vector<std::string> harmless_programs;
};

struct Hooks {
  // As the agent's user, on each of a job's nodes.
  std::string prolog;
  std::string epilog;
  // As the job's user.
  std::string task_prolog;
  std::string task_epilog;
  Duration timeout = std::chrono::minutes{10};
};

struct Rolling {
  // For /bin/sh.
  std::string command;
  // From the command's start until the node must be back.
  Duration timeout = std::chrono::minutes{30};
};

// How long the controller and the agents keep what the name services say of a user.
struct UserCaching {
  Duration refresh_after = std::chrono::seconds{30};
  // An answer is used for this long while no newer one can be had.
  Duration keep_for = std::chrono::days{1};
};

struct Execution {
  CpuUnit cpu = CpuUnit::Thread;
  ContainerRuntime container_runtime = ContainerRuntime::Any;
  Confinement confinement;
  HealthChecks health;
  Hooks hooks;
  Rolling roll;
  // The output of a job from qsub appears when the job ends, unless it asks otherwise.
  bool spools_pbs_output = true;
  UserCaching user_cache;
};

// Devices that an agent cannot find by itself: one for each file.
struct DeviceFiles {
  std::string kind;
  std::string model;
  std::vector<std::string> files;
};

// Which of a node's GPUs its logins cannot open.
enum class GpuHiding : std::uint8_t { None, ButDisplays, All };

// All that one node's agent is told of the policy.
struct NodeRules {
  Execution execution;
  // In place of the one that is found.
  std::string gpu_model;
  std::vector<DeviceFiles> devices;
  Duration node_timeout{};
  // Who may log in without a job, as an AccessList.
  std::vector<std::string> operators;
  // Kept back from jobs.
  std::uint32_t reserved_cpus = 0;
  Bytes reserved_memory;
  GpuHiding hide_gpus = GpuHiding::None;
};

}  // namespace gangway
