#pragma once

#include <string>

#include "os/cluster_directory.h"

namespace gangway::os {

// What a node's agent and its keeper must both find.
struct KeeperPaths {
  KeeperPaths(const ClusterDirectory& directory, const std::string& node)
      : pid_file{directory.pid_file("keeper-" + node)},
        log{directory.log("keeper-" + node)},
        agent_socket{directory.run() + "/keeper-" + node + ".sock"},
        stream_socket{directory.run() + "/streams-" + node + ".sock"},
        spool{directory.spool(node)},
        login_socket{directory.run() + "/logins-" + node + ".sock"},
        operators{spool + "/operators"} {}

  std::string pid_file;
  std::string log;
  std::string agent_socket;
  std::string stream_socket;
  std::string spool;
  // pam_gangway looks for these two.
  std::string login_socket;
  std::string operators;
};

}  // namespace gangway::os
