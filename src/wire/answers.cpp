#include "wire/calls.h"
#include "wire/record_schemas.h"

namespace gangway::wire {

template <class Reply>
struct Schema<Answer<Reply>> : Fields<&Answer<Reply>::error, &Answer<Reply>::more, &Answer<Reply>::reply> {};

template <>
struct Schema<JobView> : Fields<&JobView::job, &JobView::reason, &JobView::priority, &JobView::expected_start,
                                &JobView::nodes_in_question> {};

template <>
struct Schema<NodeView>
    : Fields<&NodeView::node, &NodeView::connected, &NodeView::labels, &NodeView::partitions,
             &NodeView::allocated, &NodeView::jobs, &NodeView::has_completing_job, &NodeView::last_busy,
             &NodeView::load_hundredths, &NodeView::free_memory> {};

template <>
struct Schema<Partition> : Fields<&Partition::name, &Partition::nodes, &Partition::is_default,
                                  &Partition::state, &Partition::default_time, &Partition::max_time,
                                  &Partition::default_memory_per_cpu, &Partition::max_nodes> {};
template <>
struct Schema<NodeSettings> : Fields<&NodeSettings::names, &NodeSettings::labels> {};
template <>
struct Schema<Policy>
    : Fields<&Policy::cluster_name, &Policy::partitions, &Policy::nodes, &Policy::operators,
             &Policy::kill_grace, &Policy::node_timeout, &Policy::keep_ended, &Policy::max_array_tasks,
             &Policy::requeue_by_default, &Policy::backfill, &Policy::requeue_delay> {};

template <>
struct Schema<Done> : Fields<> {};
template <>
struct Schema<Admitted>
    : Fields<&Admitted::id, &Admitted::expected_start, &Admitted::partition, &Admitted::slots> {};
template <>
struct Schema<JobFailure> : Fields<&JobFailure::job, &JobFailure::error> {};
template <>
struct Schema<Controlled> : Fields<&Controlled::count, &Controlled::failures> {};
template <>
struct Schema<StartedStep> : Fields<&StartedStep::job, &StartedStep::step, &StartedStep::stream_addresses> {};
template <>
struct Schema<ClusterView> : Fields<&ClusterView::policy, &ClusterView::nodes, &ClusterView::next_job> {};

template <>
struct Schema<JobPage> : Fields<&JobPage::now, &JobPage::jobs, &JobPage::steps, &JobPage::unknown> {};
template <>
struct Schema<Ending> : Fields<&Ending::total, &Ending::failed, &Ending::worst> {};
template <>
struct Schema<JobTexts> : Fields<&JobTexts::script, &JobTexts::environment> {};
template <>
struct Schema<ClusterInfo>
    : Fields<&ClusterInfo::cluster, &ClusterInfo::now, &ClusterInfo::controller_started,
             &ClusterInfo::controller_host, &ClusterInfo::controller_version, &ClusterInfo::config_path,
             &ClusterInfo::controller_user, &ClusterInfo::caller, &ClusterInfo::caller_is_operator> {};
template <>
struct Schema<FoundUsers> : Fields<&FoundUsers::users> {};

GANGWAY_CODEC(Answer<Done>);
GANGWAY_CODEC(Answer<Admitted>);
GANGWAY_CODEC(Answer<Controlled>);
GANGWAY_CODEC(Answer<StartedStep>);
GANGWAY_CODEC(Answer<JobPage>);
GANGWAY_CODEC(Answer<JobView>);
GANGWAY_CODEC(Answer<Ending>);
GANGWAY_CODEC(Answer<JobTexts>);
GANGWAY_CODEC(Answer<ClusterInfo>);
GANGWAY_CODEC(Answer<FoundUsers>);

}  // namespace gangway::wire
