#pragma once

#include <vector>

#include "base/result.h"
#include "model/job.h"
#include "model/policy.h"
#include "sched/node_table.h"
#include "sched/placement.h"

namespace gangway::sched {

// One way to run a job: a partition, with one reading of its constraints.
struct Option {
  const Partition* partition = nullptr;
  std::vector<GroupDemand> groups;
};

// A request resolved against the nodes: the ways that could work if all were up and idle, the most wanted
// first. It points into the job's request and into the partitions, and lasts only as long as they and the
// table do.
using Demand = std::vector<Option>;

// The error says why there is no way.
Result<Demand> resolve(const Job& job, const std::vector<Partition>& partitions, const NodeTable& nodes);

Tenant tenant_of(const Job& job);

}  // namespace gangway::sched
