#pragma once

#include "cluster/state.h"

// The steps in which a job's nodes are checked and prepared for it, and tidied after it.
namespace gangway::cluster {

// Otherwise its one node makes the quick checks as it starts the script, which saves a round trip.
bool needs_preparing(const ClusterState& state, const Job& job);
void launch_prolog(ClusterState& state, const Job& job);
// Every node is ready.
void prolog_passed(ClusterState& state, Record& record);
// Nothing of the user's has run, so the job goes back to its place whether or not it may be requeued.
// `is_suspect` says that the job itself may be the cause.
void call_off_start(ClusterState& state, Record& record, std::string detail, bool is_suspect);

bool awaits_epilog(const ClusterState& state, const Job& job);
// False if none of its nodes is left to run it.
bool launch_epilog(ClusterState& state, Record& record);

}  // namespace gangway::cluster
