#pragma once

#include "controller/edge.h"
#include "os/cluster_directory.h"

namespace gangway::controller {

// Serves in the foreground until SIGTERM, and returns the exit status. It leaves its command socket behind,
// so that commands wait for its successor. On a shared store it first stands by until it leads.
int run(const os::ClusterDirectory& directory, const Variant& variant = {});

}  // namespace gangway::controller
