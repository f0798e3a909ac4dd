#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/result.h"
#include "model/job.h"
#include "model/policy.h"

// Several clusters under one queue: which there are, whose a node is, and which a job may go to.
namespace gangway {

// In the order of preference, with the controller's own.
std::vector<MemberCluster> all_clusters(const Policy& policy);
std::vector<std::string> cluster_names(const Policy& policy);
// The one with the nodes of the Kubernetes cluster that `gangway kube` was started on.
std::string managing_cluster(const Policy& policy);
// Records have the controller's own cluster as "", so that it can be renamed.
inline std::string_view cluster_or_own(std::string_view recorded, std::string_view own) {
  return recorded.empty() ? own : recorded;
}
// Where it runs or ran, or the only one that it may go to; else `own`.
std::string cluster_of_job(const Job& job, std::string_view own);

// The nodes of a worker cluster are called CLUSTER/NODE. An empty cluster or node leaves the name as it is.
std::string node_in_worker(std::string_view cluster, std::string_view node);
// Empty for any other node.
std::string_view worker_of_node(std::string_view name);
std::string_view name_within_worker(std::string_view name);

// The policy must outlive it.
class ClusterMap {
 public:
  explicit ClusterMap(const Policy& policy);
  // Its cluster, and a label for each of that cluster's data sets.
  void add_traits(std::string_view node, bool takes_pods, NodeTraits& traits) const;

 private:
  [[nodiscard]] std::string_view cluster_of(std::string_view node, bool takes_pods) const;

  const Policy* policy_;
  std::string_view managing_;
  std::unordered_map<std::string_view, std::string_view> listed_;
};

// From "east,west" or "all,-east", to Group::clusters.
std::vector<std::string> parse_cluster_list(std::string_view text);
bool allows_cluster(const std::vector<std::string>& list, std::string_view cluster);
// Those of `known` that the list allows. It fails if there are none, or for a name that is not known.
Result<std::vector<std::string>> chosen_clusters(const std::vector<std::string>& list,
                                                 const std::vector<std::string>& known);
// The same for the list of -M. A site with one cluster passes over other names beside its own, as Slurm does.
Result<std::vector<std::string>> clusters_named(std::string_view text, const Policy& policy);
// For JobFilter::clusters.
std::vector<std::string> as_recorded(std::vector<std::string> names, const Policy& policy);

}  // namespace gangway
