#pragma once

#include <string>
#include <vector>

#include "cli/common/json.h"
#include "client/client.h"

namespace gangway::cli {

// `gangway node groups`: those that are named, or all.
Result<> print_node_groups(const std::vector<std::string>& names, bool as_json);
Result<Json> node_groups_json(Client& client, const std::vector<std::string>& names);

}  // namespace gangway::cli
