#pragma once

#include <optional>
#include <string_view>

#include "model/policy.h"

namespace gangway::sim {

// The policy with the settings of "fcfs", "easy", "easy++" or "default" in place of its own order and
// backfill. Empty for any other name.
std::optional<Policy> with_preset(Policy policy, std::string_view name);

}  // namespace gangway::sim
