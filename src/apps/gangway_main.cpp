#include <string_view>

#include "cli/native/commands.h"
#include "cli/slurm/commands.h"
#include "container/launcher.h"

int main(int argc, char** argv) {
  namespace cli = gangway::cli;
  std::string_view name = argc > 0 ? argv[0] : "";
  name.remove_prefix(name.rfind('/') + 1);
  if (const cli::Command* command = cli::find_command(cli::slurm_commands(), name)) {
    return command->main(argc, argv);
  }
  namespace container = gangway::container;
  if (argc > 1 && argv[1] == container::kLaunchCommand) return container::launch_main(argc - 1, argv + 1);
  if (argc > 1 && argv[1] == container::kHoldCommand) return container::hold_main(argc - 1, argv + 1);
  if (argc > 1 && argv[1] == container::kLeaveCommand) return container::leave_main(argc - 1, argv + 1);
  return cli::gangway_main(argc, argv, cli::slurm_commands());
}
