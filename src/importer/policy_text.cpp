// Writes the keys that importers set. What has its default value is left out.

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "base/host_list.h"
#include "base/spoken.h"
#include "base/text.h"
#include "cli/common/json.h"
#include "cli/common/terminal.h"
#include "importer/site.h"
#include "model/policy_syntax.h"

namespace gangway::importer {
namespace {

// A JSON string is a YAML one too.
std::string quoted(const std::string& text) {
  return parse_name(text) && lower_case(text) != "null" ? text : cli::Json{text}.text();
}

template <class Enum>
std::string word(Enum value, std::string_view words) {
  return std::string{split(words, ' ').at(static_cast<std::size_t>(value))};
}

std::string flow_map(const Names& pairs) { return pairs.empty() ? "" : '{' + join(pairs, ", ") + '}'; }

// Each of these is empty for a value that is not set.
std::string yaml(const std::string& text) { return text.empty() ? "" : quoted(text); }
std::string yaml(bool is_on) { return is_on ? "true" : "false"; }
std::string yaml(std::integral auto number) { return std::to_string(number); }
std::string yaml(Bytes size) { return fmt::format("{}M", size.mib()); }
std::string yaml(WhenPreempted action) { return word(action, "requeue suspend cancel never"); }
std::string yaml(PartitionState state) { return word(state, "up down drain inactive"); }
std::string yaml(Sharing sharing) { return word(sharing, "shared exclusive same_user"); }
std::string yaml(CpuUnit unit) { return word(unit, "thread core"); }
std::string yaml(BackfillOrder order) { return word(order, "priority shortest_first"); }
std::string yaml(Recurrence recurrence) {
  return word(recurrence, "never hourly daily weekdays weekends weekly");
}
std::string yaml(WhenSetsAreFull rule) { return word(rule, "span wait never_span"); }
std::string yaml(BudgetPeriod period) { return std::string{period_name(period)}; }

std::string yaml(Duration length) {
  if (length == kUnlimited) return "unlimited";
  std::string text;
  std::int64_t seconds = std::chrono::ceil<std::chrono::seconds>(length).count();
  for (const auto& [size, unit] : {std::pair{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}}) {
    if (seconds >= size) text += fmt::format("{}{}", seconds / size, unit);
    seconds %= size;
  }
  return text.empty() ? "0" : text;
}

template <class T>
std::string yaml(const std::optional<T>& value) {
  return value ? yaml(*value) : "";
}

std::string yaml(const Names& names) {
  Names words;
  for (const std::string& name : names) words.push_back(quoted(name));
  return words.empty() ? "" : '[' + join(words, ", ") + ']';
}

std::string yaml(const Amounts& amounts) {
  Names pairs;
  for (const Amount& amount : amounts)
    pairs.push_back(quoted(amount.resource) + ": " +
                    amounts_text({amount}).substr(amount.resource.size() + 1));
  return flow_map(pairs);
}

std::string yaml(const std::vector<Rate>& rates) {
  Names pairs;
  for (const Rate& rate : rates)
    pairs.push_back(quoted(rate.resource) + ": " + spoken_thousandths(rate.thousandths));
  return flow_map(pairs);
}

using Pairs = std::vector<std::pair<std::string_view, std::string>>;

std::string flow(const Pairs& all) {
  Names pairs;
  for (const auto& [key, value] : all) {
    if (!value.empty()) pairs.push_back(fmt::format("{}: {}", key, value));
  }
  return flow_map(pairs);
}

std::string yaml(const Limits& limits) {
  return flow({{"running_jobs", yaml(limits.running_jobs)},
               {"waiting_jobs", yaml(limits.waiting_jobs)},
               {"unfinished_jobs", yaml(limits.unfinished_jobs)},
               {"at_once", yaml(limits.at_once)},
               {"widest_job", yaml(limits.widest_job)},
               {"longest_job", yaml(limits.longest_job)}});
}

// Empty where the member has its default.
template <class Owner, class Value>
std::string changed(const Owner& owner, Value Owner::* member) {
  static const Owner kUsual;
  return owner.*member == kUsual.*member ? "" : yaml(owner.*member);
}

std::string hosts(const Names& names) { return yaml(fold_host_list(names)); }

std::string block_list(const Names& items) {
  std::string text;
  for (const std::string& item : items) text += "\n      - " + item;
  return text;
}

Pairs entry(const Partition& p) {
  return {{"name", yaml(p.name)},
          {"nodes", hosts(p.nodes)},
          {"default", changed(p, &Partition::is_default)},
          {"state", changed(p, &Partition::state)},
          {"routes", yaml(p.routes)},
          {"default_time", yaml(p.default_time)},
          {"max_time", changed(p, &Partition::max_time)},
          {"default_memory_per_cpu", changed(p, &Partition::default_memory_per_cpu)},
          {"max_nodes", changed(p, &Partition::max_nodes)},
          {"sharing", changed(p, &Partition::sharing)},
          {"tier", changed(p, &Partition::tier)},
          {"when_preempted", yaml(p.when_preempted)},
          {"users", yaml(p.users)},
          {"accounts", yaml(p.accounts)},
          {"priority_classes", yaml(p.priority_classes)},
          {"limits", yaml(p.limits)},
          {"each_user", yaml(p.each_user)},
          {"narrowest_job", yaml(p.narrowest_job)},
          {"billing", yaml(p.billing)}};
}

Pairs entry(const NodeSettings& nodes) {
  Names devices;
  for (const DeviceFiles& each : nodes.devices)
    devices.push_back(
        flow({{"kind", yaml(each.kind)}, {"model", yaml(each.model)}, {"files", yaml(each.files)}}));
  return {{"names", hosts(nodes.names)},        {"labels", yaml(nodes.labels)},
          {"priority", yaml(nodes.priority)},   {"cpu", yaml(nodes.cpu)},
          {"gpu_model", yaml(nodes.gpu_model)}, {"devices", block_list(devices)}};
}

Pairs entry(const Account& account) {
  Names members;
  for (const Member& member : account.members) {
    members.push_back(member == Member{.user = member.user}
                          ? yaml(member.user)
                          : flow({{"name", yaml(member.user)},
                                  {"weight", changed(member, &Member::weight)},
                                  {"default", changed(member, &Member::is_default)},
                                  {"limits", yaml(member.limits)}}));
  }
  return {{"name", yaml(account.name)},
          {"parent", yaml(account.parent)},
          {"description", yaml(account.description)},
          {"organization", yaml(account.organization)},
          {"weight", changed(account, &Account::weight)},
          {"coordinators", yaml(account.coordinators)},
          {"limits", yaml(account.limits)},
          {"each_user", yaml(account.each_user)},
          {"budget", account.budget ? spoken_thousandths(*account.budget * 10 / 36) : ""},
          {"budget_period", changed(account, &Account::budget_period)},
          {"priority_classes", yaml(account.priority_classes)},
          {"default_priority_class", yaml(account.default_priority_class)},
          {"members", block_list(members)}};
}

Pairs entry(const PriorityClass& own) {
  return {{"name", yaml(own.name)},
          {"description", yaml(own.description)},
          {"priority", changed(own, &PriorityClass::priority)},
          {"users", yaml(own.users)},
          {"limits", yaml(own.limits)},
          {"each_user", yaml(own.each_user)},
          {"when_preempted", yaml(own.when_preempted)},
          {"billing_factor", own.billing_factor == 1000 ? "" : spoken_thousandths(own.billing_factor)}};
}

Pairs entry(const Reservation& reservation) {
  const std::time_t start = unix_seconds(reservation.start);
  std::tm parts{};
  std::string text(32, '\0');
  text.resize(std::strftime(text.data(), text.size(), start % 60 == 0 ? "%F %R" : "%F %T",
                            ::localtime_r(&start, &parts)));
  return {{"name", yaml(reservation.name)},
          {"start", text},
          {"length", yaml(reservation.length)},
          {"repeat", changed(reservation, &Reservation::recurrence)},
          {"nodes", reservation.nodes.empty() ? "ALL" : hosts(reservation.nodes)},
          {"users", yaml(reservation.users)},
          {"barred", yaml(reservation.barred)},
          {"accounts", yaml(reservation.accounts)},
          {"maintenance", changed(reservation, &Reservation::is_maintenance)}};
}

Pairs entry(const PlacementSet& set) { return {{"name", yaml(set.name)}, {"nodes", hosts(set.nodes)}}; }
Pairs entry(const PoolCount& pool) { return {{"name", yaml(pool.name)}, {"count", yaml(pool.count)}}; }
Pairs entry(const UserLimits& own) { return {{"name", yaml(own.user)}, {"limits", yaml(own.limits)}}; }

const std::string& name_of(const NodeSettings& nodes) { return nodes.names.front(); }
const std::string& name_of(const UserLimits& own) { return own.user; }
const std::string& name_of(const auto& named) { return named.name; }

class Writer {
 public:
  explicit Writer(const Site& site) : site_{site} {
    for (const Setting& setting : site.ledger.settings()) {
      if (!setting.target.empty() && setting.subject.empty())
        add_once(sources_[setting.target], setting.text());
    }
  }

  void comment(std::string_view indent, std::string_view words) {
    text_ += fmt::format("{}#{}{}\n", indent, words.empty() ? "" : " ", cli::without_controls(words));
  }

  void findings(Verdict verdict, std::string_view heading) {
    if (site_.ledger.count(verdict) == 0) return;
    comment("", "");
    comment("", heading);
    for (const Finding& finding : site_.ledger.findings(verdict)) {
      comment("", "  " + finding.text());
      comment("", "    " + finding.first->note);
    }
  }

  // Without a name, at the top level.
  void section(std::string_view name, const Pairs& pairs) {
    if (flow(pairs).empty()) return;
    text_ += name.empty() ? "\n" : fmt::format("\n{}:\n", name);
    for (const auto& [key, value] : pairs) {
      if (value.empty()) continue;
      text_ += fmt::format("{}{}: {}", name.empty() ? "" : "  ", key, value);
      const auto source = sources_.find(name.empty() ? std::string{key} : fmt::format("{}.{}", name, key));
      if (source == sources_.end()) {
        text_ += '\n';
      } else {
        comment("  ", fmt::format("{:.200}", join(source->second, ", ")));
      }
    }
  }

  template <class Item>
  void list(std::string_view name, const std::vector<Item>& items) {
    if (!items.empty()) text_ += fmt::format("\n{}:\n", name);
    for (const Item& item : items) {
      const auto remark = site_.remarks.find(fmt::format("{}/{}", name, name_of(item)));
      if (remark != site_.remarks.end()) comment("  ", trim(remark->second));
      std::string_view lead = "  - ";
      for (const auto& [key, value] : entry(item)) {
        if (value.empty()) continue;
        text_ += fmt::format("{}{}:{}{}\n", std::exchange(lead, "    "), key,
                             value.starts_with('\n') ? "" : " ", value);
      }
    }
  }

  std::string text() && { return std::move(text_); }

 private:
  const Site& site_;
  std::map<std::string, Names> sources_;
  std::string text_;
};

void write_scheduling(Writer& out, const Policy& policy) {
  const Scheduling& scheduling = policy.scheduling;
  const Ordering& order = scheduling.order;
  out.section("scheduling",
              {{"fair_share", yaml(order.fair_share)},
               {"half_life", changed(scheduling, &Scheduling::half_life)},
               {"width", order.width == Ordering{}.width ? "" : spoken_thousandths(order.width)},
               {"most_credit", changed(order, &Ordering::most_credit)},
               {"overdue", changed(order, &Ordering::overdue)},
               {"reserved_jobs", changed(scheduling, &Scheduling::reserved_jobs)},
               {"backfill_order", changed(scheduling, &Scheduling::backfill_order)}});
  const Preemption& preemption = policy.preemption;
  if (!preemption.enabled) return;
  out.section("preemption", {{"enabled", "true"},
                             {"action", yaml(preemption.action)},
                             {"grace", yaml(preemption.grace)},
                             {"protected_for", changed(preemption, &Preemption::protected_for)}});
}

void write_execution(Writer& out, const Execution& execution) {
  const Confinement& isolation = execution.confinement;
  out.section("isolation", {{"cpus", changed(isolation, &Confinement::cpus)},
                            {"memory", changed(isolation, &Confinement::memory)},
                            {"devices", changed(isolation, &Confinement::devices)}});
  const HealthChecks& health = execution.health;
  out.section("health", {{"script", yaml(health.script)},
                         {"script_before_jobs", changed(health, &HealthChecks::script_before_jobs)},
                         {"interval", changed(health, &HealthChecks::interval)}});
  const Hooks& hooks = execution.hooks;
  out.section("hooks", {{"prolog", yaml(hooks.prolog)},
                        {"epilog", yaml(hooks.epilog)},
                        {"task_prolog", yaml(hooks.task_prolog)},
                        {"task_epilog", yaml(hooks.task_epilog)},
                        {"timeout", changed(hooks, &Hooks::timeout)}});
  out.section("roll", {{"command", yaml(execution.roll.command)}});
}

}  // namespace

std::string policy_text(const Site& site) {
  const Policy& policy = site.policy;
  Writer out{site};
  out.comment("", fmt::format("Made by `gangway import` from a site's {} set-up. After an edit, run",
                              site.scheduler));
  out.comment("", "`gangway config check` on it.");
  out.findings(Verdict::Unreadable, "These could not be read, and are left out:");
  out.findings(Verdict::Unsupported, "These are unsupported:");
  out.section("", {{"cluster_name", yaml(policy.cluster_name)},
                   {"operators", yaml(policy.operators)},
                   {"administrators", yaml(policy.administrators)},
                   {"reservers", yaml(policy.reservers)},
                   {"require_account", changed(policy, &Policy::require_account)},
                   {"backfill", changed(policy, &Policy::backfill)},
                   {"requeue_by_default", changed(policy, &Policy::requeue_by_default)},
                   {"max_array_tasks", changed(policy, &Policy::max_array_tasks)},
                   {"kill_grace", changed(policy, &Policy::kill_grace)},
                   {"node_timeout", changed(policy, &Policy::node_timeout)},
                   {"keep_ended", changed(policy, &Policy::keep_ended)},
                   {"when_sets_are_full", changed(policy.placement, &Placement::when_sets_are_full)},
                   {"spool_pbs_output", changed(policy.execution, &Execution::spools_pbs_output)},
                   {"each_user", yaml(policy.each_user)}});
  write_scheduling(out, policy);
  write_execution(out, policy.execution);
  out.section("notifications", {{"mail_command", yaml(policy.notifications.mail_command)},
                                {"mail_domain", yaml(policy.notifications.mail_domain)}});
  out.list("partitions", policy.partitions);
  out.list("nodes", policy.nodes);
  out.list("placement_sets", policy.placement.sets);
  out.list("pools", policy.pools);
  out.list("reservations", policy.reservations);
  out.list("priority_classes", policy.priority_classes);
  out.list("accounts", policy.accounts);
  out.list("users", policy.users);
  return std::move(out).text();
}

}  // namespace gangway::importer
