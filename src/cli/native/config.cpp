#include "cli/native/commands.h"
#include "cli/native/up_daemons.h"

namespace gangway::cli {

// The YAML library stays out of this program, whose size is start-up time for every command.
int config_main(int argc, char** argv) {
  return exit_status("gangway config", fail(become_gangwayd({argv, argv + argc})));
}

}  // namespace gangway::cli
