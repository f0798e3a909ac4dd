#include "config/config.h"

#include <sys/stat.h>

#include <array>
#include <cerrno>

#include "config/sections.h"
#include "model/policy_check.h"
#include "os/files.h"
#include "os/local_zone.h"
#include "os/paths.h"

namespace gangway::config {
namespace {

constexpr std::size_t kMaxFileBytes = std::size_t{1} << 20U;

Result<std::uint32_t> parse_task_limit(std::string_view text) { return parse_count(text, kMaxArrayTasks); }

template <auto kMember, auto kParse>
Result<> read_execution(const Setting& setting, Policy& policy) {
  return setting.read(policy.execution.*kMember, kParse);
}

constexpr auto kPolicyKeys = std::to_array<Key<Policy>>({
    {"cluster_name", kScalar<&Policy::cluster_name, parse_name>},
    {"clusters", kPart<&Policy::clusters, read_clusters>},
    {"cluster_timeout", kScalar<&Policy::cluster_timeout, parse_timeout>},
    {"operators", kWords<&Policy::operators, parse_access_list>},
    {"administrators", kWords<&Policy::administrators, parse_access_list>},
    {"reservers", kWords<&Policy::reservers, parse_access_list>},
    {"partitions", kPart<&Policy::partitions, read_partitions>},
    {"nodes", kPart<&Policy::nodes, read_nodes>},
    {"elastic", kPart<&Policy::elastic, read_elastic>},
    {"placement_sets", [](const Setting& setting,
                          Policy& policy) { return read_placement_sets(setting, policy.placement.sets); }},
    {"when_sets_are_full",
     [](const Setting& setting, Policy& policy) {
       return setting.read(policy.placement.when_sets_are_full, [](std::string_view text) {
         return parse_enum<WhenSetsAreFull>(text, "what a job can do", {"span", "wait", "never_span"});
       });
     }},
    {"data_wait", [](const Setting& setting,
                     Policy& policy) { return setting.read(policy.placement.data_wait, parse_finite_time); }},
    {"pools", kPart<&Policy::pools, read_pools>},
    {"reservations", kPart<&Policy::reservations, read_reservations>},
    {"accounts", kPart<&Policy::accounts, read_accounts>},
    {"require_account", kScalar<&Policy::require_account, parse_switch>},
    {"priority_classes", kPart<&Policy::priority_classes, read_priority_classes>},
    {"default_priority_class", kScalar<&Policy::default_priority_class, parse_caseless_name>},
    {"each_user", kPart<&Policy::each_user, read_limits>},
    {"users", kPart<&Policy::users, read_users>},
    {"billing", kPart<&Policy::billing, read_rates>},
    {"scheduling", kPart<&Policy::scheduling, read_scheduling>},
    {"preemption", kPart<&Policy::preemption, read_preemption>},
    {"backfill", kScalar<&Policy::backfill, parse_switch>},
    {"requeue_by_default", kScalar<&Policy::requeue_by_default, parse_switch>},
    {"max_array_tasks", kScalar<&Policy::max_array_tasks, parse_task_limit>},
    {"kill_grace", kScalar<&Policy::kill_grace, parse_finite_time>},
    {"node_timeout", kScalar<&Policy::node_timeout, parse_timeout>},
    {"keep_ended", kScalar<&Policy::keep_ended, parse_finite_time>},
    {"listen", kScalar<&Policy::listen, parse_address>},
    {"certificate_life", kScalar<&Policy::certificate_life, parse_timeout>},
    {"leader_timeout", kScalar<&Policy::leader_timeout, parse_timeout>},
    {"cpu", read_execution<&Execution::cpu, parse_cpu_unit>},
    {"container_runtime", read_execution<&Execution::container_runtime, parse_container_runtime>},
    {"spool_pbs_output", read_execution<&Execution::spools_pbs_output, parse_switch>},
    {"isolation", read_confinement},
    {"health", read_health},
    {"hooks", read_hooks},
    {"notifications", read_notifications},
    {"submit_hook", read_submit_hook},
    {"user_cache", read_user_cache},
    {"roll", read_roll},
});

// Of the key at fault, or as near to it as the file goes. Of two entries with one name, the second is wrong.
int line_of(const PolicyFault& fault, const Value& document) {
  const Value* list = document.find(fault.list);
  if (list == nullptr) return document.line;
  int line = list->line;
  for (const auto& item : list->items) {
    const Value* name = item->find("name");
    if (name == nullptr || !equal_ignoring_case(trim(name->text), fault.name)) continue;
    const Value* value = item->find(fault.key);
    line = value != nullptr ? value->line : item->line;
  }
  return line;
}

Result<Policy> read_policy(const std::shared_ptr<const Value>& document, Policy policy) {
  policy.zone = os::local_zone();
  Reading reading{.zone = policy.zone, .hosts_left = kMaxHostListNames};
  if (auto read = read_keys<Policy>(*document, kPolicyKeys, policy, reading); !read)
    return fail(read.error());
  if (const auto fault = check_policy(policy, false))
    return fail_at(line_of(*fault, *document), fault->error.problem, fault->error.fix);
  return policy;
}

}  // namespace

Result<Policy> parse_policy(std::string_view text, std::string_view name, const Policy& defaults) {
  Result<Policy> policy =
      parse_document(text).and_then([&](const auto& document) { return read_policy(document, defaults); });
  if (!policy) policy.error().place = fmt::format("{}:{}", name, policy.error().place);
  return policy;
}

Result<Policy> read_policy_file(const std::string& path, const Policy& defaults) {
  const Result<std::string> text = os::read_file(path, kMaxFileBytes);
  if (!text) return fail(text.error());
  return parse_policy(*text, path, defaults);
}

Result<Policy> load_policy(const std::string& path, const Policy& defaults) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0 && errno == ENOENT) return defaults;
  // Messages should name the file that people edit, and a link whose file is gone must not mean the defaults.
  return read_policy_file(os::link_target(path).value_or(path), defaults);
}

std::vector<std::string> key_paths() {
  Names paths;
  add_paths<Policy>(paths, "", kPolicyKeys);
  add_cluster_paths(paths);
  add_node_paths(paths);
  add_elastic_paths(paths);
  add_account_paths(paths);
  add_limit_paths(paths);
  add_scheduling_paths(paths);
  add_execution_paths(paths);
  return paths;
}

}  // namespace gangway::config
