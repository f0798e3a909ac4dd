#include "hook/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include "base/text.h"
#include "os/files.h"
#include "os/process.h"
#include "os/site_program.h"
#include "os/spawn.h"

namespace gangway::hook {
namespace {

constexpr std::size_t kMostUnreadBytes = std::size_t{1} << 20U;
constexpr std::size_t kMostLoggedBytes = 1000;
constexpr Duration kLongestPoll = std::chrono::hours{1};
constexpr Duration kBetweenLooks{2};
constexpr int kLooksForExit = 100;

// Only our own end does not block.
bool open_pipe(os::Descriptor& ours, os::Descriptor& theirs, bool we_write) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return false;
  ours = os::Descriptor{ends.at(we_write ? 1 : 0)};
  theirs = os::Descriptor{ends.at(we_write ? 0 : 1)};
  return ::fcntl(ours.get(), F_SETFL, O_NONBLOCK) == 0;
}

// Closes the pipe at its end.
void read_into(std::string& text, os::Descriptor& pipe) {
  std::array<char, std::size_t{64} << 10U> block;  // NOLINT(*-member-init)
  const ssize_t count = ::read(pipe.get(), block.data(), block.size());
  if (count > 0) text.append(block.data(), static_cast<std::size_t>(count));
  if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) pipe.close();
}

// It is left to be reaped, so that its group's number stays its own.
bool exits_soon(pid_t pid) {
  for (int look = 0; look < kLooksForExit; ++look) {
    siginfo_t found{};
    if (::waitid(P_PID, static_cast<id_t>(pid), &found, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        found.si_pid != 0)
      return true;
    std::this_thread::sleep_for(kBetweenLooks);
  }
  return false;
}

// The system says "no such file" also of the interpreter.
tl::unexpected<Error> start_failure(const std::string& program) {
  const int cause = errno;
  auto failure = os::system_failure("cannot run " + program);
  std::string& fix = failure.value().fix;
  if (cause == EACCES) fix = "let the controller's user reach it and run it, with chmod +x";
  if (cause == ENOEXEC) fix = "begin it with a #! line, with no byte order mark before that";
  if (cause == ENOENT && os::exists(program))
    fix = "its #! line must name a program that exists, and have no Windows line end";
  return failure;
}

}  // namespace

Result<std::unique_ptr<Process>> Process::start(const std::string& program, const std::string& environment,
                                                Log log) {
  std::unique_ptr<Process> process{new Process};
  std::array<os::Descriptor, 3> theirs;
  if (!open_pipe(process->input_, theirs[0], true) || !open_pipe(process->output_, theirs[1], false) ||
      !open_pipe(process->errors_, theirs[2], false))
    return os::system_failure("cannot make its pipes");
  std::vector<std::string> words{program};
  std::vector<std::string> variables = split_list(environment, '\0');
  const std::optional<pid_t> child =
      os::spawn({.program = program.c_str(),
                 .arguments = os::pointers_to(words).data(),
                 .environment = os::pointers_to(variables).data(),
                 .descriptors = {theirs[0].get(), theirs[1].get(), theirs[2].get()},
                 .is_detached = true});
  if (!child) return start_failure(program);
  process->pid_ = *child;
  process->log_ = std::move(log);
  return process;
}

void Process::write() {
  if (unsent_.empty() || !input_) return;
  const ssize_t count = ::write(input_.get(), unsent_.data(), unsent_.size());
  if (count > 0) unsent_.erase(0, static_cast<std::size_t>(count));
  if (count < 0 && errno != EAGAIN && errno != EINTR) input_.close();
}

void Process::exchange(int wake, Duration patience) {
  write();
  std::array<pollfd, 4> watched{{{output_.get(), POLLIN},
                                 {errors_.get(), POLLIN},
                                 {unsent_.empty() ? -1 : input_.get(), POLLOUT},
                                 {wake, POLLIN}}};
  ::poll(watched.data(), watched.size(), static_cast<int>(std::clamp(patience, {}, kLongestPoll).count()));
  if (watched[0].revents != 0) read_into(printed_, output_);
  if (printed_.size() > kMostUnreadBytes) output_.close();
  if (watched[1].revents != 0) read_errors();
}

void Process::read_errors() {
  if (errors_) read_into(complained_, errors_);
  const bool takes_all = !errors_ || complained_.size() > kMostUnreadBytes;
  // Nothing, while there is no line end.
  const std::size_t whole = takes_all ? complained_.size() : complained_.rfind('\n') + 1;
  for (const std::string_view line : split(std::string_view{complained_}.substr(0, whole), '\n')) {
    if (!trim(line).empty()) log_(last_words_ = line.substr(0, kMostLoggedBytes));
  }
  complained_.erase(0, whole);
}

std::optional<std::string> Process::next_line() {
  const std::size_t end = printed_.find('\n');
  if (end == std::string::npos) return std::nullopt;
  std::string line = printed_.substr(0, end);
  printed_.erase(0, end + 1);
  return line;
}

std::string Process::end() {
  const pid_t pid = std::exchange(pid_, 0);
  if (pid == 0) return {};
  input_.close();
  const bool has_exited = exits_soon(pid);
  ::kill(-pid, SIGKILL);
  int status = SIGKILL;
  if (has_exited || exits_soon(pid)) {
    ::waitpid(pid, &status, 0);
  } else {
    // It hangs on a file system.
    std::thread{[pid] { ::waitpid(pid, nullptr, 0); }}.detach();
  }
  read_errors();
  errors_.close();
  read_errors();
  return os::failure_words(os::exit_of(status), last_words_);
}

}  // namespace gangway::hook
