#pragma once

#include <cstdint>

#include "base/index_set.h"
#include "base/result.h"
#include "base/units.h"
#include "dialect/slurm/cpu_binding.h"

namespace gangway::agent {

struct Topology {
  // Those that this process may run on, socket by socket and core by core.
  slurm::Threads threads;
  IndexSet memory_domains;
  Bytes memory;
  // False if hwloc was told to imagine one, as by HWLOC_SYNTHETIC.
  bool is_this_machine = true;
};

Result<Topology> find_topology();
// One socket of so many cores, each with one thread.
Topology imagined_topology(std::uint32_t cpus, Bytes memory);

}  // namespace gangway::agent
