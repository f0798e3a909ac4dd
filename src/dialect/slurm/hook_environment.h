#pragma once

#include <string>
#include <string_view>

#include "model/job.h"

namespace gangway::slurm {

// What a node's prolog or epilog is told: the job's facts, and nothing of the user's environment.
std::string hook_environment(const Job& job, StepId hook, std::string_view cluster, std::string_view node);

}  // namespace gangway::slurm
