#pragma once

#include <string_view>

#include "base/time.h"
#include "cli/common/json.h"

namespace gangway::cli {

// "2026-01-31T17:00:00.250Z"; null where it is not known.
Json time_json(Instant time);
Json text_or_null(std::string_view text);

}  // namespace gangway::cli
