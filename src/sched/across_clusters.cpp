#include "sched/across_clusters.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "model/member_clusters.h"

namespace gangway::sched {
namespace {

std::string_view cluster_of(const Situation& state, const NodeKind& kind) {
  return cluster_or_own(kind.traits.cluster, state.policy->cluster_name);
}

// For an hour of the least that it can be granted.
double cost_in(const MemberCluster& cluster, const Shape& shape) {
  const LeastSize size =
      least_size(*shape.request, {.default_memory_per_cpu = shape.setting.default_memory_per_cpu});
  const auto amount_of = [&](const std::string& resource) {
    if (resource == kNodes) return static_cast<double>(size.nodes);
    if (resource == kMemory)
      return static_cast<double>(size.resources.memory.count) / static_cast<double>((1_GiB).count);
    const Quantity count = resource == kCpus ? size.resources.cpus : size.resources.devices_of(resource);
    return static_cast<double>(count.thousandths) / 1000;
  };
  double cost = 0;
  for (const Rate& rate : cluster.cost)
    cost += static_cast<double>(rate.thousandths) * amount_of(rate.resource);
  return cost;
}

Way narrowed(const Situation& state, Way way, const std::string& cluster) {
  way.cluster = cluster;
  const auto& kinds = state.nodes.kinds();
  for (GroupDemand& group : way.groups) {
    for (std::size_t place = 0; place < kinds.size(); ++place) {
      if (cluster_of(state, kinds[place]) != cluster) group.allowed_kinds[place] = 0;
    }
    std::erase_if(group.kinds, [&](std::uint32_t place) { return group.allowed_kinds[place] == 0; });
    Portion best{0, 0};
    for (const std::uint32_t place : group.kinds) {
      const Portion offer = offer_of(group, state.nodes.empty_room(kinds[place].nodes.front()));
      best = {std::max(best.tasks, offer.tasks), std::max(best.devices, offer.devices)};
    }
    group.fewest_nodes = group.extent.nodes_at(best);
  }
  return way;
}

}  // namespace

Result<std::vector<Way>> ways_in_clusters(const Situation& state, const Shape& shape, std::vector<Way> ways) {
  const std::vector<std::string>& wanted = shape.request->groups.front().clusters;
  if (state.nodes.clusters().empty() && allows_cluster(wanted, state.policy->cluster_name)) return ways;
  std::vector<const MemberCluster*> clusters;
  for (const MemberCluster& cluster : state.nodes.clusters()) {
    if (allows_cluster(wanted, cluster.name)) clusters.push_back(&cluster);
  }
  if (clusters.empty()) {
    return fail(Fault::Unsatisfiable, fmt::format("no cluster is among '{:.200}'", join(wanted, ",")),
                "the clusters are " + join(cluster_names(*state.policy), ", "));
  }
  std::ranges::stable_sort(clusters, {}, [&](const MemberCluster* one) { return cost_in(*one, shape); });
  std::vector<Way> all;
  for (const MemberCluster* cluster : clusters) {
    for (const Way& way : ways) all.push_back(narrowed(state, way, cluster->name));
  }
  std::ranges::stable_partition(all, &Way::meets_preference);
  return all;
}

GroupDemand first_group_anywhere(const Shape& shape) {
  GroupDemand all = shape.ways.back().groups.front();
  for (const Way& way : shape.ways) {
    const GroupDemand& group = way.groups.front();
    std::ranges::transform(all.allowed_kinds, group.allowed_kinds, all.allowed_kinds.begin(), std::bit_or{});
    for (const std::uint32_t kind : group.kinds) {
      if (!contains(all.kinds, kind)) all.kinds.push_back(kind);
    }
  }
  return all;
}

std::string why_cluster_is_out(const Situation& state, const Shape& shape, const NodeKind& kind) {
  const std::string_view cluster = cluster_of(state, kind);
  if (state.nodes.clusters().empty() || std::ranges::count(shape.ways, cluster, &Way::cluster) > 0) return {};
  if (!allows_cluster(shape.request->groups.front().clusters, cluster))
    return fmt::format("the job may not go to cluster {}", cluster);
  return shape.is_patient ? fmt::format("cluster {} lacks its data, or could never hold all of it", cluster)
                          : fmt::format("cluster {} could never hold all of it", cluster);
}

std::string cluster_of_node(const Situation& state, const std::string& node) {
  if (state.nodes.clusters().empty()) return {};
  const auto found = state.nodes.find(node);
  return found ? state.nodes.kinds()[state.nodes[*found].kind].traits.cluster : "";
}

}  // namespace gangway::sched
