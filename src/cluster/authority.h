#pragma once

// Who may do what. Every edge's commands come through here.

#include <string_view>

#include "base/result.h"
#include "cluster/state.h"
#include "model/commands.h"

namespace gangway::cluster {

bool is_administrator(const ClusterState& state, const Caller& caller);
bool is_operator(const ClusterState& state, const Caller& caller);
bool owns(const Caller& caller, const User& owner);
Result<> authorise(const ClusterState& state, const Caller& caller, const User& owner);
// To cancel, hold or change a job, which the coordinators of its account may do too.
Result<> authorise_control(const ClusterState& state, const Caller& caller, const Job& job);
// `deed` completes "only an operator may".
Result<> require_operator(const ClusterState& state, const Caller& caller, std::string_view deed);
// Root on a compute node may drain and resume that node, as health checks and hooks do.
Result<> authorise_nodes(const ClusterState& state, const Caller& caller, const ControlNodes& command);

}  // namespace gangway::cluster
