#pragma once

#include <string>

#include "agent/joined_host.h"
#include "cli/native/systemd.h"
#include "os/cluster_directory.h"

// A host's daemons: as units where systemd runs the host, and otherwise as `gangway up` starts them.
namespace gangway::cli {

// The one that is named, else $GANGWAY_DIR, else the system's for root and the user's own for others.
Result<os::ClusterDirectory> host_directory(const std::vector<std::string>& operands);

// Each starts what is not running, and returns when that is ready.
Result<> start_controller(const os::ClusterDirectory& directory);
Result<> start_agent(const os::ClusterDirectory& directory, const net::Identity& host);

// Tells the user how shells find the commands, and for the system's cluster arranges that they do.
void announce_commands(const os::ClusterDirectory& directory);

}  // namespace gangway::cli
