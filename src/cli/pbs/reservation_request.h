#pragma once

// What the options of pbs_rsub and pbs_ralter make of a reservation.

#include "cli/pbs/command_line.h"
#include "wire/calls.h"

namespace gangway::pbs {

tl::unexpected<Refusal> refuse_times(std::string advice);
// By -R, -E and -D. What is left out stays as it was; a new reservation needs two of them.
Checked<> set_times(Reservation& reservation, const Invocation& invocation, Instant now);
// By -N, -U, -G and -H. With no list it is for `owner`.
Checked<> set_access(Reservation& reservation, const Invocation& invocation, const std::string& owner);
// The nodes that would do for the request, and how many of them the core is to pick.
Checked<> set_nodes(Reservation& reservation, const Request& request, const ClusterView& cluster);

}  // namespace gangway::pbs
