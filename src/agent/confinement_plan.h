#pragma once

#include "agent/launch_plan.h"
#include "base/environment_block.h"

namespace gangway::agent {

// Adds what keeps the step to its CPUs, memory and devices.
void plan_confinement(wire::KeeperLaunch& launch, const LaunchStep& order, std::uint32_t slot,
                      const LaunchSite& site);

// The same for a process that belongs to the job and to none of its steps, with the variables that name its
// devices.
wire::EnclosureOrder plan_whole_job(Variables& out, const Job& job, const LaunchSite& site);

}  // namespace gangway::agent
