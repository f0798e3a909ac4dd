#pragma once

#include <string>

namespace gangway::cli {

// What a job may inherit from this process, as NAME=VALUE entries, each ended by a zero byte.
std::string own_environment();

}  // namespace gangway::cli
