#include "cli/native/clusters.h"

#include <fmt/core.h>

#include <array>

#include "cli/common/options.h"
#include "cli/common/table.h"
#include "cli/common/terminal.h"
#include "cli/native/commands.h"
#include "cli/native/json_values.h"
#include "model/member_clusters.h"

namespace gangway::cli {
namespace {

struct Settings {
  bool json = false;
  bool no_header = false;
  bool help = false;
};

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"json", 0, "", "print JSON"}, set_flag<Settings, &Settings::json>},
    {{"no-header", 0, "", "leave out the headings"}, set_flag<Settings, &Settings::no_header>},
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

constexpr std::string_view kUsage = R"(Usage: gangway clusters [OPTION...]

Lists the clusters that share the queue, in the site's order: how much of each is in use,
and why one gets no new jobs.

)";

struct Summary {
  MemberCluster cluster;
  std::uint32_t nodes = 0;
  Resources all;
  Resources used;

  [[nodiscard]] std::string state() const { return cluster.trouble.empty() ? "up" : "closed"; }
};

std::vector<Summary> summaries_of(const ClusterView& view) {
  std::vector<Summary> summaries;
  for (MemberCluster& cluster : all_clusters(view.policy)) {
    Summary& summary = summaries.emplace_back(Summary{std::move(cluster)});
    for (const NodeView& node : view.nodes) {
      if (cluster_or_own(node.cluster, view.policy.cluster_name) != summary.cluster.name) continue;
      ++summary.nodes;
      summary.all += node.node.spec.capacity;
      summary.used += node.allocated;
    }
  }
  return summaries;
}

Json json_of(const Summary& summary) {
  return Json::object({
      {"name", summary.cluster.name},
      {"state", summary.state()},
      {"reason", text_or_null(summary.cluster.trouble)},
      {"node_count", summary.nodes},
      {"cpus", summary.all.cpus.whole()},
      {"cpus_allocated", summary.used.cpus.whole()},
      {"gpus", summary.all.devices_of(kGpu).whole()},
      {"gpus_allocated", summary.used.devices_of(kGpu).whole()},
      {"data_sets", summary.cluster.data_sets},
  });
}

std::string table_of(const std::vector<Summary>& summaries, bool with_headings) {
  Table table{{{"NAME"},
               {"STATE"},
               {"NODES", Align::Right},
               {"CPUS", Align::Right},
               {"GPUS", Align::Right},
               {"NOTE"}}};
  for (const Summary& one : summaries) {
    table.add_row({one.cluster.name, one.state(), std::to_string(one.nodes),
                   fmt::format("{}/{}", one.used.cpus.whole(), one.all.cpus.whole()),
                   fmt::format("{}/{}", one.used.devices_of(kGpu).whole(), one.all.devices_of(kGpu).whole()),
                   one.cluster.trouble});
  }
  return table.text(with_headings);
}

Result<> clusters(int argc, char** argv) {
  Settings settings;
  const auto operands = read_options(argc, argv, kOptions, settings);
  if (!operands) return fail(operands.error());
  if (settings.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  if (!operands->empty()) {
    return fail(Fault::Invalid, fmt::format("'{:.200}' is not an option", operands->front()),
                "see gangway clusters --help");
  }
  Client client;
  if (settings.json)
    return clusters_json(client).map([](const Json& json) { print_line(printable(json.text())); });
  return client.call(wire::DescribeCluster{}).map([&](const wire::ClusterInfo& info) {
    print(table_of(summaries_of(info.cluster), !settings.no_header));
  });
}

}  // namespace

Result<Json> clusters_json(Client& client) {
  return client.call(wire::DescribeCluster{}).map([](const wire::ClusterInfo& info) {
    Json all = Json::array();
    for (const Summary& summary : summaries_of(info.cluster)) all.push(json_of(summary));
    return Json::object({{"clusters", all}});
  });
}

int clusters_main(int argc, char** argv) { return exit_status("gangway clusters", clusters(argc, argv)); }

}  // namespace gangway::cli
