#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "model/policy.h"

namespace gangway {

// A fault that lies between a policy's entries, and the entry to name for it.
struct PolicyFault {
  // The list's key in gangway.yaml, such as "accounts", and the entry's name.
  std::string list;
  std::string name;
  Error error;
  // The entry's key that is at fault, if it is one key.
  std::string key;
};

// Whether its accounts form a tree, and every name in it stands for something. A file that defines no
// accounts may name any, since commands may make them later; likewise for priority classes. With `is_whole`
// the policy has commands' additions, and theirs are the names that are looked up.
std::optional<PolicyFault> check_policy(const Policy& policy, bool is_whole);

}  // namespace gangway
