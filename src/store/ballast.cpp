#include "store/ballast.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/units.h"
#include "os/files.h"

namespace gangway::store {
namespace {

constexpr std::uint64_t kLargest = (32_MiB).count;
// On a small disk it takes no more than this share.
constexpr std::uint64_t kShareOfDisk = 8;
constexpr std::uint64_t kParts = 16;

tl::unexpected<Error> no_room(const std::string& path, int code) {
  return fail(Fault::StoreFull,
              fmt::format("the disk that holds {} is full ({}), so no job can be accepted or started",
                          os::parent_directory(path), std::generic_category().message(code)),
              "free some space there, and the controller goes on by itself");
}

}  // namespace

Ballast::Ballast(std::string path)
    : path_{std::move(path)},
      directory_{::open(os::parent_directory(path_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)} {
  struct statvfs disk{};
  if (::fstatvfs(directory_.get(), &disk) == 0) {
    full_size_ = std::min(kLargest, disk.f_blocks * disk.f_frsize / kShareOfDisk);
  }
  struct stat file{};
  if (::stat(path_.c_str(), &file) == 0) size_ = static_cast<std::uint64_t>(file.st_size);
}

std::uint64_t Ballast::part() const { return full_size_ / kParts; }

std::uint64_t Ballast::free_bytes() const {
  static const bool kMayUseReservedBlocks = ::geteuid() == 0;
  struct statvfs disk{};
  if (::fstatvfs(directory_.get(), &disk) != 0) return 0;
  return (kMayUseReservedBlocks ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
}

bool Ballast::disk_is_full() const { return free_bytes() < part(); }

bool Ballast::disk_has_plenty() const { return free_bytes() > 4 * kLargest; }

Result<> Ballast::restore() {
  const std::scoped_lock lock{mutex_};
  const std::uint64_t missing = full_size_ - std::min(size_, full_size_);
  if (free_bytes() < missing + part()) return no_room(path_, ENOSPC);
  if (missing == 0) return {};

  const os::Descriptor file{::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
  if (!file) return no_room(path_, errno);
  // A quota shows only here.
  if (const int code = ::posix_fallocate(file.get(), 0, static_cast<off_t>(full_size_)); code != 0) {
    std::ignore = ::ftruncate(file.get(), static_cast<off_t>(size_));
    return no_room(path_, code);
  }
  size_ = full_size_;
  return {};
}

bool Ballast::release_some() {
  const std::scoped_lock lock{mutex_};
  const std::uint64_t smaller = size_ - std::min(size_, part());
  if (smaller == size_ || ::truncate(path_.c_str(), static_cast<off_t>(smaller)) != 0) return false;
  size_ = smaller;
  return true;
}

}  // namespace gangway::store
