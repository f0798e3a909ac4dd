#pragma once

#include <string>

#include "agent/launch_plan.h"

// A node's prolog and epilog. The keeper runs them, so that they outlast a restart of the agent.
namespace gangway::agent {

// Empty if the site has none.
const std::string& hook_program(StepId hook, const LaunchSite& site);
wire::KeeperLaunch plan_hook(const LaunchStep& order, const LaunchSite& site);
// Makes a hook's failure the node's fault.
void judge_hook(StepExited& exit, const LaunchSite& site);
void remove_hook_output(const StepKey& key, const LaunchSite& site);

}  // namespace gangway::agent
