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
// GivenOption::row is a place in this.
std::vector<const OptionName*> options();

// The command's words travel as the script's arguments, so no shell ever reads them.
inline constexpr std::string_view kCommandScript = "#!/bin/sh\nexec \"$@\"\n";

Result<> check_line_ends(std::string_view script);
// Its #SBATCH lines. It uses getopt_long, which serves one thread at a time.
Result<> apply_directives(const std::string& path, std::string_view script, Settings& settings);

}  // namespace gangway::cli::submit
