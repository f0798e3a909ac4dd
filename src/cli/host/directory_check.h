#pragma once

#include <vector>

#include "cli/host/checkup.h"
#include "client/client.h"

namespace gangway::cli {

// Of this host's name services. If one has failed, any other lookup might hang.
std::vector<Finding> check_name_services();
// Of the controller's lookups and its submit hook.
std::vector<Finding> check_site_services(Client& client, const Policy& policy);

}  // namespace gangway::cli
