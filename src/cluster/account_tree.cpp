#include "cluster/account_tree.h"

#include "base/text.h"

namespace gangway::cluster {

AccountTree::AccountTree(const std::vector<Account>& accounts) {
  for (const Account& account : accounts) {
    by_name_[account.name] = &account;
    for (const Member& member : account.members) {
      auto& list =
          member.user == "*" || member.user.starts_with('@') ? with_groups_ : by_member_[member.user];
      if (list.empty() || list.back() != &account) list.push_back(&account);
    }
  }
}

const Account* AccountTree::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

const Account* AccountTree::parent(const Account& account) const {
  return account.name == kRootAccount ? nullptr : of_job(account.parent);
}

const Account* AccountTree::of_job(std::string_view name) const {
  const Account* account = find(name);
  return account != nullptr ? account : find(kRootAccount);
}

bool AccountTree::is_within_any(std::string_view name, const std::vector<std::string>& ancestors) const {
  if (contains(ancestors, name) || contains(ancestors, kRootAccount)) return true;
  for (const Account* account = find(name); account != nullptr; account = parent(*account)) {
    if (contains(ancestors, account->name)) return true;
  }
  return false;
}

std::vector<const Account*> AccountTree::open_to(const std::string& user) const {
  const auto named = by_member_.find(user);
  std::vector<const Account*> accounts =
      named == by_member_.end() ? std::vector<const Account*>{} : named->second;
  accounts.insert(accounts.end(), with_groups_.begin(), with_groups_.end());
  return accounts;
}

bool AccountTree::is_coordinator(const Caller& caller, const Account* account) const {
  while (account != nullptr && !admits(account->coordinators, caller)) account = parent(*account);
  return account != nullptr;
}

}  // namespace gangway::cluster
