#include "keeper/processes.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/text.h"
#include "keeper/job_cgroups.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/process_files.h"

namespace gangway::keeper {
namespace {

// Far above any limit that someone means, and below "unlimited".
constexpr std::uint64_t kLeastMark = std::uint64_t{1} << 62U;
// Process ids cannot have gone all the way round in so short a time.
constexpr Duration kShortStep{500};
constexpr pid_t kMostIdsToTry = 1000;

std::uint64_t limit_in_proc(pid_t pid) {
  constexpr std::string_view kLabel = "Max file locks";
  const std::string limits = os::read_file(fmt::format("/proc/{}/limits", pid)).value_or("");
  const std::size_t label = limits.find(kLabel);
  if (label == std::string::npos) return 0;
  const std::string_view values = trim(std::string_view{limits}.substr(label + kLabel.size()));
  return parse_number<std::uint64_t>(values.substr(0, values.find(' '))).value_or(0);
}

bool is_child(pid_t pid) {
  siginfo_t info{};
  return ::waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

bool is_zombie(pid_t pid) {
  const std::vector<std::string> fields = os::process_statistics(pid);
  return !fields.empty() && fields.front() == "Z";
}

}  // namespace

Mark new_mark() {
  static std::uint64_t next = [] {
    std::uint64_t random = 0;
    while (::getrandom(&random, sizeof random, 0) < 0 && errno == EINTR) {
    }
    return kLeastMark + random % (kLeastMark / 2);
  }();
  return Mark{next++};
}

pid_t fork_marked(Mark mark, const JobCgroup* cgroup) {
  static const rlimit kOwn = [] {
    rlimit own{};
    ::getrlimit(RLIMIT_LOCKS, &own);
    return own;
  }();
  const rlimit marked{.rlim_cur = static_cast<rlim_t>(mark), .rlim_max = kOwn.rlim_max};
  ::setrlimit(RLIMIT_LOCKS, &marked);
  const pid_t pid = cgroup != nullptr ? cgroup->fork() : ::fork();
  if (pid != 0) {
    const int cause = errno;
    ::setrlimit(RLIMIT_LOCKS, &kOwn);
    errno = cause;
  }
  return pid;
}

Result<> put_mark(pid_t pid, Mark mark) {
  const rlimit marked{.rlim_cur = static_cast<rlim_t>(mark), .rlim_max = RLIM_INFINITY};
  if (::prlimit(pid, RLIMIT_LOCKS, &marked, nullptr) == 0) return {};
  return os::system_failure("cannot set its limit on file locks");
}

std::optional<Mark> mark_of(pid_t pid) {
  rlimit limit{};
  // Root in a container often lacks the capability that prlimit needs for another user's process.
  if (::prlimit(pid, RLIMIT_LOCKS, nullptr, &limit) != 0 && errno == EPERM && ::geteuid() == 0) {
    limit.rlim_cur = limit_in_proc(pid);
  }
  if (limit.rlim_cur < kLeastMark || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return Mark{limit.rlim_cur};
}

bool catches(pid_t pid, int signal) {
  constexpr std::string_view kLabel = "\nSigCgt:";
  const std::string status = os::read_file(fmt::format("/proc/{}/status", pid)).value_or("");
  const std::size_t label = status.find(kLabel);
  if (label == std::string::npos) return false;
  const std::uint64_t caught = std::strtoull(&status[label + kLabel.size()], nullptr, 16);
  return (caught >> static_cast<unsigned>(signal - 1) & 1U) != 0;
}

std::optional<pid_t> ended_child() {
  siginfo_t info{};
  if (::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0) return std::nullopt;
  return info.si_pid;
}

Processes::Processes()
    : proc_{::open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC)},
      load_average_{::open("/proc/loadavg", O_RDONLY | O_CLOEXEC)} {}

std::vector<pid_t> Processes::all() {
  std::vector<pid_t> pids;
  alignas(dirent64) std::array<char, 32768> block;  // NOLINT(*-member-init)
  ::lseek(proc_.get(), 0, SEEK_SET);
  ssize_t size = 0;
  while ((size = ::syscall(SYS_getdents64, proc_.get(), block.data(), block.size())) > 0) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(block.data() + at);
      if (const auto pid = parse_number<pid_t>(entry->d_name)) pids.push_back(*pid);
      at += entry->d_reclen;
    }
  }
  return pids;
}

std::optional<pid_t> Processes::newest() const {
  std::array<char, 128> line{};
  if (::pread(load_average_.get(), line.data(), line.size() - 1, 0) <= 0) return std::nullopt;
  const std::string_view fields = trim(line.data());
  return parse_number<pid_t>(fields.substr(fields.rfind(' ') + 1));
}

std::vector<pid_t> Processes::marked(Mark mark) {
  if (!by_mark_) {
    by_mark_.emplace();
    for (const pid_t pid : all()) {
      if (const auto found = mark_of(pid)) (*by_mark_)[*found].push_back(pid);
    }
  }
  const auto entry = by_mark_->find(mark);
  return entry == by_mark_->end() ? std::vector<pid_t>{} : entry->second;
}

std::vector<pid_t> Processes::marked(Mark mark, pid_t first, Duration since) {
  const pid_t last = os::monotonic_now() - since <= kShortStep ? newest().value_or(0) : 0;
  if (last < first || last - first > kMostIdsToTry) return marked(mark);
  std::vector<pid_t> found;
  for (pid_t pid = first; pid <= last; ++pid) {
    if (mark_of(pid) == mark) found.push_back(pid);
  }
  return found;
}

std::vector<pid_t> Processes::children() {
  siginfo_t info{};
  if (::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return {};
  std::vector<pid_t> pids = all();
  std::erase_if(pids, [](pid_t pid) { return !is_child(pid); });
  return pids;
}

bool signal_survivors(const std::vector<pid_t>& pids, int signal) {
  bool any = false;
  for (const pid_t pid : pids) {
    if (::kill(pid, signal) == 0) any = any || is_child(pid) || !is_zombie(pid);
  }
  return any;
}

}  // namespace gangway::keeper
