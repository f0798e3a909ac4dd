#pragma once

// From the options of sbatch, salloc and srun to what the controller is asked.

#include "cli/slurm/submission.h"
#include "client/client.h"

namespace gangway::cli {

// Where a job with the arbitrary distribution records the node of each rank, for its steps.
inline constexpr std::string_view kListedNodesKey = "arbitrary-nodelist";

struct Shape {
  Group group;
  // For the arbitrary distribution.
  std::vector<std::string> node_of_rank;
};

// Checks the options against each other.
Checked<Shape> shape_of(const Submission& submission);
// All but what is run: the directory, files, umask, recorded options and whence it came.
Checked<Program> program_of(const Submission& submission, std::span<char*> command_line);
Checked<JobSpec> job_of(const Submission& submission, Shape shape, Program program);

// Carries out --uid, --gid and --clusters, and returns the cluster's name if the last was given.
Checked<std::string> prepare_client(const Submission& submission, Client& client);

// Such as "Batch job submission failed".
std::string_view failure_lead(Submitter command);
// Slurm's lines for a job that cannot be had.
tl::unexpected<Refusal> refuse_job(const Submission& submission, const Error& error);

// What --test-only prints.
void report_estimate(const Submission& submission, const Admitted& admitted);

}  // namespace gangway::cli
