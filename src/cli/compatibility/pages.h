#pragma once

#include "cli/common/command.h"

namespace gangway::cli {

// `gangway compatibility`, which prints the pages in docs/ from the commands' own tables.
std::span<const Command> compatibility_commands();

}  // namespace gangway::cli
