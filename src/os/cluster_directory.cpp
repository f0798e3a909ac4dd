#include "os/cluster_directory.h"

#include <unistd.h>

#include "os/environment.h"
#include "os/files.h"

namespace gangway::os {

ClusterDirectory ClusterDirectory::by_default() {
  if (const auto given = variable("GANGWAY_DIR"))
    return {absolute_path(*given, current_directory().value_or("/"))};
  if (const auto state = variable("XDG_STATE_HOME")) return {*state + "/gangway"};
  if (const auto home = variable("HOME")) return {*home + "/.local/state/gangway"};
  return {"/var/tmp/gangway-" + std::to_string(::geteuid())};
}

}  // namespace gangway::os
