#pragma once

// Nodes joining, going silent and being drained, and squaring the rows with what an agent reports.

#include <string>
#include <unordered_map>
#include <vector>

#include "cluster/state.h"
#include "model/commands.h"

namespace gangway::cluster {

inline constexpr std::string_view kSilentReason = "Not responding";

// Tells the scheduler of new nodes, sizes and labels, if there are any.
void sync_hosts(ClusterState& state);
std::vector<JobId> jobs_of(const ClusterState& state, const NodeRecord& record);
// No word will come of anything that was launched there.
void abandon(ClusterState& state, NodeRecord& node, const std::string& detail);
void remove_node(ClusterState& state, const std::string& name);
bool is_usable(const NodeRecord& record);
// Its row must be stored, and the scheduler and any roll told.
void node_changed(ClusterState& state, const NodeRecord& record);
void set_reason(Node& node, std::string reason, std::string user, Instant when);
void clear_suspicion(ClusterState& state, NodeRecord& record);

// A node from the store, whose agent has yet to connect.
void restore_node(ClusterState& state, Node node);
Result<> node_reported(ClusterState& state, const NodeReport& report);
void node_disconnected(ClusterState& state, NodeRecord& node);
void strays_found(ClusterState& state, NodeRecord& record, std::vector<Stray> strays);
// Its machine is being stopped, so no agent is missed.
void forget_agent(ClusterState& state, NodeRecord& node);
void node_timed_out(ClusterState& state, NodeRecord& node);
Result<Done> control_nodes(ClusterState& state, const Caller& caller, const ControlNodes& command);

}  // namespace gangway::cluster
