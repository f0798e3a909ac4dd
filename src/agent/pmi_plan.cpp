#include "agent/pmi_plan.h"

namespace gangway::agent {

void plan_pmi(wire::KeeperLaunch&, const LaunchStep&, std::uint32_t, const LaunchSite&) {}

}  // namespace gangway::agent
