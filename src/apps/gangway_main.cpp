#include <array>
#include <string_view>

#include "base/base_name.h"
#include "cli/compatibility/pages.h"
#include "cli/map/commands.h"
#include "cli/map/worker.h"
#include "cli/native/commands.h"
#include "cli/pbs/commands.h"
#include "cli/pbs/stage_files.h"
#include "cli/slurm/commands.h"
#include "container/launcher.h"
#include "dialect/pbs/staging.h"

int main(int argc, char** argv) {
  namespace cli = gangway::cli;
  std::string_view name = argc > 0 ? argv[0] : "";
  name = gangway::base_name(name);
  const std::array dialects{
      cli::CommandSet{"Many small tasks", cli::map::commands()},
      cli::CommandSet{"Slurm's commands, which also run under their own names", cli::slurm_commands()},
      cli::CommandSet{"PBS's commands, likewise", gangway::pbs::commands()},
      cli::CommandSet{"About the commands", cli::compatibility_commands()}};
  for (const cli::CommandSet& dialect : dialects) {
    if (const cli::Command* command = cli::find_command(dialect.commands, name))
      return command->main(argc, argv);
  }
  if (argc > 1 && argv[1] == cli::map::kWorkerCommand) return cli::map::worker_main();
  namespace container = gangway::container;
  if (argc > 1 && argv[1] == container::kLaunchCommand) return container::launch_main(argc - 1, argv + 1);
  if (argc > 1 && argv[1] == container::kHoldCommand) return container::hold_main(argc - 1, argv + 1);
  if (argc > 1 && argv[1] == container::kLeaveCommand) return container::leave_main(argc - 1, argv + 1);
  if (argc > 1 && argv[1] == gangway::pbs::kStageCommand)
    return gangway::pbs::stage_files_main(argc - 1, argv + 1);
  return cli::gangway_main(argc, argv, dialects);
}
