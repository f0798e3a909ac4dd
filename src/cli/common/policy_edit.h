#pragma once

// What the commands that show and change accounts, priority classes and reservations share.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "client/client.h"

namespace gangway::cli {

// With the root account and the normal class, which exist whether or not anyone has defined them.
Policy with_built_ins(Policy policy);

template <class Named>
Named* find_to_edit(std::vector<Named>& all, std::string_view name) {
  for (Named& one : all) {
    if (one.name == name) return &one;
  }
  return nullptr;
}

// Empty for the root.
std::string_view parent_name(const Account& account);
// The root first, then depth first and by name, each with its depth. The policy must have its built-ins.
std::vector<std::pair<Account*, std::size_t>> account_tree(Policy& policy);
// A user has one default account. Fails unless they are a member of this one by name.
Result<> make_default_account(Policy& policy, std::string_view account, std::string_view user);

struct PolicyDraft {
  const wire::ClusterInfo& info;
  // To be changed at will: what then differs from the cluster's is sent.
  Policy policy;
  bool ignore_jobs = false;
  bool allow_overlap = false;
};

// Makes the changes all at once, or none. `change` runs again whenever someone else came between. A change to
// what the file owns is refused.
Result<> edit_policy(Client& client, const std::function<Result<>(PolicyDraft&)>& change);

}  // namespace gangway::cli
