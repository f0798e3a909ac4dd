#pragma once

#include <string>

#include "client/client.h"

namespace gangway::api {

// In Prometheus's text format. They are the same for every user, who may all see the queue.
Result<std::string> metrics_text(Client& client);

}  // namespace gangway::api
