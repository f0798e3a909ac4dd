#pragma once

#include <memory>

#include "kube/options.h"
#include "net/loop.h"

namespace gangway::kube {

// The webhook of a replica that does not lead, which follows the queues by itself so as to answer as the
// leader would. It serves until the result is destroyed.
Result<std::shared_ptr<void>> start_standby_webhook(net::Loop& loop, const Options& options);

}  // namespace gangway::kube
