#pragma once

#include "cli/host/checkup.h"

namespace gangway::cli {

// Adds what there is to say of ssh to this host: pam_gangway, limits on a login node, and X11. `nodes` are
// the compute nodes on it.
void check_logins(std::vector<Finding>& findings, const os::ClusterDirectory& directory,
                  const std::vector<std::string>& nodes);

}  // namespace gangway::cli
