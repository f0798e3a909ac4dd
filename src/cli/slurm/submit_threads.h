#pragma once

// --hint=nomultithread and --threads-per-core. Where a CPU is a thread, a request must also take the threads
// that it leaves idle, or another job would get them.

#include "cli/slurm/submission.h"

namespace gangway::cli {

// For the counts that were given. The cluster is asked how many threads its cores have.
void count_idle_threads(Group& group, const Submission& submission);
void record_threads(DialectRecord& record, const Submission& submission);
// For a job that gives no count of CPUs.
void give_tasks_whole_cores(Group& group, DialectRecord& record);

}  // namespace gangway::cli
