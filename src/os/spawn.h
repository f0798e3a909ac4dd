#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

namespace gangway::os {

// Among a child's descriptors, /dev/null.
inline constexpr int kNothing = -1;

struct Spawning {
  const char* program = nullptr;
  char* const* arguments = nullptr;
  char* const* environment = nullptr;
  // The caller's descriptors that become the child's 0, 1, 2 and so on. It gets no others.
  std::vector<int> descriptors;
  // In a session of its own, in /, and with no signal ignored or blocked.
  bool is_detached = false;
};

// Empty on a failure, with errno set. posix_spawn can do this only from glibc 2.34.
std::optional<pid_t> spawn(Spawning how);

}  // namespace gangway::os
