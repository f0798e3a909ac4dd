#include "model/node.h"

#include <fmt/core.h>

namespace gangway {

std::string to_string(const Stray& stray) {
  const std::string device = fmt::format("{} {}", stray.kind == kGpu ? "GPU" : stray.kind, stray.device);
  if (stray.program.empty())
    return fmt::format(
        "{} is held by a process that the agent cannot see, such as one outside its container "
        "(pid {} to the driver)",
        device, stray.pid);
  return fmt::format("{} is held by {} (pid {}) of {}", device, stray.program, stray.pid, stray.user);
}

}  // namespace gangway
