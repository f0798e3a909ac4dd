#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/limits.h"
#include "base/time.h"
#include "base/units.h"

namespace gangway {

enum class PartitionState : std::uint8_t {
  Up,
  // It takes jobs and starts none.
  Down,
  // It starts the jobs that it has and takes no more.
  Draining,
  // Neither.
  Inactive,
};

struct Partition {
  std::string name;
  // Single names; empty means every node.
  std::vector<std::string> nodes;
  bool is_default = false;
  PartitionState state = PartitionState::Up;
  // Empty means `max_time`.
  std::optional<Duration> default_time;
  Duration max_time = kUnlimited;
  Bytes default_memory_per_cpu;
  // Zero is no limit.
  std::uint32_t max_nodes = 0;
};

inline std::vector<Partition> default_partitions() { return {{.name = "batch", .is_default = true}}; }

// What the site says of some nodes, beside what their agents find.
struct NodeSettings {
  std::vector<std::string> names;
  std::vector<std::string> labels;
};

// All that `gangway.yaml` tells the core. The defaults make a working cluster.
struct Policy {
  std::string cluster_name = "gangway";
  // Never empty; exactly one is the default.
  std::vector<Partition> partitions = default_partitions();
  std::vector<NodeSettings> nodes;
  // User names.
  std::vector<std::string> operators;
  // From SIGTERM to SIGKILL.
  Duration kill_grace = std::chrono::seconds{30};
  // A node silent for this long is lost.
  Duration node_timeout = std::chrono::minutes{5};
  // How long an ended job stays in queue listings that ask for ended jobs. History keeps it for good.
  Duration keep_ended = std::chrono::minutes{5};
  std::uint32_t max_array_tasks = kMaxArrayTasks;
  bool requeue_by_default = true;
  bool backfill = true;
  // The pause before a job that someone requeued may start again. After a node's failure there is none.
  Duration requeue_delay = std::chrono::seconds{10};
};

}  // namespace gangway
