#pragma once

// What differs for a job from qsub, and for the steps that qsub -I and pbsdsh start.

#include "agent/launch_plan.h"

namespace gangway::agent {

bool is_from_pbs(const LaunchStep& order);
// The text of $PBS_NODEFILE if the step is a PBS job's script or session, and otherwise empty.
std::string node_file_for(const LaunchStep& order);

// Sets the environment, the directory, the shell and the notices of a launch whose tasks are planned.
void plan_pbs(wire::KeeperLaunch& launch, const LaunchStep& order, std::string_view environment,
              const LocalUser& user, const LaunchSite& site);
// For any step of a job from qsub, srun's too.
void plan_pbs_limits(wire::KeeperLaunch& launch, const LaunchStep& order, std::string_view node);

}  // namespace gangway::agent
