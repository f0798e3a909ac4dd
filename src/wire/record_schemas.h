#pragma once

// The records that are stored as well as sent. A change here is a change of the store's format.

#include "model/commands.h"
#include "model/enrolment.h"
#include "model/job.h"
#include "model/node.h"
#include "model/step.h"
#include "wire/schema.h"

namespace gangway::wire {

template <>
struct Schema<Error> : Fields<&Error::fault, &Error::place, &Error::problem, &Error::fix> {};

template <>
struct Schema<DeviceCount> : Fields<&DeviceCount::kind, &DeviceCount::model, &DeviceCount::count> {};
template <>
struct Schema<Resources> : Fields<&Resources::cpus, &Resources::memory, &Resources::devices> {};
template <>
struct Schema<PoolCount> : Fields<&PoolCount::name, &PoolCount::count> {};

template <>
struct Schema<CountRange> : Fields<&CountRange::min, &CountRange::max> {};
template <>
struct Schema<Group>
    : Fields<&Group::tasks, &Group::nodes, &Group::tasks_per_node, &Group::per_task, &Group::per_node,
             &Group::total, &Group::memory_per_cpu, &Group::memory_per_gpu, &Group::cpus_per_gpu,
             &Group::tasks_per_gpu, &Group::all_memory, &Group::overcommit, &Group::spread, &Group::sharing,
             &Group::constraint, &Group::preference, &Group::required_nodes, &Group::excluded_nodes,
             &Group::filter, &Group::apart, &Group::alike_in, &Group::clusters> {};
template <>
struct Schema<Request> : Fields<&Request::groups, &Request::partitions, &Request::account,
                                &Request::priority_class, &Request::reservation, &Request::time_limit,
                                &Request::min_time, &Request::pools, &Request::nice> {};
template <>
struct Schema<Terms> : Fields<&Terms::partitions, &Terms::account, &Terms::priority_class, &Terms::time_limit,
                              &Terms::default_memory_per_cpu> {};

template <>
struct Schema<DialectRecord::Entry> : Fields<&DialectRecord::Entry::key, &DialectRecord::Entry::value> {};
template <>
struct Schema<DialectRecord> : Fields<&DialectRecord::entries> {};
template <>
struct Schema<Program>
    : Fields<&Program::dialect, &Program::command, &Program::arguments, &Program::work_dir, &Program::input,
             &Program::output, &Program::error, &Program::append, &Program::umask,
             &Program::login_environment, &Program::submit_dir, &Program::submit_host, &Program::submit_line,
             &Program::comment, &Program::record, &Program::script_digest, &Program::environment_digest,
             &Program::launch_address> {};

template <>
struct Schema<User> : Fields<&User::name, &User::uid, &User::group, &User::gid> {};

template <>
struct Schema<Dependency>
    : Fields<&Dependency::kind, &Dependency::target, &Dependency::index, &Dependency::delay,
             &Dependency::status, &Dependency::target_is_array, &Dependency::due> {};
template <>
struct Schema<Dependencies>
    : Fields<&Dependencies::terms, &Dependencies::any_is_enough, &Dependencies::targets_must_run,
             &Dependencies::awaited, &Dependencies::rivals, &Dependencies::running_rival> {};

template <>
struct Schema<DeviceIds> : Fields<&DeviceIds::kind, &DeviceIds::ids> {};
template <>
struct Schema<Slot> : Fields<&Slot::node, &Slot::group, &Slot::tasks, &Slot::resources, &Slot::cpu_ids,
                             &Slot::device_ids, &Slot::released, &Slot::host> {};
template <>
struct Schema<ExitStatus> : Fields<&ExitStatus::code, &ExitStatus::signal> {};
template <>
struct Schema<Usage> : Fields<&Usage::user_cpu, &Usage::system_cpu, &Usage::peak_memory, &Usage::read,
                              &Usage::written, &Usage::peak_job_memory, &Usage::gpu_time,
                              &Usage::peak_gpu_memory, &Usage::peak_address_space, &Usage::session> {};
template <>
struct Schema<Displacement>
    : Fields<&Displacement::by, &Displacement::why, &Displacement::action, &Displacement::due> {};
template <>
struct Schema<Stretch> : Fields<&Stretch::end, &Stretch::is_suspended, &Stretch::resources, &Stretch::nodes> {
};
template <>
struct Schema<Attempt>
    : Fields<&Attempt::partition, &Attempt::start, &Attempt::slots, &Attempt::suspended_for,
             &Attempt::suspended_since, &Attempt::worst_step_exit, &Attempt::usage, &Attempt::billing,
             &Attempt::displacement, &Attempt::priority, &Attempt::is_backfill, &Attempt::is_preparing,
             &Attempt::epilog_has_begun, &Attempt::out_of_memory, &Attempt::cluster, &Attempt::stretches> {};
template <>
struct Schema<Outcome> : Fields<&Outcome::state, &Outcome::end, &Outcome::exit, &Outcome::worst_step_exit,
                                &Outcome::usage, &Outcome::cancelled_by_uid, &Outcome::could_not_start,
                                &Outcome::requeue, &Outcome::detail, &Outcome::excess> {};

template <>
struct Schema<Warning> : Fields<&Warning::signal, &Warning::lead, &Warning::target> {};
template <>
struct Schema<Rules>
    : Fields<&Rules::may_requeue, &Rules::cancel_if_dependency_fails, &Rules::warning, &Rules::deadline,
             &Rules::retries, &Rules::retry_delay, &Rules::cpu_time, &Rules::expected_run,
             &Rules::ends_with_reservation, &Rules::reserves_its_nodes> {};
template <>
struct Schema<Holds> : Fields<&Holds::by_user, &Holds::by_operator, &Holds::by_platform, &Holds::by_system> {
};
template <>
struct Schema<ArrayPart>
    : Fields<&ArrayPart::array, &ArrayPart::indices, &ArrayPart::is_task, &ArrayPart::throttle,
             &ArrayPart::count, &ArrayPart::min, &ArrayPart::max, &ArrayPart::step> {};
template <>
struct Schema<Job> : Fields<&Job::id, &Job::attempt, &Job::kind, &Job::state, &Job::holds, &Job::name,
                            &Job::user, &Job::request, &Job::terms, &Job::program, &Job::rules,
                            &Job::dependencies, &Job::array, &Job::fixed_priority, &Job::next_step,
                            &Job::submitted, &Job::not_before, &Job::eligible, &Job::run, &Job::outcome,
                            &Job::predicted, &Job::displacements, &Job::false_starts, &Job::retries_used> {};

template <>
struct Schema<StepSpec>
    : Fields<&StepSpec::name, &StepSpec::shape, &StepSpec::distribution, &StepSpec::plane_size,
             &StepSpec::node_of_rank, &StepSpec::relative_node, &StepSpec::overlap, &StepSpec::exact,
             &StepSpec::no_devices, &StepSpec::time_limit, &StepSpec::program> {};
template <>
struct Schema<StepKey> : Fields<&StepKey::job, &StepKey::attempt, &StepKey::step> {};
template <>
struct Schema<Step> : Fields<&Step::key, &Step::state, &Step::spec, &Step::start, &Step::slots, &Step::ranks,
                             &Step::outcome> {};

template <>
struct Schema<Stray> : Fields<&Stray::kind, &Stray::device, &Stray::pid, &Stray::program, &Stray::user> {};
template <>
struct Schema<NodeSpec>
    : Fields<&NodeSpec::name, &NodeSpec::capacity, &NodeSpec::sockets, &NodeSpec::threads_per_core,
             &NodeSpec::host_name, &NodeSpec::architecture, &NodeSpec::operating_system,
             &NodeSpec::agent_version, &NodeSpec::booted, &NodeSpec::agent_started, &NodeSpec::stream_address,
             &NodeSpec::numa_nodes, &NodeSpec::unenforced, &NodeSpec::checks_health, &NodeSpec::strays> {};
template <>
struct Schema<Roll> : Fields<&Roll::phase, &Roll::begun, &Roll::at_once, &Roll::expects_reboot, &Roll::user,
                             &Roll::was_wiped> {};
template <>
struct Schema<Enrolment>
    : Fields<&Enrolment::id, &Enrolment::name, &Enrolment::role, &Enrolment::joined, &Enrolment::expires,
             &Enrolment::revoked, &Enrolment::credential, &Enrolment::address, &Enrolment::nodes> {};
template <>
struct Schema<GroupMachine>
    : Fields<&GroupMachine::group, &GroupMachine::phase, &GroupMachine::since, &GroupMachine::begun,
             &GroupMachine::busy_until, &GroupMachine::stop, &GroupMachine::stop_timeout, &GroupMachine::cost,
             &GroupMachine::failure, &GroupMachine::failures, &GroupMachine::failed_at,
             &GroupMachine::retry_at> {};
template <>
struct Schema<Node>
    : Fields<&Node::spec, &Node::spool_id, &Node::drained, &Node::down, &Node::lost, &Node::reason,
             &Node::reason_user, &Node::reason_time, &Node::comment, &Node::drained_by_check,
             &Node::suspicion, &Node::roll, &Node::pod_of, &Node::machine> {};

// Only sent, but in calls and in answers alike.
template <>
struct Schema<JobChanges>
    : Fields<&JobChanges::name, &JobChanges::comment, &JobChanges::time_limit, &JobChanges::time_limit_change,
             &JobChanges::may_requeue, &JobChanges::array_throttle, &JobChanges::record,
             &JobChanges::min_time, &JobChanges::not_before, &JobChanges::deadline, &JobChanges::dependencies,
             &JobChanges::partitions, &JobChanges::groups, &JobChanges::account, &JobChanges::priority_class,
             &JobChanges::reservation, &JobChanges::nice, &JobChanges::priority, &JobChanges::work_dir,
             &JobChanges::input, &JobChanges::output, &JobChanges::error, &JobChanges::pools,
             &JobChanges::adds_dependencies, &JobChanges::cpu_time, &JobChanges::expected_run,
             &JobChanges::reserves_its_nodes, &JobChanges::also_if_ended> {};

}  // namespace gangway::wire
