#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace gangway::cli {

// `gangway node groups`: those that are named, or all.
Result<> print_node_groups(const std::vector<std::string>& names, bool as_json);

}  // namespace gangway::cli
