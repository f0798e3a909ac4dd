#include "wire/answer_schema.h"
#include "wire/record_schemas.h"

namespace gangway::wire {

template <>
struct Schema<LimitReached> : Fields<&LimitReached::scope, &LimitReached::name, &LimitReached::user,
                                     &LimitReached::measure, &LimitReached::resource, &LimitReached::limit,
                                     &LimitReached::used, &LimitReached::wanted, &LimitReached::promised> {};
template <>
struct Schema<PriorityParts>
    : Fields<&PriorityParts::base, &PriorityParts::tier, &PriorityParts::priority_class,
             &PriorityParts::guarantee, &PriorityParts::age, &PriorityParts::overdue,
             &PriorityParts::fair_share, &PriorityParts::width, &PriorityParts::short_run,
             &PriorityParts::nice, &PriorityParts::factor, &PriorityParts::predicted> {};
template <>
struct Schema<JobView> : Fields<&JobView::job, &JobView::reason, &JobView::priority, &JobView::expected_start,
                                &JobView::nodes_in_question, &JobView::limit, &JobView::priority_parts> {};
template <>
struct Schema<NodeVerdict>
    : Fields<&NodeVerdict::nodes, &NodeVerdict::count, &NodeVerdict::code, &NodeVerdict::text> {};
template <>
struct Schema<Advice> : Fields<&Advice::text, &Advice::changes> {};
template <>
struct Schema<Explanation>
    : Fields<&Explanation::now, &Explanation::view, &Explanation::message, &Explanation::promised_start,
             &Explanation::nodes, &Explanation::ahead_count, &Explanation::ahead, &Explanation::advice> {};

template <>
struct Schema<Done> : Fields<> {};
template <>
struct Schema<Admitted> : Fields<&Admitted::id, &Admitted::expected_start, &Admitted::partition,
                                 &Admitted::slots, &Admitted::cluster_name> {};
template <>
struct Schema<JobFailure> : Fields<&JobFailure::job, &JobFailure::error> {};
template <>
struct Schema<Controlled> : Fields<&Controlled::count, &Controlled::failures> {};
template <>
struct Schema<StartedStep>
    : Fields<&StartedStep::job, &StartedStep::step, &StartedStep::stream_addresses, &StartedStep::ticket> {};

template <>
struct Schema<JobPage>
    : Fields<&JobPage::now, &JobPage::jobs, &JobPage::steps, &JobPage::unknown, &JobPage::cluster_name> {};
template <>
struct Schema<Ending> : Fields<&Ending::total, &Ending::failed, &Ending::worst> {};
template <>
struct Schema<JobTexts> : Fields<&JobTexts::script, &JobTexts::environment> {};
template <>
struct Schema<UserLogin> : Fields<&UserLogin::home, &UserLogin::shell, &UserLogin::groups> {};
template <>
struct Schema<FoundUsers> : Fields<&FoundUsers::users, &FoundUsers::logins> {};

template <>
struct Schema<LocatedSteps> : Fields<&LocatedSteps::steps> {};
template <>
struct Schema<Invitation>
    : Fields<&Invitation::token, &Invitation::address, &Invitation::expires, &Invitation::others> {};
template <>
struct Schema<HostView> : Fields<&HostView::enrolment, &HostView::connected, &HostView::address> {};
template <>
struct Schema<Hosts> : Fields<&Hosts::hosts, &Hosts::credentials> {};

GANGWAY_CODEC(Answer<LocatedSteps>);
GANGWAY_CODEC(Answer<Invitation>);
GANGWAY_CODEC(Answer<Hosts>);
GANGWAY_CODEC(Answer<Done>);
GANGWAY_CODEC(Answer<Admitted>);
GANGWAY_CODEC(Answer<Controlled>);
GANGWAY_CODEC(Answer<StartedStep>);
GANGWAY_CODEC(Answer<JobPage>);
GANGWAY_CODEC(Answer<JobView>);
GANGWAY_CODEC(Answer<Ending>);
GANGWAY_CODEC(Answer<JobTexts>);
GANGWAY_CODEC(Answer<Explanation>);
GANGWAY_CODEC(Answer<FoundUsers>);

}  // namespace gangway::wire
