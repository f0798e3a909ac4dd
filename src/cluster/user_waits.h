#pragma once

// Jobs that have their nodes, where a launch waits for the user directory. A batch job's clock stands
// meanwhile.

#include <string>
#include <vector>

#include "cluster/state.h"

namespace gangway::cluster {

// `steps` are all that wait on the node.
void note_user_waits(ClusterState& state, const std::string& node, const std::vector<StepKey>& steps);
std::vector<std::string> nodes_awaiting_user(const ClusterState& state, const Job& job);
// Gives back the time that the job's script has waited. False if it does not wait.
bool make_up_for_user_wait(ClusterState& state, Record& record);

}  // namespace gangway::cluster
