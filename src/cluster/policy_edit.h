#pragma once

// The policy in force: the file's, with what commands have added.

#include "cluster/state.h"
#include "model/commands.h"

namespace gangway::cluster {

// After a change in the file's policy or in the additions.
void adopt_policy(ClusterState& state);
Result<Done> edit_policy(ClusterState& state, const Caller& caller, EditPolicy command);

}  // namespace gangway::cluster
