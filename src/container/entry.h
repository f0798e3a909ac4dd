#pragma once

// What the launcher outside a container leaves for the one inside.

#include <string>
#include <vector>

namespace gangway::container {

// Has the task's environment as a block. The number before it is PMI's.
inline constexpr int kEnvironmentFd = 4;

struct Entry {
  // The image's variables are in /etc/environment.
  bool is_bare = false;
  // Where to go if the runtime has started at the root, for want of a directory that the image names.
  std::string fallback_dir;
  // The job's value wins over the image's.
  std::vector<std::string> variables;
  std::vector<std::string> command;

  // The arguments of `gangway`.
  [[nodiscard]] std::vector<std::string> words() const;
};

}  // namespace gangway::container
