#include "os/site_program.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "os/descriptor.h"
#include "os/process.h"
#include "os/spawn.h"

namespace gangway::os {

Result<pid_t> start_site_program(std::vector<std::string> command, std::string environment, int output,
                                 int input) {
  const std::vector<char*> words = pointers_to(command);
  const std::vector<char*> variables = pointers_to_variables(environment);

  // Detached, since the daemons ignore SIGPIPE and others, which a script could not undo.
  const std::optional<pid_t> child = spawn({.program = words.front(),
                                            .arguments = words.data(),
                                            .environment = variables.data(),
                                            .descriptors = {input >= 0 ? input : kNothing, output, output},
                                            .is_detached = true});
  if (child) return *child;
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
