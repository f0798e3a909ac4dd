#pragma once

// Turns the controller's order into one that the keeper can carry out knowing nothing of jobs or dialects.

#include <string>
#include <string_view>

#include "agent/machine.h"
#include "agent/user_directory.h"
#include "model/node_orders.h"
#include "wire/keeper_messages.h"

namespace gangway::agent {

struct LaunchSite {
  std::string node;
  bool has_gpus = false;
  // For the job's own commands.
  std::string command_socket;
  std::string command_directory;
  std::string spool;
  // The same on all hosts of a cluster of several, and else empty.
  std::string cluster_tag;
  NodeRules rules;
  const Machine* machine = nullptr;
};

// `script_path` is for a batch step, and for any other that has a node file.
wire::KeeperLaunch plan_launch(const LaunchStep& order, std::string_view environment,
                               const std::string& script_path, const LocalUser& user, const LaunchSite& site);

// Runs nothing, and ends the step with `cause` as its start error.
wire::KeeperLaunch plan_refusal(const LaunchStep& order, std::string cause);

}  // namespace gangway::agent
