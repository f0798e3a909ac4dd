#pragma once

// Launches inside an attempt, and the orders that nodes get for them.

#include <string>
#include <vector>

#include "cluster/state.h"
#include "model/commands.h"

namespace gangway::cluster {

std::vector<Step*> live_steps(ClusterState& state, const Job& job);

void launch(ClusterState& state, const Job& job, Step planned);
void launch_script(ClusterState& state, const Job& job);
Result<StartedStep> start_step(ClusterState& state, const Caller& caller, StartStep command);
// What a client needs in order to reach the step.
StartedStep locate(const ClusterState& state, const Job& job, Step step);
// Makes a step known as running on its nodes: at its start, or when the state is loaded.
Step& track_step(ClusterState& state, Step step);
void signal_job(ClusterState& state, const Job& job, std::uint32_t signal, SignalTarget target);
void stop_step(ClusterState& state, Step& step, StopCause cause);
// A node's word that its part of a step is gone.
void step_exited(ClusterState& state, NodeRecord& node, const StepExited& exit);
// Gives back what a Completing job holds on the node, if it has no processes left there.
void free_if_vacated(ClusterState& state, const Job& job, const std::string& node);

LaunchStep launch_of(const ClusterState& state, const Job& job, const Step& step);
AdjustStep adjustment_of(const ClusterState& state, const Job& job, const Step& step);
// To each node that still runs a part of it.
void order_for_step(ClusterState& state, const Step& step, const NodeOrder& order);

}  // namespace gangway::cluster
