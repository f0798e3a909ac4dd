#pragma once

#include "agent/launch_plan.h"

namespace gangway::agent {

// Adds what keeps the step to its CPUs, memory and devices.
void plan_confinement(wire::KeeperLaunch& launch, const LaunchStep& order, std::uint32_t slot,
                      const LaunchSite& site);

}  // namespace gangway::agent
