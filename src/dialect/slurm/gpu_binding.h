#pragma once

// Which of a node's GPUs a job, a step and each of its tasks are shown.

#include <cstdint>
#include <optional>
#include <vector>

#include "dialect/slurm/cpu_binding.h"
#include "model/job.h"
#include "model/step.h"

namespace gangway::slurm {

IndexSet gpus_in(const Slot& slot);
IndexSet step_gpus(const Job& job, const Step& step, std::size_t slot);

struct StepGpu {
  IndexSet::Index id = 0;
  // The memory domain that it is attached to, if that is known.
  std::optional<std::uint32_t> domain;
};

// For each of `tasks`, which are given by their CPUs. With no binding each has all, unless the step asked for
// so many to each task or so many tasks to each. Maps and masks count from the step's first GPU.
Result<std::vector<IndexSet>> bind_gpus(Binding binding, const Group& shape, const std::vector<StepGpu>& gpus,
                                        const std::vector<Threads>& tasks);

}  // namespace gangway::slurm
