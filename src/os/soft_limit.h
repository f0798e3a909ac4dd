#pragma once

#include <sys/resource.h>

#include <cstdint>

namespace gangway::os {

// This process's own.
inline std::uint64_t soft_limit(int resource) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  return limit.rlim_cur;
}

}  // namespace gangway::os
