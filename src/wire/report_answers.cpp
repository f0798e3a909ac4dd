#include "model/report.h"
#include "model/run_record.h"
#include "wire/answer_schema.h"
#include "wire/record_schemas.h"

namespace gangway::wire {

// Stored.
template <>
struct Schema<RunRecord>
    : Fields<&RunRecord::job, &RunRecord::user, &RunRecord::account, &RunRecord::partition,
             &RunRecord::priority_class, &RunRecord::start, &RunRecord::waited, &RunRecord::stretches,
             &RunRecord::pools, &RunRecord::billing, &RunRecord::cpus_busy, &RunRecord::gpus_busy,
             &RunRecord::cluster> {};

template <>
struct Schema<ResourceTime> : Fields<&ResourceTime::high, &ResourceTime::low> {};
template <>
struct Schema<NamedTime> : Fields<&NamedTime::name, &NamedTime::time> {};
template <>
struct Schema<UsageTotals>
    : Fields<&UsageTotals::started, &UsageTotals::waited, &UsageTotals::longest_wait, &UsageTotals::cpus,
             &UsageTotals::memory, &UsageTotals::nodes, &UsageTotals::devices, &UsageTotals::pools,
             &UsageTotals::billed, &UsageTotals::cpus_busy, &UsageTotals::gpus_busy> {};
template <>
struct Schema<UsageRow>
    : Fields<&UsageRow::since, &UsageRow::until, &UsageRow::period, &UsageRow::keys, &UsageRow::totals> {};
template <>
struct Schema<UsageReport>
    : Fields<&UsageReport::now, &UsageReport::first_row, &UsageReport::rows, &UsageReport::by,
             &UsageReport::period, &UsageReport::since, &UsageReport::until, &UsageReport::total,
             &UsageReport::capacity, &UsageReport::node_count> {};
template <>
struct Schema<EfficiencyRow>
    : Fields<&EfficiencyRow::user, &EfficiencyRow::name, &EfficiencyRow::job, &EfficiencyRow::jobs,
             &EfficiencyRow::out_of_memory, &EfficiencyRow::timed_out, &EfficiencyRow::completed,
             &EfficiencyRow::nodes, &EfficiencyRow::tasks, &EfficiencyRow::cpus, &EfficiencyRow::gpus,
             &EfficiencyRow::memory_per_node, &EfficiencyRow::time_limit, &EfficiencyRow::ran,
             &EfficiencyRow::cpus_busy, &EfficiencyRow::gpus_busy, &EfficiencyRow::longest_run,
             &EfficiencyRow::most_cpus_busy, &EfficiencyRow::peak_memory, &EfficiencyRow::peak_is_whole,
             &EfficiencyRow::gpus_were_measured> {};
template <>
struct Schema<EfficiencyReport>
    : Fields<&EfficiencyReport::now, &EfficiencyReport::first_row, &EfficiencyReport::rows,
             &EfficiencyReport::left_out, &EfficiencyReport::unfinished> {};
template <>
struct Schema<FailureRow>
    : Fields<&FailureRow::job, &FailureRow::attempt, &FailureRow::user, &FailureRow::account,
             &FailureRow::name, &FailureRow::state, &FailureRow::exit, &FailureRow::cause,
             &FailureRow::detail, &FailureRow::nodes, &FailureRow::end, &FailureRow::ran,
             &FailureRow::was_requeued> {};
template <>
struct Schema<FailureCount> : Fields<&FailureCount::name, &FailureCount::failed, &FailureCount::ended,
                                     &FailureCount::users, &FailureCount::commonest_cause> {};
template <>
struct Schema<FailureReport>
    : Fields<&FailureReport::now, &FailureReport::first_row, &FailureReport::rows, &FailureReport::failed,
             &FailureReport::ended, &FailureReport::causes, &FailureReport::nodes, &FailureReport::users> {};
template <>
struct Schema<AuditRow> : Fields<&AuditRow::at, &AuditRow::user, &AuditRow::uid, &AuditRow::action> {};
template <>
struct Schema<AuditReport> : Fields<&AuditReport::now, &AuditReport::first_row, &AuditReport::rows,
                                    &AuditReport::cursor, &AuditReport::is_own_only> {};

GANGWAY_CODEC(RunRecord);
GANGWAY_CODEC(Answer<UsageReport>);
GANGWAY_CODEC(Answer<EfficiencyReport>);
GANGWAY_CODEC(Answer<FailureReport>);
GANGWAY_CODEC(Answer<AuditReport>);

}  // namespace gangway::wire
