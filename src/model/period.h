#pragma once

// Hours, days, weeks and so on by a zone's clock. Those of one kind follow each other without gap or overlap,
// also when the clock is changed.

#include <string>
#include <string_view>

#include "base/result.h"
#include "model/report.h"
#include "model/reservation.h"

namespace gangway {

Window period_holding(Period period, Instant moment, const TimeZone& zone);
// "2030", "2030-Q1", "2030-01", "2030-01-31" (of a week, its Monday) or "2030-01-31T09:00+01:00".
std::string period_label(Period period, Instant start, const TimeZone& zone);
// "2030-01-31 09:00:00".
std::string wall_clock_text(Instant moment, const TimeZone& zone);

// "2030-01-31 09:00", by the zone's clock unless an offset follows.
Result<Instant> parse_date_and_time(std::string_view text, const TimeZone& zone);
// A year, a quarter, a month or a day as `period_label` writes it; today, yesterday, this-week, last-month
// and the like. A date with a time, "now" and a length of time ago such as "7d" give a window of no length.
Result<Window> parse_period(std::string_view text, Instant now, const TimeZone& zone);

}  // namespace gangway
