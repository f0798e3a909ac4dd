#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/queues/fields.h"

// What YuniKorn's queues.yaml says.
namespace gangway::kube::yunikorn {

inline constexpr std::string_view kRoot = "root";
inline constexpr std::string_view kEveryone = "*";
inline constexpr std::string_view kParentTag = "namespace.parentqueue";

struct Caller {
  std::string user;
  std::vector<std::string> groups;
};

// Users and groups; kEveryone may be among them.
struct People {
  std::vector<std::string> users;
  std::vector<std::string> groups;
};

struct Limit {
  People people;
  Needs most;
  // Zero is no limit.
  std::uint32_t applications = 0;
};

// What a childtemplate can give, too.
struct Settings {
  Needs guaranteed;
  Needs most;
  std::uint32_t applications = 0;
  enum class Preemption : std::uint8_t { Default, Fence, Disabled } preemption = Preemption::Default;
  bool operator==(const Settings&) const = default;
};

struct Queue {
  bool is_parent = false;
  Settings settings;
  // Of both ACLs.
  People submitters;
  std::vector<Limit> limits;
  // Its own, or the nearest above.
  Settings child_template;
  // By a placement rule.
  bool is_made = false;
};

struct Step {
  enum class Source : std::uint8_t { Provided, User, Fixed, Tag } source = Source::Provided;
  std::string value;
  bool creates = false;
  // Empty lets everyone by.
  std::function<bool(const Caller&)> filter;
};
// A placement rule, then its parent, and so on.
using Rule = std::vector<Step>;

struct Config {
  // By their full names, in lower case.
  std::map<std::string, Queue, std::less<>> queues;
  std::vector<Rule> rules;
  bool preempts = true;
  // Not so for the one that holds while the site has none.
  bool is_written = false;
};

Config default_config();
// Of the ConfigMap's data.
Config read_config(const Field& data);

// What a namespace's annotations say of the queue that is made for it. Returns the fault, if there is one.
std::string read_namespace(const Labels& annotations, Settings& settings);

// One part of a full name.
bool is_queue_name(std::string_view name);
bool is_full_name(std::string_view name);

}  // namespace gangway::kube::yunikorn
