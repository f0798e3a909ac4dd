#pragma once

// Runs the old scheduler's own commands, which only read.

#include <string>
#include <vector>

#include "sim/log_file.h"

namespace gangway::cli {

// What the command prints, as a file named after it. It is looked for in `folder` or, if that is empty, along
// PATH, where Gangway's own commands of the same names are passed over.
Result<sim::LogFile> ask(const std::string& folder, std::vector<std::string> command);

}  // namespace gangway::cli
