#include "agent/site_program.h"

#include "base/environment_block.h"

namespace gangway::agent {

std::string site_environment(const LaunchSite& site) {
  Variables own;
  own.set("PATH", site.command_directory + ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  own.set("GANGWAY_SOCKET", site.command_socket);
  own.set("SLURMD_NODENAME", site.node);
  return own.block();
}

}  // namespace gangway::agent
