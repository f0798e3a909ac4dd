#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/units.h"
#include "os/cluster_directory.h"

namespace gangway::agent {

struct Options {
  os::ClusterDirectory directory;
  // Empty for a host that has joined a cluster, whose certificate names it.
  std::string name;
  // What is not given is found out. What is given is believed.
  std::optional<std::uint32_t> cpus;
  std::optional<Bytes> memory;
  std::optional<std::uint32_t> gpus;
  // Other nodes have the same hardware, as under `gangway up --nodes`.
  bool shares_machine = false;
  // Otherwise systemd does.
  bool starts_keeper = true;
  // Its jobs end with it, so after SIGTERM it first delivers their last output.
  bool is_pod = false;
  // As LaunchSite has it. The agent fills it in.
  std::string cluster_tag;
};

// Serves one node until SIGTERM, which leaves its jobs running. Returns the exit status.
int run(const Options& options);

}  // namespace gangway::agent
