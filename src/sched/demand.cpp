#include "sched/demand.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "sched/constraint.h"
#include "sched/platform.h"

namespace gangway::sched {
namespace {

constexpr std::size_t kMostWays = 256;

// What a node must satisfy for one group.
struct Filter {
  Constraint constraint;
  Constraint preference;
  bool meets_preference = true;
};

Result<std::vector<NodeId>> find_nodes(const std::vector<std::string>& names, const NodeTable& nodes) {
  std::vector<NodeId> ids;
  for (const std::string& name : names) {
    const auto id = nodes.find(name);
    if (!id)
      return fail(Fault::UnknownNode, fmt::format("there is no node '{}'", name),
                  "`gangway nodes` lists them");
    ids.push_back(*id);
  }
  std::ranges::sort(ids);
  return ids;
}

Result<> check_device_kinds(const Group& group, const NodeTable& nodes) {
  for (const Resources* resources : {&group.per_task, &group.per_node, &group.total}) {
    for (const DeviceCount& device : resources->devices) {
      const auto has_kind = [&](const NodeKind& kind) {
        return std::ranges::count(kind.hardware.devices, device.kind, &DeviceCount::kind) > 0;
      };
      if (std::ranges::none_of(nodes.kinds(), has_kind)) {
        return fail(Fault::UnknownDevice, fmt::format("no node has a device of the kind '{}'", device.kind),
                    "`gangway nodes` lists what they have");
      }
    }
  }
  return {};
}

Result<std::vector<Constraint>> parse_with_known_labels(const std::string& text, const NodeTable& nodes) {
  auto choices = Constraint::parse_choices(text);
  if (!choices) return choices;
  for (const Constraint& choice : *choices) {
    for (const std::string& label : choice.labels()) {
      if (std::ranges::none_of(nodes.kinds(),
                               [&](const NodeKind& kind) { return contains(kind.traits.labels, label); })) {
        return fail(Fault::BadConstraint, fmt::format("no node has the label '{}'", label),
                    "`gangway nodes` lists their labels");
      }
    }
  }
  return choices;
}

// Those that meet a preference come before those that do without.
Result<std::vector<Filter>> filters_of(const Group& group, const NodeTable& nodes) {
  const auto constraints = parse_with_known_labels(group.constraint, nodes);
  if (!constraints) return fail(constraints.error());
  const auto preferences = parse_with_known_labels(group.preference, nodes);
  if (!preferences) return fail(preferences.error());
  std::vector<Filter> filters;
  for (const Constraint& preference : *preferences) {
    for (const Constraint& constraint : *constraints) filters.push_back({constraint, preference});
  }
  if (!group.preference.empty()) {
    for (const Constraint& constraint : *constraints) filters.push_back({constraint, {}, false});
  }
  return filters;
}

// Where a job that is not of pods may run: on real nodes, and in pods of the partition's template.
std::vector<bool> nodes_for_agents(const Group& group, const NodeTable& nodes, const std::string& partition) {
  if (nodes.platform() == nullptr) return {};
  const auto shares_device = [](const Resources& resources) {
    return std::ranges::any_of(resources.devices, [](const DeviceCount& device) {
      return device.count != Quantity::of(device.count.whole());
    });
  };
  const bool needs_fraction =
      shares_device(group.per_task) || shares_device(group.per_node) || shares_device(group.total);
  const std::vector<Host>& hosts = nodes.hosts();
  std::vector<bool> allowed = nodes.platform()->allowed(
      needs_fraction ? "" : nodes.platform()->filter_for_agents(partition), partition, hosts);
  for (std::size_t place = 0; place < hosts.size(); ++place)
    allowed[place] = allowed[place] || !hosts[place].takes_pods;
  return allowed;
}

Result<GroupDemand> unfiltered(const Group& group, const Setting& setting, const NodeTable& nodes,
                               const std::string& partition) {
  if (!group.filter.empty()) {
    if (nodes.platform() == nullptr) return fail(Fault::Unsatisfiable, "only Kubernetes can run its pods");
    GroupDemand demand{Ask{group, {}, setting.tenant}, {}, setting.max_nodes};
    demand.allowed_nodes = nodes.platform()->allowed(group.filter, partition, nodes.hosts());
    return demand;
  }
  if (auto known = check_device_kinds(group, nodes); !known) return fail(known.error());
  auto required = find_nodes(group.required_nodes, nodes);
  if (!required) return fail(required.error());
  auto excluded = find_nodes(group.excluded_nodes, nodes);
  if (!excluded) return fail(excluded.error());
  for (const NodeId node : *excluded) {
    if (std::ranges::binary_search(*required, node)) {
      return fail(Fault::UnknownNode, fmt::format("node {} is both required and excluded", nodes.name(node)),
                  "leave it out of one list");
    }
  }
  GroupDemand demand{Ask{group, setting.default_memory_per_cpu, setting.tenant}, std::move(*required),
                     setting.max_nodes};
  demand.excluded = std::move(*excluded);
  demand.allowed_nodes = nodes_for_agents(group, nodes, partition);
  return demand;
}

GroupDemand filtered(GroupDemand demand, const Filter& filter, std::string_view label, const Setting& setting,
                     const NodeTable& nodes) {
  Portion best{0, 0};
  for (std::uint32_t place = 0; place < nodes.kinds().size(); ++place) {
    const NodeKind& kind = nodes.kinds()[place];
    const auto passes_filter = [&](NodeId node) -> bool { return demand.allowed_nodes[number(node)]; };
    const bool is_allowed =
        (demand.allowed_nodes.empty() || std::ranges::any_of(kind.nodes, passes_filter)) &&
        contains(kind.partitions, setting.partition) &&
        (setting.reservation == kNone || contains(kind.reservations, setting.reservation)) &&
        (label.empty() || contains(kind.traits.labels, label)) &&
        filter.constraint.allows(kind.traits.labels) && filter.preference.allows(kind.traits.labels);
    demand.allowed_kinds.push_back(is_allowed ? 1 : 0);
    if (!is_allowed) continue;
    const Portion offer = offer_of(demand, nodes.empty_room(kind.nodes.front()));
    if (offer.tasks == 0) continue;
    demand.kinds.push_back(place);
    best = {std::max(best.tasks, offer.tasks), std::max(best.devices, offer.devices)};
  }
  std::ranges::stable_sort(demand.kinds, std::greater{}, [&](std::uint32_t place) {
    const NodeKind& kind = nodes.kinds()[place];
    return std::pair{kind.traits.priority, !kind.hardware.has_gpus};
  });
  demand.fewest_nodes = demand.extent.nodes_at(best);
  return demand;
}

// On the nodes with the label, or on all if it is empty.
Result<std::vector<Way>> ways_on(std::string_view label, const std::vector<Group>& groups,
                                 const Setting& setting, const NodeTable& nodes,
                                 const std::string& partition) {
  std::vector<Way> ways{Way{.meets_preference = true}};
  for (const Group& group : groups) {
    const auto demand = unfiltered(group, setting, nodes, partition);
    if (!demand) return fail(demand.error());
    const auto filters = filters_of(group, nodes);
    if (!filters) return fail(filters.error());
    if (ways.size() * filters->size() > kMostWays) {
      return fail(Fault::BadConstraint,
                  fmt::format("its constraints can be met in more than {} ways", kMostWays),
                  "give fewer choices in square brackets");
    }
    const std::int64_t cpus = least_size(group, {}).resources.cpus.thousandths;
    std::vector<Way> longer;
    for (const Way& way : ways) {
      for (const Filter& filter : *filters) {
        Way& next = longer.emplace_back(way);
        next.groups.push_back(filtered(*demand, filter, label, setting, nodes));
        next.meets_preference = next.meets_preference && filter.meets_preference;
        next.least_cpus += cpus;
        next.minds_neighbours = next.minds_neighbours ||
                                (!group.filter.empty() && nodes.platform()->minds_neighbours(group.filter));
      }
    }
    ways = std::move(longer);
  }
  return ways;
}

// The labels NAME=VALUE, those with the fewest CPUs first, which keeps the larger sets for larger jobs.
std::vector<std::string_view> labels_of_sets(const std::string& name, const NodeTable& nodes) {
  std::map<std::string_view, std::int64_t> cpus;
  for (const NodeKind& kind : nodes.kinds()) {
    for (const std::string& label : kind.traits.labels) {
      if (label.starts_with(name + '=')) cpus[label] += kind.hardware.cpus * std::ssize(kind.nodes);
    }
  }
  std::vector<std::string_view> labels;
  labels.reserve(cpus.size());
  for (const auto& [label, count] : cpus) labels.push_back(label);
  std::ranges::stable_sort(labels, {}, [&](std::string_view label) { return cpus[label]; });
  return labels;
}

}  // namespace

bool GroupDemand::allows(NodeId node, std::uint32_t kind) const {
  return kind != kNone && allowed_kinds[kind] != 0 &&
         (allowed_nodes.empty() || allowed_nodes[number(node)]) &&
         (excluded.empty() || !std::ranges::binary_search(excluded, node));
}

Result<std::vector<Way>> ways_of(const std::vector<Group>& groups, const Setting& setting,
                                 const NodeTable& nodes, const std::string& partition) {
  if (groups.empty() || groups.front().alike_in.empty())
    return ways_on({}, groups, setting, nodes, partition);
  const std::string& name = groups.front().alike_in;
  std::vector<Way> all;
  for (const std::string_view label : labels_of_sets(name, nodes)) {
    auto ways = ways_on(label, groups, setting, nodes, partition);
    if (!ways) return ways;
    std::ranges::move(*ways, std::back_inserter(all));
  }
  if (!all.empty()) return all;
  return fail(Fault::BadConstraint, fmt::format("no node has a label '{:.200}=VALUE'", name),
              "`gangway nodes` lists their labels");
}

}  // namespace gangway::sched
