#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/native/commands.h"
#include "cli/native/up_daemons.h"
#include "cli/native/up_directory.h"

namespace gangway::cli {
namespace {

constexpr auto kOptions = std::to_array<Option<bool>>({
    {{"help", 'h', "", "show this help"},
     [](bool& help, std::string_view) -> Result<> {
       help = true;
       return {};
     }},
});

constexpr std::string_view kUsage = R"(Usage: gangway down [DIR]

Stops the cluster that `gangway up` started under DIR, and ends its running jobs. Waiting
jobs and the history are kept for the next `gangway up`.
DIR defaults to $GANGWAY_DIR, else to gangway under $XDG_STATE_HOME or ~/.local/state.

)";

Result<> stop_cluster(const os::ClusterDirectory& directory) {
  if (::access(directory.state().c_str(), F_OK) != 0 && errno != EACCES) {
    return fail(Fault::Invalid, "there is no cluster in " + directory.root,
                "name the directory given to gangway up");
  }
  const Result<os::Descriptor> lock = lock_directory(directory);
  if (!lock) return fail(lock.error());
  for (const std::string_view kind : {"controller", "agent-", "keeper-"}) {
    if (auto stopped = stop_daemons(directory, daemons_named(directory, kind)); !stopped) return stopped;
  }
  // While it exists, commands take the controller to be restarting, and wait.
  ::unlink(directory.command_socket().c_str());
  ::unlink(directory.leader_socket().c_str());
  return {};
}

Result<> down(int argc, char** argv) {
  bool help = false;
  const auto directory = read_options(argc, argv, kOptions, help).and_then(directory_from);
  if (!directory) return fail(directory.error());
  if (!help) return stop_cluster(*directory);
  print(std::string{kUsage} + option_help(kOptions));
  return {};
}

}  // namespace

int down_main(int argc, char** argv) { return exit_status("gangway down", down(argc, argv)); }

}  // namespace gangway::cli
