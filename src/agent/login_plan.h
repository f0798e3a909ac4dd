#pragma once

#include "agent/launch_plan.h"

namespace gangway::agent {

// What the keeper needs in order to make a login part of the order's job. The environment that is planned
// for its script, if given, spares working out the job's variables again.
wire::OpenJob plan_logins(const LaunchStep& order, const LaunchSite& site, std::string_view of_script = {});

// Where pam_gangway finds them, also while no daemon runs.
Result<> record_operators(const std::string& path, const std::vector<std::string>& operators);

}  // namespace gangway::agent
