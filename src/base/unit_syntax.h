#pragma once

// Times and sizes as people write them in gangway.yaml and to Gangway's own commands. Errors have no place.

#include <string_view>

#include "base/result.h"
#include "base/time.h"
#include "base/units.h"

namespace gangway {

// 90s, 1h30m, 1.5d, 12:00:00, 2-12:00:00 or unlimited.
Result<Duration> parse_duration(std::string_view text);
// 512M, 4G or 1.5TiB, all powers of 1024.
Result<Bytes> parse_size(std::string_view text);

}  // namespace gangway
