#include "cli/slurm/sacctmgr_fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/common/policy_edit.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/policy_values.h"
#include "dialect/slurm/time_syntax.h"
#include "model/member_clusters.h"
#include "model/policy_syntax.h"

namespace gangway::cli::sacctmgr {
namespace {

using Names = std::vector<std::string>;
using Row = const Subject&;
using scontrol::Keyword;

// Slurm's way to take a setting back.
constexpr std::string_view kClear = "-1";

tl::unexpected<Error> refuse(std::string problem, std::string fix = {}) {
  return fail(Fault::Invalid, std::move(problem), std::move(fix));
}

bool is_account(Row row) { return row.account != nullptr && row.member == nullptr; }

Result<Account*> only_account(Row row) {
  if (is_account(row)) return row.account;
  return refuse("only an account has this");
}

// The limits on all its jobs together, and on each user's. A member has one set, which is both.
Limits& together(Row row) {
  return row.member != nullptr    ? row.member->limits
         : row.account != nullptr ? row.account->limits
                                  : row.qos->limits;
}
Limits& each(Row row) {
  return row.member != nullptr    ? row.member->limits
         : row.account != nullptr ? row.account->each_user
                                  : row.qos->each_user;
}

// The account and those above it.
std::vector<const Account*> lineage(const Policy& policy, const Account* account) {
  std::vector<const Account*> line;
  for (; account != nullptr && !contains(line, account);
       account = find_named(policy.accounts, parent_name(*account)))
    line.push_back(account);
  return line;
}

// Slurm shows the limits on one job that an association inherits.
template <auto kLimit>
auto nearest(Row row) {
  std::vector<const Limits*> all{&together(row), &each(row)};
  if (row.account != nullptr) all.push_back(&row.account->each_user);
  for (const Account* account : lineage(row.policy, row.account)) all.push_back(&account->limits);
  const auto found =
      std::ranges::find_if(all, [](const Limits* limits) { return limits->*kLimit != Limits{}.*kLimit; });
  return (found == all.end() ? Limits{} : **found).*kLimit;
}

std::string count_text(std::optional<std::uint32_t> count) { return count ? std::to_string(*count) : ""; }

template <auto kLimit>
std::string total_jobs(Row row) {
  return row.member != nullptr ? "" : count_text(together(row).*kLimit);
}

template <auto kLimit>
std::string each_jobs(Row row) {
  const std::optional<std::uint32_t> own = each(row).*kLimit;
  return count_text(own || row.account == nullptr ? own : row.account->each_user.*kLimit);
}

template <Limits& (*kOf)(Row), auto kLimit>
Result<> set_jobs(Row row, Assignment given) {
  return parse_job_limit(given.value == kClear ? "unlimited" : given.value).map([&](auto count) {
    kOf(row).*kLimit = count;
  });
}

Amounts at_once(Row row) { return together(row).at_once; }
Amounts each_at_once(Row row) { return each(row).at_once; }

template <Amounts (*kOf)(Row)>
std::string tres(Row row) {
  return slurm::tres_limits_text(kOf(row), row.policy.pools);
}

template <Limits& (*kOf)(Row), auto kLimit>
Result<> set_tres(Row row, Assignment given) {
  return slurm::change_tres_limits(kOf(row).*kLimit, given.value);
}

template <Amounts (*kOf)(Row), const std::string_view& kResource>
std::string one_tres(Row row) {
  const Amounts amounts = kOf(row);
  const auto found = std::ranges::find(amounts, kResource, &Amount::resource);
  if (found == amounts.end()) return {};
  if (kResource == kMemory && !found->is_share) return std::to_string(found->count >> 20);
  return amounts_text({*found}).substr(kResource.size() + 1);
}

template <Limits& (*kOf)(Row), auto kLimit, const std::string_view& kResource>
Result<> set_one_tres(Row row, Assignment given) {
  return slurm::change_tres_limits(kOf(row).*kLimit, fmt::format("{}={}", kResource, given.value));
}

std::string wall(Row row) {
  const std::optional<Duration> limit = nearest<&Limits::longest_job>(row);
  return limit ? slurm::duration_text(*limit) : "";
}

Result<> set_wall(Row row, Assignment given) {
  return slurm::parse_time_limit(given.value).map([&](Duration limit) {
    together(row).longest_job = limit == kUnlimited ? std::nullopt : std::optional{limit};
  });
}

std::string budget(Row row) {
  return is_account(row) && row.account->budget ? fmt::format("billing={}", *row.account->budget / 60) : "";
}

// CPU minutes are billed minutes while nothing else is billed.
Result<> set_budget(Row row, Assignment given) {
  const Result<Account*> account = only_account(row);
  if (!account) return fail(account.error());
  const auto [key, value] = scontrol::Setting{given.value};
  const bool is_billed = equal_ignoring_case(key, "billing") ||
                         (equal_ignoring_case(key, "cpu") && row.policy.billing == default_billing());
  const auto minutes = parse_number<std::uint64_t>(value.value_or(""));
  if (given.value == kClear || (is_billed && value == kClear)) {
    (*account)->budget.reset();
  } else if (is_billed && minutes && *minutes < (std::uint64_t{1} << 40U)) {
    (*account)->budget = static_cast<std::int64_t>(*minutes) * 60;
  } else {
    return refuse("a budget is in billed minutes", "write it like billing=60000");
  }
  return {};
}

Result<> set_cpu_budget(Row row, Assignment given) {
  return set_budget(row, {fmt::format("cpu={}", given.value)});
}

std::string weight(Row row) {
  return row.account == nullptr
             ? ""
             : std::to_string(row.member != nullptr ? row.member->weight : row.account->weight);
}

Result<> set_weight(Row row, Assignment given) {
  if (row.account == nullptr) return refuse("only accounts and users have this");
  return parse_whole_number(given.value == kClear ? "1" : given.value).map([&](std::uint32_t value) {
    (row.member != nullptr ? row.member->weight : row.account->weight) = value;
  });
}

Names account_classes(Row row) {
  for (const Account* account : lineage(row.policy, row.account)) {
    if (!account->priority_classes.empty()) return account->priority_classes;
  }
  Names all;
  for (const PriorityClass& one : row.policy.priority_classes) all.push_back(one.name);
  return all;
}

std::string classes(Row row) {
  if (row.qos != nullptr) return row.qos->name;
  Names names = account_classes(row);
  if (row.member != nullptr) {
    Caller user{.user = {.name = row.member->user}};
    if (user.user.name == row.info.caller.name)
      user = {.user = row.info.caller, .groups = row.info.caller_groups};
    std::erase_if(names, [&](const std::string& name) {
      const PriorityClass* one = find_named(row.policy.priority_classes, name);
      return one != nullptr && !one->users.empty() && !admits(one->users, user);
    });
  }
  std::ranges::sort(names);
  return join(names, ",");
}

// A user is let into a class by the class's own list, which then keeps everyone else out.
Result<> admit_user(Row row, PriorityClass& one, bool admitted) {
  const std::string& user = row.member->user;
  if (admitted && !contains(account_classes(row), one.name))
    return refuse(fmt::format("account '{}' may not use '{}'", row.account->name, one.name),
                  "add it to the account's QOS first");
  const auto grants_it = [&](const Account& account) { return contains(account.priority_classes, one.name); };
  if (one.users.empty() &&
      (one.name == kNormalClass || std::ranges::any_of(row.policy.accounts, grants_it))) {
    if (admitted) return {};
    return refuse(fmt::format("'{}' is open to whole accounts", one.name), "take it from the account's QOS");
  }
  std::erase(one.users, user);
  if (admitted) one.users.push_back(user);
  if (one.users.empty()) one.users.emplace_back("root");
  return {};
}

Result<> set_classes(Row row, Assignment given) {
  if (row.account == nullptr) return refuse("only accounts and users have this");
  const Result<Names> named = parse_caseless_names(given.value == kClear ? "" : given.value);
  if (!named) return fail(named.error());
  for (const std::string& name : *named) {
    if (find_named(row.policy.priority_classes, name) == nullptr)
      return refuse(fmt::format("there is no QOS '{}'", name), "add it first");
  }
  if (row.member != nullptr) {
    for (PriorityClass& one : row.policy.priority_classes) {
      const bool is_named = contains(*named, one.name);
      if (!is_named && (given.how != '=' || !contains(one.users, row.member->user))) continue;
      if (auto changed = admit_user(row, one, is_named && given.how != '-'); !changed) return changed;
    }
    return {};
  }
  Names list = given.how == '=' ? Names{} : account_classes(row);
  std::erase_if(list, [&](const std::string& name) { return contains(*named, name); });
  if (given.how != '-') list.insert(list.end(), named->begin(), named->end());
  if (given.how == '-' && list.empty()) return refuse("the account would have no QOS left");
  row.account->priority_classes = std::move(list);
  return {};
}

std::string default_class(Row row) {
  for (const Account* account : lineage(row.policy, row.account)) {
    if (!account->default_priority_class.empty()) return account->default_priority_class;
  }
  return row.policy.default_priority_class == kNormalClass ? "" : row.policy.default_priority_class;
}

Result<> set_default_class(Row row, Assignment given) {
  return only_account(row).map([&](Account* account) {
    account->default_priority_class = given.value == kClear ? "" : lower_case(given.value);
  });
}

std::string default_account(Row row) {
  if (row.member == nullptr) return {};
  std::string first;
  for (const Account& account : row.policy.accounts) {
    const auto member = std::ranges::find(account.members, row.member->user, &Member::user);
    if (member == account.members.end()) continue;
    if (member->is_default) return account.name;
    if (first.empty()) first = account.name;
  }
  return first;
}

Result<> set_default_account(Row row, Assignment given) {
  if (row.member == nullptr) return refuse("only a user has this");
  return make_default_account(row.policy, lower_case(given.value), row.member->user);
}

std::string admin_level(Row row) {
  if (row.member == nullptr) return {};
  const std::string& user = row.member->user;
  if (user == "root" || user == row.info.controller_user.name || contains(row.policy.administrators, user))
    return "Administrator";
  return contains(row.policy.operators, user) ? "Operator" : "None";
}

Result<> set_admin_level(Row row, Assignment given) {
  if (Keyword{admin_level(row), 1}.matches(given.value)) return {};
  return refuse(fmt::format("operators and administrators belong to {}", row.info.config_path),
                "edit that file and run 'scontrol reconfigure'");
}

// For a user, the accounts that they coordinate; for an account, its coordinators.
std::string coordination(Row row) {
  Names names;
  for (const Account& account : row.policy.accounts) {
    if (row.member == nullptr && &account != row.account) continue;
    for (const Account* above : lineage(row.policy, &account)) {
      if (row.member == nullptr) {
        names.insert(names.end(), above->coordinators.begin(), above->coordinators.end());
      } else if (contains(above->coordinators, row.member->user)) {
        names.push_back(account.name);
      }
    }
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return join(names, ",");
}

std::string description(Row row) {
  const std::string& text = row.qos != nullptr ? row.qos->description : row.account->description;
  return !text.empty() ? text : row.qos != nullptr ? row.qos->name : row.account->name;
}

Result<> set_description(Row row, Assignment given) {
  if (row.member != nullptr) return refuse("a user has none");
  (row.qos != nullptr ? row.qos->description : row.account->description) = lower_case(given.value);
  return {};
}

std::string organization(Row row) {
  if (row.account == nullptr) return {};
  const Account& account = *row.account;
  return !account.organization.empty() ? account.organization
         : account.parent.empty()      ? account.name
                                       : account.parent;
}

Result<> set_organization(Row row, Assignment given) {
  return only_account(row).map([&](Account* account) { account->organization = lower_case(given.value); });
}

Result<> set_parent(Row row, Assignment given) {
  const std::string parent = lower_case(given.value);
  if (find_named(row.policy.accounts, parent) == nullptr)
    return refuse(
        fmt::format("Parent account '{}' doesn't exist on cluster {}", parent, row.policy.cluster_name));
  return only_account(row).map(
      [&](Account* account) { account->parent = parent == kRootAccount ? "" : parent; });
}

template <std::string (*kShow)(const PriorityClass&, const Policy&)>
std::string of_class(Row row) {
  return row.qos == nullptr ? "" : kShow(*row.qos, row.policy);
}

template <Result<> (*kSet)(PriorityClass&, std::string_view)>
Result<> in_class(Row row, Assignment given) {
  return row.qos == nullptr ? refuse("only a QOS has this") : kSet(*row.qos, given.value);
}

constexpr std::array<std::string_view, 4> kPreemptModes{"requeue", "suspend", "cancel", "off"};

std::string priority(const PriorityClass& one, const Policy& /*policy*/) {
  return std::to_string(one.priority);
}
std::string usage_factor(const PriorityClass& one, const Policy& /*policy*/) {
  return fmt::format("{:.6f}", one.billing_factor / 1000.0);
}
std::string preempt_mode(const PriorityClass& one, const Policy& /*policy*/) {
  return std::string{one.when_preempted ? kPreemptModes.at(number(*one.when_preempted)) : "cluster"};
}
std::string grace(const PriorityClass& /*one*/, const Policy& policy) {
  return slurm::duration_text(policy.preemption.enabled ? policy.preemption.grace : Duration{});
}

Result<> set_priority(PriorityClass& one, std::string_view text) {
  return parse_whole_number(text == kClear ? "0" : text).map([&](std::uint32_t value) {
    one.priority = static_cast<std::int32_t>(value);
  });
}

Result<> set_usage_factor(PriorityClass& one, std::string_view text) {
  return parse_thousandths(text == kClear ? "1" : text, 1000).map([&](std::int64_t factor) {
    one.billing_factor = static_cast<std::uint32_t>(factor);
  });
}

Result<> set_preempt_mode(PriorityClass& one, std::string_view text) {
  std::vector<std::string_view> modes{kPreemptModes.begin(), kPreemptModes.end()};
  modes.emplace_back("cluster");
  return parse_choice(text, "a mode", modes).map([&](std::size_t place) {
    one.when_preempted =
        place < kPreemptModes.size() ? std::optional{static_cast<WhenPreempted>(place)} : std::nullopt;
  });
}

// A job past a limit on one job is always refused.
Result<> set_flags(PriorityClass& /*one*/, std::string_view text) {
  if (text.empty() || text == kClear || equal_ignoring_case(text, "DenyOnLimit")) return {};
  return refuse("Gangway supports only DenyOnLimit");
}

constexpr auto kRunning = &Limits::running_jobs;
constexpr auto kUnfinished = &Limits::unfinished_jobs;
constexpr auto kAtOnce = &Limits::at_once;
constexpr auto kWidest = &Limits::widest_job;

Amounts widest(Row row) { return nearest<kWidest>(row); }

// An abbreviation means the first that it fits.
constexpr auto kFields = std::to_array<Field>({
    {{"Accounts", 3}, "Account", 10, [](Row r) { return r.account != nullptr ? r.account->name : ""; }},
    {{"Acct", 4}, "Account", 10, [](Row r) { return r.account != nullptr ? r.account->name : ""; }},
    {{"AdminLevel", 2}, "Admin", 9, admin_level, set_admin_level},
    {{"Clusters", 3},
     "Cluster",
     10,
     [](Row r) { return std::string{cluster_or_own(r.cluster, r.policy.cluster_name)}; }},
    {{"ControlHost", 8}, "ControlHost", 15, [](Row r) { return r.info.controller_host; }},
    {{"ControlPort", 8}, "ControlPort", 12},
    {{"Coordinators", 3}, "Coord Accounts", 20, coordination},
    {{"DefaultAccount", 8}, "Def Acct", 10, default_account, set_default_account},
    {{"DefaultQOS", 8}, "Def QOS", 9, default_class, set_default_class},
    {{"Description", 3}, "Descr", 20, description, set_description},
    {{"Fairshare", 2}, "Share", 9, weight, set_weight},
    {{"Flags", 2}, "Flags", 40, nullptr, in_class<set_flags>},
    {{"GraceTime", 3}, "GraceTime", 10, of_class<grace>},
    {{"GrpCPUs", 7}, "GrpCPUs", 8, one_tres<at_once, kCpus>, set_one_tres<together, kAtOnce, kCpus>},
    {{"GrpCPUMins", 7}, "GrpCPUMins", 11, nullptr, set_cpu_budget},
    {{"GrpJobs", 4}, "GrpJobs", 7, total_jobs<kRunning>, set_jobs<together, kRunning>},
    {{"GrpMemory", 4}, "GrpMem", 7, one_tres<at_once, kMemory>, set_one_tres<together, kAtOnce, kMemory>},
    {{"GrpNodes", 4}, "GrpNodes", 8, one_tres<at_once, kNodes>, set_one_tres<together, kAtOnce, kNodes>},
    {{"GrpSubmitJobs", 4}, "GrpSubmit", 9, total_jobs<kUnfinished>, set_jobs<together, kUnfinished>},
    {{"GrpTRES", 7}, "GrpTRES", 13, tres<at_once>, set_tres<together, kAtOnce>},
    {{"GrpTRESMins", 8}, "GrpTRESMins", 13, budget, set_budget},
    {{"GrpTRESRunMins", 8}, "GrpTRESRunMins", 13},
    {{"GrpWall", 4}, "GrpWall", 11},
    {{"MaxCPUs", 7}, "MaxCPUs", 8, one_tres<widest, kCpus>, set_one_tres<together, kWidest, kCpus>},
    {{"MaxCPUsPerJob", 11}, "MaxCPUs", 8, one_tres<widest, kCpus>, set_one_tres<together, kWidest, kCpus>},
    {{"MaxCPUsPerUser", 11},
     "MaxCPUsPU",
     9,
     one_tres<each_at_once, kCpus>,
     set_one_tres<each, kAtOnce, kCpus>},
    {{"MaxCPUMinsPerJob", 7}, "MaxCPUMins", 11},
    {{"MaxJobs", 4}, "MaxJobs", 7, each_jobs<kRunning>, set_jobs<each, kRunning>},
    {{"MaxJobsPerUser", 8}, "MaxJobsPU", 9, each_jobs<kRunning>, set_jobs<each, kRunning>},
    {{"MaxJobsPU", 9}, "MaxJobsPU", 9, each_jobs<kRunning>, set_jobs<each, kRunning>},
    {{"MaxJobsPerAccount", 11}, "MaxJobsPA", 9},
    {{"MaxJobsPA", 9}, "MaxJobsPA", 9},
    {{"MaxNodesPerJob", 4}, "MaxNodes", 8, one_tres<widest, kNodes>, set_one_tres<together, kWidest, kNodes>},
    {{"MaxNodesPerUser", 12},
     "MaxNodesPU",
     10,
     one_tres<each_at_once, kNodes>,
     set_one_tres<each, kAtOnce, kNodes>},
    {{"MaxSubmitJobs", 4}, "MaxSubmit", 9, each_jobs<kUnfinished>, set_jobs<each, kUnfinished>},
    {{"MaxSubmitJobsPerUser", 14}, "MaxSubmitPU", 11, each_jobs<kUnfinished>, set_jobs<each, kUnfinished>},
    {{"MaxSubmitJobsPU", 15}, "MaxSubmitPU", 11, each_jobs<kUnfinished>, set_jobs<each, kUnfinished>},
    {{"MaxSubmitPU", 11}, "MaxSubmitPU", 11, each_jobs<kUnfinished>, set_jobs<each, kUnfinished>},
    {{"MaxSubmitJobsPerAccount", 17}, "MaxSubmitPA", 11},
    {{"MaxSubmitPA", 11}, "MaxSubmitPA", 11},
    {{"MaxTRESPerJob", 7}, "MaxTRES", 13, tres<widest>, set_tres<together, kWidest>},
    {{"MaxTRESMinsPerJob", 8}, "MaxTRESMins", 13},
    {{"MaxTRESPerNode", 11}, "MaxTRESPerNode", 14},
    {{"MaxTRESPerUser", 11}, "MaxTRESPU", 13, tres<each_at_once>, set_tres<each, kAtOnce>},
    {{"MaxTRESPU", 9}, "MaxTRESPU", 13, tres<each_at_once>, set_tres<each, kAtOnce>},
    {{"MaxTRESPerAccount", 11}, "MaxTRESPA", 13},
    {{"MaxTRESPA", 9}, "MaxTRESPA", 13},
    {{"MaxWallDurationPerJob", 4}, "MaxWall", 11, wall, set_wall},
    {{"MinTRESPerJob", 4}, "MinTRES", 13},
    {{"Names", 1},
     "Name",
     10,
     [](Row r) {
       return r.qos != nullptr ? r.qos->name : r.member != nullptr ? r.member->user : r.account->name;
     }},
    {{"Organizations", 1}, "Org", 20, organization, set_organization},
    {{"ParentName", 4},
     "ParentName",
     10,
     [](Row r) { return std::string{is_account(r) ? parent_name(*r.account) : ""}; },
     set_parent},
    {{"Partitions", 4}, "Partition", 10},
    {{"Preempt", 7}, "Preempt", 10},
    {{"PreemptExemptTime", 8}, "PreemptExemptTime", 19},
    {{"PreemptMode", 8}, "PreemptMode", 11, of_class<preempt_mode>, in_class<set_preempt_mode>},
    {{"Priority", 3}, "Priority", 10, of_class<priority>, in_class<set_priority>},
    {{"QOSLevel", 1}, "QOS", 20, classes, set_classes},
    {{"RPC", 1}, "RPC", 5},
    {{"Shares", 2}, "Share", 9, weight, set_weight},
    {{"Users", 1}, "User", 10, [](Row r) { return r.member != nullptr ? r.member->user : ""; }},
    {{"UsageFactor", 6}, "UsageFactor", 11, of_class<usage_factor>, in_class<set_usage_factor>},
    {{"UsageThreshold", 6}, "UsageThres", 10},
});

struct Entity {
  Keyword keyword;
  Kind kind;
};

constexpr auto kEntities = std::to_array<Entity>({{{"users", 1}, Kind::User},
                                                  {{"accounts", 2}, Kind::Account},
                                                  {{"acct", 4}, Kind::Account},
                                                  {{"associations", 2}, Kind::Association},
                                                  {{"clusters", 2}, Kind::Cluster},
                                                  {{"coordinators", 2}, Kind::Coordinator},
                                                  {{"qos", 1}, Kind::Qos}});

}  // namespace

const Kind* find_kind(std::string_view typed) {
  const Entity* entity = scontrol::find_keyword(kEntities, typed);
  return entity == nullptr ? nullptr : &entity->kind;
}

const Field* find_field(std::string_view typed) { return scontrol::find_keyword(kFields, typed); }

Result<> apply_setting(const Subject& subject, std::string_view word) {
  auto [key, value] = scontrol::Setting{word};
  Assignment given{value.value_or("")};
  if (key.ends_with('+') || key.ends_with('-')) {
    given.how = key.back();
    key.remove_suffix(1);
  }
  const Field* field = find_field(key);
  if (field == nullptr || !value) return refuse(fmt::format(" Unknown option: {}", word));
  if (field->set == nullptr && given.value == kClear) return {};
  if (field->set == nullptr || (given.how != '=' && field->set != set_classes && field->heading != "Flags"))
    return refuse(fmt::format(" Gangway does not support {}", word));
  return field->set(subject, given).map_error([&](Error error) {
    error.place = fmt::format(" {:.80}", word);
    return error;
  });
}

}  // namespace gangway::cli::sacctmgr
