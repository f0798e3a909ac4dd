#include "keeper/scratch_space.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "keeper/tree_removal.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/inherited_descriptors.h"

namespace gangway::keeper {
namespace {

constexpr std::size_t kMostRemovers = 4;
constexpr std::size_t kMostSpares = 256;
constexpr Duration kTimeToRemoveAtEnd = std::chrono::seconds{1};

// A remover may outlive the keeper, and must then hold neither its sockets nor the lock on its pid file.
void close_all_but(std::set<int> kept) {
  unsigned first = STDERR_FILENO + 1;
  kept.erase(AT_FDCWD);
  for (const int descriptor : kept) {
    os::close_descriptors(first, static_cast<unsigned>(descriptor) - 1);
    first = static_cast<unsigned>(descriptor) + 1;
  }
  os::close_descriptors(first);
}

// Empty unless the directory is empty and private, with no list of permissions for new files to take.
std::optional<uid_t> owner_if_as_new(int parent, const std::string& name) {
  const os::Descriptor directory{
      ::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
  struct stat status{};
  // One that has held many files stays large, and slow to list.
  if (::fstat(directory.get(), &status) != 0 || (status.st_mode & ALLPERMS) != S_IRWXU ||
      status.st_size > status.st_blksize ||
      ::fgetxattr(directory.get(), "system.posix_acl_default", nullptr, 0) > 0) {
    return std::nullopt;
  }
  // "." and ".." take 24 bytes each.
  constexpr ssize_t kEmptyListing = 48;
  alignas(dirent64) std::array<char, 512> listing{};
  if (::syscall(SYS_getdents64, directory.get(), listing.data(), listing.size()) != kEmptyListing)
    return std::nullopt;
  return status.st_uid;
}

}  // namespace

ScratchSpace::ScratchSpace(std::function<void(const std::string&)> on_made) : on_made_{std::move(on_made)} {}

ScratchSpace::~ScratchSpace() {
  for (const auto& [place, home] : homes_) {
    if (::rmdir(home.path.c_str()) != 0 && errno != ENOENT) doomed_.push_back({AT_FDCWD, home.path});
  }
  removers_.clear();
  start_remover();
  const Duration deadline = os::monotonic_now() + kTimeToRemoveAtEnd;
  for (const pid_t pid : removers_) {
    while (::waitpid(pid, nullptr, WNOHANG) == 0 && os::monotonic_now() < deadline) ::usleep(1'000);
  }
}

Result<ScratchSpace::Home*> ScratchSpace::home_in(const std::string& place, const std::string& tag) {
  Home& home = homes_[place];
  struct stat status{};
  if (::fstat(home.directory.get(), &status) == 0 && status.st_nlink != 0) return &home;
  std::string path = fmt::format("{}/{}{}", place, wire::kScratchPrefix, tag);
  if (tag.empty() || ::mkdir(path.c_str(), S_IRWXU) != 0) {
    path += "XXXXXX";
    if (::mkdtemp(path.data()) == nullptr) return os::system_failure("cannot make a directory in " + place);
  }
  on_made_(path);
  home = {path, os::Descriptor{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)}};
  if (::fchmod(home.directory.get(), 0755) != 0) return os::system_failure("cannot open " + path);
  // systemd-tmpfiles leaves a locked directory alone, however old.
  ::flock(home.directory.get(), LOCK_SH | LOCK_NB);
  return &home;
}

Result<std::string> ScratchSpace::make(const std::string& place, const std::string& tag,
                                       const std::string& name, const wire::Credentials& user) {
  const Result<Home*> home = home_in(place, tag);
  if (!home) return fail(home.error());
  const int parent = (*home)->directory.get();
  std::string path = fmt::format("{}/{}", (*home)->path, name);
  if (reuse_spare(**home, name, user.uid)) return path;
  if (::mkdirat(parent, name.c_str(), 0700) != 0) return os::system_failure("cannot make " + path);
  if (user.uid == ::geteuid() ||
      ::fchownat(parent, name.c_str(), user.uid, user.gid, AT_SYMLINK_NOFOLLOW) == 0)
    return path;
  auto failure = os::system_failure("cannot give away " + path);
  ::unlinkat(parent, name.c_str(), AT_REMOVEDIR);
  return failure;
}

void ScratchSpace::discard(const std::string& path) {
  const std::string home_path = os::parent_directory(path);
  const auto home =
      std::ranges::find_if(homes_, [&](const auto& one) { return one.second.path == home_path; });
  if (home == homes_.end()) return;
  const int parent = home->second.directory.get();
  const std::string name = path.substr(home_path.size() + 1);
  const std::optional<uid_t> owner = owner_if_as_new(parent, name);
  std::string aside = fmt::format(".{}-{}", owner ? "spare" : "ended", discarded_++);
  if (::renameat(parent, name.c_str(), parent, aside.c_str()) != 0) return remove_later(parent, name);
  if (!owner) return remove_later(parent, std::move(aside));
  std::vector<Spare>& spares = home->second.spares;
  spares.push_back({*owner, std::move(aside)});
  if (spares.size() <= kMostSpares) return;
  remove_later(parent, std::move(spares.front().name));
  spares.erase(spares.begin());
}

// Never another user's, who may still have it open.
bool ScratchSpace::reuse_spare(Home& home, const std::string& name, uid_t user) {
  const auto spare = std::ranges::find(home.spares, user, &Spare::owner);
  if (spare == home.spares.end()) return false;
  std::string old = std::move(spare->name);
  home.spares.erase(spare);
  const int parent = home.directory.get();
  if (owner_if_as_new(parent, old) == user && ::renameat(parent, old.c_str(), parent, name.c_str()) == 0)
    return true;
  remove_later(parent, std::move(old));
  return false;
}

void ScratchSpace::remove_later(int parent, std::string name) {
  doomed_.push_back({parent, std::move(name)});
  start_remover();
}

void ScratchSpace::discard_left_over(const std::string& path) {
  // Anyone may have taken the name since, another keeper too, which would hold its lock.
  const os::Descriptor directory{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
  struct stat status{};
  if (::fstat(directory.get(), &status) != 0 || status.st_uid != ::geteuid() ||
      ::flock(directory.get(), LOCK_EX | LOCK_NB) != 0)
    return;
  // Moved aside, so that the name is free at once.
  std::string aside = path + ".XXXXXX";
  if (::mkdtemp(aside.data()) == nullptr || std::rename(path.c_str(), aside.c_str()) != 0) aside = path;
  on_made_(aside);
  remove_later(AT_FDCWD, aside);
}

void ScratchSpace::child_ended(pid_t pid) {
  if (removers_.erase(pid) != 0) start_remover();
}

void ScratchSpace::start_remover() {
  if (doomed_.empty() || removers_.size() >= kMostRemovers) return;
  const pid_t pid = ::fork();
  if (pid < 0) return;
  if (pid > 0) {
    removers_.insert(pid);
    doomed_.clear();
    return;
  }
  std::set<int> parents;
  for (const Doomed& one : doomed_) parents.insert(one.parent);
  close_all_but(std::move(parents));
  for (const Doomed& one : doomed_) remove_tree(one.parent, one.name);
  ::_exit(0);
}

}  // namespace gangway::keeper
