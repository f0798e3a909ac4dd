#pragma once

// The process that holds a container open.

#include <sys/types.h>

#include <string>

#include "container/tools.h"

namespace gangway::container {

// `command` runs kHoldCommand in a container, and passes descriptor 3 on to it. Returns once that runs.
Result<pid_t> start_holder(const Words& command);

// Moves this process into the holder's container and directory. Returns the variables that the image, its
// entry point and the runtime have given it, as a block.
Result<std::string> join_holder(pid_t holder);

}  // namespace gangway::container
