#include "wire/calls.h"

#include "wire/event_schemas.h"
#include "wire/policy_schemas.h"
#include "wire/record_schemas.h"

namespace gangway::wire {

template <>
struct Schema<JobSpec> : Fields<&JobSpec::kind, &JobSpec::name, &JobSpec::request, &JobSpec::program,
                                &JobSpec::rules, &JobSpec::dependencies, &JobSpec::held, &JobSpec::not_before,
                                &JobSpec::array_indices, &JobSpec::array_throttle> {};

template <>
struct Schema<JobRef> : Fields<&JobRef::id, &JobRef::indices, &JobRef::step> {};
template <>
struct Schema<JobFilter>
    : Fields<&JobFilter::jobs, &JobFilter::users, &JobFilter::groups, &JobFilter::names,
             &JobFilter::partitions, &JobFilter::accounts, &JobFilter::priority_classes,
             &JobFilter::reservations, &JobFilter::nodes, &JobFilter::states, &JobFilter::clusters> {};

template <>
struct Schema<SubmitJob> : Fields<&SubmitJob::spec, &SubmitJob::dry_run> {};
template <>
struct Schema<action::Cancel> : Fields<> {};
template <>
struct Schema<action::Signal> : Fields<&action::Signal::signal, &action::Signal::target> {};
template <>
struct Schema<action::Hold> : Fields<&action::Hold::as_user, &action::Hold::which> {};
template <>
struct Schema<action::Release> : Fields<&action::Release::which> {};
template <>
struct Schema<action::Requeue> : Fields<&action::Requeue::hold> {};
template <>
struct Schema<action::Suspend> : Fields<> {};
template <>
struct Schema<action::Resume> : Fields<> {};
template <>
struct Schema<action::MoveToTop> : Fields<> {};
template <>
struct Schema<action::Update> : Fields<&action::Update::changes> {};
template <>
struct Schema<ControlJobs> : Fields<&ControlJobs::filter, &ControlJobs::action> {};
template <>
struct Schema<StartStep> : Fields<&StartStep::job, &StartStep::spec> {};
template <>
struct Schema<ReleaseAllocation> : Fields<&ReleaseAllocation::job, &ReleaseAllocation::exit> {};
template <>
struct Schema<ControlNodes>
    : Fields<&ControlNodes::nodes, &ControlNodes::action, &ControlNodes::reason, &ControlNodes::comment,
             &ControlNodes::at_once, &ControlNodes::expects_reboot> {};

template <>
struct Schema<SubmitJobs::Entry> : Fields<&SubmitJobs::Entry::spec, &SubmitJobs::Entry::on_earlier> {};
template <>
struct Schema<SubmitJobs> : Fields<&SubmitJobs::jobs> {};
template <>
struct Schema<SubmitAll::Texts> : Fields<&SubmitAll::Texts::script, &SubmitAll::Texts::environment> {};
template <>
struct Schema<SubmitAll>
    : Fields<&SubmitAll::command, &SubmitAll::texts_of_jobs, &SubmitAll::texts, &SubmitAll::fingerprint> {};
template <>
struct Schema<IssueToken>
    : Fields<&IssueToken::name, &IssueToken::scope, &IssueToken::life, &IssueToken::user> {};
template <>
struct Schema<ListTokens> : Fields<&ListTokens::of_everyone> {};
template <>
struct Schema<RevokeTokens> : Fields<&RevokeTokens::ids> {};
template <>
struct Schema<DescribeCaller> : Fields<> {};
template <>
struct Schema<ReadEvents> : Fields<&ReadEvents::after, &ReadEvents::filter, &ReadEvents::waits> {};
template <>
struct Schema<ReadVitals> : Fields<> {};

template <>
struct Schema<CallKey> : Fields<&CallKey::value, &CallKey::resent> {};
template <>
struct Schema<Submit> : Fields<&Submit::command, &Submit::script, &Submit::environment> {};
template <>
struct Schema<RunStep> : Fields<&RunStep::command, &RunStep::environment, &RunStep::wait> {};
template <>
struct Schema<EditPolicy>
    : Fields<&EditPolicy::revision, &EditPolicy::accounts, &EditPolicy::priority_classes,
             &EditPolicy::reservations, &EditPolicy::removed_accounts, &EditPolicy::removed_priority_classes,
             &EditPolicy::removed_reservations, &EditPolicy::ignore_jobs, &EditPolicy::allow_overlap> {};
template <>
struct Schema<ExplainJob> : Fields<&ExplainJob::job> {};
template <>
struct Schema<ListShares> : Fields<> {};
template <>
struct Schema<ViewDetail> : Fields<&ViewDetail::estimates, &ViewDetail::priority_parts> {};
template <>
struct Schema<ListJobs>
    : Fields<&ListJobs::filter, &ListJobs::with_steps, &ListJobs::detail, &ListJobs::after> {};
template <>
struct Schema<ListHistory>
    : Fields<&ListHistory::filter, &ListHistory::with_steps, &ListHistory::all_attempts, &ListHistory::since,
             &ListHistory::until, &ListHistory::after> {};
template <>
struct Schema<AwaitJob> : Fields<&AwaitJob::job> {};
template <>
struct Schema<WatchJob> : Fields<&WatchJob::job, &WatchJob::attach> {};
template <>
struct Schema<FetchTexts> : Fields<&FetchTexts::job> {};
template <>
struct Schema<DescribeCluster> : Fields<&DescribeCluster::with_nodes> {};
template <>
struct Schema<FindUsers> : Fields<&FindUsers::users, &FindUsers::with_logins> {};
template <>
struct Schema<Reload> : Fields<> {};
template <>
struct Schema<LocateSteps> : Fields<&LocateSteps::job> {};
template <>
struct Schema<InviteHosts> : Fields<&InviteHosts::role, &InviteHosts::life> {};
template <>
struct Schema<RevokeHosts> : Fields<&RevokeHosts::names> {};
template <>
struct Schema<ProvisionHosts> : Fields<&ProvisionHosts::name, &ProvisionHosts::nodes> {};
template <>
struct Schema<RevokeCredential> : Fields<&RevokeCredential::name> {};
template <>
struct Schema<ListHosts> : Fields<> {};
template <>
struct Schema<ReportUsage> : Fields<&ReportUsage::filter, &ReportUsage::since, &ReportUsage::until,
                                    &ReportUsage::by, &ReportUsage::period> {};
template <>
struct Schema<ReportEfficiency> : Fields<&ReportEfficiency::filter, &ReportEfficiency::since,
                                         &ReportEfficiency::until, &ReportEfficiency::most_rows> {};
template <>
struct Schema<ReportFailures> : Fields<&ReportFailures::filter, &ReportFailures::since,
                                       &ReportFailures::until, &ReportFailures::most_rows> {};
template <>
struct Schema<ReportAudit>
    : Fields<&ReportAudit::users, &ReportAudit::since, &ReportAudit::until, &ReportAudit::job,
             &ReportAudit::node, &ReportAudit::words, &ReportAudit::newest_first, &ReportAudit::most_rows,
             &ReportAudit::cursor> {};
template <>
struct Schema<ClientMessage>
    : Fields<&ClientMessage::version, &ClientMessage::key, &ClientMessage::call, &ClientMessage::token> {};

GANGWAY_CODEC(ClientMessage);

}  // namespace gangway::wire
