#pragma once

// Whether a job may enter the queue, and on what terms.

#include "cluster/state.h"
#include "model/commands.h"

namespace gangway::cluster {

Result<Admitted> submit(ClusterState& state, const Caller& caller, SubmitJob& command);
Result<JobId> submit(ClusterState& state, const Caller& caller, SubmitJobs& command);

// Checks a waiting job's request, new or changed, and works out its terms.
Result<> admit(ClusterState& state, const Caller& caller, Job& job);

// Of Rules; zero is not given.
Result<> check_times_given(const ClusterState& state, const Caller& caller, Duration cpu_time,
                           Duration expected_run);

// Refuses numbers that no cluster has, before any arithmetic on them can overflow.
Result<> check_bounds(const Group& group);
Result<> check_length(Duration length, std::string_view what);
Result<> check_name(std::string_view name);

}  // namespace gangway::cluster
