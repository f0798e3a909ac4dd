#pragma once

// A job from the scheduler's decision to the release of its last node.

#include "cluster/state.h"

namespace gangway::cluster {

void start_job(ClusterState& state, sched::Start decision);
// Makes a started job's slots taken: at its start, or when the state is loaded.
void occupy(ClusterState& state, Record& record);

// Decides how the job ends and tells its steps to stop. A waiting job ends at once. Nothing happens if its
// end is decided already. `outcome.end` defaults to now.
void stop_job(ClusterState& state, Record& record, Outcome outcome);
// Frees the nodes on which a Completing job has nothing left, and ends it once that is all of them.
void wind_down(ClusterState& state, Record& record);
// The same for pods, and only on their driver's word.
void finish_pods(ClusterState& state, Record& record);
// Takes note of a step's end, which may be the job's.
void step_ended(ClusterState& state, Record& record, const Step& step, StopCause cause);
// A job that runs to its own end then counts as out of memory, whatever its exit.
void note_out_of_memory(ClusterState& state, Record& record, std::string detail);
// Its limit or its grace period has ended.
void time_is_up(ClusterState& state, Record& record);
// The job's node has failed, or was taken down under it.
void fail_with_node(ClusterState& state, Record& record, std::string detail);

// Begins the next attempt of an ended job.
void requeue_ended(ClusterState& state, Record& record, Duration delay);

void suspend(ClusterState& state, Record& record);
void resume(ClusterState& state, Record& record);
// After a change of a started job's limit or clock.
void retime(ClusterState& state, Record& record);

// How a job ends when a node has stopped one of its steps for using too much; empty for any other cause.
std::optional<Outcome> excess_of(const Job& job, StopCause cause);
// Why a stopping job's steps are told to stop.
StopCause stop_cause_of(const Job& job);

}  // namespace gangway::cluster
