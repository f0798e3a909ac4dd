#include "os/spawn.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "os/descriptor.h"
#include "os/inherited_descriptors.h"

namespace gangway::os {
namespace {

// A handler of the parent's must not run in the child, which shares its memory.
void reset_signals(bool also_ignored) {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    if (::sigaction(number, nullptr, &action) != 0 || action.sa_handler == SIG_DFL) continue;
    if (also_ignored || action.sa_handler != SIG_IGN) std::signal(number, SIG_DFL);
  }
}

// `failures` goes behind the others, and closes on exec.
bool arrange(std::vector<int>& descriptors, int& failures) {
  const int count = static_cast<int>(descriptors.size());
  // First out of the way, since one may stand where another belongs.
  const auto move_aside = [count](int& fd) {
    if (fd == kNothing) fd = ::open("/dev/null", O_RDWR);
    if (fd >= 0 && fd <= count) fd = ::fcntl(fd, F_DUPFD_CLOEXEC, count + 1);
    return fd >= 0;
  };
  if (!move_aside(failures)) return false;
  for (int& fd : descriptors) {
    if (!move_aside(fd)) return false;
  }
  for (int place = 0; place < count; ++place) {
    if (::dup2(descriptors[place], place) < 0) return false;
  }
  if (::dup3(failures, count, O_CLOEXEC) < 0) return false;
  failures = count;
  close_descriptors(count + 1);
  return true;
}

// Nothing here may allocate or take a lock. It is not inlined, so as to keep off its parent's frame.
[[noreturn, gnu::noinline]] void become(Spawning& how, int failures, sigset_t blocked) {
  reset_signals(how.is_detached);
  if (how.is_detached) ::sigemptyset(&blocked);
  if (arrange(how.descriptors, failures) && (!how.is_detached || (::setsid() >= 0 && ::chdir("/") == 0))) {
    ::pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
    ::execve(how.program, how.arguments, how.environment);
  }
  const int failure = errno;
  [[maybe_unused]] const ssize_t written = ::write(failures, &failure, sizeof failure);
  ::_exit(127);
}

// fork would take longer the more memory the controller has.
[[gnu::noinline]] pid_t start(Spawning& how, int failures, const sigset_t& blocked) {
  const pid_t child = ::vfork();  // NOLINT(*-vfork, bugprone-unsafe-functions)
  if (child == 0) become(how, failures, blocked);
  return child;
}

}  // namespace

std::optional<pid_t> spawn(Spawning how) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  Descriptor own{ends[0]};
  Descriptor childs{ends[1]};

  sigset_t all;
  sigset_t blocked;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &blocked);
  const pid_t child = start(how, childs.get(), blocked);
  int failure = child < 0 ? errno : 0;
  childs.close();
  if (child > 0 && ::read(own.get(), &failure, sizeof failure) > 0) ::waitpid(child, nullptr, 0);
  own.close();
  ::pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
  if (failure == 0) return child;
  errno = failure;
  return std::nullopt;
}

}  // namespace gangway::os
