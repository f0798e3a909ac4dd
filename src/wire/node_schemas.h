#pragma once

#include "model/node_orders.h"
#include "wire/record_schemas.h"

namespace gangway::wire {

template <>
struct Schema<LaunchStep> : Fields<&LaunchStep::job, &LaunchStep::step, &LaunchStep::time_left,
                                   &LaunchStep::kill_grace, &LaunchStep::cluster_name> {};
template <>
struct Schema<StopStep> : Fields<&StopStep::key, &StopStep::cause> {};
template <>
struct Schema<SignalStep> : Fields<&SignalStep::key, &SignalStep::signal, &SignalStep::whole_tree> {};
template <>
struct Schema<AdjustStep> : Fields<&AdjustStep::key, &AdjustStep::time_left, &AdjustStep::suspended,
                                   &AdjustStep::cpu_time, &AdjustStep::cpu_time_used> {};
template <>
struct Schema<ForgetStep> : Fields<&ForgetStep::key> {};
template <>
struct Schema<CloseJob> : Fields<&CloseJob::job, &CloseJob::attempt> {};
template <>
struct Schema<RollNode> : Fields<&RollNode::roll, &RollNode::expects_reboot, &RollNode::was_wiped> {};
template <>
struct Schema<OutOfMemory> : Fields<&OutOfMemory::limit, &OutOfMemory::peak> {};
template <>
struct Schema<NodeHealth> : Fields<&NodeHealth::fault> {};
template <>
struct Schema<NodeStrays> : Fields<&NodeStrays::strays> {};
template <>
struct Schema<Rolled> : Fields<&Rolled::roll, &Rolled::failure> {};
template <>
struct Schema<StepExited> : Fields<&StepExited::key, &StepExited::exit, &StepExited::end, &StepExited::usage,
                                   &StepExited::stopped_for, &StepExited::lost, &StepExited::start_error,
                                   &StepExited::out_of_memory, &StepExited::node_fault,
                                   &StepExited::fault_is_from_check, &StepExited::fault_is_from_stray> {};
template <>
struct Schema<NodeReport> : Fields<&NodeReport::spec, &NodeReport::spool_id, &NodeReport::running,
                                   &NodeReport::exited, &NodeReport::open_jobs> {};

}  // namespace gangway::wire
