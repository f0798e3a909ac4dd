// `add`, `modify` and `delete`.

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "cli/common/policy_edit.h"
#include "cli/common/terminal.h"
#include "cli/slurm/sacctmgr_commands.h"
#include "model/policy_syntax.h"

namespace gangway::cli::sacctmgr {
namespace {

using scontrol::Words;
using Names = std::vector<std::string>;
// What a change has to say of itself, a line at a time.
using Report = Result<Names>;

tl::unexpected<Error> refuse(std::string text) { return fail(Fault::Invalid, std::move(text)); }

bool is_confirmed() {
  constexpr int kPatienceMs = 30'000;
  print("Would you like to commit changes? (You have 30 seconds to decide)\n(N/y): ");
  flush_output();
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  std::array<char, 64> answer{};
  return ::poll(&input, 1, kPatienceMs) > 0 && ::read(STDIN_FILENO, answer.data(), answer.size()) > 0 &&
         (answer[0] == 'y' || answer[0] == 'Y');
}

Result<> commit(const Options& options, const std::function<Report(PolicyDraft&)>& change) {
  if (options.read_only) return refuse("Can't run this command in readonly mode.");
  Client client;
  Names lines;
  bool has_asked = false;
  const auto print_report = [&] {
    for (const std::string& line : lines) print_line(printable(line));
  };
  Result<> done = edit_policy(client, [&](PolicyDraft& draft) -> Result<> {
    Report report = change(draft);
    if (!report) return fail(report.error());
    lines = std::move(*report);
    if (options.immediate || std::exchange(has_asked, true)) return {};
    print_report();
    return is_confirmed() ? Result<>{} : refuse(" Changes Discarded");
  });
  if (done && !has_asked && !options.quiet) print_report();
  return done;
}

struct Addition {
  // Its names, and for a user or a coordinator the accounts.
  Conditions names;
  Names settings;
};

Result<Addition> read_addition(Kind kind, Words words) {
  Addition addition{Conditions{kind}};
  for (const std::string& word : words) {
    const auto [key, value] = scontrol::Setting{word};
    const Field* field = find_field(key);
    if (!value && equal_ignoring_case(key, "set")) continue;
    if (value && (field == nullptr || !contains(split("Name User Account Cluster", ' '), field->heading))) {
      addition.settings.push_back(word);
    } else if (auto added = addition.names.add(word); !added) {
      return fail(added.error());
    }
  }
  return addition;
}

Result<> apply_settings(const Subject& subject, const Names& settings) {
  for (const std::string& word : settings) {
    if (auto applied = apply_setting(subject, word); !applied) return applied;
  }
  return {};
}

Result<> check_cluster(const Conditions& conditions, const Policy& policy) {
  for (const std::string& name : conditions.wanted("Cluster")) {
    if (!equal_ignoring_case(name, policy.cluster_name))
      return refuse(fmt::format(
          " This cluster '{}' doesn't exist.\n        Its name is cluster_name in gangway.yaml.", name));
  }
  return {};
}

Result<Account*> existing_account(Policy& policy, const std::string& name) {
  Account* account = find_to_edit(policy.accounts, name);
  if (account != nullptr) return account;
  return refuse(fmt::format(
      " This account '{}' doesn't exist.\n        Contact your admin to add this account.", name));
}

Report with_settings(Names lines, const Names& settings) {
  if (lines.size() == 1) return refuse(" Nothing new added.");
  if (!settings.empty()) lines.emplace_back(" Settings");
  for (const std::string& word : settings) {
    const auto [key, value] = scontrol::Setting{word};
    lines.push_back(fmt::format("  {:<15} = {}", key, value.value_or("")));
  }
  return lines;
}

// Accounts or priority classes.
template <class Named>
Report add_named(PolicyDraft& draft, std::vector<Named>& all, const Names& names, const Names& settings,
                 std::string title) {
  if (names.empty()) return refuse(" Need name of what to add.");
  Names lines{std::move(title)};
  for (const std::string& name : names) {
    if (auto checked = parse_name(name); !checked) return refuse(" " + checked.error().text());
    if (find_named(all, name) != nullptr) continue;
    Subject subject{draft.info, draft.policy};
    std::get<Named*&>(std::tie(subject.account, subject.qos)) = &all.emplace_back(Named{.name = name});
    if (auto applied = apply_settings(subject, settings); !applied) return fail(applied.error());
    lines.push_back("  " + name);
  }
  return with_settings(std::move(lines), settings);
}

std::string association_line(const Subject& subject) {
  const std::string head = fmt::format("  C = {:<10} A = ", subject.policy.cluster_name);
  if (subject.member != nullptr)
    return fmt::format("{}{:<20} U = {:<9}", head, subject.account->name, subject.member->user);
  return fmt::format("{}{}{}{}", head, subject.account->name,
                     subject.account->name == kRootAccount ? "" : " of ", parent_name(*subject.account));
}

// Slurm would pass such a limit down.
void warn_of_accounts_below(const Subject& subject) {
  const std::string& name = subject.account->name;
  if (std::ranges::count(subject.policy.accounts, name, parent_name) == 0) return;
  print_error(
      fmt::format("sacctmgr: warning: limits on each user of {} do not hold in the accounts below it", name));
}

bool is_listed_anywhere(const Policy& policy, const std::string& user) {
  return std::ranges::any_of(policy.accounts, [&](const Account& account) {
    return std::ranges::count(account.members, user, &Member::user) > 0;
  });
}

Report add_users(PolicyDraft& draft, const Addition& addition) {
  Names accounts = addition.names.wanted("Account");
  for (const std::string& word : addition.settings) {
    const auto [key, value] = scontrol::Setting{word};
    if (accounts.empty() && find_field(key) == find_field("DefaultAccount")) accounts = {lower_case(*value)};
  }
  const Result<AccessList> users = parse_access_list(join(addition.names.wanted("User"), ","));
  if (!users) return refuse(" " + users.error().text());
  if (users->empty()) return refuse(" Need name of user to add.");
  if (accounts.empty()) return refuse(" Need name of account to add user to.");
  Names lines{" Associations ="};
  for (const std::string& user : *users) {
    std::vector<Account*> joined;
    for (const std::string& name : accounts) {
      const Result<Account*> account = existing_account(draft.policy, name);
      if (!account) return fail(account.error());
      if (std::ranges::count((*account)->members, user, &Member::user) > 0) continue;
      const bool is_first = !is_listed_anywhere(draft.policy, user);
      (*account)->members.push_back({.user = user, .is_default = is_first});
      joined.push_back(*account);
      lines.push_back(
          fmt::format("  U = {:<9} A = {:<10} C = {:<10}", user, name, draft.policy.cluster_name));
    }
    // Only now, since the default may be the last of them.
    for (Account* account : joined) {
      const Subject subject{draft.info, draft.policy, account, &account->members.back()};
      if (auto applied = apply_settings(subject, addition.settings); !applied) return fail(applied.error());
    }
  }
  return with_settings(std::move(lines), addition.settings);
}

Report change_coordinators(PolicyDraft& draft, const Conditions& names, bool adds) {
  const Names users = names.wanted("User");
  if (users.empty() || names.wanted("Account").empty())
    return refuse(" You need to specify a user list and an account list.");
  Names lines{adds ? " Adding Coordinator User(s)" : " Removing Coordinators with user name"};
  for (const std::string& user : users) lines.push_back("  " + user);
  lines.emplace_back(adds ? " To Account(s) and all sub-accounts" : " From Account(s)");
  for (const std::string& name : names.wanted("Account")) {
    const Result<Account*> account = existing_account(draft.policy, name);
    if (!account) return fail(account.error());
    AccessList& list = (*account)->coordinators;
    std::erase_if(list, [&](const std::string& entry) { return contains(users, entry); });
    if (adds) list.insert(list.end(), users.begin(), users.end());
    lines.push_back("  " + name);
  }
  return lines;
}

Report remove_users(const std::vector<Subject>& subjects, bool wholly) {
  Names lines{wholly ? " Deleting users..." : " Deleting user associations..."};
  std::vector<std::pair<Account*, std::string>> leaving;
  for (const Subject& subject : subjects) {
    const std::string line = wholly ? "  " + subject.member->user : association_line(subject);
    if (line != lines.back()) lines.push_back(line);
    leaving.emplace_back(subject.account, subject.member->user);
  }
  for (const auto& pair : leaving)
    std::erase_if(pair.first->members, [&](const Member& member) { return member.user == pair.second; });
  return lines;
}

// As in Slurm, the accounts below go too.
Report remove_accounts(Policy& policy, const std::vector<Subject>& subjects) {
  std::set<std::string, std::less<>> names;
  for (const Subject& subject : subjects) names.insert(subject.account->name);
  if (names.contains(kRootAccount)) return refuse(" You are not allowed to remove the root account.");
  for (const auto& [account, depth] : account_tree(policy)) {
    if (names.contains(account->parent)) names.insert(account->name);
  }
  std::erase_if(policy.accounts, [&](const Account& account) { return names.contains(account.name); });
  Names lines{" Deleting accounts..."};
  for (const std::string& name : names) lines.push_back("  " + name);
  return lines;
}

Report remove_classes(Policy& policy, const std::vector<Subject>& subjects) {
  Names names;
  for (const Subject& subject : subjects) names.push_back(subject.qos->name);
  if (contains(names, kNormalClass)) return refuse(" You are not allowed to remove the normal QOS.");
  std::erase_if(policy.priority_classes, [&](const PriorityClass& one) { return contains(names, one.name); });
  for (Account& account : policy.accounts) {
    if (account.owner != Owner::Command) continue;
    const auto erased = std::erase_if(account.priority_classes,
                                      [&](const std::string& name) { return contains(names, name); });
    // An empty list would open the parent's classes to it.
    if (erased > 0 && account.priority_classes.empty()) account.priority_classes.emplace_back(kNormalClass);
  }
  Names lines{" Deleting QOS(s)..."};
  for (const std::string& name : names) lines.push_back("  " + name);
  return lines;
}

}  // namespace

Result<> add(Kind kind, Words words, const Options& options) {
  const Result<Addition> addition = read_addition(kind, words);
  if (!addition) return fail(addition.error());
  return commit(options, [&](PolicyDraft& draft) -> Report {
    Policy& policy = draft.policy;
    const Conditions& names = addition->names;
    if (auto known = check_cluster(names, policy); !known) return fail(known.error());
    switch (kind) {
      case Kind::Account:
        return add_named(draft, policy.accounts, names.wanted("Account"), addition->settings,
                         " Adding Account(s)");
      case Kind::Qos:
        return add_named(draft, policy.priority_classes, names.wanted("Name"), addition->settings,
                         " Adding QOS(s)");
      case Kind::User: return add_users(draft, *addition);
      case Kind::Coordinator: return change_coordinators(draft, names, true);
      case Kind::Cluster:
        return refuse(fmt::format(" This cluster {} already exists.  Not adding.", policy.cluster_name));
      case Kind::Association: break;
    }
    return refuse("No valid entity in add command");
  });
}

Result<> modify(Kind kind, Words words, const Options& options) {
  if (kind == Kind::Coordinator) return refuse("No valid entity in modify command");
  Conditions conditions{kind};
  Names settings;
  bool is_setting = false;
  for (const std::string& word : words) {
    if (equal_ignoring_case(word, "set") || equal_ignoring_case(word, "where")) {
      is_setting = equal_ignoring_case(word, "set");
    } else if (is_setting) {
      settings.push_back(word);
    } else if (auto added = conditions.add(word); !added) {
      return added;
    }
  }
  if (settings.empty()) return refuse(" You didn't give me anything to set");
  if (conditions.empty() && kind != Kind::Cluster)
    return refuse(" You didn't set any conditions with 'WHERE'.");
  return commit(options, [&](PolicyDraft& draft) -> Report {
    Names lines{kind == Kind::Qos    ? " Modified qos..."
                : kind == Kind::User ? " Modified user associations..."
                                     : " Modified account associations..."};
    for (const Subject& subject : conditions.select(draft.info, draft.policy, kind != Kind::Account)) {
      const Limits each_user = subject.account != nullptr ? subject.account->each_user : Limits{};
      if (auto applied = apply_settings(subject, settings); !applied) return fail(applied.error());
      if (subject.account != nullptr && subject.account->each_user != each_user)
        warn_of_accounts_below(subject);
      lines.push_back(subject.qos != nullptr ? "  " + subject.qos->name : association_line(subject));
    }
    if (lines.size() == 1) return refuse(" Nothing modified");
    return lines;
  });
}

Result<> remove(Kind kind, Words words, const Options& options) {
  if (kind == Kind::Association || kind == Kind::Cluster) return refuse("No valid entity in delete command");
  Conditions conditions{kind};
  for (const std::string& word : words) {
    if (auto added = conditions.add(word); !added) return added;
  }
  if (conditions.empty()) return refuse(" No conditions given to remove, not executing.");
  return commit(options, [&](PolicyDraft& draft) -> Report {
    if (kind == Kind::Coordinator) return change_coordinators(draft, conditions, false);
    const std::vector<Subject> subjects = conditions.select(draft.info, draft.policy, kind == Kind::User);
    if (subjects.empty()) return refuse(" Nothing deleted");
    if (kind == Kind::User) return remove_users(subjects, conditions.wanted("Account").empty());
    return kind == Kind::Qos ? remove_classes(draft.policy, subjects)
                             : remove_accounts(draft.policy, subjects);
  });
}

}  // namespace gangway::cli::sacctmgr
