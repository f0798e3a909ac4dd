#pragma once

#include <unistd.h>

#include <string>

namespace gangway::os {

// This process's whole environment, as NAME=VALUE entries, each ended by a zero byte.
inline std::string own_variables() {
  std::string block;
  for (char** entry = environ; *entry != nullptr; ++entry) block.append(*entry).push_back('\0');
  return block;
}

}  // namespace gangway::os
