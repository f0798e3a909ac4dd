#include "container/holder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "container/launcher.h"
#include "os/descriptor.h"
#include "os/files.h"
#include "os/inherited_descriptors.h"

namespace gangway::container {
namespace {

// The holder writes its process id there.
constexpr int kReadyFd = 3;

// Signals for the step reach these processes too, and the tasks need their files until they have ended.
void block_signals() {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

[[noreturn]] void become_runtime(const Words& command, int ready) {
  // A task must not find that it has a child.
  if (::fork() != 0) ::_exit(0);
  ::setsid();
  block_signals();
  const int nothing = ::open("/dev/null", O_RDWR);
  ::dup2(nothing, STDIN_FILENO);
  ::dup2(nothing, STDOUT_FILENO);
  ::dup2(ready, kReadyFd);
  os::close_descriptors(kReadyFd + 1);
  os::write_all(STDERR_FILENO, become(command).text() + '\n');
  ::_exit(1);
}

bool write_to(const char* path, const std::string& text) {
  const os::Descriptor file{::open(path, O_WRONLY | O_CLOEXEC)};
  return os::write_all(file.get(), text);
}

// The files that were root's are then the user's, as they are under Pyxis.
bool seem_to_be(std::string_view uid, std::string_view gid) {
  return ::unshare(CLONE_NEWUSER) == 0 && write_to("/proc/self/setgroups", "deny") &&
         write_to("/proc/self/uid_map", fmt::format("{} 0 1", uid)) &&
         write_to("/proc/self/gid_map", fmt::format("{} 0 1", gid));
}

ino_t identity_of(const os::Descriptor& space) {
  struct stat facts{};
  ::fstat(space.get(), &facts);
  return facts.st_ino;
}

}  // namespace

int hold_main(int argc, char** argv) {
  if (::fcntl(kReadyFd, F_GETPIPE_SZ) < 0) return 2;
  block_signals();
  if (argc == 3 && !seem_to_be(argv[1], argv[2])) return 1;
  const pid_t self = ::getpid();
  os::write_all(kReadyFd, {reinterpret_cast<const char*>(&self), sizeof self});
  while (true) ::pause();
}

Result<pid_t> start_holder(const Words& command) {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) return os::system_failure("cannot make a pipe");
  const os::Descriptor from_holder{ends[0]};
  const pid_t child = ::fork();
  if (child == 0) become_runtime(command, ends[1]);
  ::close(ends[1]);
  if (child < 0) return os::system_failure("cannot start the runtime");
  ::waitpid(child, nullptr, 0);
  pid_t holder = 0;
  if (::read(from_holder.get(), &holder, sizeof holder) == sizeof holder) return holder;
  return fail(Fault::System,
              "the runtime, or the image's entry point, has ended without running the command");
}

Result<std::string> join_holder(pid_t holder) {
  const auto open = [](const std::string& path) {
    return os::Descriptor{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  };
  const std::string there = fmt::format("/proc/{}/", holder);
  Result<std::string> variables = os::read_file(there + "environ");
  if (!variables) return variables;
  const os::Descriptor root = open(there + "root");
  const os::Descriptor directory = open(there + "cwd");
  const os::Descriptor mounts = open(there + "ns/mnt");
  const os::Descriptor users = open(there + "ns/user");
  // Only from here may one enter those mounts.
  const os::Descriptor their_owner{::ioctl(mounts.get(), NS_GET_USERNS)};

  ino_t current = identity_of(open("/proc/self/ns/user"));
  const auto enter = [&current](const os::Descriptor& space) {
    return std::exchange(current, identity_of(space)) == identity_of(space) ||
           ::setns(space.get(), CLONE_NEWUSER) == 0;
  };
  if (enter(their_owner) && ::setns(mounts.get(), CLONE_NEWNS) == 0 && ::fchdir(root.get()) == 0 &&
      ::chroot(".") == 0 && ::fchdir(directory.get()) == 0 && enter(users)) {
    return variables;
  }
  return os::system_failure("cannot enter its namespaces");
}

}  // namespace gangway::container
