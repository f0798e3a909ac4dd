#pragma once

// Jobs that are bound to a reservation: those that end with theirs, and those that make one.

#include "cluster/state.h"

namespace gangway::cluster {

// When a waiting job is cancelled because its reservation is over; kNever if it is not.
Instant expiry_of(const ClusterState& state, const Job& job);
// After reservations have changed: such jobs expire at other times, and running ones get other limits.
void follow_reservations(ClusterState& state);

// Whether the caller may have this job's nodes reserved.
Result<> check_may_reserve(const ClusterState& state, const Caller& caller, const Job& job);
// For a running job with Rules::reserves_its_nodes. The scheduler is configured anew.
void reserve_nodes_of(ClusterState& state, Record& record);

}  // namespace gangway::cluster
