#include "keeper/file_servers.h"

#include <fmt/core.h>

#include "os/files.h"

namespace gangway::keeper {

bool serves_container_files(pid_t pid) {
  const std::string name = os::read_file(fmt::format("/proc/{}/comm", pid)).value_or("");
  return name == "squashfuse\n" || name == "squashfuse_ll\n" || name == "fuse-overlayfs\n" ||
         name == "fuse2fs\n";
}

}  // namespace gangway::keeper
