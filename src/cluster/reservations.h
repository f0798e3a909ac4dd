#pragma once

#include "cluster/state.h"
#include "model/commands.h"

namespace gangway::cluster {

// Checks the command's reservations against nodes, jobs and one another, and picks nodes where it gave a
// count.
Result<> settle_reservations(const ClusterState& state, EditPolicy& command);

}  // namespace gangway::cluster
