#pragma once

// Drives the production core with a workload. The core learns how long a job runs only when the job ends.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cluster/cluster.h"
#include "sim/workload.h"

namespace gangway::sim {

// What became of a logged job.
struct Run {
  // Of its last attempt. Not set if it was refused or never started.
  Instant start;
  Instant end;
  // Less than in the log if the policy cut it short.
  Duration ran{};
  Quantity cpus;
  Quantity gpus;
  std::uint32_t displacements = 0;
  bool is_refused = false;
};

// A machine of a group, from the order to start it until it was stopped.
struct Rental {
  Instant begin;
  Instant end;
  HourlyCost cost = 0;
  Quantity cpus;
  Quantity gpus;
};

struct Replay {
  // By the workload's order.
  std::vector<Run> runs;
  // "job 12: it needs 200 CPUs ...".
  std::string first_refusal;
  std::vector<Rental> rentals;
  // Of all the nodes that the groups name.
  Quantity group_cpus;
};

// With all its nodes connected and idle, but for those that are in the policy's groups.
Result<std::unique_ptr<Cluster>> make_cluster(Policy policy, const std::vector<NodeSpec>& nodes, Instant now);
// The job as it would be submitted. Partitions, accounts and classes that the policy lacks give way to its
// defaults.
JobSpec spec_of(const Policy& policy, Request request, Duration limit);

// At each instant: jobs end in the order of their arrival, then jobs arrive, then the scheduler runs.
Result<Replay> replay(const Workload& workload, const Policy& policy);

}  // namespace gangway::sim
