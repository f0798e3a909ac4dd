#include "cli/slurm/submit_process.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/slurm/slurm_errors.h"
#include "os/clock.h"
#include "os/process.h"

namespace gangway::cli {
namespace {

constexpr Duration kBetweenTriesAtController{100};
constexpr Duration kLongestPoll = std::chrono::hours{24};

bool is_ignored(int signal) {
  struct sigaction action{};
  return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

[[noreturn]] void become(std::string_view parent, std::vector<std::string>& words, std::string& environment) {
  sigset_t none;
  ::sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
  const std::vector<char*> arguments = os::pointers_to(words);
  const std::vector<char*> variables = os::pointers_to_variables(environment);

  const std::string& name = words.front();
  const std::string here = "./" + name;
  ::execvpe(name.c_str(), arguments.data(), variables.data());
  if (errno == ENOENT && !contains(name, '/')) ::execvpe(here.c_str(), arguments.data(), variables.data());
  const std::string cause = os::system_failure(name).value().text();
  print_slurm_error(parent, fmt::format("_fork_command: Unable to find command \"{}\"", name));
  advise(parent, cause);
  ::_exit(1);
}

}  // namespace

HeldSignals::HeldSignals(bool with_children) {
  sigset_t held;
  ::sigemptyset(&held);
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE}) ::sigaddset(&held, number);
  // For nohup.
  if (!is_ignored(SIGHUP)) ::sigaddset(&held, SIGHUP);
  if (with_children) ::sigaddset(&held, SIGCHLD);
  ::pthread_sigmask(SIG_BLOCK, &held, &before_);
  queue_ = os::Descriptor{::signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK)};
}

HeldSignals::~HeldSignals() {
  // One that came along with another, as Ctrl-C does with the end of a child, must not strike now.
  while (next() != 0) {
  }
  ::pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

int HeldSignals::next() {
  signalfd_siginfo signal{};
  return ::read(queue_.get(), &signal, sizeof signal) > 0 ? static_cast<int>(signal.ssi_signo) : 0;
}

Wakening await_answer(Client* client, HeldSignals& signals, Duration deadline) {
  while (true) {
    if (const int signal = signals.next()) return {.signal = signal};
    if (client != nullptr && client->poll_answer()) return {.answered = true};
    Duration wait = std::min(deadline - os::monotonic_now(), kLongestPoll);
    if (wait <= Duration{}) return {};
    const int socket = client == nullptr ? -1 : client->descriptor();
    if (client != nullptr && socket < 0) wait = std::min(wait, kBetweenTriesAtController);
    std::array watched{pollfd{.fd = signals.descriptor(), .events = POLLIN},
                       pollfd{.fd = socket, .events = POLLIN}};
    ::poll(watched.data(), watched.size(), static_cast<int>(wait.count()));
  }
}

Result<pid_t> start_command(std::string_view parent, std::vector<std::string> words,
                            std::string environment) {
  flush_output();
  // Where it is ignored, the kernel keeps no exit status.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  const pid_t child = ::fork();
  if (child < 0) return os::system_failure(fmt::format("cannot start {}", words.front()));
  if (child == 0) become(parent, words, environment);
  return child;
}

std::optional<ExitStatus> reap(pid_t child, bool block) {
  int status = 0;
  pid_t ended = 0;
  do {
    ended = ::waitpid(child, &status, block ? 0 : WNOHANG);
  } while (ended < 0 && errno == EINTR);
  if (ended != child) return std::nullopt;
  return os::exit_of(status);
}

}  // namespace gangway::cli
