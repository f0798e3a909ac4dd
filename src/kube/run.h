#pragma once

#include <string>

#include "kube/options.h"
#include "os/cluster_directory.h"

namespace gangway::kube {

// The controller, with a Kubernetes cluster as a source of nodes and jobs. It serves in the foreground until
// SIGTERM, and returns the exit status. An empty `config_path` is the directory's.
int run(const os::ClusterDirectory& directory, const std::string& config_path, const Options& options);

}  // namespace gangway::kube
