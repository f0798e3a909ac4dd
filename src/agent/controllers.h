#pragma once

// The controllers that a joined host knows of.

#include <string>
#include <vector>

#include "agent/joined_host.h"

namespace gangway::agent {

// Those that the last leader named, and the one in the settings.
std::vector<os::Endpoint> known_controllers(const os::ClusterDirectory& directory,
                                            const HostSettings& settings);
// As wire::Settings has them.
Result<> remember_controllers(const os::ClusterDirectory& directory,
                              const std::vector<std::string>& addresses);

}  // namespace gangway::agent
