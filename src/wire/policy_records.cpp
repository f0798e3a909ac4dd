#include "model/usage.h"
#include "wire/policy_schemas.h"

namespace gangway::wire {

template <>
struct Schema<UsageRecord>
    : Fields<&UsageRecord::account, &UsageRecord::user, &UsageRecord::as_of, &UsageRecord::decayed,
             &UsageRecord::total, &UsageRecord::in_month, &UsageRecord::in_quarter, &UsageRecord::in_year> {};
template <>
struct Schema<PastRun> : Fields<&PastRun::limit, &PastRun::cpus, &PastRun::ran> {};
template <>
struct Schema<RunHistory> : Fields<&RunHistory::user, &RunHistory::runs> {};

GANGWAY_CODEC(UsageRecord);
GANGWAY_CODEC(RunHistory);
GANGWAY_CODEC(Additions);

}  // namespace gangway::wire
