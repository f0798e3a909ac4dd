#pragma once

// The life of the machine behind a node of a group: off, starting, on, stopping and off again.

#include <string>

#include "cluster/state.h"

namespace gangway::cluster {

using MachinePhase = GroupMachine::Phase;

// Gives each group its nodes, and forgets those that are off and in no group.
void adopt_groups(ClusterState& state);
// Null once the policy has taken the node out of the group that started it.
const NodeGroup* group_of(const ClusterState& state, const Node& node);

void start_machine(ClusterState& state, NodeRecord& record, const NodeGroup& group);
// It must have no jobs. The command follows from `order_stop`.
void begin_stop(ClusterState& state, NodeRecord& record);
// Only once no other command can be running for it.
void order_stop(ClusterState& state, NodeRecord& record);
// Its group pauses, and whatever the start has left is stopped.
void fail_start(ClusterState& state, NodeRecord& record, const std::string& failure);
void machine_order_ended(ClusterState& state, const MachineOrder& order, const std::string& failure);

// Before the report is believed.
Result<> machine_reported(ClusterState& state, NodeRecord& record, const NodeSpec& spec);
Result<> check_machine_action(const ClusterState& state, const Node& node, NodeAction action);
void interrupt_machine(ClusterState& state, NodeRecord& record);
std::string interruption_words(const Node& node);

}  // namespace gangway::cluster
