#include "kube/queues/yunikorn_config.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "base/text.h"
#include "config/document.h"

namespace gangway::kube::yunikorn {
namespace {

constexpr std::string_view kFile = "queues.yaml";
constexpr Field::Slip kStrict = Field::Slip::IsFault;
constexpr std::size_t kLongestName = 64;
constexpr std::size_t kLongestPattern = 256;
constexpr std::size_t kMostQueues = 20'000;

bool has_only(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(text, [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || contains(marks, c);
  });
}

Json to_json(const config::Value& value) {
  using Kind = config::Value::Kind;
  if (value.kind == Kind::Nothing) return {};
  if (value.kind == Kind::Text) return value.text;
  Json json = value.kind == Kind::List ? Json::list() : Json::object();
  for (const auto& item : value.items) json.append({}, to_json(*item));
  for (const auto& entry : value.entries) json.set({entry.key->text}, to_json(*entry.value));
  return json;
}

Needs read_resources(const Field& field) {
  Needs needs;
  for (const auto& [key, value] : field.members()) {
    const std::string_view resource = key == "vcore" ? "cpu" : key;
    if (key == "cpu" || key == "vcores") {
      value.has_no_effect("YuniKorn's name for it is vcore");
    } else if (const auto count = value.quantity(resource)) {
      needs.emplace(resource, *count);
    }
  }
  return needs;
}

std::uint32_t read_applications(const Field& holder) {
  return static_cast<std::uint32_t>(holder["maxapplications"].integer(0).value_or(0));
}

Settings read_settings(const Field& holder) {
  const Field resources = holder["resources"];
  resources.knows({"guaranteed", "max"}, kStrict);
  Settings settings{read_resources(resources["guaranteed"]), read_resources(resources["max"]),
                    read_applications(holder)};
  for (const auto& [resource, most] : settings.most) {
    if (count_in(settings.guaranteed, resource) > most)
      resources["guaranteed"][resource == "cpu" ? "vcore" : resource].refuse("it is more than max",
                                                                             "lower it, or raise max");
  }
  for (const auto& [key, value] : holder["properties"].members()) {
    if (key == "preemption.policy") {
      settings.preemption = static_cast<Settings::Preemption>(value.one_of({"default", "fence", "disabled"}));
    } else {
      value.has_no_effect("of a queue's properties, Gangway reads only preemption.policy");
    }
  }
  return settings;
}

void read_acl(const Field& field, People& people) {
  const std::string text = field.text();
  const std::vector<std::string_view> parts = split(trim(text) == kEveryone ? kEveryone : text, ' ');
  if (parts.size() > 2)
    return field.refuse(fmt::format("'{:.60}' has more than one space", text),
                        R"(write "user,user group,group")");
  std::ranges::move(split_list(parts.front()), std::back_inserter(people.users));
  if (parts.size() == 2) std::ranges::move(split_list(parts.back()), std::back_inserter(people.groups));
}

void read_limits(const Field& list, Queue& queue) {
  for (const Field& entry : list.items()) {
    entry.knows({"limit", "users", "groups", "maxresources", "maxapplications"}, kStrict);
    Limit limit{{entry["users"].texts(), entry["groups"].texts()},
                read_resources(entry["maxresources"]),
                read_applications(entry)};
    if (limit.people.users.empty() && limit.people.groups.empty())
      entry.refuse("it names nobody", "add users or groups");
    if (queue.is_parent)
      entry["maxresources"].has_no_effect("not on the sum of the queues below; it holds in each of them");
    queue.limits.push_back(std::move(limit));
  }
}

void read_queue(const Field& entry, const std::string& path, const Settings& inherited, Config& config);

void read_children(const Field& list, const std::string& parent, Config& config) {
  for (const Field& child : list.items()) {
    const std::string name = child["name"].required_text();
    const std::string path = parent + '.' + lower_case(name);
    if (!is_queue_name(name))
      child["name"].refuse(fmt::format("'{:.70}' is not a queue's name", name),
                           "use up to 64 letters, digits and _:#/@-");
    if (config.queues.contains(path))
      child["name"].refuse(fmt::format("{} is listed twice", path), "keep one of the two");
    if (config.queues.size() == kMostQueues)
      child.refuse(fmt::format("there are more than {} queues", kMostQueues),
                   "have a placement rule create them");
    if (child.has_failed()) return;
    read_queue(child, path, config.queues[parent].child_template, config);
  }
}

void read_queue(const Field& entry, const std::string& path, const Settings& inherited, Config& config) {
  const Field field = entry.known_as(fmt::format("{}, queue {}: ", kFile, path));
  field.knows({"name", "parent", "queues", "resources", "maxapplications", "submitacl", "adminacl",
               "properties", "childtemplate", "limits"},
              kStrict);
  Queue& queue = config.queues[path];
  queue.is_parent = field["parent"].flag(false) || !field["queues"].items().empty() || path == kRoot;
  queue.settings = read_settings(field);
  if (path == kRoot) {
    field["resources"]["guaranteed"].has_no_effect("the root has the whole cluster");
    queue.settings.guaranteed.clear();
  }
  read_acl(field["submitacl"], queue.submitters);
  read_acl(field["adminacl"], queue.submitters);
  read_limits(field["limits"], queue);
  const Field pattern = field["childtemplate"];
  pattern.knows({"resources", "maxapplications", "properties"}, kStrict);
  queue.child_template = pattern ? read_settings(pattern) : inherited;
  if (!queue.is_parent) pattern.has_no_effect("the queue is not a parent");
  read_children(field["queues"], path, config);
}

// A list of one entry that is no plain name is a regular expression.
std::function<bool(const std::string&)> read_names(const Field& list) {
  std::vector<std::string> names = list.texts();
  if (names.size() != 1 || has_only(names.front(), "_.@-:#/"))
    return [names = std::move(names)](const std::string& name) { return contains(names, name); };
  try {
    if (names.front().size() <= kLongestPattern) {
      // It does not backtrack, so no name that a pod gives can stall the scheduler.
      const std::regex pattern{names.front(), std::regex::ECMAScript | std::regex_constants::__polynomial};
      return [pattern](const std::string& name) {
        return name.size() <= kLongestPattern && std::regex_search(name, pattern);
      };
    }
    list.refuse(fmt::format("the regular expression is longer than {} bytes", kLongestPattern),
                "list the names instead");
  } catch (const std::regex_error&) {
    list.refuse(fmt::format("'{:.60}' is not a regular expression", names.front()),
                "correct it, or list the names");
  }
  return {};
}

std::function<bool(const Caller&)> read_filter(const Field& field) {
  if (!field) return {};
  field.knows({"type", "users", "groups"}, kStrict);
  const bool allows = field["type"].one_of({"allow", "deny"}) == 0;
  const bool is_for_all = field["users"].items().empty() && field["groups"].items().empty();
  return [=, is_user = read_names(field["users"]),
          is_group = read_names(field["groups"])](const Caller& caller) {
    return allows ==
           (is_for_all || is_user(caller.user) || std::ranges::any_of(caller.groups, std::cref(is_group)));
  };
}

void read_rule(const Field& field, Rule& rule) {
  field.knows({"name", "value", "create", "parent", "filter"}, kStrict);
  if (!field["name"]) field["name"].refuse("it is missing", "add it");
  Step step{static_cast<Step::Source>(field["name"].one_of({"provided", "user", "fixed", "tag"})),
            lower_case(field["value"].text()), field["create"].flag(false), read_filter(field["filter"])};
  const bool is_fixed = step.source == Step::Source::Fixed;
  if (!is_fixed && step.source != Step::Source::Tag) {
    field["value"].has_no_effect("only the rules fixed and tag take one");
  } else if (step.value.empty()) {
    field["value"].refuse("it is missing", "add it");
  } else if (is_fixed && !std::ranges::all_of(split(step.value, '.'), is_queue_name)) {
    field["value"].refuse(fmt::format("'{:.70}' is not a queue's name", step.value),
                          "write one such as root.default");
  } else if (is_fixed && is_full_name(step.value)) {
    field["parent"].has_no_effect("the value is a full name");
  } else if (!is_fixed && step.value != "namespace" && step.value != kParentTag) {
    field["value"].has_no_effect(
        "the only tags are namespace and namespace.parentqueue, so the rule matches nothing");
  }
  rule.push_back(std::move(step));
  // YuniKorn's manual also shows a parent as a list of one.
  const Field parent = field["parent"];
  if (parent) read_rule(parent.json().items().size() == 1 ? parent.items().front() : parent, rule);
}

Config read_partition(const Field& field) {
  field.knows({"name", "queues", "placementrules", "limits", "preemption", "nodesortpolicy"}, kStrict);
  Config config{.is_written = true};
  const std::vector<Field> top = field["queues"].items();
  if (top.empty()) field["queues"].refuse("it is missing", "add the queue root");
  if (top.size() == 1 && lower_case(top.front()["name"].text()) == kRoot) {
    read_queue(top.front(), std::string{kRoot}, {}, config);
  } else {
    config.queues[std::string{kRoot}].is_parent = true;
    read_children(field["queues"], std::string{kRoot}, config);
  }
  read_limits(field["limits"], config.queues[std::string{kRoot}]);
  for (const Field& rule : field["placementrules"].items()) read_rule(rule, config.rules.emplace_back());
  if (config.rules.empty()) config.rules = {{Step{}}};
  field["preemption"].knows({"enabled"}, kStrict);
  config.preempts = field["preemption"]["enabled"].flag(true);
  field["nodesortpolicy"].has_no_effect("Gangway chooses nodes in its own way");
  return config;
}

}  // namespace

bool is_queue_name(std::string_view name) {
  return !name.empty() && name.size() <= kLongestName && has_only(name, "_:#/@-");
}

bool is_full_name(std::string_view name) { return name == kRoot || name.starts_with("root."); }

Config default_config() {
  Config config{.rules = {{Step{.source = Step::Source::Tag, .value = "namespace", .creates = true}}}};
  config.queues[std::string{kRoot}] = {.is_parent = true, .submitters = {.users = {std::string{kEveryone}}}};
  return config;
}

std::string read_namespace(const Labels& annotations, Settings& settings) {
  Findings findings;
  const Json all{annotations};
  const Field field{all.view(), "", findings};
  for (const auto& [key, amounts] : {std::pair{"yunikorn.apache.org/namespace.quota", &settings.most},
                                     {"yunikorn.apache.org/namespace.guaranteed", &settings.guaranteed}}) {
    if (!field[key]) continue;
    if (const Result<Json> json = Json::parse(field[key].text())) {
      *amounts = field.holding(json->view(), key).amounts();
    } else {
      field[key].refuse("it is not JSON", R"(write such as {"cpu": "64", "memory": "100G"})");
    }
  }
  if (const auto most = field["yunikorn.apache.org/namespace.maxApps"].integer(0))
    settings.applications = static_cast<std::uint32_t>(*most);
  return findings.fault;
}

Config read_config(const Field& data) {
  for (const auto& [key, value] : data.members()) {
    if (key != kFile) value.has_no_effect("of this ConfigMap, Gangway reads only queues.yaml");
  }
  const auto document = config::parse_document(data[kFile].text());
  if (!document) {
    const Error& error = document.error();
    data.known_as(fmt::format("{}, line {}", kFile, error.place)).refuse(error.problem, error.fix);
    return {};
  }
  const Json json = to_json(**document);
  if (!json.view()) return default_config();
  const Field file = data.holding(json.view(), fmt::format("{}: ", kFile));
  file.knows({"partitions", "checksum"}, kStrict);
  const std::vector<Field> partitions = file["partitions"].items();
  if (partitions.empty()) {
    file["partitions"].refuse("it is missing", "add the partition default");
    return {};
  }
  auto used = std::ranges::find_if(
      partitions, [](const Field& one) { return lower_case(one["name"].text()) == "default"; });
  if (used == partitions.end()) used = partitions.begin();
  for (const Field& other : partitions) {
    if (&other != &*used) other.has_no_effect("only one partition is used");
  }
  return read_partition(*used);
}

}  // namespace gangway::kube::yunikorn
