#pragma once

#include "cli/common/json.h"
#include "model/job.h"

namespace gangway::cli {

// Null if unlimited.
Json seconds_json(Duration length);

// An element of "jobs". Every key is always there, and null where it does not apply.
Json job_json(const JobView& view, Instant now);

}  // namespace gangway::cli
