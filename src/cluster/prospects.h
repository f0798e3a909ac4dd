#pragma once

// What listings and `gangway why` say of a job that waits for the nodes of a group.

#include "cluster/state.h"

namespace gangway::cluster {

// For a job in the line, after the scheduler's own diagnosis, which takes nodes that are off to be down.
void add_prospect(const ClusterState& state, const Record& record, JobView& view);
void explain_prospect(const ClusterState& state, const Record& record, Explanation& explanation);
// When a new job could have these slots. kNever unless they only lack machines; caps are left aside.
Instant start_on_demand(const ClusterState& state, const std::vector<Slot>& slots);

}  // namespace gangway::cluster
