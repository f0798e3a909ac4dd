#pragma once

#include <string>
#include <vector>

#include "cluster/state.h"

// The nodes and jobs of Kubernetes, whose driver has the last word on what runs where. See Cluster.
namespace gangway::cluster {

void set_pod_node(ClusterState& state, Node node, bool is_ready);
void remove_pod_node(ClusterState& state, const std::string& name);
void set_load(ClusterState& state, const std::string& name, Resources load);

JobId add_pods(ClusterState& state, const User& user, const JobSpec& spec);
Result<> revise_pods(ClusterState& state, Record& record, const Request& request, bool is_held);
void seat_pods(ClusterState& state, Record& record, std::vector<Slot> slots, const std::string& partition);

}  // namespace gangway::cluster
