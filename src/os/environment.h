#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace gangway::os {

// Empty if it is not set, or set to nothing.
inline std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace gangway::os
