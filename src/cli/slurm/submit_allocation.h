#pragma once

// How salloc, and srun outside a job, get resources.

#include "cli/slurm/local_display.h"
#include "cli/slurm/submission.h"
#include "client/client.h"

namespace gangway::cli {

// Submits the job and returns it once it has started, with Slurm's messages meanwhile. `watch` is left
// receiving the job's changes of state, and closing it cancels any but a detached job.
Checked<Job> obtain_allocation(const Submission& submission, Client& watch, JobSpec spec);

// When --immediate gives up, on the monotonic clock.
Duration give_up_time(const Submission& submission);
// --immediate allows no wait at all.
bool wants_it_now(const Submission& submission);

// The environment of a command that runs on this host for `job`.
Checked<std::string> environment_within(const Job& job);

// For --x11.
Checked<LocalDisplay> display_to_forward();

}  // namespace gangway::cli
