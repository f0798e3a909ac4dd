#pragma once

#include <sys/types.h>

#include "base/result.h"
#include "wire/keeper_messages.h"

namespace gangway::keeper {

// Zero is this process, and no CPUs leave it as it is.
Result<> bind_to_cpus(pid_t pid, const IndexSet& cpus);
// Keeps this process to the task's CPUs and memory nodes.
Result<> bind_self(const wire::TaskLaunch& task);

}  // namespace gangway::keeper
