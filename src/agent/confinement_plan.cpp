#include "agent/confinement_plan.h"

namespace gangway::agent {

void plan_confinement(wire::KeeperLaunch&, const LaunchStep&, std::uint32_t, const LaunchSite&) {}

}  // namespace gangway::agent
