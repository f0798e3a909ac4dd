#pragma once

// Runs the host's programs, with the task's environment.

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace gangway::container {

using Words = std::vector<std::string>;

// The job's TMPDIR.
std::string scratch_directory();

// On PATH.
std::optional<std::string> find_tool(std::string_view name);

// The command that runs Apptainer with these arguments.
Words apptainer(Words arguments);

// Returns its output. Its errors go to the task's standard error, and it gets none of the task's input.
Result<std::string> run_tool(const Words& command);

// A name without a slash is looked up on PATH. Returns only on failure, with errno set.
Error become(const Words& command);

}  // namespace gangway::container
