#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "os/cluster_directory.h"

namespace gangway::cli {

// Whether the daemons of this directory are units.
bool is_run_by_systemd(const os::ClusterDirectory& directory);
// Where their files are written: in /etc, unless that is read-only, as in some images.
std::string unit_directory();
Result<> systemctl(std::vector<std::string> words);

}  // namespace gangway::cli
