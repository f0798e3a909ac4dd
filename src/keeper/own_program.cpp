#include "keeper/own_program.h"

#include <fcntl.h>

#include "os/descriptor.h"
#include "os/paths.h"

namespace gangway::keeper {

OwnProgram::OwnProgram() : path_{os::link_target("/proc/self/exe").value_or("")} {
  // Opened, since under qemu-user a `stat` of that name describes the emulator.
  const os::Descriptor self{::open("/proc/self/exe", O_PATH | O_CLOEXEC)};
  ::fstat(self.get(), &running_);
}

bool OwnProgram::is_replaced() const {
  struct stat named{};
  // Installers make a file executable once it is whole.
  if (::stat(path_.c_str(), &named) != 0 || (named.st_mode & S_IXUSR) == 0) return false;
  // Not by the inode's number, which an overlay file system gives differently for a name and an open file.
  return named.st_size != running_.st_size || named.st_ctim.tv_sec != running_.st_ctim.tv_sec ||
         named.st_ctim.tv_nsec != running_.st_ctim.tv_nsec;
}

}  // namespace gangway::keeper
