#pragma once

// Running jobs giving way to others.

#include "cluster/state.h"
#include "sched/decision.h"

namespace gangway::cluster {

// Warns the job and starts its grace period, or suspends it.
void displace(ClusterState& state, const Job& by, const sched::Victim& victim);

// Whether it has had its warning and is still to be stopped.
bool is_in_grace(const Job& job);
// How such a job ends, at the end of its grace period or by exiting within it.
Outcome displaced_outcome(const Job& job);

}  // namespace gangway::cluster
