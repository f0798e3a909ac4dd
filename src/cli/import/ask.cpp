#include "cli/import/ask.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/text.h"
#include "container/tools.h"
#include "os/environment.h"
#include "os/paths.h"

namespace gangway::cli {

Result<sim::LogFile> ask(const std::string& folder, std::vector<std::string> command) {
  const std::string name = command.front();
  for (const std::string& place :
       folder.empty() ? split_list(os::variable("PATH").value_or(""), ':') : std::vector{folder}) {
    command.front() = fmt::format("{}/{}", place, name);
    if (::access(command.front().c_str(), X_OK) != 0 ||
        os::real_path(command.front()).value_or("").ends_with("/gangway"))
      continue;
    return container::run_tool(command).map(
        [&](std::string text) { return sim::LogFile{name, std::move(text)}; });
  }
  return fail(
      Fault::Invalid,
      fmt::format("the old scheduler's {} is not {}", name, folder.empty() ? "on PATH" : "in " + folder),
      "name its folder with --ask=DIR, or give exported files");
}

}  // namespace gangway::cli
