#pragma once

#include <string>

#include "agent/launch_plan.h"
#include "os/site_program.h"

// The site's own programs: health checks, hooks and the command of a roll.
namespace gangway::agent {

// What each starts with: the node's name, and a PATH that has the cluster's commands.
std::string site_environment(const LaunchSite& site);

}  // namespace gangway::agent
