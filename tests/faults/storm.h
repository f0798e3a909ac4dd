#pragma once

#include "faults/audit.h"
#include "faults/site.h"

namespace gangway::faults {

// No fault begins after this, and no job is submitted.
inline constexpr Time kStormLength = 30s;

// Draws a seed's faults. Each seed has only some kinds, so that the harsh ones do not hide what the mild
// ones do. Most come soon after one of the `busy_times`.
void plan_storm(Site& site, Audit& audit, const std::vector<Time>& busy_times);

}  // namespace gangway::faults
