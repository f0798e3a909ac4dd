#include "agent/container_plan.h"

namespace gangway::agent {

void plan_container(wire::KeeperLaunch&, const LaunchStep&, std::uint32_t, const LaunchSite&) {}

}  // namespace gangway::agent
