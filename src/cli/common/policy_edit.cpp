#include "cli/common/policy_edit.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace gangway::cli {
namespace {

// Each lost race means that another edit went through, so this is far beyond any real crowd.
constexpr int kMostTries = 1000;

template <class Named>
Result<> compare(std::string_view kind, const std::string& file, const std::vector<Named>& before,
                 std::vector<Named>& after, std::vector<Named>& changed, std::vector<std::string>& removed) {
  const auto refuse = [&](const Named& one) {
    if (one.owner == Owner::Kubernetes)
      return fail(Fault::Invalid, fmt::format("{} '{}' belongs to Kubernetes", kind, one.name),
                  "change its object with kubectl");
    return fail(Fault::Invalid, fmt::format("{} '{}' belongs to {}", kind, one.name, file),
                "edit that file and run 'scontrol reconfigure'");
  };
  std::map<std::string_view, const Named*> left;
  for (const Named& one : before) left.emplace(one.name, &one);
  for (Named& one : after) {
    if (const auto old = left.extract(one.name)) {
      if (*old.mapped() == one) continue;
      if (old.mapped()->owner != Owner::Command) return refuse(*old.mapped());
    }
    one.owner = Owner::Command;
    changed.push_back(std::move(one));
  }
  for (const auto& [name, one] : left) {
    if (one->owner != Owner::Command) return refuse(*one);
    removed.emplace_back(name);
  }
  return {};
}

Result<> try_edit(Client& client, const std::function<Result<>(PolicyDraft&)>& change) {
  const auto info = client.call(wire::DescribeCluster{.with_nodes = false});
  if (!info) return fail(info.error());
  const Policy before = with_built_ins(info->cluster.policy);
  PolicyDraft draft{*info, before};
  if (auto changed = change(draft); !changed) return changed;

  EditPolicy edit{.revision = info->cluster.revision,
                  .ignore_jobs = draft.ignore_jobs,
                  .allow_overlap = draft.allow_overlap};
  const std::string& file = info->config_path;
  Policy& after = draft.policy;
  return compare("account", file, before.accounts, after.accounts, edit.accounts, edit.removed_accounts)
      .and_then([&] {
        return compare("priority class", file, before.priority_classes, after.priority_classes,
                       edit.priority_classes, edit.removed_priority_classes);
      })
      .and_then([&] {
        return compare("reservation", file, before.reservations, after.reservations, edit.reservations,
                       edit.removed_reservations);
      })
      .and_then([&]() -> Result<> {
        const bool is_empty = edit.accounts.empty() && edit.priority_classes.empty() &&
                              edit.reservations.empty() && edit.removed_accounts.empty() &&
                              edit.removed_priority_classes.empty() && edit.removed_reservations.empty();
        return is_empty ? Result<>{} : client.call(std::move(edit)).map([](Done) {});
      });
}

}  // namespace

Policy with_built_ins(Policy policy) {
  if (find_named(policy.accounts, kRootAccount) == nullptr) {
    policy.accounts.push_back({.name = std::string{kRootAccount},
                               .description = "default root account",
                               .organization = std::string{kRootAccount},
                               .owner = Owner::Command});
  }
  if (find_named(policy.priority_classes, kNormalClass) == nullptr) {
    policy.priority_classes.insert(
        policy.priority_classes.begin(),
        {.name = std::string{kNormalClass}, .description = "Normal QOS default", .owner = Owner::Command});
  }
  return policy;
}

std::string_view parent_name(const Account& account) {
  if (account.name == kRootAccount) return {};
  return account.parent.empty() ? kRootAccount : std::string_view{account.parent};
}

std::vector<std::pair<Account*, std::size_t>> account_tree(Policy& policy) {
  std::map<std::string_view, std::map<std::string_view, Account*, std::greater<>>> children;
  for (Account& account : policy.accounts) children[parent_name(account)][account.name] = &account;
  std::vector<std::pair<Account*, std::size_t>> tree;
  std::vector<std::pair<Account*, std::size_t>> ahead{{find_to_edit(policy.accounts, kRootAccount), 0}};
  while (!ahead.empty()) {
    const auto [account, depth] = tree.emplace_back(ahead.back());
    ahead.pop_back();
    for (const auto& [name, child] : children[account->name]) ahead.emplace_back(child, depth + 1);
  }
  return tree;
}

Result<> make_default_account(Policy& policy, std::string_view account, std::string_view user) {
  bool is_member = false;
  for (Account& one : policy.accounts) {
    for (Member& member : one.members) {
      if (member.user != user) continue;
      member.is_default = one.name == account;
      is_member = is_member || member.is_default;
    }
  }
  if (is_member) return {};
  return fail(Fault::Invalid, fmt::format("{} is not a member of account '{:.80}'", user, account),
              "add them to it first");
}

Result<> edit_policy(Client& client, const std::function<Result<>(PolicyDraft&)>& change) {
  for (int tries = 1;; ++tries) {
    Result<> edited = try_edit(client, change);
    if (edited || edited.error().fault != Fault::Stale || tries == kMostTries) return edited;
  }
}

}  // namespace gangway::cli
