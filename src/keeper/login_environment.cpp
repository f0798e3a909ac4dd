#include "keeper/login_environment.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <vector>

#include "base/environment_block.h"
#include "base/limits.h"
#include "base/text.h"
#include "keeper/spawner.h"
#include "os/clock.h"
#include "os/files.h"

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
  const std::string start = with_system_variables(login.environment);
  std::vector<const char*> variables;
  for_each_variable(start,
                    [&](std::string_view, std::string_view entry) { variables.push_back(entry.data()); });
  variables.push_back(nullptr);
  // The dash makes it a login shell.
  const std::string name = '-' + login.shell.substr(login.shell.rfind('/') + 1);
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
  for_each_variable(*listing, [&](std::string_view name, std::string_view entry) {
    if (!contains(kOfTheShellItself, name) && !find_variable(job_environment, name))
      all.append(entry).push_back('\0');
  });
  return all.append(job_environment);
}

}  // namespace gangway::keeper
