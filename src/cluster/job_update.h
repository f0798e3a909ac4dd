#pragma once

// Changing a job after its submission.

#include "cluster/state.h"
#include "model/commands.h"

namespace gangway::cluster {

// The job as it would be, if the caller may change it so. The state's jobs stay as they are.
Result<Job> with_changes(ClusterState& state, const Caller& caller, Job job, const JobChanges& changes);
// The record keeps its number and its part of an array.
void replace_job(ClusterState& state, Record& record, Job changed);
void set_throttle(ClusterState& state, JobId array, std::uint32_t throttle);
void set_record_entries(Job& job, const DialectRecord& entries);

}  // namespace gangway::cluster
