#include "cli/native/node_groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/host_list.h"
#include "base/spoken.h"
#include "base/text.h"
#include "cli/common/json.h"
#include "cli/common/table.h"
#include "cli/common/terminal.h"
#include "cli/native/json_values.h"
#include "client/client.h"
#include "model/node_group_words.h"

namespace gangway::cli {
namespace {

using Phase = GroupMachine::Phase;

// From its nodes, so that a group that has left gangway.yaml is listed while it has machines.
struct GroupStatus {
  std::vector<std::string> nodes;
  std::uint32_t on = 0;
  std::uint32_t starting = 0;
  std::uint32_t stopping = 0;
  HourlyCost cost = 0;
  // Not set unless it is pausing.
  Instant retry_at;
  std::string failure;

  void add(const Node& node, Instant now) {
    const GroupMachine& machine = node.machine;
    nodes.push_back(node.spec.name);
    on += machine.is_absent() ? 0 : 1;
    starting += machine.phase == Phase::Starting ? 1 : 0;
    stopping += machine.phase == Phase::Stopping ? 1 : 0;
    cost += machine.phase == Phase::Off ? 0 : machine.cost;
    if (machine.retry_at > now) retry_at = std::max(retry_at, machine.retry_at);
    if (!machine.failure.empty() && (machine.retry_at > now || machine.phase == Phase::Stopping))
      failure = fmt::format("{}: {}", node.spec.name, machine.failure);
  }
};

Json cost_json(HourlyCost cost) { return static_cast<double>(cost) / kCostUnits; }

using Groups = std::map<std::string, GroupStatus>;

Result<Groups> groups_in(const wire::ClusterInfo& info, const std::vector<std::string>& names) {
  Groups groups;
  for (const NodeView& view : info.cluster.nodes) {
    const GroupMachine& machine = view.node.machine;
    if (machine.is_elastic() && (names.empty() || contains(names, machine.group)))
      groups[machine.group].add(view.node, info.now);
  }
  for (const std::string& name : names) {
    if (!groups.contains(name))
      return fail(Fault::Invalid, fmt::format("there is no group '{}'", name),
                  "`gangway node groups` lists them all");
  }
  return groups;
}

}  // namespace

Result<Json> node_groups_json(Client& client, const std::vector<std::string>& names) {
  const auto info = client.call(wire::DescribeCluster{});
  if (!info) return fail(info.error());
  const Result<Groups> groups = groups_in(*info, names);
  if (!groups) return fail(groups.error());
  Json rows = Json::array();
  for (const auto& [name, group] : *groups) {
    rows.push(Json::object({{"name", name},
                            {"nodes", fold_host_list(group.nodes)},
                            {"on", group.on},
                            {"starting", group.starting},
                            {"stopping", group.stopping},
                            {"cost_per_hour", cost_json(group.cost)},
                            {"retry_at", time_json(group.retry_at)},
                            {"failure", text_or_null(group.failure)}}));
  }
  const Elastic& caps = info->cluster.policy.elastic;
  return Json::object({{"groups", rows},
                       {"max_nodes", caps.max_nodes ? Json{*caps.max_nodes} : Json{}},
                       {"max_cost_per_hour", caps.max_cost ? cost_json(*caps.max_cost) : Json{}}});
}

Result<> print_node_groups(const std::vector<std::string>& names, bool as_json) {
  Client client;
  if (as_json)
    return node_groups_json(client, names).map([](const Json& json) { print_line(printable(json.text())); });
  const auto info = client.call(wire::DescribeCluster{});
  if (!info) return fail(info.error());
  const Result<Groups> groups = groups_in(*info, names);
  if (!groups) return fail(groups.error());
  GroupStatus all;
  for (const NodeView& view : info->cluster.nodes) {
    if (view.node.machine.is_elastic()) all.add(view.node, info->now);
  }

  Table table{{{"GROUP"},
               {"NODES"},
               {"ON", Align::Right},
               {"STARTING", Align::Right},
               {"STOPPING", Align::Right},
               {"COST/HOUR", Align::Right},
               {"NOTE"}}};
  for (const auto& [name, group] : *groups) {
    const std::string pause =
        group.retry_at == Instant{}
            ? ""
            : fmt::format("Tried again in {}; ",
                          spoken(std::chrono::ceil<std::chrono::seconds>(group.retry_at - info->now)));
    table.add_row({name, fold_host_list(group.nodes), std::to_string(group.on),
                   std::to_string(group.starting), std::to_string(group.stopping), cost_text(group.cost),
                   pause + group.failure});
  }
  const Elastic& caps = info->cluster.policy.elastic;
  print(table.text());
  if (caps.max_nodes)
    print_line(
        fmt::format("Nodes: {} of at most {}.", all.on + all.starting + all.stopping, *caps.max_nodes));
  if (caps.max_cost)
    print_line(
        fmt::format("Cost per hour: {} of at most {}.", cost_text(all.cost), cost_text(*caps.max_cost)));
  return {};
}

}  // namespace gangway::cli
