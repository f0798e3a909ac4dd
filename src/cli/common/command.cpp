#include "cli/common/command.h"

#include <fmt/core.h>

#include "cli/common/terminal.h"

namespace gangway::cli {

const Command* find_command(std::span<const Command> commands, std::string_view name) {
  for (const Command& command : commands) {
    if (command.name == name) return &command;
  }
  return nullptr;
}

int exit_status(std::string_view command, const Result<>& outcome) {
  if (outcome) return 0;
  if (!outcome.error().problem.empty()) print_error(fmt::format("{}: {}", command, outcome.error().text()));
  return 1;
}

}  // namespace gangway::cli
