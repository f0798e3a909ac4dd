#pragma once

#include "os/keeper_paths.h"

namespace gangway::keeper {

// The parent of every task on a node. It serves one agent at a time and outlives it. On SIGTERM it ends its
// steps, records their exits and returns. After SIGHUP, or once its program has been replaced, it returns
// when it has no job. The result is the exit status.
int run(const os::KeeperPaths& paths);

}  // namespace gangway::keeper
