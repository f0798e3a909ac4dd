#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/common/options.h"
#include "cli/common/policy_edit.h"
#include "cli/common/terminal.h"
#include "cli/native/account_listing.h"
#include "cli/native/account_settings.h"
#include "cli/native/answers.h"
#include "cli/native/commands.h"
#include "model/policy_syntax.h"

namespace gangway::cli {
namespace {

using Words = std::span<const std::string>;

struct Settings {
  bool json = false;
  bool no_header = false;
  bool help = false;
};

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"json", 0, "", "print JSON"}, set_flag<Settings, &Settings::json>},
    {{"no-header", 0, "", "leave out the headings"}, set_flag<Settings, &Settings::no_header>},
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

constexpr std::string_view kUsage =
    R"(Usage: gangway account [list [NAME...]]       the tree, with shares and usage
       gangway account show NAME...            their settings
       gangway account add NAME [KEY=VALUE...]
       gangway account set NAME KEY=VALUE...
       gangway account remove NAME...
       gangway account members [NAME]          with their shares and usage
       gangway account members NAME add|set|remove USER... [KEY=VALUE...]

The keys are those of an account or a member in gangway.yaml, and KEY= takes one back to its
default. A USER may be @GROUP, or * for everyone. Accounts that the file defines are changed there.

  gangway account add optics parent=physics members=ada,@optics weight=2 budget=5000
  gangway account set optics limits.at_once=cpus=64,gpu=2 each_user.running_jobs=10
  gangway account members optics add grace default=true

)";

Result<Account*> existing(Policy& policy, const std::string& name) {
  Account* account = find_to_edit(policy.accounts, lower_case(name));
  if (account == nullptr) return fail(no_such_account(policy, name));
  return account;
}

// Those who stay keep their own settings.
Result<> set_members(Account& account, std::string_view list) {
  return parse_access_list(list).map([&](const AccessList& users) {
    std::erase_if(account.members, [&](const Member& member) { return !contains(users, member.user); });
    for (const std::string& user : users) {
      if (std::ranges::count(account.members, user, &Member::user) == 0)
        account.members.push_back({.user = user});
    }
  });
}

Result<> set_account(Policy& policy, Words words) {
  constexpr std::string_view kMembers = "members=";
  const Result<Account*> account = existing(policy, words.front());
  if (!account) return fail(account.error());
  for (const std::string_view word : words.subspan(1)) {
    Result<> applied = word.starts_with(kMembers) ? set_members(**account, word.substr(kMembers.size()))
                                                  : apply_setting(**account, word);
    if (!applied) return applied;
  }
  return {};
}

Result<> add_account(Policy& policy, Words words) {
  const Result<std::string> name = parse_caseless_name(words.front());
  if (!name) return fail(name.error());
  if (find_named(policy.accounts, *name) != nullptr) {
    return fail(Fault::Invalid, fmt::format("there is already an account '{}'", *name),
                "change it with gangway account set");
  }
  policy.accounts.push_back({.name = *name});
  return set_account(policy, words);
}

Result<> remove_accounts(Policy& policy, Words names) {
  for (const std::string& name : names) {
    const Result<Account*> account = existing(policy, name);
    if (!account) return fail(account.error());
    if ((*account)->name == kRootAccount) return fail(Fault::Invalid, "the root account cannot be removed");
    policy.accounts.erase(policy.accounts.begin() + (*account - policy.accounts.data()));
  }
  return {};
}

enum class MemberVerb : std::uint8_t { Add, Set, Remove };

Result<> change_member(Policy& policy, Account& account, MemberVerb verb, const std::string& user,
                       Words settings) {
  auto member = std::ranges::find(account.members, user, &Member::user);
  if (member == account.members.end()) {
    if (verb != MemberVerb::Add) {
      return fail(Fault::Invalid, fmt::format("'{:.80}' is not listed in account '{}'", user, account.name),
                  "see gangway account members " + account.name);
    }
    member = account.members.insert(member, {.user = user});
  }
  if (verb == MemberVerb::Remove) {
    account.members.erase(member);
    return {};
  }
  const bool was_default = member->is_default;
  for (const std::string& word : settings) {
    if (auto applied = apply_setting(*member, word); !applied) return applied;
  }
  return member->is_default && !was_default ? make_default_account(policy, account.name, user) : Result<>{};
}

Result<> change_members(Policy& policy, Words words) {
  const Result<Account*> account = existing(policy, words[0]);
  if (!account) return fail(account.error());
  const auto verb = parse_choice(words[1], "what to do with members", {"add", "set", "remove"});
  if (!verb) return fail(verb.error());
  std::vector<std::string> lists;
  std::vector<std::string> settings;
  for (const std::string& word : words.subspan(2)) (contains(word, '=') ? settings : lists).push_back(word);
  const Result<AccessList> users = parse_access_list(join(lists, ","));
  if (!users) return fail(users.error());
  if (users->empty()) return fail(Fault::Invalid, "no user is named", "see gangway account --help");
  for (const std::string& user : *users) {
    if (auto changed = change_member(policy, **account, static_cast<MemberVerb>(*verb), user, settings);
        !changed)
      return changed;
  }
  return {};
}

Result<> account(int argc, char** argv) {
  Settings settings;
  const auto operands = read_options(argc, argv, kOptions, settings);
  if (!operands) return fail(operands.error());
  if (settings.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  const std::string verb = operands->empty() ? "list" : lower_case(operands->front());
  const auto known = parse_choice(verb, "a command", {"list", "show", "add", "set", "remove", "members"});
  if (!known) return fail(known.error());
  const Words words = Words{*operands}.subspan(operands->empty() ? 0 : 1);

  Client client;
  const auto list = [&](AccountListing listing) {
    std::vector<std::string> names(words.size());
    std::ranges::transform(words, names.begin(), lower_case);
    return print_accounts(client, listing, names, settings.json, !settings.no_header);
  };
  if (verb == "list") return list(AccountListing::Tree);
  if (verb == "show") return list(AccountListing::Settings);
  if (verb == "members" && words.size() < 2) return list(AccountListing::Members);
  if (words.empty()) return fail(Fault::Invalid, "no account is named", "see gangway account --help");
  if (verb == "set" && words.size() == 1)
    return fail(Fault::Invalid, "nothing is set", "add KEY=VALUE, like weight=2");
  return change_accounts(client, verb, words);
}

}  // namespace

Result<> change_accounts(Client& client, std::string_view verb, Words words) {
  const auto change = verb == "add"      ? add_account
                      : verb == "set"    ? set_account
                      : verb == "remove" ? remove_accounts
                                         : change_members;
  return edit_policy(client, [&](PolicyDraft& draft) { return change(draft.policy, words); });
}

int account_main(int argc, char** argv) { return exit_status("gangway account", account(argc, argv)); }

}  // namespace gangway::cli
