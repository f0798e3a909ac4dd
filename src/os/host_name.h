#pragma once

#include <string>

namespace gangway::os {

std::string host_name();
// Up to the first dot.
std::string short_host_name();

}  // namespace gangway::os
