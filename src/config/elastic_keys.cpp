// The keys of nodes on demand.

#include <array>
#include <cmath>
#include <map>

#include "config/sections.h"

namespace gangway::config {
namespace {

constexpr std::uint32_t kMostOnANode = 1'000'000;
constexpr double kMostCost = 1e6;

// A group's devices are made of two keys.
struct GroupEntry : NodeGroup {
  std::uint32_t cpus = 0;
  Bytes memory;
  std::uint32_t gpus = 0;
  std::string gpu_model;
};

Result<std::uint32_t> parse_cpus(std::string_view text) { return parse_count(text, kMostOnANode); }

Result<HourlyCost> parse_cost(std::string_view text) {
  const std::optional<double> cost = parse_number<double>(text);
  if (cost && *cost >= 0 && *cost <= kMostCost) return std::llround(*cost * kCostUnits);
  return fail(Fault::Invalid, fmt::format("'{:.80}' is not a cost", text),
              "write a number up to a million with no currency, such as 0.42");
}

Result<std::optional<HourlyCost>> parse_cost_cap(std::string_view text) {
  if (equal_ignoring_case(text, "unlimited")) return std::nullopt;
  return parse_cost(text);
}

// No shell reads it, so each word is an item.
Result<> read_command(const Setting& setting, Names& words) {
  const auto example = fmt::format("write '{}: [/path/of/program, ARGUMENT, ...]'", setting.key.text);
  const auto one_word = [](std::string_view text) -> Result<Names> { return Names{std::string{text}}; };
  if (auto read = setting.read_names(words, one_word); !read) return read;
  if (words.empty()) return setting.refuse("it names no program", example);
  if (!words.front().starts_with('/'))
    return setting.refuse(fmt::format("'{:.200}' is not an absolute path", words.front()), example);
  if (setting.value.kind == Value::Kind::Text && words.front().find(' ') != std::string::npos)
    return setting.refuse(fmt::format("no shell splits '{:.200}' into words", words.front()), example);
  return {};
}

constexpr auto kGroupKeys = std::to_array<Key<GroupEntry>>({
    {"name", kScalar<&NodeGroup::name, parse_name>},
    {"nodes", kPart<&NodeGroup::nodes, read_hosts>},
    {"cpus", kScalar<&GroupEntry::cpus, parse_cpus>},
    {"memory", kScalar<&GroupEntry::memory, parse_size>},
    {"gpus", kScalar<&GroupEntry::gpus, parse_whole_number>},
    {"gpu_model", kScalar<&GroupEntry::gpu_model, parse_name>},
    {"labels", kWords<&NodeGroup::labels, parse_labels>},
    {"cost_per_hour", kScalar<&NodeGroup::cost, parse_cost>},
    {"min_nodes", kScalar<&NodeGroup::min_nodes, parse_whole_number>},
    {"start", kPart<&NodeGroup::start, read_command>},
    {"stop", kPart<&NodeGroup::stop, read_command>},
    {"start_timeout", kScalar<&NodeGroup::start_timeout, parse_timeout>},
    {"stop_timeout", kScalar<&NodeGroup::stop_timeout, parse_timeout>},
    {"idle_timeout", kScalar<&NodeGroup::idle_timeout, parse_limit>},
    {"backoff", kScalar<&NodeGroup::backoff, parse_timeout>},
    {"boot_time", kScalar<&NodeGroup::boot_time, parse_finite_time>},
});

Result<> finish_group(GroupEntry& group, const Value& entry) {
  const auto refuse = [&](const std::string& problem, std::string fix) {
    return fail(Fault::Invalid, fmt::format("'{}' {}", group.name, problem), std::move(fix));
  };
  constexpr auto kNeeded =
      std::to_array<std::pair<const char*, const char*>>({{"nodes", "cloud[1-20]"},
                                                          {"cpus", "8"},
                                                          {"memory", "30G"},
                                                          {"start", "[/path/of/program, ARGUMENT]"},
                                                          {"stop", "[/path/of/program, ARGUMENT]"}});
  for (const auto& [key, example] : kNeeded) {
    if (entry.find(key) == nullptr)
      return refuse(fmt::format("has no {}", key), fmt::format("add '{}: {}'", key, example));
  }
  if (group.min_nodes > group.nodes.size()) {
    return refuse(
        fmt::format("has a min_nodes of {}, and names only {}", group.min_nodes, group.nodes.size()),
        "lower it, or name more nodes");
  }
  if (group.gpus > kMostOnANode)
    return refuse(fmt::format("has {} gpus", group.gpus), "give those of one node");
  if (group.gpus == 0 && !group.gpu_model.empty())
    return refuse("has a gpu_model and no gpus", "add 'gpus: 1'");
  group.capacity = {.cpus = Quantity::of(group.cpus), .memory = group.memory};
  if (group.gpus > 0)
    group.capacity.devices = {{std::string{kGpu}, group.gpu_model, Quantity::of(group.gpus)}};
  return {};
}

Result<> read_groups(const Setting& setting, std::vector<NodeGroup>& groups) {
  std::vector<GroupEntry> entries;
  if (auto read = read_entries<GroupEntry>(setting, kGroupKeys, entries, finish_group); !read) return read;
  std::map<std::string_view, std::string_view> owners;
  groups.clear();
  for (const GroupEntry& group : entries) {
    const Setting entry = setting.with(*setting.value.items[groups.size()]);
    if (find_named(groups, group.name) != nullptr)
      return entry.refuse(fmt::format("two are named '{}'", group.name), "rename one");
    for (const std::string& node : group.nodes) {
      if (auto name = parse_name(node); !name) return entry.refuse(name.error().problem, name.error().fix);
      if (const auto [owner, is_new] = owners.emplace(node, group.name); !is_new) {
        return entry.refuse(fmt::format("node {} is in both '{}' and '{}'", node, owner->second, group.name),
                            "give each group names of its own");
      }
    }
    groups.push_back(group);
  }
  return {};
}

constexpr auto kElasticKeys = std::to_array<Key<Elastic>>({
    {"groups", kPart<&Elastic::groups, read_groups>},
    {"max_nodes", kScalar<&Elastic::max_nodes, parse_job_limit>},
    {"max_cost_per_hour", kScalar<&Elastic::max_cost, parse_cost_cap>},
    {"start_after", kScalar<&Elastic::start_after, parse_finite_time>},
});

}  // namespace

Result<> read_elastic(const Setting& setting, Elastic& elastic) {
  if (auto read = read_keys<Elastic>(setting.value, kElasticKeys, elastic, setting.reading); !read)
    return read;
  for (std::size_t place = 0; elastic.max_cost && place < elastic.groups.size(); ++place) {
    const Value& entry = *setting.value.find("groups")->items[place];
    if (entry.find("cost_per_hour") != nullptr) continue;
    return setting.with(entry).refuse(
        fmt::format("'{}' has no cost_per_hour, so max_cost_per_hour would not hold it",
                    elastic.groups[place].name),
        "add one, which may be 0");
  }
  return {};
}

void add_elastic_paths(Names& paths) {
  add_paths<Elastic>(paths, "elastic.", kElasticKeys);
  add_paths<GroupEntry>(paths, "elastic.groups[].", kGroupKeys);
}

}  // namespace gangway::config
