#include "model/policy.h"

#include <algorithm>
#include <unordered_set>

#include "base/text.h"

namespace gangway {
namespace {

// Gives the names of all.
template <class Named>
std::unordered_set<std::string> add_missing(std::vector<Named>& all, const std::vector<Named>& more) {
  std::unordered_set<std::string> names;
  for (const Named& one : all) names.insert(one.name);
  for (const Named& one : more) {
    if (names.insert(one.name).second) all.push_back(one);
  }
  return names;
}

bool is_group(const std::string& entry) { return entry.starts_with('@'); }
bool has_group(const AccessList& list) { return std::ranges::any_of(list, is_group); }

}  // namespace

Policy with_additions(Policy file, const Additions& additions) {
  const auto accounts = add_missing(file.accounts, additions.accounts);
  for (Account& account : file.accounts) {
    if (account.parent == kRootAccount || !accounts.contains(account.parent)) account.parent.clear();
  }
  add_missing(file.priority_classes, additions.priority_classes);
  add_missing(file.reservations, additions.reservations);
  return file;
}

const Limits& limits_of_user(const Policy& policy, std::string_view user) {
  const auto own = std::ranges::find(policy.users, user, &UserLimits::user);
  return own == policy.users.end() ? policy.each_user : own->limits;
}

Duration fair_share_credit(const Policy& policy) {
  return policy.scheduling.order.fair_share.value_or(policy.accounts.empty() ? std::chrono::hours{12}
                                                                             : std::chrono::days{30});
}

std::unordered_map<std::string, NodeTraits> traits_by_node(const Policy& policy) {
  std::unordered_map<std::string, NodeTraits> traits;
  // After the site's own nodes, so that they fall idle first.
  for (const NodeGroup& group : policy.elastic.groups) {
    NodeTraits shared{group.labels, -1};
    if (!contains(shared.labels, group.name)) shared.labels.push_back(group.name);
    for (const std::string& name : group.nodes) traits[name] = shared;
  }
  for (const NodeSettings& settings : policy.nodes) {
    std::vector<std::string> labels = settings.labels;
    for (const std::string& name : settings.data_sets) labels.push_back(std::string{kDataLabel} + name);
    for (const std::string& name : settings.names) {
      NodeTraits& own = traits[name];
      own.priority = settings.priority.value_or(own.priority);
      for (const std::string& label : labels) {
        if (!contains(own.labels, label)) own.labels.push_back(label);
      }
    }
  }
  return traits;
}

NodeRules rules_of_node(const Policy& policy, const std::string& node) {
  NodeRules rules{
      .execution = policy.execution, .node_timeout = policy.node_timeout, .operators = policy.operators};
  rules.operators.insert(rules.operators.end(), policy.administrators.begin(), policy.administrators.end());
  for (const NodeGroup& group : policy.elastic.groups) {
    if (!group.capacity.devices.empty() && contains(group.nodes, node))
      rules.gpu_model = group.capacity.devices.front().model;
  }
  for (const NodeSettings& settings : policy.nodes) {
    if (!contains(settings.names, node)) continue;
    rules.execution.cpu = settings.cpu.value_or(rules.execution.cpu);
    if (!settings.gpu_model.empty()) rules.gpu_model = settings.gpu_model;
    rules.reserved_cpus = settings.reserved_cpus.value_or(rules.reserved_cpus);
    rules.reserved_memory = settings.reserved_memory.value_or(rules.reserved_memory);
    rules.hide_gpus = settings.hide_gpus.value_or(rules.hide_gpus);
    rules.devices.insert(rules.devices.end(), settings.devices.begin(), settings.devices.end());
  }
  return rules;
}

bool names_groups(const Policy& policy) {
  using std::ranges::any_of;
  const auto in_account = [](const Account& account) {
    return has_group(account.coordinators) || any_of(account.members, is_group, &Member::user);
  };
  return has_group(policy.operators) || has_group(policy.administrators) || has_group(policy.reservers) ||
         any_of(policy.accounts, in_account) || any_of(policy.partitions, has_group, &Partition::users) ||
         any_of(policy.priority_classes, has_group, &PriorityClass::users) ||
         any_of(policy.reservations, has_group, &Reservation::users) ||
         any_of(policy.reservations, has_group, &Reservation::barred);
}

}  // namespace gangway
