#pragma once

// The parts of qstat.

#include "cli/pbs/command_line.h"
#include "cli/pbs/job_listing.h"

namespace gangway::pbs {

// The default layout or the alternate one, by the options. Nothing for no jobs.
void print_job_table(const JobListing& listing, const Invocation& invocation);

// -Q and -q.
Checked<int> show_queues(const Invocation& invocation);
// -B.
Checked<int> show_server(const Invocation& invocation);

}  // namespace gangway::pbs
