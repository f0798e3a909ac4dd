#include "cli/common/own_environment.h"

#include <unistd.h>

#include <string_view>

namespace gangway::cli {

std::string own_environment() {
  std::string block;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    // Commands in Gangway's own pod have it, and its password opens the cluster's key.
    if (!std::string_view{*entry}.starts_with("GANGWAY_STORE=")) block.append(*entry).push_back('\0');
  }
  return block;
}

}  // namespace gangway::cli
