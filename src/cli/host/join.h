#pragma once

#include <array>
#include <string>
#include <vector>

#include "agent/joined_host.h"
#include "cli/common/options.h"
#include "cli/host/workstation.h"
#include "os/http_settings.h"

// What `gangway init` and `gangway join` share: the controller's own host joins as any other does.
namespace gangway::cli {

struct HostOptions {
  agent::HostSettings settings;
  std::string name;
  bool names_port = false;
  // For join: the file.
  std::string credential;
  // For init.
  std::string cluster_name = "gangway";
  std::string listen;
  std::optional<std::string> store;
  os::HttpOptions http;
  bool is_login = false;
  bool is_single = false;
  WorkstationOptions workstation;
  bool help = false;
};

std::vector<Option<HostOptions>> host_options(std::initializer_list<Option<HostOptions>> own);
// Gets the host a certificate, unless it has one that the controller takes, and starts its agent.
Result<net::Identity> join_cluster(const os::ClusterDirectory& directory, const HostOptions& options,
                                   const std::string& token);

}  // namespace gangway::cli
