#include "cli/native/up_daemons.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/native/systemd.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/files.h"
#include "os/paths.h"
#include "os/pid_file.h"
#include "os/process.h"
#include "os/spawn.h"

namespace gangway::cli {
namespace {

using namespace std::chrono_literals;

// The pointers are into `arguments`.
Result<std::vector<char*>> gangwayd_command(std::vector<std::string>& arguments) {
  const Result<std::string> programs = os::program_directory();
  if (!programs) return fail(programs.error());
  arguments.insert(arguments.begin(), *programs + "/gangwayd");
  return os::pointers_to(arguments);
}

Error cannot_run(const std::string& program) {
  Error error = os::system_failure("cannot run " + program).value();
  error.fix = "gangwayd belongs in the same directory as gangway";
  return error;
}

// In a session of its own, with none of the caller's descriptors or signal settings: a daemon that kept
// standard output would hold up `eval "$(gangway up)"` for good.
Result<pid_t> spawn_gangwayd(std::vector<std::string> arguments, int errors) {
  const auto argv = gangwayd_command(arguments);
  if (!argv) return fail(argv.error());
  // Inherited as ignored, it would hide the child's status.
  std::signal(SIGCHLD, SIG_DFL);

  const std::optional<pid_t> child = os::spawn({.program = argv->front(),
                                                .arguments = argv->data(),
                                                .environment = environ,
                                                .descriptors = {os::kNothing, os::kNothing, errors},
                                                .is_detached = true});
  if (child) return *child;
  return fail(cannot_run(arguments.front()));
}

// A killed process holds its pid file and its connections until the kernel has torn it down.
bool is_dying(pid_t pid) {
  constexpr std::string_view kPending = "ShdPnd:";
  const Result<std::string> status = os::read_file(fmt::format("/proc/{}/status", pid));
  // It is gone by now, unless it lives in another pid namespace.
  if (!status) return pid > 0;
  const std::size_t at = status->find(kPending);
  if (at == std::string::npos) return false;
  const std::uint64_t signals = std::strtoull(&(*status)[at + kPending.size()], nullptr, 16);
  return (signals & (1U << (SIGKILL - 1))) != 0;
}

Result<> signal_daemons(const os::ClusterDirectory& directory, const std::vector<std::string>& names,
                        int signal) {
  for (const std::string& name : names) {
    const std::optional<pid_t> pid = os::pid_file_holder(directory.pid_file(name));
    if (!pid) continue;
    if (*pid <= 0)
      return fail(Fault::Denied, fmt::format("the {} runs in another container", name), "stop it there");
    if (::kill(*pid, signal) != 0 && errno != ESRCH) {
      return os::system_failure(fmt::format("cannot stop the {} (pid {})", name, *pid));
    }
  }
  return {};
}

// Leaves in `names` those that still run.
void await_ends(const os::ClusterDirectory& directory, std::vector<std::string>& names, Duration length) {
  Patience patience{length};
  do {
    std::erase_if(names,
                  [&](const std::string& name) { return !os::pid_file_holder(directory.pid_file(name)); });
  } while (!names.empty() && patience.pause());
}

}  // namespace

Daemon::Daemon(os::ClusterDirectory directory, std::string name, std::vector<std::string> arguments)
    : directory_{std::move(directory)}, name_{std::move(name)}, arguments_{std::move(arguments)} {}

Result<bool> Daemon::tend() {
  if (child_ != 0) {
    int status = 0;
    if (::waitpid(child_, &status, WNOHANG) == child_) return death(status);
    return true;
  }
  if (const auto holder = os::pid_file_holder(directory_.pid_file(name_))) return !is_dying(*holder);
  return start().map([] { return true; });
}

Result<> Daemon::start() {
  const os::Descriptor file{::open(log().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
  if (!file) return os::system_failure("cannot open " + log());
  log_start_ = ::lseek(file.get(), 0, SEEK_END);
  started_ = os::now();
  return spawn_gangwayd(arguments_, file.get()).map([this](pid_t child) { child_ = child; });
}

tl::unexpected<Error> Daemon::death(int status) const {
  const os::Descriptor file{::open(log().c_str(), O_RDONLY | O_CLOEXEC)};
  ::lseek(file.get(), log_start_, SEEK_SET);
  const std::vector<std::string> lines = split_list(os::read_all(file.get(), log()).value_or(""), '\n');
  std::string cause = lines.empty() ? "it logged nothing" : lines.back();
  if (WIFSIGNALED(status))
    cause = fmt::format("signal {} ended it (see {}): {}", WTERMSIG(status), log(), cause);
  return fail(Fault::System, fmt::format("the {} did not start: {}", name_, cause));
}

std::vector<std::string> daemons_named(const os::ClusterDirectory& directory, std::string_view prefix) {
  constexpr std::string_view kSuffix = ".pid";
  std::vector<std::string> names;
  for (const std::string& file : os::directory_entries(directory.run())) {
    if (file.starts_with(prefix) && file.ends_with(kSuffix)) {
      names.push_back(file.substr(0, file.size() - kSuffix.size()));
    }
  }
  return names;
}

Result<> stop_daemons(const os::ClusterDirectory& directory, const std::vector<std::string>& names) {
  // systemd would start a keeper again, and might take another daemon to be still running when asked to start
  // it.
  for (const std::string& name : is_run_by_systemd(directory) ? names : std::vector<std::string>{}) {
    const std::string unit = fmt::format("gangway-{}.service", name.substr(0, name.find('-')));
    if (!os::exists(unit_directory() + '/' + unit)) continue;
    if (auto stopped = systemctl({"stop", unit}); !stopped) return stopped;
  }
  std::vector<std::string> left = names;
  if (auto sent = signal_daemons(directory, left, SIGTERM); !sent) return sent;
  // One that was stopped would never see SIGTERM.
  if (auto sent = signal_daemons(directory, left, SIGCONT); !sent) return sent;
  await_ends(directory, left, 2min);
  if (!left.empty()) print_error(fmt::format("gangway: killing {} after two minutes", join(left, ", ")));
  if (auto sent = signal_daemons(directory, left, SIGKILL); !sent) return sent;
  await_ends(directory, left, 10s);
  if (!left.empty())
    return fail(Fault::System, join(left, ", ") + " would not end", "look for a hung file system");
  // A pid left behind would sooner or later name a stranger to whoever reads the file.
  for (const std::string& name : names) ::unlink(directory.pid_file(name).c_str());
  return {};
}

Error become_gangwayd(std::vector<std::string> arguments) {
  const auto argv = gangwayd_command(arguments);
  if (!argv) return argv.error();
  ::execv(argv->front(), argv->data());
  return cannot_run(arguments.front());
}

Result<bool> run_gangwayd(std::vector<std::string> arguments) {
  return spawn_gangwayd(std::move(arguments), STDERR_FILENO).map([](pid_t child) {
    int status = 0;
    return ::waitpid(child, &status, 0) == child && status == 0;
  });
}

Patience::Patience(Duration length) : start_{os::monotonic_now()}, length_{length} {}

bool Patience::pause() {
  const Duration waited = os::monotonic_now() - start_;
  if (waited >= length_) return false;
  ::usleep(static_cast<useconds_t>(std::clamp<Duration>(waited / 8, 1ms, 100ms) / 1us));
  return true;
}

}  // namespace gangway::cli
