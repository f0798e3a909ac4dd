#pragma once

#include <string>
#include <vector>

#include "base/environment_block.h"
#include "cli/common/options.h"
#include "model/job.h"

namespace gangway::cli::submit {

struct Settings {
  JobSpec spec{.request = {.groups = {Group{}}}};
  Variables variables;
  bool dry_run = false;
  bool wait = false;
  bool follow = false;
  bool help = false;
};

// Options that sbatch also has take the same letters and values, so that #SBATCH lines can be read by them.
CommandLine scan(int argc, char** argv);
Result<> apply(const std::vector<GivenOption>& options, Settings& settings);
std::string help();

}  // namespace gangway::cli::submit
