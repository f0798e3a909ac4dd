#pragma once

// From srun's options, and the job that it runs in, to the step that it asks for.

#include <vector>

#include "cli/slurm/submit_request.h"

namespace gangway::cli {

// A job tells its steps its own options in variables. Drops those that are not meant for this step.
void drop_unfit_variables(std::vector<Given>& variables, const Submission& typed);

// All but the name and the program. `submission.job` is empty where srun made `job` itself.
Checked<StepSpec> step_of(const Submission& submission, Shape shape, const Job& job);

// Slurm's lines for a step that cannot be had.
tl::unexpected<Refusal> refuse_step(const StepSpec& step, const Job& job, const Error& error);

}  // namespace gangway::cli
