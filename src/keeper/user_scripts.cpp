#include "keeper/user_scripts.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <vector>

#include "base/base_name.h"
#include "base/environment_block.h"
#include "base/limits.h"
#include "base/text.h"
#include "keeper/spawner.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/process.h"

namespace gangway::keeper {
namespace {

using namespace std::string_view_literals;

constexpr std::chrono::seconds kLongestLogin{120};
// Profiles may print, and may leave a process that keeps the pipe open, so the listing is marked at both
// ends. The command means the same to sh, csh and fish.
constexpr std::string_view kBegin = "\0GANGWAY-LOGIN-BEGIN\0"sv;
constexpr std::string_view kEnd = "\0GANGWAY-LOGIN-END\0"sv;
constexpr const char* kCommand = R"(/usr/bin/printf '\000%s\000' GANGWAY-LOGIN-BEGIN; /usr/bin/env -0; )"
                                 R"(/usr/bin/printf '\000%s\000' GANGWAY-LOGIN-END)";
constexpr std::array kOfTheShellItself{"PWD"sv, "OLDPWD"sv, "SHLVL"sv, "_"sv};

// PAM reads this file at a real login.
std::string with_system_variables(std::string_view start) {
  constexpr std::string_view kExport = "export ";
  Variables system;
  const std::string file = os::read_file("/etc/environment").value_or("");
  for (std::string_view line : split(file, '\n')) {
    line = trim(line);
    if (line.starts_with(kExport)) line.remove_prefix(kExport.size());
    const std::size_t equals = line.find('=');
    if (line.starts_with('#') || equals == std::string_view::npos) continue;
    std::string_view value = line.substr(equals + 1);
    if (value.size() >= 2 && value.front() == value.back() && contains("'\""sv, value.front()))
      value = value.substr(1, value.size() - 2);
    system.set(line.substr(0, equals), value);
  }
  return system.over(start);
}

[[noreturn]] void become_shell(const wire::Login& login, int output) {
  const int nothing = ::open("/dev/null", O_RDWR | O_CLOEXEC);
  ::dup2(nothing, STDIN_FILENO);
  ::dup2(output, STDOUT_FILENO);
  ::dup2(nothing, STDERR_FILENO);
  std::string start = with_system_variables(login.environment);
  const std::vector<char*> variables = os::pointers_to_variables(start);
  // The dash makes it a login shell.
  const std::string name = '-' + std::string{base_name(login.shell)};
  if (::chdir(login.home.c_str()) == 0 || ::chdir("/") == 0)
    ::execle(login.shell.c_str(), name.c_str(), "-c", kCommand, nullptr, variables.data());
  ::_exit(1);
}

Result<std::string> read_listing(int input) {
  const Duration deadline = os::monotonic_now() + kLongestLogin;
  std::string text;
  std::size_t end = std::string::npos;
  while (end == std::string::npos) {
    pollfd readable{.fd = input, .events = POLLIN};
    const Duration left = deadline - os::monotonic_now();
    if (left <= Duration{} || ::poll(&readable, 1, static_cast<int>(left.count())) == 0)
      return fail(Fault::System, fmt::format("it took more than {} seconds", kLongestLogin.count()));
    std::array<char, 16384> block;  // NOLINT(*-member-init)
    const ssize_t count = ::read(input, block.data(), block.size());
    if (count <= 0) return fail(Fault::System, "it ended early", "look for exit or exec in its profiles");
    text.append(block.data(), static_cast<std::size_t>(count));
    if (text.size() > kMaxEnvironmentBytes) return fail(Fault::TooLarge, "it printed more than 2 MiB");
    end = text.find(kEnd);
  }
  text.resize(end);
  return text.substr(std::min(text.find(kBegin) + kBegin.size(), text.size()));
}

std::string with_on_path(const std::string& folder, const std::string& environment) {
  const std::string_view path = find_variable(environment, "PATH").value_or("");
  if (folder.empty() || path.empty() || contains(split(path, ':'), folder)) return environment;
  Variables longer;
  longer.set("PATH", fmt::format("{}:{}", folder, path));
  return longer.over(environment);
}

void obey_prolog(std::string_view line, std::string& environment) {
  const std::string_view verb = line.substr(0, line.find(' '));
  const std::string_view rest = trim(line.substr(verb.size()));
  const std::size_t equals = rest.find('=');
  if (verb == "print") {
    os::write_all(STDOUT_FILENO, std::string{rest} + '\n');
  } else if (verb == "unset") {
    environment = Variables{}.over(environment, [&](std::string_view name) { return name == rest; });
  } else if (verb == "export" && equals != std::string_view::npos && equals > 0) {
    Variables exported;
    exported.set(trim(rest.substr(0, equals)), rest.substr(equals + 1));
    environment = exported.over(environment);
  }
}

}  // namespace

Result<std::string> over_login_environment(const wire::Login& login, std::string_view job_environment) {
  Result<Pipe> pipe = Pipe::make();
  if (!pipe) return fail(pipe.error());
  const pid_t shell = ::fork();
  if (shell < 0) return os::system_failure("cannot start a login shell");
  if (shell == 0) become_shell(login, pipe->write.get());
  pipe->write.close();
  Result<std::string> listing = read_listing(pipe->read.get());
  ::kill(shell, SIGKILL);
  ::waitpid(shell, nullptr, 0);
  if (!listing) {
    listing.error().place = "cannot get the login environment from " + login.shell;
    return listing;
  }
  std::string all;
  for_each_variable(with_on_path(login.commands, *listing),
                    [&](std::string_view name, std::string_view entry) {
                      if (!contains(kOfTheShellItself, name) && !find_variable(job_environment, name))
                        all.append(entry).push_back('\0');
                    });
  return all.append(job_environment);
}

Result<PrologResult> run_task_prolog(const std::string& path, std::string environment) {
  Result<Pipe> pipe = Pipe::make();
  if (!pipe) return fail(pipe.error());
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&files, pipe->write.get(), STDOUT_FILENO);
  std::string program = path;
  const std::array<char*, 2> words{program.data(), nullptr};
  pid_t child = 0;
  const int failure = ::posix_spawn(&child, path.c_str(), &files, nullptr, words.data(),
                                    os::pointers_to_variables(environment).data());
  ::posix_spawn_file_actions_destroy(&files);
  errno = failure;
  if (failure != 0) return os::system_failure("cannot run the task prolog " + path);
  pipe->write.close();
  const Result<std::string> printed =
      os::read_all(pipe->read.get(), "the output of the task prolog " + path, kMaxEnvironmentBytes);
  if (!printed) return fail(printed.error());
  int status = 0;
  ::waitpid(child, &status, 0);
  for (const std::string_view line : split(*printed, '\n')) obey_prolog(trim(line), environment);
  return PrologResult{WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
                      std::move(environment)};
}

}  // namespace gangway::keeper
