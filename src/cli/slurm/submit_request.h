#pragma once

// From the options of sbatch, salloc and srun to what the controller is asked.

#include "cli/slurm/submission.h"
#include "client/client.h"

namespace gangway::cli {

struct Shape {
  Group group;
  // For the arbitrary distribution.
  std::vector<std::string> node_of_rank;
};

// Checks the options against each other. `lead` is as for `refuse_job`.
Checked<Shape> shape_of(const Submission& submission, std::string_view lead);
// All but what is run: the directory, files, umask, recorded options and whence it came.
Checked<Program> program_of(const Submission& submission, std::span<char*> command_line);
Checked<JobSpec> job_of(const Submission& submission, Group group, Program program, std::string_view lead);

// This process's, as NAME=VALUE entries, each ended by a zero byte.
std::string own_environment();

// Carries out --uid, --gid and --clusters, and returns the cluster's name if the last was given.
Checked<std::string> prepare_client(const Submission& submission, Client& client);

// Slurm's lines for a job that cannot be had. The last begins with `lead`, such as "Batch job submission
// failed".
tl::unexpected<Refusal> refuse_job(const Submission& submission, std::string_view lead, const Error& error);

// What --test-only prints.
void report_estimate(const Submission& submission, const Admitted& admitted);

}  // namespace gangway::cli
