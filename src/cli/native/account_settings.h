#pragma once

// An account's and a member's settings under their keys in gangway.yaml, as KEY=VALUE.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "cli/common/json.h"
#include "model/account.h"

namespace gangway::cli {

// An empty value takes the setting back to its default.
Result<> apply_setting(Account& account, std::string_view word);
Result<> apply_setting(Member& member, std::string_view word);

// Those that are not at their defaults, in forms that `apply_setting` takes.
std::vector<std::pair<std::string, std::string>> settings_of(const Account& account);
std::vector<std::pair<std::string, std::string>> settings_of(const Member& member);

// {"cpus": 64, "memory": BYTES, "nodes": "25%"}.
Json amounts_json(const Amounts& amounts);
Json limits_json(const Limits& limits);

}  // namespace gangway::cli
