#include "os/pid_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

namespace gangway::os {
namespace {

struct flock whole_file() { return {.l_type = F_WRLCK, .l_whence = SEEK_SET}; }

}  // namespace

Result<Descriptor> claim_pid_file(const std::string& path) {
  Descriptor file{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644)};
  if (!file) return system_failure(fmt::format("cannot open {}", path));
  struct flock lock = whole_file();
  if (::fcntl(file.get(), F_SETLK, &lock) != 0) {
    if (errno != EAGAIN && errno != EACCES) return system_failure(fmt::format("cannot lock {}", path));
    return fail(Fault::Busy, fmt::format("{} is held by a process that is still running", path));
  }
  // Written over the old one before it is cut, so that it needs no new block on a full disk.
  const std::string line = fmt::format("{}\n", ::getpid());
  if (!write_all(file.get(), line) || ::ftruncate(file.get(), static_cast<off_t>(line.size())) != 0) {
    return system_failure(fmt::format("cannot write {}", path));
  }
  return file;
}

std::optional<pid_t> pid_file_holder(const std::string& path) {
  const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct flock lock = whole_file();
  if (!file || ::fcntl(file.get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return std::nullopt;
  return lock.l_pid;
}

}  // namespace gangway::os
