#pragma once

#include "cli/common/json.h"
#include "client/client.h"

namespace gangway::cli {

// What `gangway clusters --json` prints.
Result<Json> clusters_json(Client& client);

}  // namespace gangway::cli
