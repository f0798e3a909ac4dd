#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/time.h"
#include "model/node_group.h"
#include "model/resources.h"

namespace gangway {

// A process outside every job, which holds a device.
struct Stray {
  // The device's kind, and its number within that.
  std::string kind;
  std::uint32_t device = 0;
  std::uint32_t pid = 0;
  // Both are empty for a process of another PID namespace.
  std::string program;
  std::string user;

  auto operator<=>(const Stray&) const = default;
};

// "GPU 0 is held by python (pid 4121) of alice".
std::string to_string(const Stray& stray);

// What a node's agent says of it.
struct NodeSpec {
  std::string name;
  // Devices of one kind are numbered in this order.
  Resources capacity;
  std::uint32_t sockets = 1;
  std::uint32_t threads_per_core = 1;
  std::string host_name;
  std::string architecture;
  std::string operating_system;
  std::string agent_version;
  Instant booted;
  Instant agent_started;
  // Where a step's client reaches the input and output of its tasks on this node.
  std::string stream_address;
  std::uint32_t numa_nodes = 1;
  // "memory: no cgroup can be made": the limits that jobs could overstep here, each with the cause.
  std::vector<std::string> unenforced;
  // It can be asked, with the prolog step, whether it is fit for a job.
  bool checks_health = false;
  // Their devices are given to no job.
  std::vector<Stray> strays;
};

// A node's part in a rolling reboot.
struct Roll {
  enum class Phase : std::uint8_t {
    None,
    // It still takes jobs.
    Waiting,
    Draining,
    // The site's command has been ordered.
    Working,
    // It stays out of service, and keeps its place among those at once, until someone resumes it.
    Failed,
  };

  Phase phase = Phase::None;
  // Names the roll.
  Instant begun;
  std::uint32_t at_once = 1;
  bool expects_reboot = true;
  std::string user;
  // It has come back, since the command was ordered, with no record of that.
  bool was_wiped = false;
};

struct Node {
  NodeSpec spec;
  // Names the agent's record of what it has started. Under a new one, nothing that ran before is known.
  std::string spool_id;
  // Its jobs go on, and it gets no new ones.
  bool drained = false;
  // By an operator, until resumed.
  bool down = false;
  // Silent past its timeout, until its agent is back.
  bool lost = false;
  std::string reason;
  std::string reason_user;
  Instant reason_time;
  std::string comment;
  // The drain lifts when its health check passes.
  bool drained_by_check = false;
  // Many users' jobs have failed on it, in plain words.
  std::string suspicion;
  Roll roll;
  // Set for a pod that was made for this job alone. It has no room of its own: see Slot::host.
  JobId pod_of{};
  GroupMachine machine;
};

// A node and what it is doing now. Only `node` is stored.
struct NodeView {
  Node node;
  bool connected = false;
  std::vector<std::string> labels;
  std::vector<std::string> partitions;
  Resources allocated;
  std::uint32_t jobs = 0;
  bool has_completing_job = false;
  Instant last_busy;
  // From its latest heartbeat; the driver fills these in.
  std::uint32_t load_hundredths = 0;
  Bytes free_memory;
  std::int32_t priority = 0;
  // The one that is under way, if any.
  std::string reservation;
  // Whether that one is for maintenance; the driver fills it in.
  bool in_maintenance = false;
  // Empty for the controller's own.
  std::string cluster;
};

}  // namespace gangway
