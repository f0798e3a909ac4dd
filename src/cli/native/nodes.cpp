#include <fmt/core.h>

#include <array>
#include <map>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/common/options.h"
#include "cli/common/table.h"
#include "cli/common/terminal.h"
#include "cli/native/answers.h"
#include "cli/native/census.h"
#include "cli/native/commands.h"
#include "cli/native/job_words.h"
#include "cli/native/json_values.h"
#include "dialect/slurm/node_values.h"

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

constexpr std::string_view kUsage = R"(Usage: gangway nodes [OPTION...] [NODES...]

Lists the nodes, or those that are named, such as n[1-4]: how much of each is given to
jobs, and why one is out of service.

)";

std::string note_of(const NodeView& view) {
  std::vector<std::string> notes{std::string{slurm::node_reason_text(view)}};
  if (view.node.suspicion != notes.front()) notes.push_back(view.node.suspicion);
  if (view.node.roll.phase == Roll::Phase::Waiting)
    notes.emplace_back("Waits for its turn in a rolling reboot");
  notes.push_back(view.node.machine.failure);
  for (const Stray& stray : view.node.spec.strays) notes.push_back(to_string(stray));
  std::erase(notes, "");
  return join(notes, "; ");
}

Json roll_json(const Roll& roll) {
  constexpr std::array kPhases{"", "waiting", "draining", "working", "failed"};
  return text_or_null(kPhases.at(static_cast<std::size_t>(roll.phase)));
}

Json strays_json(const std::vector<Stray>& strays) {
  Json all = Json::array();
  for (const Stray& stray : strays) {
    all.push(Json::object({{"kind", stray.kind},
                           {"device", stray.device},
                           {"pid", stray.pid},
                           {"program", text_or_null(stray.program)},
                           {"user", text_or_null(stray.user)}}));
  }
  return all;
}

Json node_json(const NodeView& view) {
  const NodeSpec& spec = view.node.spec;
  return Json::object({
      {"name", spec.name},
      {"state", node_state_name(view)},
      {"reason", text_or_null(slurm::node_reason_text(view))},
      {"host", spec.host_name},
      {"partitions", view.partitions},
      {"labels", view.labels},
      {"job_count", view.jobs},
      {"cpus", spec.capacity.cpus.whole()},
      {"cpus_allocated", view.allocated.cpus.whole()},
      {"memory_bytes", spec.capacity.memory.count},
      {"memory_allocated_bytes", view.allocated.memory.count},
      {"gpus", spec.capacity.devices_of(kGpu).whole()},
      {"gpus_allocated", view.allocated.devices_of(kGpu).whole()},
      {"load", view.connected ? Json{view.load_hundredths / 100.0} : Json{}},
      {"comment", text_or_null(view.node.comment)},
      {"suspicion", text_or_null(view.node.suspicion)},
      {"roll", roll_json(view.node.roll)},
      {"sockets", spec.sockets},
      {"numa_nodes", spec.numa_nodes},
      {"threads_per_core", spec.threads_per_core},
      {"not_enforced", spec.unenforced},
      {"group", text_or_null(view.node.machine.group)},
      {"failure", text_or_null(view.node.machine.failure)},
      {"strays", strays_json(spec.strays)},
  });
}

std::string table_of(const std::vector<const NodeView*>& nodes, bool with_headings) {
  Table table{{{"NAME"},
               {"STATE"},
               {"JOBS", Align::Right},
               {"CPUS", Align::Right},
               {"MEMORY", Align::Right},
               {"GPUS", Align::Right},
               {"PARTITIONS"},
               {"NOTE"}}};
  for (const NodeView* view : nodes) {
    const Resources& all = view->node.spec.capacity;
    const Resources& used = view->allocated;
    table.add_row({view->node.spec.name, std::string{node_state_name(*view)}, std::to_string(view->jobs),
                   fmt::format("{}/{}", used.cpus.whole(), all.cpus.whole()),
                   size_text(used.memory) + '/' + size_text(all.memory),
                   fmt::format("{}/{}", used.devices_of(kGpu).whole(), all.devices_of(kGpu).whole()),
                   view->partitions.empty() ? "-" : join(view->partitions, ","), note_of(*view)});
  }
  return table.text(with_headings);
}

Result<std::vector<const NodeView*>> named_nodes(const std::vector<NodeView>& nodes,
                                                 const std::vector<std::string>& lists) {
  std::vector<const NodeView*> chosen;
  std::map<std::string_view, const NodeView*> by_name;
  for (const NodeView& view : nodes) {
    by_name[view.node.spec.name] = &view;
    if (lists.empty()) chosen.push_back(&view);
  }
  const auto names = expand_host_list(join(lists, ","));
  if (!names) return fail(names.error());
  for (const std::string& name : *names) {
    const auto found = by_name.find(name);
    if (found == by_name.end())
      return fail(Fault::UnknownNode, fmt::format("there is no node '{}'", name),
                  "gangway nodes lists them all");
    chosen.push_back(found->second);
  }
  return chosen;
}

Result<> nodes(int argc, char** argv) {
  Settings settings;
  const auto lists = read_options(argc, argv, kOptions, settings);
  if (!lists) return fail(lists.error());
  if (settings.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  const auto info = Client{}.call(wire::DescribeCluster{});
  if (!info) return fail(info.error());
  const auto chosen = named_nodes(info->cluster.nodes, *lists);
  if (!chosen) return fail(chosen.error());
  if (!settings.json) {
    print(table_of(*chosen, !settings.no_header));
    return {};
  }
  Json all = Json::array();
  for (const NodeView* view : *chosen) all.push(node_json(*view));
  print_line(printable(Json::object({{"nodes", all}}).text()));
  return {};
}

}  // namespace

Result<std::vector<Json>> nodes_json(Client& client, const std::vector<std::string>& host_lists) {
  const auto info = client.call(wire::DescribeCluster{});
  if (!info) return fail(info.error());
  return named_nodes(info->cluster.nodes, host_lists).map([](const std::vector<const NodeView*>& chosen) {
    std::vector<Json> all;
    all.reserve(chosen.size());
    for (const NodeView* view : chosen) all.push_back(node_json(*view));
    return all;
  });
}

int nodes_main(int argc, char** argv) { return exit_status("gangway nodes", nodes(argc, argv)); }

}  // namespace gangway::cli
