#pragma once

// The actions of `gangway node` for nodes that join at every boot.

#include <string>
#include <vector>

#include "base/result.h"

namespace gangway::cli {

// Prints the file for the nodes' image.
Result<> provision_nodes(std::string credential, std::vector<std::string> nodes);
Result<> print_credentials(bool as_json);
// Says which of these hosts, which have been revoked, can join again.
void warn_of_credentials(const std::vector<std::string>& hosts);

}  // namespace gangway::cli
