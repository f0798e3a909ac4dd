#pragma once

// The steps of qsub that `gangway lint` takes too.

#include <string>
#include <vector>

#include "cli/pbs/job_options.h"

namespace gangway::pbs {

// One directive's options, each well formed.
Checked<Invocation> read_directive(const std::vector<slurm::DirectiveWord>& words);
// What qsub would submit, less its dependencies and environment.
Checked<JobSpec> job_of_script(const Invocation& options, const ResourceList& resources,
                               const std::string& file, const std::string& text, Server& server);

}  // namespace gangway::pbs
