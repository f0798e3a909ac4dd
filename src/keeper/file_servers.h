#pragma once

#include <sys/types.h>

namespace gangway::keeper {

// Whether it is one of the FUSE programs that serve a container's files. They die of any signal, and the
// tasks that were to save their work would die with them.
bool serves_container_files(pid_t pid);

}  // namespace gangway::keeper
