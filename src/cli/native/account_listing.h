#pragma once

#include <string>
#include <vector>

#include "client/client.h"

namespace gangway::cli {

enum class AccountListing : std::uint8_t { Tree, Settings, Members };

// Of the named accounts, or of all. In a tree, each brings those below it.
Result<> print_accounts(Client& client, AccountListing listing, const std::vector<std::string>& names,
                        bool as_json, bool with_headings);

Error no_such_account(const Policy& policy, std::string_view name);

}  // namespace gangway::cli
