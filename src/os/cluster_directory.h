#pragma once

#include <string>
#include <string_view>

namespace gangway::os {

// Where a cluster keeps each thing under its directory.
struct ClusterDirectory {
  // Absolute.
  std::string root;

  // $GANGWAY_DIR, else a folder under the user's XDG state directory.
  static ClusterDirectory by_default();

  [[nodiscard]] std::string config() const { return root + "/gangway.yaml"; }
  [[nodiscard]] std::string state() const { return root + "/state"; }
  [[nodiscard]] std::string store() const { return state() + "/store.db"; }
  [[nodiscard]] std::string run() const { return root + "/run"; }
  [[nodiscard]] std::string command_socket() const { return run() + "/gangway.sock"; }
  [[nodiscard]] std::string agent_socket() const { return run() + "/agents.sock"; }
  // `daemon` is "controller", "agent-NODE" or "keeper-NODE".
  [[nodiscard]] std::string pid_file(std::string_view daemon) const {
    return run() + "/" + std::string{daemon} + ".pid";
  }
  [[nodiscard]] std::string logs() const { return root + "/log"; }
  [[nodiscard]] std::string log(std::string_view daemon) const {
    return logs() + "/" + std::string{daemon} + ".log";
  }
  [[nodiscard]] std::string spool(std::string_view node) const {
    return root + "/spool/" + std::string{node};
  }
};

}  // namespace gangway::os
