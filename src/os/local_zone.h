#pragma once

#include "base/time_zone.h"

namespace gangway::os {

// This machine's, or $TZ's: from 2020 until ten years from now.
TimeZone local_zone();

}  // namespace gangway::os
