#pragma once

#include <cstdint>
#include <string>

#include "cli/slurm/listing.h"
#include "dialect/slurm/display.h"

namespace gangway::cli {

enum class Separation : std::uint8_t { Columns, Between, AfterEach };

// sacct's command line and variables, as typed. A list that is given twice holds both.
struct HistoryOptions : ListingOptions {
  Typed accounts, constraints, groups, jobs, names, nodes, partitions, qos, reasons, states, users, wckeys;
  Typed start, end, node_range, cpu_range, least_limit, most_limit;
  bool all_users = false;
  bool all_attempts = false;
  bool no_steps = false;

  std::string fields;
  Separation separation = Separation::Columns;
  std::string delimiter = "|";
  slurm::Units units;
  bool each_task = false;
  bool expand_patterns = false;
  bool truncate = false;
  bool wants_script = false;
  bool wants_environment = false;
};

Result<HistoryOptions> read_history_options(int argc, char** argv);

}  // namespace gangway::cli
