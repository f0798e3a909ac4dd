#pragma once

#include "cluster/state.h"

// Nodes that take themselves out of service, and come back.
namespace gangway::cluster {

// An empty fault is a check that has passed.
void health_checked(ClusterState& state, NodeRecord& node, const std::string& fault);
// Until an operator resumes it.
void drain_for(ClusterState& state, NodeRecord& node, std::string reason);
// Counts the job for or against the node that ran its script.
void judge_node_by(ClusterState& state, const Job& ended);

}  // namespace gangway::cluster
