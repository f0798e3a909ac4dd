#include "cli/native/commands.h"
#include "cli/native/up_daemons.h"

namespace gangway::cli {

// The scheduler and the YAML library stay out of this program, whose size is start-up time for every command.
int gangwayd_command_main(int argc, char** argv) {
  return exit_status("gangway", fail(become_gangwayd({argv, argv + argc})));
}

}  // namespace gangway::cli
