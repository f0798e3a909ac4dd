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
void call_off_start(ClusterState& state, Record& record, std::string detail, bool may_return = true);
// Once it has failed on several nodes, the job or its array may itself be the cause, and is held. False if
// the job has a client instead, and so must end.
bool count_prolog_failure(ClusterState& state, Record& record);
// A stray that comes with each of a job's starts, as one that the prolog makes, would turn it back for ever.
constexpr std::uint32_t kFalseStartsToHold = 10;
// Holds the job if this false start is one too many. False if it has a client instead, and so must end.
bool count_stray(ClusterState& state, Record& record);

bool can_run_hooks(const NodeRecord& record);
bool awaits_epilog(const ClusterState& state, const Job& job);
// False if none of its nodes is left to run it.
bool launch_epilog(ClusterState& state, Record& record);

}  // namespace gangway::cluster
