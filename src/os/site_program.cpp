#include "os/site_program.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/environment_block.h"
#include "base/text.h"
#include "os/descriptor.h"
#include "os/process.h"

namespace gangway::os {

Result<pid_t> start_site_program(std::vector<std::string> command, std::string environment, int output,
                                 int input) {
  const std::vector<char*> words = pointers_to(command);
  std::vector<char*> variables;
  for_each_variable(environment, [&](std::string_view, std::string_view entry) {
    variables.push_back(&environment[entry.data() - environment.data()]);
  });
  variables.push_back(nullptr);

  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
  if (input >= 0) {
    ::posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  } else {
    ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  ::posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  ::posix_spawn_file_actions_addchdir_np(&files, "/");
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  // The daemons ignore SIGPIPE and others, which a script could not undo.
  sigset_t signals;
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int failure =
      ::posix_spawn(&child, words.front(), &files, &attributes, words.data(), variables.data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  if (failure == 0) return child;
  errno = failure;
  return system_failure("cannot run " + command.front());
}

std::string last_words(int file) {
  std::array<char, 1024> tail{};
  const off_t start = std::max<off_t>(0, ::lseek(file, 0, SEEK_END) - static_cast<off_t>(tail.size()));
  const ssize_t count = ::pread(file, tail.data(), tail.size(), start);
  const std::string_view text = trim({tail.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))});
  return std::string{trim(text.substr(text.rfind('\n') + 1))};
}

std::string failure_words(ExitStatus exit, std::string_view last_words) {
  return fmt::format("{} {}{}{}", exit.signal != 0 ? "signal" : "exit code",
                     exit.signal != 0 ? exit.signal : exit.code, last_words.empty() ? "" : ": ", last_words);
}

}  // namespace gangway::os
