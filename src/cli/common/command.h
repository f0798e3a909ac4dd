#pragma once

#include <span>
#include <string_view>

#include "base/result.h"

namespace gangway::cli {

struct Command {
  std::string_view name;
  // argv[0] is the command's own name.
  int (*main)(int argc, char** argv);
  // For `gangway --help`.
  std::string_view summary;
};

const Command* find_command(std::span<const Command> commands, std::string_view name);

// 0, or 1 after "command: error" on standard error. An error without a problem has been reported already.
int exit_status(std::string_view command, const Result<>& outcome);

}  // namespace gangway::cli
