#pragma once

// Which of a step's CPUs, and which memory, each of its tasks on a node is kept to.

#include <cstdint>
#include <string>
#include <vector>

#include "base/environment_block.h"
#include "dialect/slurm/binding_syntax.h"

namespace gangway::slurm {

struct HardwareThread {
  // The kernel's numbers for it and for its memory domain, which users' maps and masks go by.
  std::uint32_t id = 0;
  std::uint32_t domain = 0;
  // Unique on the node.
  std::uint32_t core = 0;
  std::uint32_t socket = 0;
};

// Those of a core are neighbours.
using Threads = std::vector<HardwareThread>;

IndexSet ids_of(const Threads& threads);
// With the first `per_core` of each core's. Zero keeps all.
Threads thinned(Threads threads, std::uint32_t per_core);

// What a step has on one node.
struct StepCpus {
  // Those that it is to use.
  Threads threads;
  std::uint32_t tasks = 1;
  std::uint32_t threads_per_task = 1;
};

// For each task. With no binding given, tasks are bound only if they take up the step's threads or cores
// exactly. It fails if a map or a mask leaves a task none of the step's threads.
Result<std::vector<Threads>> bind_cpus(const Binding& binding, const StepCpus& step);

// Empty for no binding. `domains` are all that the node has.
Result<IndexSet> bind_memory(const Binding& binding, std::uint32_t local_rank, const Threads& own,
                             const IndexSet& domains);

// The variables that tell tasks of their binding. `width` is the highest thread's number, plus one.
void describe_cpu_binding(Variables& out, const Binding& binding, const std::vector<Threads>& tasks,
                          std::uint32_t width);
void describe_memory_binding(Variables& out, const Binding& binding);

}  // namespace gangway::slurm
