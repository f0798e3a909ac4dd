#pragma once

#include <cstdint>

#include "base/result.h"
#include "model/policy.h"
#include "sim/workload.h"

namespace gangway::sim {

// In percent of the cluster's GPUs.
struct Packed {
  // When the requests so far came to all that the cluster has, and at the end.
  double at_full_load = 0;
  double at_end = 0;
};

// The trial of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023). The workload's jobs, and copies
// drawn from them until they ask for `load` percent of the GPUs, arrive one by one in a random order. None
// ever ends, and one that cannot start at once is dropped.
Result<Packed> try_packing(const Workload& workload, const Policy& policy, std::uint32_t load,
                           std::uint64_t seed);

}  // namespace gangway::sim
