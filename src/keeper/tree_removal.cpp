#include "keeper/tree_removal.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <string_view>

namespace gangway::keeper {
namespace {

// Each level holds a descriptor. What lies deeper is moved to the top, for the next round.
constexpr int kMostLevels = 64;

class Removal {
 public:
  explicit Removal(dev_t file_system) : file_system_{file_system} {}

  // True if it is worth another round.
  bool round(int parent, const char* name) {
    has_progressed_ = false;
    return !remove(parent, name, 0) && has_progressed_;
  }

 private:
  bool remove(int parent, const char* name, int level) {
    bool is_gone = ::unlinkat(parent, name, 0) == 0;
    const bool is_directory = !is_gone && errno == EISDIR;
    if (is_directory) is_gone = ::unlinkat(parent, name, AT_REMOVEDIR) == 0;
    // A mount point is busy, also where it shows a part of the same file system.
    if (is_directory && !is_gone && errno != EBUSY) {
      // Root needs no permission, and must not change a mode through a name that may have become a link.
      if (::geteuid() != 0) ::fchmodat(parent, name, S_IRWXU, 0);
      if (level == kMostLevels) {
        is_gone = ::renameat(parent, name, top_, fmt::format(".deep-{}", moved_++).c_str()) == 0;
      } else {
        empty(parent, name, level);
        is_gone = ::unlinkat(parent, name, AT_REMOVEDIR) == 0;
      }
    }
    has_progressed_ = has_progressed_ || is_gone;
    return is_gone;
  }

  void empty(int parent, const char* name, int level) {
    const int directory = ::openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    const std::unique_ptr<DIR, int (*)(DIR*)> listing{::fdopendir(directory), ::closedir};
    struct stat status{};
    if (!listing || ::fstat(directory, &status) != 0 || status.st_dev != file_system_) return;
    if (level == 0) top_ = directory;
    while (const dirent* entry = ::readdir(listing.get())) {  // NOLINT(concurrency-mt-unsafe)
      const std::string_view inner = entry->d_name;
      if (inner != "." && inner != "..") remove(directory, entry->d_name, level + 1);
    }
  }

  dev_t file_system_;
  int top_ = -1;
  std::uint64_t moved_ = 0;
  bool has_progressed_ = false;
};

}  // namespace

void remove_tree(int parent, const std::string& name) {
  struct stat status{};
  if (::fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return;
  for (Removal removal{status.st_dev}; removal.round(parent, name.c_str());) {
  }
}

}  // namespace gangway::keeper
