#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/account.h"

namespace gangway {

// These accounts, and all that lie below any of them.
inline std::set<std::string, std::less<>> with_accounts_below(const std::vector<std::string>& tops,
                                                              const std::vector<Account>& accounts) {
  std::set<std::string, std::less<>> found{tops.begin(), tops.end()};
  for (std::size_t known = 0; std::exchange(known, found.size()) != found.size();) {
    for (const Account& account : accounts) {
      if (found.contains(account.parent)) found.insert(account.name);
    }
  }
  return found;
}

}  // namespace gangway
