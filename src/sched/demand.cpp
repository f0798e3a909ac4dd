#include "sched/demand.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "sched/constraint.h"
#include "sched/explain.h"

namespace gangway::sched {
namespace {

constexpr std::size_t kMostReadings = 256;

// What a node must satisfy, for each group.
struct Filter {
  Constraint constraint;
  Constraint preference;
};
using Reading = std::vector<Filter>;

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
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

Result<> check_device_kinds(const Group& group, const NodeTable& nodes) {
  for (const Resources* resources : {&group.per_task, &group.per_node, &group.total}) {
    for (const DeviceCount& device : resources->devices) {
      const auto has_kind = [&](const Host& host) {
        return host.capacity.devices_of(device.kind).thousandths > 0;
      };
      if (std::ranges::none_of(nodes.hosts(), has_kind)) {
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
      if (std::ranges::none_of(nodes.hosts(),
                               [&](const Host& host) { return contains(host.labels, label); })) {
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
  auto preferences = parse_with_known_labels(group.preference, nodes);
  if (!preferences) return fail(preferences.error());
  if (!group.preference.empty()) preferences->emplace_back();
  std::vector<Filter> filters;
  for (const Constraint& preference : *preferences) {
    for (const Constraint& constraint : *constraints) filters.push_back({constraint, preference});
  }
  return filters;
}

Result<std::vector<Reading>> readings_of(const Request& request, const NodeTable& nodes) {
  std::vector<Reading> readings(1);
  for (const Group& group : request.groups) {
    if (auto known = check_device_kinds(group, nodes); !known) return fail(known.error());
    const auto filters = filters_of(group, nodes);
    if (!filters) return fail(filters.error());
    if (readings.size() * filters->size() > kMostReadings) {
      return fail(Fault::BadConstraint,
                  fmt::format("its constraints can be met in more than {} ways", kMostReadings),
                  "give fewer choices in square brackets");
    }
    std::vector<Reading> longer;
    for (const Reading& reading : readings) {
      for (const Filter& filter : *filters) longer.emplace_back(reading).push_back(filter);
    }
    readings = std::move(longer);
  }
  return readings;
}

NodeSet members_of(const Partition& partition, const NodeTable& nodes) {
  if (partition.nodes.empty()) return nodes.all();
  NodeSet members{nodes.hosts().size()};
  for (const std::string& name : partition.nodes) {
    if (const auto id = nodes.find(name)) members.set(*id, true);
  }
  return members;
}

Result<GroupDemand> group_demand(Ask ask, const Filter& filter, const Partition& partition,
                                 const NodeTable& nodes) {
  auto required = find_nodes(ask.group->required_nodes, nodes);
  if (!required) return fail(required.error());
  const auto excluded = find_nodes(ask.group->excluded_nodes, nodes);
  if (!excluded) return fail(excluded.error());

  NodeSet eligible = members_of(partition, nodes);
  for (std::uint32_t index = 0; index < nodes.hosts().size(); ++index) {
    const std::vector<std::string>& labels = nodes.hosts()[index].labels;
    if (!filter.constraint.allows(labels) || !filter.preference.allows(labels))
      eligible.set(NodeId{index}, false);
  }
  for (const NodeId node : *excluded) {
    if (std::ranges::binary_search(*required, node)) {
      return fail(Fault::UnknownNode,
                  fmt::format("node {} is both required and excluded", nodes.hosts()[number(node)].name),
                  "leave it out of one list");
    }
    eligible.set(node, false);
  }
  return GroupDemand{std::move(ask), std::move(eligible), std::move(*required), partition.max_nodes};
}

Result<Option> option_for(const Job& job, const Reading& reading, const Partition& partition,
                          const NodeTable& nodes) {
  Option option{&partition, {}};
  const Rooms idle{nodes.empty_rooms()};
  for (std::size_t index = 0; index < reading.size(); ++index) {
    const Ask ask{&job.request->groups[index], job.terms->default_memory_per_cpu, tenant_of(job)};
    auto group = group_demand(ask, reading[index], partition, nodes);
    if (!group) return fail(group.error());
    if (!place(*group, idle, nodes.all())) {
      return fail(explain_misfit(*group, nodes.empty_rooms(), "partition " + partition.name));
    }
    option.groups.push_back(std::move(*group));
  }
  if (option.groups.size() > 1 && !place(option.groups, idle, nodes.all())) {
    return fail(Fault::Unsatisfiable,
                fmt::format("each of its groups fits partition {}, but not all at once", partition.name),
                "ask for less");
  }
  return option;
}

}  // namespace

Tenant tenant_of(const Job& job) {
  const auto alone = [](const Group& group) { return group.sharing == Sharing::SameUser; };
  return {job.user->name, std::ranges::any_of(job.request->groups, alone)};
}

Result<Demand> resolve(const Job& job, const std::vector<Partition>& partitions, const NodeTable& nodes) {
  const auto readings = readings_of(*job.request, nodes);
  if (!readings) return fail(readings.error());

  Demand demand;
  Error why_not{.fault = Fault::UnknownPartition, .problem = "its partition no longer exists"};
  for (const Reading& reading : *readings) {
    for (const std::string& name : job.terms->partitions) {
      const auto partition = std::ranges::find(partitions, name, &Partition::name);
      if (partition == partitions.end()) continue;
      auto option = option_for(job, reading, *partition, nodes);
      if (option) {
        demand.push_back(std::move(*option));
      } else {
        why_not = std::move(option.error());
      }
    }
  }
  if (demand.empty()) return fail(std::move(why_not));
  return demand;
}

}  // namespace gangway::sched
