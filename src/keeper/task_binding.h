#pragma once

#include "base/result.h"
#include "wire/keeper_messages.h"

namespace gangway::keeper {

// Keeps this process to the task's CPUs and memory nodes.
Result<> bind_self(const wire::TaskLaunch& task);

}  // namespace gangway::keeper
