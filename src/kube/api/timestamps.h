#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace gangway::kube {

// Such as "2030-01-02T03:04:05Z", as the API server writes them.
std::string timestamp_text(Instant moment);
std::optional<Instant> parse_timestamp(std::string_view text);

}  // namespace gangway::kube
