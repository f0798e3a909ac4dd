#include "config/config.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <limits>

#include "base/host_list.h"
#include "base/text.h"
#include "config/document.h"
#include "config/values.h"
#include "os/files.h"
#include "os/paths.h"

namespace gangway::config {
namespace {

constexpr std::size_t kMaxFileBytes = std::size_t{1} << 20U;
using Kind = Value::Kind;
using Names = std::vector<std::string>;

// A key's value as it is being read.
struct Setting {
  const Value& key;
  const Value& value;
  // Over the whole file, so that many lists cannot add up to all the memory.
  std::size_t& hosts_left;

  // An empty value has no line of its own.
  [[nodiscard]] tl::unexpected<Error> refuse(std::string_view problem, std::string fix) const {
    return fail_at(value.kind == Kind::Nothing ? key.line : value.line,
                   fmt::format("{}: {}", key.text, problem), std::move(fix));
  }
  [[nodiscard]] Setting with(const Value& part) const { return {key, part, hosts_left}; }

  template <class Target, class Parse>
  Result<> read(Target& target, const Parse& parse) const {
    if (value.kind != Kind::Text) {
      return refuse(fmt::format("found {} where one value belongs", value.described()),
                    fmt::format("write '{}: VALUE' on one line, or leave the key out", key.text));
    }
    auto parsed = parse(trim(value.text));
    if (!parsed) return refuse(parsed.error().problem, parsed.error().fix);
    target = std::move(*parsed);
    return {};
  }

  // One text or a list of them, each of which `parse` turns into names.
  template <class Parse>
  Result<> read_names(Names& names, const Parse& parse) const {
    const auto append = [&](const Value& item) {
      Names more;
      return with(item).read(more, parse).map([&] { names.insert(names.end(), more.begin(), more.end()); });
    };
    if (value.kind == Kind::Nothing) return {};
    if (value.kind != Kind::List) return append(value);
    for (const auto& item : value.items) {
      if (auto appended = append(*item); !appended) return appended;
    }
    return {};
  }
};

template <class Target>
struct Key {
  std::string_view name;
  Result<> (*read)(const Setting&, Target&);
};

template <class Target, std::size_t kCount>
Result<> read_keys(const Value& map, const std::array<Key<Target>, kCount>& keys, Target& target,
                   std::size_t& hosts_left) {
  std::vector<std::string_view> names(kCount);
  std::transform(keys.begin(), keys.end(), names.begin(), [](const Key<Target>& key) { return key.name; });
  if (map.kind != Kind::Map) {
    return fail_at(map.line, fmt::format("found {} where keys and values belong", map.described()),
                   fmt::format("write lines like '{}: VALUE', with a space after the colon", names.front()));
  }
  for (const auto& [key, value] : map.entries) {
    const auto row =
        static_cast<std::size_t>(std::find(names.begin(), names.end(), key->text) - names.begin());
    if (row == kCount) {
      return fail_at(key->line, fmt::format("{} is not a key here", key->described()),
                     suggest(key->text, names));
    }
    if (auto read = keys[row].read({*key, *value, hosts_left}, target); !read) return read;
  }
  return {};
}

// A list of maps. `check` sees each entry with those before it.
template <class Entry, std::size_t kCount>
Result<std::vector<Entry>> read_entries(const Setting& setting, const std::array<Key<Entry>, kCount>& keys,
                                        Result<> (*check)(const Entry&, const std::vector<Entry>&)) {
  if (setting.value.kind != Kind::List && setting.value.kind != Kind::Nothing) {
    return setting.refuse(fmt::format("found {} where a list belongs", setting.value.described()),
                          fmt::format("start each entry with '- {}: '", keys.front().name));
  }
  std::vector<Entry> entries;
  for (const auto& item : setting.value.items) {
    Entry entry;
    if (auto read = read_keys(*item, keys, entry, setting.hosts_left); !read) return fail(read.error());
    if (auto checked = check(entry, entries); !checked) {
      return setting.with(*item).refuse(checked.error().problem, checked.error().fix);
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

// "a, b" and "a b" are two words, as in a list.
Result<Names> parse_words(std::string_view text) {
  std::string commas{text};
  std::replace(commas.begin(), commas.end(), ' ', ',');
  return split_list(commas);
}

Result<Names> all_names(Result<Names> words) {
  if (!words) return words;
  for (const std::string& word : *words) {
    if (auto name = parse_name(word); !name) return fail(name.error());
  }
  return words;
}

// The characters refused are those that a job's constraint is written with.
Result<Names> parse_labels(std::string_view text) {
  if (text.find_first_of("&|()[]*!\t\n") == std::string_view::npos) return parse_words(text);
  return fail(Fault::Invalid, fmt::format("'{:.80}' is not a label", text), "leave out & | ( ) [ ] * and !");
}

Result<> read_hosts(const Setting& setting, Names& hosts) {
  auto read = setting.read_names(hosts, [&](std::string_view text) -> Result<Names> {
    Result<Names> names = all_names(expand_host_list(text));
    if (names && names->size() > setting.hosts_left) {
      return fail(Fault::TooLarge, fmt::format("the file lists more than {} hosts", kMaxHostListNames),
                  "list fewer; a partition without 'nodes' has them all");
    }
    if (names) setting.hosts_left -= names->size();
    return names;
  });
  if (read && hosts.empty()) return setting.refuse("no host is named", "write a host list like n[1-4]");
  std::sort(hosts.begin(), hosts.end(), host_name_less);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  return read;
}

Result<Duration> parse_limit(std::string_view text) {
  Result<Duration> limit = parse_duration(text);
  if (!limit || *limit > Duration{}) return limit;
  return fail(Fault::Invalid, fmt::format("'{}' leaves no time", text), "write more, or unlimited");
}

Result<Duration> parse_finite_time(std::string_view text) {
  Result<Duration> length = parse_duration(text);
  if (!length || *length != kUnlimited) return length;
  return fail(Fault::Invalid, fmt::format("'{}' is not allowed here", text), "write a time like 30s or 5m");
}

Result<Duration> parse_timeout(std::string_view text) {
  Result<Duration> length = parse_finite_time(text);
  if (!length || *length >= std::chrono::seconds{1}) return length;
  return fail(Fault::Invalid, fmt::format("'{}' is too short", text), "write 1s or more");
}

Result<PartitionState> parse_state(std::string_view text) {
  const std::vector<std::string_view> names{"up", "down", "drain", "inactive"};
  const auto found = std::find(names.begin(), names.end(), lower_case(text));
  if (found != names.end()) return static_cast<PartitionState>(found - names.begin());
  return fail(Fault::Invalid, fmt::format("'{:.80}' is not a state", text), suggest(text, names));
}

Result<std::uint32_t> parse_node_limit(std::string_view text) {
  return equal_ignoring_case(text, "unlimited") ? 0 : parse_count(text, kMaxHostListNames);
}

Result<std::uint32_t> parse_task_limit(std::string_view text) { return parse_count(text, kMaxArrayTasks); }

// The row of a key whose value is one text.
template <auto kMember, auto kParse>
constexpr auto kScalar =
    [](const Setting& setting, auto& target) { return setting.read(target.*kMember, kParse); };

Result<> read_partition_nodes(const Setting& setting, Partition& partition) {
  if (equal_ignoring_case(setting.value.text, "all")) return {};
  return read_hosts(setting, partition.nodes);
}

constexpr auto kPartitionKeys = std::to_array<Key<Partition>>({
    {"name", kScalar<&Partition::name, parse_name>},
    {"nodes", read_partition_nodes},
    {"default", kScalar<&Partition::is_default, parse_switch>},
    {"state", kScalar<&Partition::state, parse_state>},
    {"default_time", kScalar<&Partition::default_time, parse_limit>},
    {"max_time", kScalar<&Partition::max_time, parse_limit>},
    {"default_memory_per_cpu", kScalar<&Partition::default_memory_per_cpu, parse_size>},
    {"max_nodes", kScalar<&Partition::max_nodes, parse_node_limit>},
});

Result<> check_partition(const Partition& partition, const std::vector<Partition>& earlier) {
  const std::string& name = partition.name;
  if (name.empty()) return fail(Fault::Invalid, "this entry has no name", "add 'name: NAME'");
  if (partition.default_time > partition.max_time) {
    return fail(Fault::Invalid, fmt::format("the default_time of '{}' is longer than its max_time", name),
                "shorten the first or lengthen the second");
  }
  for (const Partition& other : earlier) {
    if (other.name == name) {
      return fail(Fault::Invalid, fmt::format("'{}' is listed twice", name), "rename or remove one");
    }
    if (other.is_default && partition.is_default) {
      return fail(Fault::Invalid, fmt::format("'{}' and '{}' are both the default", other.name, name),
                  "keep 'default: true' on one");
    }
  }
  return {};
}

Result<> read_partitions(const Setting& setting, Policy& policy) {
  return read_entries(setting, kPartitionKeys, check_partition).map([&](std::vector<Partition> partitions) {
    if (partitions.empty()) return;
    const auto is_default = [](const Partition& partition) { return partition.is_default; };
    if (std::none_of(partitions.begin(), partitions.end(), is_default)) partitions.front().is_default = true;
    policy.partitions = std::move(partitions);
  });
}

constexpr auto kNodeKeys = std::to_array<Key<NodeSettings>>({
    {"names", [](const Setting& setting, NodeSettings& nodes) { return read_hosts(setting, nodes.names); }},
    {"labels", [](const Setting& setting,
                  NodeSettings& nodes) { return setting.read_names(nodes.labels, parse_labels); }},
});

Result<> check_nodes(const NodeSettings& nodes, const std::vector<NodeSettings>&) {
  if (nodes.names.empty()) return fail(Fault::Invalid, "this entry names no nodes", "add 'names: n[1-4]'");
  return {};
}

Result<> read_nodes(const Setting& setting, Policy& policy) {
  return read_entries(setting, kNodeKeys, check_nodes).map([&](std::vector<NodeSettings> nodes) {
    policy.nodes = std::move(nodes);
  });
}

constexpr auto kPolicyKeys = std::to_array<Key<Policy>>({
    {"cluster_name", kScalar<&Policy::cluster_name, parse_name>},
    {"operators", [](const Setting& setting,
                     Policy& policy) { return setting.read_names(policy.operators, parse_words); }},
    {"partitions", read_partitions},
    {"nodes", read_nodes},
    {"backfill", kScalar<&Policy::backfill, parse_switch>},
    {"requeue_by_default", kScalar<&Policy::requeue_by_default, parse_switch>},
    {"max_array_tasks", kScalar<&Policy::max_array_tasks, parse_task_limit>},
    {"kill_grace", kScalar<&Policy::kill_grace, parse_finite_time>},
    {"node_timeout", kScalar<&Policy::node_timeout, parse_timeout>},
    {"keep_ended", kScalar<&Policy::keep_ended, parse_finite_time>},
});

Result<Policy> read_policy(const std::shared_ptr<const Value>& document) {
  Policy policy;
  if (document->kind == Kind::Nothing) return policy;
  std::size_t hosts_left = kMaxHostListNames;
  if (auto read = read_keys(*document, kPolicyKeys, policy, hosts_left); !read) return fail(read.error());
  return policy;
}

}  // namespace

Result<Policy> parse_policy(std::string_view text, std::string_view name) {
  Result<Policy> policy = parse_document(text).and_then(read_policy);
  if (!policy) policy.error().place = fmt::format("{}:{}", name, policy.error().place);
  return policy;
}

Result<Policy> read_policy_file(const std::string& path) {
  const Result<std::string> text = os::read_file(path, kMaxFileBytes);
  if (!text) return fail(text.error());
  return parse_policy(*text, path);
}

Result<Policy> load_policy(const std::string& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0 && errno == ENOENT) return Policy{};
  // Messages should name the file that people edit, and a link whose file is gone must not mean the defaults.
  return read_policy_file(os::link_target(path).value_or(path));
}

std::vector<std::string> key_paths() {
  std::vector<std::string> paths;
  const auto add = [&](std::string_view prefix, const auto& keys) {
    for (const auto& key : keys) paths.push_back(fmt::format("{}{}", prefix, key.name));
  };
  add("", kPolicyKeys);
  add("partitions[].", kPartitionKeys);
  add("nodes[].", kNodeKeys);
  return paths;
}

}  // namespace gangway::config
