#pragma once

#include "agent/launch_plan.h"

namespace gangway::agent {

// Adds what MPI libraries need in order to find the step's other tasks.
void plan_pmi(wire::KeeperLaunch& launch, const LaunchStep& order, std::uint32_t slot,
              const LaunchSite& site);

}  // namespace gangway::agent
