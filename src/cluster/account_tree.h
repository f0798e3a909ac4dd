#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/account.h"

namespace gangway::cluster {

// An index over the policy's accounts, which must outlast it.
class AccountTree {
 public:
  AccountTree() = default;
  explicit AccountTree(const std::vector<Account>& accounts);

  // Each is null where nothing is defined, as the root need not be.
  [[nodiscard]] const Account* find(std::string_view name) const;
  [[nodiscard]] const Account* parent(const Account& account) const;
  // By Terms::account. A job of a removed account is in the root.
  [[nodiscard]] const Account* of_job(std::string_view name) const;

  // Whether the account, by Terms::account, is one of these or lies below one.
  [[nodiscard]] bool is_within_any(std::string_view name, const std::vector<std::string>& ancestors) const;
  // In the policy's order, those that name the user and then those that name a group or everyone.
  [[nodiscard]] std::vector<const Account*> open_to(const std::string& user) const;
  // Of this account or one above it.
  [[nodiscard]] bool is_coordinator(const Caller& caller, const Account* account) const;

 private:
  std::unordered_map<std::string_view, const Account*> by_name_;
  std::unordered_map<std::string_view, std::vector<const Account*>> by_member_;
  std::vector<const Account*> with_groups_;
};

}  // namespace gangway::cluster
