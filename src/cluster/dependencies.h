#pragma once

#include <vector>

#include "base/result.h"
#include "cluster/state.h"

namespace gangway::cluster {

std::vector<JobId> forgotten_targets(const ClusterState& state, const Dependencies& dependencies);
void remember_fates(ClusterState& state, const std::vector<Fate>& fates);
// As asked, less whatever a client claims about their status. Each target must exist.
Result<Dependencies> admit_dependencies(const ClusterState& state, Dependencies asked);
// Fails if `job` would come to wait for itself.
Result<> check_no_cycle(const ClusterState& state, const Job& job, const Dependencies& dependencies);

// Gives the tasks of a range whose counterparts in another array have ended records of their own. False if
// the range stays as it was.
bool split_by_corresponding_tasks(ClusterState& state, Record& record);
// Decides the terms that can be decided. A decision stands, whatever becomes of the target later.
void update_dependencies(ClusterState& state, Record& record);

void start_watching(ClusterState& state, Record& record);
void stop_watching(ClusterState& state, Record& record);
// Unsettles whoever waits for this job, which has just started or ended.
void wake_dependents(ClusterState& state, const Job& job);
// Unsettles the singleton that may be first now that this job has ended or given up its name.
void wake_namesakes(ClusterState& state, const Job& job);

}  // namespace gangway::cluster
