#pragma once

#include "agent/launch_plan.h"

namespace gangway::agent {

// Adds the X display that the step's client forwards, if this node is to have it.
void plan_display(wire::KeeperLaunch& launch, const LaunchStep& order, const LaunchSite& site);

}  // namespace gangway::agent
