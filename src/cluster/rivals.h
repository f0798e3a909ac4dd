#pragma once

// Jobs of which only one is to run.

#include "cluster/state.h"

namespace gangway::cluster {

// Completes the rivals that a waiting job names with theirs, and notes which of them runs.
Result<> admit_rivals(const ClusterState& state, const Job& job, Dependencies& dependencies);
// Makes it a rival of each of its own.
void link_rivals(ClusterState& state, const Job& job);
// After it has started, been put back or ended. They change in the same commit as it does.
void tell_rivals(ClusterState& state, const Job& job);

}  // namespace gangway::cluster
