#include "kube/scheduling/nodes.h"

#include <algorithm>

#include "base/limits.h"
#include "model/member_clusters.h"

namespace gangway::kube {
namespace {

Node core_node(const World& world, const KubeNode& node) {
  Needs offered = node.allocatable;
  std::erase_if(offered, [&](const auto& entry) {
    const std::string& resource = entry.first;
    return resource != "cpu" && resource != kMemory && resource != kPodCount && !resource.ends_with("/gpu") &&
           !world.wanted_resources.contains(resource);
  });
  Resources capacity = to_resources(offered, Rounding::Down);
  // The core keeps only the first few.
  std::ranges::stable_partition(capacity.devices, [](const DeviceCount& device) {
    return device.kind == kPodCount || device.kind == kGpu;
  });
  const std::string_view cluster = worker_of_node(node.name);
  const bool is_lost = world.standing_of(cluster) != Standing::Up;
  return {.spec = {.name = node.name,
                   .capacity = std::move(capacity),
                   .host_name = std::string{name_within_worker(node.name)},
                   .architecture = std::string{label(node.labels, "kubernetes.io/arch")},
                   .operating_system = std::string{label(node.labels, "kubernetes.io/os")}},
          .drained = node.is_cordoned,
          .lost = is_lost,
          .reason = is_lost            ? "its cluster does not answer"
                    : node.is_cordoned ? "cordoned"
                                       : ""};
}

std::vector<PlacementSet> placement_sets(const World& world) {
  // The label with the fewest values is the widest, and sets must nest, so each is named within the wider
  // ones.
  std::vector<std::pair<std::size_t, std::string>> keys;
  for (const std::string& key : world.options.topology) {
    std::set<std::string_view> values;
    for (const auto& [name, node] : world.nodes) values.insert(label(node.labels, key));
    keys.emplace_back(values.size(), key);
  }
  std::ranges::sort(keys);
  std::map<std::string, std::vector<std::string>> members;
  for (const auto& [name, node] : world.nodes) {
    std::string path{worker_of_node(name)};
    for (const auto& [count, key] : keys) {
      const std::string_view value = label(node.labels, key);
      path.append(path.empty() ? "" : "/").append(value);
      if (!value.empty()) members[path].push_back(name);
    }
  }
  std::vector<PlacementSet> sets;
  for (auto& [path, nodes] : members) {
    std::ranges::sort(nodes);
    sets.push_back({path, std::move(nodes)});
  }
  return sets;
}

}  // namespace

void tell_nodes(World& world) {
  if (world.filters.take_news()) world.cluster.edit().look_again();
  const bool have_changed = !world.changed_nodes.empty();
  for (const std::string& name : std::exchange(world.changed_nodes, {})) {
    if (const auto found = world.nodes.find(name); found != world.nodes.end()) {
      world.cluster.edit().set_pod_node(core_node(world, found->second), found->second.is_ready);
      world.changed_loads.insert(name);
    } else {
      world.cluster.edit().remove_pod_node(name);
    }
  }
  for (const std::string& name : std::exchange(world.changed_loads, {})) {
    const auto found = world.loads.find(name);
    world.cluster.edit().set_load(name,
                                  found == world.loads.end() ? Resources{} : to_resources(found->second));
  }
  if (!have_changed) return;
  Needs capacity;
  for (const auto& [name, node] : world.nodes)
    add_to(capacity, node.allocatable,
           node.is_ready && !node.is_cordoned && worker_of_node(name).empty() ? 1 : 0);
  world.queues.set_capacity(std::move(capacity));
  const bool has_new_shares =
      std::exchange(world.queues_revision, world.queues.revision()) != world.queues.revision();
  std::vector<PlacementSet> sets = placement_sets(world);
  const auto is_same = [](const PlacementSet& a, const PlacementSet& b) {
    return a.name == b.name && a.nodes == b.nodes;
  };
  if (!has_new_shares && std::ranges::equal(sets, world.placement_sets, is_same)) return;
  world.placement_sets = std::move(sets);
  world.cluster.apply_policy();
}

}  // namespace gangway::kube
