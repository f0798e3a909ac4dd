#include "container/tools.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "base/text.h"
#include "os/descriptor.h"
#include "os/environment.h"
#include "os/files.h"

namespace gangway::container {
namespace {

// As where the node is itself a container.
bool lacks_capabilities() {
  for (int capability = 0;; ++capability) {
    if (const int has = ::prctl(PR_CAPBSET_READ, capability); has <= 0) return has == 0;
  }
}

}  // namespace

Words apptainer(Words arguments) {
  arguments.insert(arguments.begin(), {"apptainer", "--silent"});
  // It insists that root has every capability, as the root of a user namespace does.
  if (::geteuid() == 0 && lacks_capabilities())
    arguments.insert(arguments.begin(), {"unshare", "--map-root-user"});
  return arguments;
}

std::string scratch_directory() { return os::variable("TMPDIR").value_or("/tmp"); }

std::optional<std::string> find_tool(std::string_view name) {
  for (const std::string& folder : split_list(os::variable("PATH").value_or(""), ':')) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (::access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

Error become(const Words& command) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  ::execvp(arguments.front(), arguments.data());
  return os::system_failure("execve(): " + command.front()).value();
}

Result<std::string> run_tool(const Words& command) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return os::system_failure("cannot make a pipe");
  const os::Descriptor from_tool{ends[0]};
  os::Descriptor to_us{ends[1]};
  const pid_t tool = ::fork();
  if (tool < 0) return os::system_failure("cannot start " + command.front());
  if (tool == 0) {
    ::dup2(to_us.get(), STDOUT_FILENO);
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    os::write_all(STDERR_FILENO, become(command).text() + '\n');
    ::_exit(127);
  }
  to_us.close();
  Result<std::string> output = os::read_all(from_tool.get(), command.front());
  int status = 0;
  if (::waitpid(tool, &status, 0) == tool && status == 0) return output;
  return fail(Fault::System, fmt::format("`{}` failed", join(command, " ")));
}

}  // namespace gangway::container
