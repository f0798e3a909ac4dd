#pragma once

#include <string_view>

namespace gangway::controller {

// To standard error, with the time.
void log_info(std::string_view line);
void log_warning(std::string_view line);

}  // namespace gangway::controller
