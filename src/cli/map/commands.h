#pragma once

#include "cli/common/command.h"

namespace gangway::cli::map {

std::span<const Command> commands();

int map_main(int argc, char** argv);
int retry_main(int argc, char** argv);
int tasks_main(int argc, char** argv);

}  // namespace gangway::cli::map
