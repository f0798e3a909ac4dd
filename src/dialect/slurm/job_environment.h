#pragma once

// The variables that sbatch, salloc and srun give to what they run.
// An environment is NAME=VALUE entries, each ended by a zero byte.

#include <cstdint>
#include <string>
#include <string_view>

#include "model/job.h"
#include "model/step.h"

namespace gangway::slurm {

// The whole environment of salloc's command: `inherited`, less what describes another job, plus this job's.
std::string allocation_environment(std::string_view inherited, const Job& job, std::string_view cluster);

// The node that an environment is for.
struct Host {
  std::string_view cluster;
  std::string_view node;
  // Then a job inherits no list of GPUs. The node adds its own.
  bool has_gpus = false;
};

std::string batch_environment(std::string_view inherited, const Job& job, const Host& host);

// What all of a step's tasks in one of its slots share.
std::string step_environment(std::string_view inherited, const Job& job, const Step& step, std::size_t slot,
                             const Host& host);
// The rest for one of them. No name is in both.
std::string task_environment(std::uint32_t local_rank, std::uint32_t rank);

// Only the process itself knows the value.
inline constexpr std::string_view kTaskPidVariable = "SLURM_TASK_PID";

}  // namespace gangway::slurm
