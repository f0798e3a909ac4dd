#pragma once

#include <string>

#include "cli/slurm/listing.h"

namespace gangway::cli {

// squeue's command line and variables, as typed.
struct QueueOptions : ListingOptions {
  Typed accounts, jobs, licenses, names, nodes, partitions, qos, reservations, states, steps, users;
  bool others_only = false;
  Typed running_over, running_under;

  Typed letter_format, named_format, sort, interval;
  bool start = false;
  bool wants_jobs = false;
  bool wants_steps = false;
  bool each_task = false;
  bool array_unique = false;
  bool each_partition = false;
  bool expand_patterns = false;
  bool is_long = false;
  bool no_convert = false;
};

// The defaults that depend on other options are filled in: one of the formats is set, and so is `sort`.
Result<QueueOptions> read_queue_options(int argc, char** argv);

}  // namespace gangway::cli
