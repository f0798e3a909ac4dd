#pragma once

#include "agent/launch_plan.h"

namespace gangway::agent {

// Runs the step's commands in the container that it asks for, if any.
void plan_container(wire::KeeperLaunch& launch, const LaunchStep& order, std::uint32_t slot,
                    const LaunchSite& site);

// The tasks are to be told there that they are root.
bool seems_root_in_container(const LaunchStep& order);

}  // namespace gangway::agent
