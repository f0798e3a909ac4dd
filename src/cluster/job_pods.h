#pragma once

#include <string>
#include <vector>

#include "cluster/state.h"

// A job of Slurm's kind on Kubernetes: each of its nodes is a pod, with an agent for that job alone. The
// driver makes and deletes the pods, and the job ends only when all are gone.
namespace gangway::cluster {

// Puts a new pod in the place of each node of Kubernetes.
void give_pods(ClusterState& state, const Job& job, std::vector<Slot>& slots);
bool has_pods_left(const ClusterState& state, const Job& job);
void lose_pod(ClusterState& state, const std::string& name, const PodEnd& end);

}  // namespace gangway::cluster
