#pragma once

// qsub after the submission, for a job that it stays with. A signal deletes the job.

#include "cli/pbs/server.h"
#include "cli/slurm/local_display.h"

namespace gangway::pbs {

// For -W block=true. Returns the job's status.
Checked<int> await_end(Server& server, const JobName& job);
// For -I.
Checked<int> run_session(Server& server, const JobName& job, std::string environment,
                         const std::optional<cli::LocalDisplay>& display);

}  // namespace gangway::pbs
