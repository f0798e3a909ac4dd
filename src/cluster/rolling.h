#pragma once

#include "cluster/state.h"
#include "model/commands.h"

// Rolling reboots. All that a roll knows is in its nodes' rows, so it goes on after a restart.
namespace gangway::cluster {

Result<> check_roll(const ClusterState& state, const ControlNodes& command);
void join_roll(ClusterState& state, NodeRecord& node, const Caller& caller, const ControlNodes& command);
// A node whose command has been ordered sees it through, unless `even_if_working`.
void leave_roll(ClusterState& state, NodeRecord& node, bool even_if_working);
// After an operator has resumed it: a node that has failed leaves its roll, and one that is in the middle
// stays out of service.
void resume_in_roll(ClusterState& state, NodeRecord& node);
void node_rolled(ClusterState& state, NodeRecord& node, const Rolled& news);
// Takes the next nodes, and orders the command on those whose jobs have ended.
void advance_rolls(ClusterState& state);

bool is_drained_for_roll(const Node& node);
// Says in the node's reason what keeps it from coming back.
void explain_roll(ClusterState& state, NodeRecord& node, std::string_view stage);

}  // namespace gangway::cluster
