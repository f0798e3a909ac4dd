#pragma once

#include "cli/common/command.h"

namespace gangway::cli {

// Those that describe the other commands from their own tables.
std::span<const Command> compatibility_commands();

}  // namespace gangway::cli
