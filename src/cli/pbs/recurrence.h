#pragma once

// The rule by which a standing reservation comes again.

#include "dialect/pbs/attributes.h"
#include "dialect/pbs/refusal.h"
#include "model/reservation.h"

namespace gangway::pbs {

// By -r and $PBS_TZID, from its start.
Checked<> set_recurrence(Reservation& reservation, std::string_view rule, const TimeZone& site_zone);
// What pbs_rstat -f says of it.
void add_recurrence(Attributes& out, const Reservation& reservation, Instant now, const TimeZone& site_zone);

}  // namespace gangway::pbs
