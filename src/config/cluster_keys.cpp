// The keys of the clusters that share the queue.

#include <array>

#include "config/sections.h"

namespace gangway::config {
namespace {

Result<std::string> parse_context(std::string_view text) { return std::string{text}; }

constexpr auto kClusterKeys = std::to_array<Key<MemberCluster>>({
    {"name", kScalar<&MemberCluster::name, parse_name>},
    {"kubeconfig", kScalar<&MemberCluster::kubeconfig, parse_path>},
    {"context", kScalar<&MemberCluster::context, parse_context>},
    {"managing", kScalar<&MemberCluster::is_managing, parse_switch>},
    {"nodes", kPart<&MemberCluster::nodes, read_hosts>},
    {"cost", kPart<&MemberCluster::cost, read_rates>},
    {"data_sets", kWords<&MemberCluster::data_sets, parse_names>},
});

Result<> finish_cluster(MemberCluster& cluster, const Value& /*entry*/) {
  const auto refuse = [&](std::string_view problem, std::string fix) {
    return fail(Fault::Invalid, fmt::format("'{}' {}", cluster.name, problem), std::move(fix));
  };
  if (equal_ignoring_case(cluster.name, "all") || cluster.name == "1")
    return refuse("would be taken for every cluster after -M", "rename it");
  if (cluster.kubeconfig.empty() && !cluster.context.empty())
    return refuse("has a context and no kubeconfig", "add 'kubeconfig: /PATH'");
  if (!cluster.kubeconfig.empty() && (cluster.is_managing || !cluster.nodes.empty()))
    return refuse("has a kubeconfig, which gives it all its nodes", "leave out 'nodes' and 'managing'");
  return {};
}

}  // namespace

Result<> read_clusters(const Setting& setting, std::vector<MemberCluster>& clusters) {
  return read_entries<MemberCluster>(setting, kClusterKeys, clusters, finish_cluster);
}

void add_cluster_paths(Names& paths) { add_paths<MemberCluster>(paths, "clusters[].", kClusterKeys); }

}  // namespace gangway::config
