#include "wire/answer_schema.h"
#include "wire/execution_schemas.h"
#include "wire/policy_schemas.h"
#include "wire/record_schemas.h"

namespace gangway::wire {

template <>
struct Schema<Rate> : Fields<&Rate::resource, &Rate::thousandths> {};
template <>
struct Schema<Partition>
    : Fields<&Partition::name, &Partition::nodes, &Partition::is_default, &Partition::state,
             &Partition::default_time, &Partition::max_time, &Partition::default_memory_per_cpu,
             &Partition::max_nodes, &Partition::tier, &Partition::when_preempted, &Partition::users,
             &Partition::accounts, &Partition::priority_classes, &Partition::limits, &Partition::each_user,
             &Partition::narrowest_job, &Partition::billing, &Partition::routes, &Partition::keep_free_nodes,
             &Partition::keep_free_for, &Partition::flavored_resources, &Partition::sharing> {};
template <>
struct Schema<NodeSettings>
    : Fields<&NodeSettings::names, &NodeSettings::labels, &NodeSettings::priority, &NodeSettings::data_sets,
             &NodeSettings::cpu, &NodeSettings::gpu_model, &NodeSettings::devices,
             &NodeSettings::reserved_cpus, &NodeSettings::reserved_memory, &NodeSettings::hide_gpus> {};
template <>
struct Schema<PlacementSet> : Fields<&PlacementSet::name, &PlacementSet::nodes> {};
template <>
struct Schema<Placement> : Fields<&Placement::sets, &Placement::data_wait, &Placement::when_sets_are_full> {};
template <>
struct Schema<Ordering> : Fields<&Ordering::fair_share, &Ordering::width, &Ordering::short_run,
                                 &Ordering::most_credit, &Ordering::overdue> {};
template <>
struct Schema<Scheduling>
    : Fields<&Scheduling::order, &Scheduling::half_life, &Scheduling::predictor, &Scheduling::reserved_jobs,
             &Scheduling::plan_on, &Scheduling::backfill_order, &Scheduling::backfill_ageing> {};
template <>
struct Schema<Preemption>
    : Fields<&Preemption::enabled, &Preemption::action, &Preemption::signal, &Preemption::grace,
             &Preemption::worth_waiting, &Preemption::protected_for, &Preemption::most_times> {};
template <>
struct Schema<NodeGroup>
    : Fields<&NodeGroup::name, &NodeGroup::nodes, &NodeGroup::capacity, &NodeGroup::labels, &NodeGroup::cost,
             &NodeGroup::min_nodes, &NodeGroup::start, &NodeGroup::stop, &NodeGroup::start_timeout,
             &NodeGroup::stop_timeout, &NodeGroup::idle_timeout, &NodeGroup::backoff, &NodeGroup::boot_time> {
};
template <>
struct Schema<Elastic>
    : Fields<&Elastic::groups, &Elastic::max_nodes, &Elastic::max_cost, &Elastic::start_after> {};
template <>
struct Schema<Notifications> : Fields<&Notifications::mail_command, &Notifications::mail_domain,
                                      &Notifications::hook, &Notifications::timeout> {};
template <>
struct Schema<SubmitHook> : Fields<&SubmitHook::program, &SubmitHook::timeout, &SubmitHook::when_it_fails> {};
template <>
struct Schema<UserLimits> : Fields<&UserLimits::user, &UserLimits::limits> {};
template <>
struct Schema<MemberCluster>
    : Fields<&MemberCluster::name, &MemberCluster::kubeconfig, &MemberCluster::context,
             &MemberCluster::is_managing, &MemberCluster::nodes, &MemberCluster::cost,
             &MemberCluster::data_sets, &MemberCluster::trouble> {};
template <>
struct Schema<Policy>
    : Fields<&Policy::cluster_name, &Policy::partitions, &Policy::nodes, &Policy::operators,
             &Policy::kill_grace, &Policy::node_timeout, &Policy::keep_ended, &Policy::max_array_tasks,
             &Policy::requeue_by_default, &Policy::backfill, &Policy::requeue_delay, &Policy::administrators,
             &Policy::accounts, &Policy::priority_classes, &Policy::default_priority_class,
             &Policy::require_account, &Policy::each_user, &Policy::users, &Policy::billing, &Policy::pools,
             &Policy::reservations, &Policy::scheduling, &Policy::placement, &Policy::preemption,
             &Policy::zone, &Policy::execution, &Policy::listen, &Policy::certificate_life,
             &Policy::reservers, &Policy::leader_timeout, &Policy::elastic, &Policy::clusters,
             &Policy::cluster_timeout, &Policy::notifications, &Policy::submit_hook> {};

template <>
struct Schema<NodeView>
    : Fields<&NodeView::node, &NodeView::connected, &NodeView::labels, &NodeView::partitions,
             &NodeView::allocated, &NodeView::jobs, &NodeView::has_completing_job, &NodeView::last_busy,
             &NodeView::load_hundredths, &NodeView::free_memory, &NodeView::priority, &NodeView::reservation,
             &NodeView::in_maintenance, &NodeView::cluster> {};
template <>
struct Schema<ClusterView> : Fields<&ClusterView::policy, &ClusterView::nodes, &ClusterView::next_job,
                                    &ClusterView::revision, &ClusterView::pools_in_use> {};
template <>
struct Schema<ClusterInfo>
    : Fields<&ClusterInfo::cluster, &ClusterInfo::now, &ClusterInfo::controller_started,
             &ClusterInfo::controller_host, &ClusterInfo::controller_version, &ClusterInfo::config_path,
             &ClusterInfo::controller_user, &ClusterInfo::caller, &ClusterInfo::caller_is_operator,
             &ClusterInfo::caller_groups> {};

template <>
struct Schema<Share> : Fields<&Share::account, &Share::user, &Share::depth, &Share::weight, &Share::share,
                              &Share::usage_part, &Share::factor, &Share::usage, &Share::spent,
                              &Share::running_jobs, &Share::in_use, &Share::is_removed> {};
template <>
struct Schema<Shares> : Fields<&Shares::rows> {};

GANGWAY_CODEC(Answer<ClusterInfo>);
GANGWAY_CODEC(Answer<Shares>);

}  // namespace gangway::wire
