#include "model/member_clusters.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace gangway {
namespace {

constexpr char kWorkerMark = '/';

bool is_exclusion(std::string_view entry) { return entry.starts_with('-'); }
std::string_view name_in(std::string_view entry) { return entry.substr(is_exclusion(entry) ? 1 : 0); }

}  // namespace

std::vector<MemberCluster> all_clusters(const Policy& policy) {
  std::vector<MemberCluster> all = policy.clusters;
  if (find_named(all, policy.cluster_name) == nullptr)
    all.insert(all.begin(), MemberCluster{.name = policy.cluster_name});
  return all;
}

std::vector<std::string> cluster_names(const Policy& policy) {
  std::vector<std::string> names;
  if (find_named(policy.clusters, policy.cluster_name) == nullptr) names.push_back(policy.cluster_name);
  for (const MemberCluster& cluster : policy.clusters) names.push_back(cluster.name);
  return names;
}

std::string managing_cluster(const Policy& policy) {
  const auto named = std::ranges::find_if(policy.clusters, &MemberCluster::is_managing);
  return named == policy.clusters.end() ? policy.cluster_name : named->name;
}

std::string cluster_of_job(const Job& job, std::string_view own) {
  if (job.run.is_set()) return std::string{cluster_or_own(job.run->cluster, own)};
  const std::vector<Group>& groups = job.request->groups;
  const bool has_one = !groups.empty() && groups.front().clusters.size() == 1 &&
                       !is_exclusion(groups.front().clusters.front());
  return has_one ? groups.front().clusters.front() : std::string{own};
}

std::string node_in_worker(std::string_view cluster, std::string_view node) {
  return cluster.empty() || node.empty() ? std::string{node}
                                         : fmt::format("{}{}{}", cluster, kWorkerMark, node);
}

std::string_view worker_of_node(std::string_view name) {
  const std::size_t mark = name.find(kWorkerMark);
  return name.substr(0, mark == std::string_view::npos ? 0 : mark);
}

std::string_view name_within_worker(std::string_view name) { return name.substr(name.find(kWorkerMark) + 1); }

ClusterMap::ClusterMap(const Policy& policy) : policy_{&policy} {
  for (const MemberCluster& cluster : policy.clusters) {
    if (cluster.name == policy.cluster_name) continue;
    if (cluster.is_managing) managing_ = cluster.name;
    for (const std::string& node : cluster.nodes) listed_.emplace(node, cluster.name);
  }
}

std::string_view ClusterMap::cluster_of(std::string_view node, bool takes_pods) const {
  if (takes_pods) return worker_of_node(node).empty() ? managing_ : worker_of_node(node);
  const auto found = listed_.find(node);
  return found == listed_.end() ? std::string_view{} : found->second;
}

void ClusterMap::add_traits(std::string_view node, bool takes_pods, NodeTraits& traits) const {
  traits.cluster = cluster_of(node, takes_pods);
  const MemberCluster* cluster =
      find_named(policy_->clusters, cluster_or_own(traits.cluster, policy_->cluster_name));
  if (cluster == nullptr) return;
  for (const std::string& name : cluster->data_sets) {
    std::string label = std::string{kDataLabel} + name;
    if (!contains(traits.labels, label)) traits.labels.push_back(std::move(label));
  }
}

std::vector<std::string> parse_cluster_list(std::string_view text) {
  std::vector<std::string> list;
  bool has_all = false;
  for (const std::string_view written : split(text, ',')) {
    const std::string_view entry = trim(written);
    // Slurm takes -1 for all.
    if (equal_ignoring_case(entry, "all") || entry == "-1") {
      has_all = true;
    } else if (!entry.empty() && !contains(list, entry)) {
      list.emplace_back(entry);
    }
  }
  if (has_all) std::erase_if(list, [](const std::string& entry) { return !is_exclusion(entry); });
  return list;
}

bool allows_cluster(const std::vector<std::string>& list, std::string_view cluster) {
  bool is_named = std::ranges::all_of(list, is_exclusion);
  for (const std::string& entry : list) {
    if (!equal_ignoring_case(name_in(entry), cluster)) continue;
    if (is_exclusion(entry)) return false;
    is_named = true;
  }
  return is_named;
}

Result<std::vector<std::string>> chosen_clusters(const std::vector<std::string>& list,
                                                 const std::vector<std::string>& known) {
  const std::string fix = "the clusters are " + join(known, ", ");
  for (const std::string& entry : list) {
    const auto is_it = [&](const std::string& name) { return equal_ignoring_case(name, name_in(entry)); };
    if (std::ranges::none_of(known, is_it))
      return fail(Fault::Invalid, fmt::format("there is no cluster '{:.200}'", name_in(entry)), fix);
  }
  std::vector<std::string> chosen = known;
  std::erase_if(chosen, [&](const std::string& name) { return !allows_cluster(list, name); });
  if (!chosen.empty()) return chosen;
  return fail(Fault::Invalid, fmt::format("'{:.200}' leaves out every cluster", join(list, ",")), fix);
}

Result<std::vector<std::string>> clusters_named(std::string_view text, const Policy& policy) {
  const std::vector<std::string> list = parse_cluster_list(text);
  if (policy.clusters.empty() && allows_cluster(list, policy.cluster_name)) return cluster_names(policy);
  return chosen_clusters(list, cluster_names(policy));
}

std::vector<std::string> as_recorded(std::vector<std::string> names, const Policy& policy) {
  if (contains(names, policy.cluster_name)) names.emplace_back();
  return names;
}

}  // namespace gangway
