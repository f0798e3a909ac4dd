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
  // Where `gangway init` and `join` put a host's part of a cluster, unless told otherwise.
  static ClusterDirectory of_system() { return {"/var/lib/gangway"}; }

  [[nodiscard]] std::string config() const { return root + "/gangway.yaml"; }
  [[nodiscard]] std::string state() const { return root + "/state"; }
  [[nodiscard]] std::string store() const { return state() + "/store.db"; }
  // If it exists, it names the PostgreSQL database that is the store.
  [[nodiscard]] std::string store_url() const { return state() + "/store.url"; }
  // These exist only where `gangway init` has run, and the last two also after `join`.
  [[nodiscard]] std::string authority() const { return state() + "/authority.pem"; }
  [[nodiscard]] std::string credentials() const { return state() + "/host.pem"; }
  [[nodiscard]] std::string host_settings() const { return state() + "/host"; }
  [[nodiscard]] std::string controllers() const { return state() + "/controllers"; }
  [[nodiscard]] std::string run() const { return root + "/run"; }
  [[nodiscard]] std::string command_socket() const { return run() + "/gangway.sock"; }
  [[nodiscard]] std::string agent_socket() const { return run() + "/agents.sock"; }
  [[nodiscard]] std::string relay_socket() const { return run() + "/relay.sock"; }
  // On a controller's host, while another leads: commands reach that one through the agent.
  [[nodiscard]] std::string leader_socket() const { return run() + "/leader.sock"; }
  // Where other hosts reach this host's controller when it leads.
  [[nodiscard]] std::string controller_address() const { return run() + "/controller.address"; }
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
