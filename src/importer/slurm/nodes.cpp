// NodeName and NodeSet lines, gres.conf and topology.conf.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/host_list.h"
#include "base/limits.h"
#include "base/text.h"
#include "config/values.h"
#include "importer/slurm/parts.h"

namespace gangway::importer {
namespace {

using enum Verdict;

constexpr auto kNodeRules = std::to_array<Rule>({
    {"CPUs Procs Boards Sockets* CoresPerSocket ThreadsPerCore RealMemory TmpDisk", NotNeeded,
     "nodes report their own size; `gangway join --cpus --mem` offers less"},
    {"NodeAddr NodeHostname BcastAddr Port", NotNeeded,
     "nodes join by themselves; one that is not called as its host needs `gangway join --name`"},
    {"CoreSpecCount CpuSpecList MemSpecLimit", Unsupported, "offer less with `gangway join --cpus --mem`"},
    {"State Reason", Unsupported,
     "drain the node once it has joined; for nodes on demand, write a group under `elastic`", "UNKNOWN IDLE"},
    {"CpuBind RestrictedCoresPerGPU", Unsupported, "users give --cpu-bind"},
});

constexpr auto kDeviceRules = std::to_array<Rule>({
    {"AutoDetect Cores CPUs Links Flags Count", NotNeeded,
     "the agent finds GPUs and their nearest CPUs itself"},
    {"MultipleFiles", NotNeeded, "the agent finds MIG slices itself"},
});

constexpr auto kSwitchRules =
    std::to_array<Rule>({{"LinkSpeed BlockSizes", NotNeeded, "only the sets matter"}});

Result<std::int32_t> parse_weight(std::string_view text) {
  constexpr std::int64_t kLowest = -1'000'000'000;
  const auto weight = matches(text, "INFINITE UNLIMITED") ? UINT32_MAX : parse_number<std::uint32_t>(text);
  if (!weight) return fail(parse_whole_number(text).error());
  // Slurm uses the lightest first, and its usual weight is 1.
  return static_cast<std::int32_t>(std::max(1 - std::int64_t{*weight}, kLowest));
}

NodeEntry entry_of(Record& line) {
  NodeEntry entry;
  line.carry("Feature Features", config::parse_labels, entry.settings.labels, "nodes[].labels");
  line.carry("Weight", parse_weight, entry.settings.priority, "nodes[].priority");
  if (entry.settings.priority == 0) entry.settings.priority.reset();
  const auto count = [&](std::string_view key) -> std::uint64_t {
    Setting* setting = line.find(key);
    return setting == nullptr ? 1 : setting->read(parse_whole_number).value_or(1);
  };
  const std::uint64_t cores = count("Boards") * count("Sockets SocketsPerBoard") * count("CoresPerSocket");
  const std::uint64_t threads = count("ThreadsPerCore");
  const std::uint64_t cpus = line.find("CPUs Procs") != nullptr ? count("CPUs Procs") : cores * threads;
  if (threads > 1 && cpus == cores) {
    entry.settings.cpu = CpuUnit::Core;
    line.find("ThreadsPerCore")->carry("nodes[].cpu", "a CPU is a whole core, as CPUs has it");
  }
  entry.size = fmt::format("CPUs={} RealMemory={}", cpus, count("RealMemory"));
  if (const std::string devices = line.value("Gres"); !devices.empty()) entry.size += " Gres=" + devices;
  return entry;
}

// What gres.conf says of one kind of device on some nodes.
struct DeviceLine {
  std::vector<Setting*> parts;
  // Empty is every node.
  Names nodes;
  DeviceFiles devices;
};

Result<Names> parse_files(std::string_view text) {
  return expand_host_list(text).and_then([](Names files) -> Result<Names> {
    for (const std::string& file : files) {
      if (auto path = config::parse_path(file); !path) return fail(path.error());
    }
    return files;
  });
}

std::vector<DeviceLine> device_lines(ConfFile& conf) {
  std::vector<DeviceLine> lines;
  conf.cluster.judge_rest(kDeviceRules);
  for (Record& line : conf.things) {
    line.settings.insert(line.settings.begin(), line.head);
    for (Setting* setting : line.settings)
      setting->needless("the agent finds these devices, or no node has them");
    DeviceLine own;
    const auto read = [&](std::string_view key, const auto& parse, auto& field) {
      Setting* setting = line.take(key);
      auto value = setting != nullptr ? setting->read(parse) : std::optional{field};
      if (value) field = std::move(*value);
      if (setting != nullptr) own.parts.push_back(setting);
      return value.has_value();
    };
    const bool is_whole = read("NodeName", expand_host_list, own.nodes) &&
                          read("Name", parse_caseless_name, own.devices.kind) &&
                          read("Type", parse_name, own.devices.model) &&
                          read("File Files", parse_files, own.devices.files);
    if (!is_whole) continue;
    line.judge_rest(kDeviceRules);
    own.nodes = sorted_hosts(std::move(own.nodes));
    if (!own.devices.files.empty()) lines.push_back(std::move(own));
  }
  return lines;
}

// The lines for each node, in the file's order. Those for every node are under the empty name.
using LinesByNode = std::map<std::string_view, std::vector<const DeviceLine*>>;

LinesByNode by_node(const std::vector<DeviceLine>& lines) {
  LinesByNode all;
  for (const DeviceLine& line : lines) {
    if (line.nodes.empty()) all[""].push_back(&line);
    for (const std::string& node : line.nodes) all[node].push_back(&line);
  }
  return all;
}

std::vector<const DeviceLine*> lines_for(std::string_view node, LinesByNode& all) {
  std::vector<const DeviceLine*> lines;
  std::ranges::merge(all[""], all[node], std::back_inserter(lines));
  return lines;
}

// The models that "gpu:a100:4,fpga:2" gives each kind.
std::map<std::string, Names> models_by_kind(std::string_view gres) {
  std::map<std::string, Names> kinds;
  for (const std::string& item : trimmed_list(gres)) {
    const Names parts = split_list(item.substr(0, item.find('(')), ':');
    if (parts.empty()) continue;
    Names& models = kinds[lower_case(parts.front())];
    const auto is_count = [](std::string_view part) {
      return part.find_first_not_of("0123456789KMGkmg") == std::string_view::npos;
    };
    if (parts.size() > 1 && parts[1] != "no_consume" && (parts.size() > 2 || !is_count(parts[1])))
      add_once(models, parts[1]);
  }
  return kinds;
}

void add_devices(NodeSettings& node, Setting& gres, const std::vector<const DeviceLine*>& lines) {
  if (gres.value.empty()) gres.needless("it is empty");
  for (const auto& [kind, models] : models_by_kind(gres.value)) {
    if (matches(kind, "mps shard")) {
      gres.unsupported("jobs ask for part of a GPU with --gres=gpu:0.5, not by mps or shard");
      continue;
    }
    std::vector<const DeviceLine*> own;
    bool agent_finds_them = kind == kGpu && models.size() <= 1;
    for (const DeviceLine* line : lines) {
      if (line->devices.kind != kind) continue;
      own.push_back(line);
      agent_finds_them &= matches(line->devices.files.front(), "/dev/nvidia* /dev/dri/*");
    }
    if (agent_finds_them) {
      if (models.empty()) {
        gres.needless("the agent finds the GPUs");
      } else if (const auto model = parse_name(models.front())) {
        node.gpu_model = *model;
        gres.carry("nodes[].gpu_model");
      } else {
        gres.unreadable(model.error());
      }
    } else if (own.empty()) {
      gres.unsupported(
          kind == kGpu ? "the agent names these models itself; `gangway nodes` shows how"
                       : fmt::format("gres.conf gives {} no files; only a pool can be a bare count", kind));
    }
    for (const DeviceLine* line : agent_finds_them ? decltype(own){} : own) {
      auto same = std::ranges::find_if(node.devices, [&](const DeviceFiles& other) {
        return other.kind == line->devices.kind && other.model == line->devices.model;
      });
      if (same == node.devices.end()) same = node.devices.insert(same, {kind, line->devices.model});
      for (const std::string& file : line->devices.files) add_once(same->files, file);
      gres.carry("nodes[].devices");
      for (Setting* part : line->parts) part->carry("nodes[].devices");
    }
  }
}

void import_sets(SlurmSite& slurm, const NodeEntries& nodes) {
  Names& all = slurm.node_sets["ALL"];
  for (const auto& [name, entry] : nodes) all.push_back(name);
  for (Record* line : slurm.conf.all("NodeSet")) {
    Names members;
    if (line->has("Nodes", "ALL")) {
      members = all;
      line->take("Nodes")->carry("partitions[].nodes");
    }
    line->carry("Nodes", expand_host_list, members, "partitions[].nodes");
    if (Setting* feature = line->take("Feature")) {
      for (const auto& [name, entry] : nodes) {
        if (contains(entry.settings.labels, feature->value)) members.push_back(name);
      }
      feature->carry("partitions[].nodes");
    }
    line->head->carry("partitions[].nodes", "its nodes are written out");
    slurm.node_sets[line->name] = std::move(members);
  }
}

Result<> import_topology(SlurmSite& slurm) {
  auto conf = read_conf_beside(slurm.site.ledger, slurm.path, "topology.conf");
  if (!conf) return fail(conf.error());
  conf->cluster.judge_rest(kSwitchRules);
  Setting* plugin = slurm.conf.cluster.take("TopologyPlugin");
  if (plugin == nullptr || !plugin->is("*tree *block")) {
    if (plugin != nullptr)
      plugin->judge(plugin->is("*none *default *flat") ? NotNeeded : Unsupported,
                    "only trees and blocks become placement sets");
    for (Record& line : conf->things)
      line.judge_all(NotNeeded, "Slurm did not use it, by its TopologyPlugin");
    return {};
  }
  conf->things.empty() ? plugin->unsupported("there is no topology.conf beside slurm.conf")
                       : plugin->carry("placement_sets");
  std::map<std::string, Names> nodes;
  std::map<std::string, Names> children;
  for (Record& line : conf->things) {
    line.carry("Nodes", expand_host_list, nodes[line.name], "placement_sets[].nodes");
    line.carry("Switches", expand_host_list, children[line.name], "placement_sets[].nodes");
    line.judge_rest(kSwitchRules);
  }
  for (Record& line : conf->things) {
    PlacementSet set{line.head->read(parse_name).value_or("")};
    Names below{line.name};
    std::set<std::string> seen{line.name};
    for (std::size_t i = 0; i < below.size(); ++i) {
      const std::string name = below[i];
      if (!nodes.contains(name)) {
        line.head->unreadable(
            {.problem = fmt::format("there is no switch '{}' below it", name), .fix = "define it"});
        continue;
      }
      set.nodes.insert(set.nodes.end(), nodes[name].begin(), nodes[name].end());
      for (const std::string& child : children[name]) {
        if (seen.insert(child).second) below.push_back(child);
      }
    }
    if (line.head->verdict != Unreadable) add_placement_set(slurm.site, std::move(set), *line.head);
  }
  return {};
}

// Each with the names that it defines.
Result<std::vector<std::pair<Record*, Names>>> node_lines(ConfFile& conf) {
  std::vector<std::pair<Record*, Names>> lines;
  std::size_t count = 0;
  for (Record* line : conf.all("NodeName")) {
    count += lines.emplace_back(line, line->head->read(expand_host_list).value_or(Names{})).second.size();
    if (count > kMaxHostListNames) {
      return fail({Fault::TooLarge, line->head->place,
                   fmt::format("this brings the nodes to more than {}", kMaxHostListNames),
                   "check the ranges of their names"});
    }
  }
  return lines;
}

}  // namespace

Result<> import_slurm_nodes(SlurmSite& slurm) {
  auto gres_conf = read_conf_beside(slurm.site.ledger, slurm.path, "gres.conf");
  if (!gres_conf) return fail(gres_conf.error());
  const std::vector<DeviceLine> devices = device_lines(*gres_conf);
  LinesByNode devices_by_node = by_node(devices);
  const auto lines = node_lines(slurm.conf);
  if (!lines) return fail(lines.error());
  NodeEntries nodes;
  for (const auto& [line, names] : *lines) {
    line->head->carry("nodes[].names");
    const NodeEntry entry = entry_of(*line);
    Setting* gres = line->take("Gres");
    if (gres != nullptr && names.empty()) gres->needless("its line has no nodes");
    for (const std::string& name : names) {
      const auto [node, is_new] = nodes.emplace(name, entry);
      if (!is_new) line->head->unreadable({.problem = name + " is defined twice", .fix = "keep one"});
      if (is_new && gres != nullptr)
        add_devices(node->second.settings, *gres, lines_for(name, devices_by_node));
    }
    line->judge_rest(kNodeRules);
  }
  for (Record* line : slurm.conf.all("DownNodes"))
    line->judge_all(Unsupported, "drain them once they have joined");
  for (Record* line : slurm.conf.all("FrontendName"))
    line->judge_all(Unsupported, "every node has an agent of its own");
  set_nodes(slurm.site, nodes);
  import_sets(slurm, nodes);
  return import_topology(slurm);
}

}  // namespace gangway::importer
