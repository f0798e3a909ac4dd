#include "keeper/scratch_space.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "keeper/tree_removal.h"
#include "os/clock.h"
#include "os/files.h"

namespace gangway::keeper {
namespace {

constexpr std::size_t kMostRemovers = 4;
constexpr Duration kTimeToRemoveAtEnd = std::chrono::seconds{1};

// A remover may outlive the keeper, and must then hold neither its sockets nor the lock on its pid file.
void close_all_but(std::set<int> kept) {
  unsigned first = STDERR_FILENO + 1;
  kept.erase(AT_FDCWD);
  for (const int descriptor : kept) {
    ::close_range(first, static_cast<unsigned>(descriptor) - 1, 0);
    first = static_cast<unsigned>(descriptor) + 1;
  }
  ::close_range(first, ~0U, 0);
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

Result<ScratchSpace::Home*> ScratchSpace::home_in(const std::string& place) {
  Home& home = homes_[place];
  struct stat status{};
  if (::fstat(home.directory.get(), &status) == 0 && status.st_nlink != 0) return &home;
  std::string path = fmt::format("{}/{}XXXXXX", place, wire::kScratchPrefix);
  if (::mkdtemp(path.data()) == nullptr) return os::system_failure("cannot make a directory in " + place);
  on_made_(path);
  home = {path, os::Descriptor{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)}};
  if (::fchmod(home.directory.get(), 0755) != 0) return os::system_failure("cannot open " + path);
  // systemd-tmpfiles leaves a locked directory alone, however old.
  ::flock(home.directory.get(), LOCK_SH | LOCK_NB);
  return &home;
}

Result<std::string> ScratchSpace::make(const std::string& place, const std::string& name,
                                       const wire::Credentials& user) {
  const Result<Home*> home = home_in(place);
  if (!home) return fail(home.error());
  const int parent = (*home)->directory.get();
  std::string path = fmt::format("{}/{}", (*home)->path, name);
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
  if (::unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0 || errno == ENOENT) return;
  const std::string aside = fmt::format(".ended-{}", discarded_++);
  doomed_.push_back({parent, ::renameat(parent, name.c_str(), parent, aside.c_str()) == 0 ? aside : name});
  start_remover();
}

void ScratchSpace::discard_left_over(const std::string& path) {
  // After a reboot anyone may have taken the name.
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != ::geteuid()) return;
  on_made_(path);
  doomed_.push_back({AT_FDCWD, path});
  start_remover();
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
