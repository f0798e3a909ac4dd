#pragma once

// Cancelling, signalling, holding and the other things that people do to jobs.

#include "cluster/state.h"
#include "model/commands.h"

namespace gangway::cluster {

Result<Controlled> control_jobs(ClusterState& state, const Caller& caller, const ControlJobs& command,
                                const UpdateRule& rule);
Result<Done> release_allocation(ClusterState& state, const Caller& caller, const ReleaseAllocation& command);

}  // namespace gangway::cluster
