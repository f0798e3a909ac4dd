#pragma once

// Which of a node's GPUs a job, a step and each of its tasks are shown.

#include <cstdint>
#include <vector>

#include "model/job.h"
#include "model/step.h"

namespace gangway::slurm {

std::vector<IndexSet::Index> gpus_in(const Slot& slot);
std::vector<IndexSet::Index> step_gpus(const Job& job, const Step& step, std::size_t slot);
// All of the step's, unless it asked for so many to each task or so many tasks to each.
std::vector<IndexSet::Index> task_gpus(const Job& job, const Step& step, std::size_t slot,
                                       std::uint32_t local_rank);

}  // namespace gangway::slurm
