#pragma once

// What the site makes of a request: its account, priority class, partitions and defaults.

#include "cluster/state.h"

namespace gangway::cluster {

// For a new job, or a waiting one whose request has changed. Access is checked only to what the job does not
// have already. An operator's change may take it past access lists and its partition's time limit.
Result<> set_terms(ClusterState& state, const Caller& caller, Job& job);

}  // namespace gangway::cluster
