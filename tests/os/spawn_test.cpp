#include "os/spawn.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "os/descriptor.h"
#include "os/files.h"
#include "os/inherited_descriptors.h"
#include "os/process.h"

namespace gangway::os {
namespace {

// What the script prints, when it gets the pipe as its 1 and its 3.
std::string printed_by(const std::string& script, bool is_detached) {
  std::array<int, 2> ends{};
  EXPECT_EQ(::pipe2(ends.data(), O_CLOEXEC), 0);
  const Descriptor own{ends[0]};
  Descriptor childs{ends[1]};
  std::vector<std::string> words{"/bin/sh", "-c", script};
  const pid_t child = spawn({.program = "/bin/sh",
                             .arguments = pointers_to(words).data(),
                             .environment = environ,
                             .descriptors = {kNothing, childs.get(), STDERR_FILENO, childs.get()},
                             .is_detached = is_detached})
                          .value();
  childs.close();
  std::string printed = read_all(own.get(), "the pipe").value();
  ::waitpid(child, nullptr, 0);
  return printed;
}

// On a thread for which close_range fails as it does before Linux 5.9.
void on_an_old_kernel(const std::function<void()>& test) {
  std::thread{[&] {
    std::array<sock_filter, 4> filter{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close_range, 0, 1),
                                       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
                                       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
    const sock_fprog program{filter.size(), filter.data()};
    ASSERT_EQ(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ASSERT_EQ(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
    ASSERT_NE(::syscall(SYS_close_range, 900, 901, 0), 0);
    test();
  }}.join();
}

// More than one block of the kernel's list holds, and none closes on exec.
std::vector<Descriptor> many_descriptors() {
  std::vector<Descriptor> held(200);
  for (Descriptor& descriptor : held) descriptor = Descriptor{::open("/dev/null", O_RDONLY)};
  return held;
}

void expect_only_the_descriptors_given() {
  const std::vector<Descriptor> held = many_descriptors();
  EXPECT_EQ(printed_by("ls /proc/$$/fd; readlink /proc/$$/fd/0; echo last >&3", false),
            "0\n1\n2\n3\n/dev/null\nlast\n");
}

TEST(Spawn, AChildGetsOnlyTheDescriptorsGiven) { expect_only_the_descriptors_given(); }

TEST(Spawn, AChildGetsOnlyTheDescriptorsGivenOnAnOldKernel) {
  on_an_old_kernel(expect_only_the_descriptors_given);
}

TEST(Spawn, OnlyADetachedChildLeavesItsParentsSessionDirectoryAndSignals) {
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  const std::string script = R"sh(
    [ "$(cut -d' ' -f6 /proc/$$/stat)" = $$ ] && echo "leads a session in $(pwd -P)"
    sh -c 'kill -PIPE $$; echo ignores SIGPIPE')sh";
  EXPECT_EQ(printed_by(script, true), "leads a session in /\n");
  EXPECT_EQ(printed_by(script, false), "ignores SIGPIPE\n");
  EXPECT_EQ(std::signal(SIGPIPE, before), SIG_IGN);
}

TEST(Spawn, AProgramThatCannotRunIsAFailureAndLeavesNoChild) {
  std::vector<std::string> words{"/no/such/program"};
  const std::vector<char*> pointers = pointers_to(words);
  const bool started = spawn({pointers.front(), pointers.data(), environ, {kNothing}}).has_value();
  EXPECT_EQ(errno, ENOENT);
  EXPECT_FALSE(started);
  EXPECT_EQ(::waitpid(-1, nullptr, WNOHANG), -1);
}

TEST(InheritedDescriptors, AnOldKernelClosesTheRangeAndNoMore) {
  on_an_old_kernel([] {
    const std::vector<Descriptor> held = many_descriptors();
    close_descriptors(held[1].get(), held[150].get());
    close_descriptors_on_exec(held[152].get());
    for (std::size_t place = 0; place < held.size(); ++place) {
      const int wanted = place == 0 || place == 151 ? 0 : place <= 150 ? -1 : FD_CLOEXEC;
      EXPECT_EQ(::fcntl(held[place].get(), F_GETFD), wanted) << place;
    }
  });
}

}  // namespace
}  // namespace gangway::os
