#pragma once

#include <sys/types.h>

#include "model/attempt.h"

namespace gangway::keeper {

// What a process has used so far, with the children that it has waited for. The address space is its present
// one.
Usage usage_so_far(pid_t pid);

}  // namespace gangway::keeper
