#pragma once

// The cluster at a glance, as `gangway top` and the dashboard show it.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/commands.h"

namespace gangway::cli {

// "idle", "busy", "drained": as `gangway nodes` has it.
std::string_view node_state_name(const NodeView& view);

// Thousandths of CPUs or GPUs, or bytes.
struct Gauge {
  std::int64_t total = 0;
  std::int64_t allocated = 0;
  // Free, but on nodes that take no jobs.
  std::int64_t out_of_service = 0;
};

struct NodeCensus {
  Gauge cpus;
  Gauge memory;
  Gauge gpus;
  std::uint64_t count = 0;
  std::map<std::string_view, std::uint64_t> by_state;

  void add(const NodeView& view);
};

// Each task of an array counts as a job.
struct JobCensus {
  std::uint64_t running = 0;
  std::uint64_t waiting = 0;
  // What the running ones hold, in thousandths.
  std::int64_t cpus = 0;
  std::int64_t gpus = 0;

  void add(const Job& job);
};

// Running jobs first, the latest start on top, and then the waiting ones as they stand in line.
bool comes_first_in_queue(const JobView& a, const JobView& b);

}  // namespace gangway::cli
