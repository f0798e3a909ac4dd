#pragma once

// `gangway init --single`: a cluster of one machine, to which people also log in.

#include <cstdint>
#include <optional>
#include <string>

#include "agent/joined_host.h"
#include "base/units.h"
#include "model/commands.h"

namespace gangway::cli {

struct WorkstationOptions {
  std::optional<std::uint32_t> reserved_cpus;
  std::optional<Bytes> reserved_memory;
  std::optional<bool> hide_gpus;

  [[nodiscard]] bool any() const { return reserved_cpus || reserved_memory || hide_gpus; }
};

// The part of gangway.yaml that follows the cluster's name and address.
Result<std::string> workstation_config(const WorkstationOptions& options, const std::string& node,
                                       const agent::HostSettings& sizes);
// Changes the lines of what is given, in a file that the function above began.
Result<> amend_workstation_config(const std::string& path, const WorkstationOptions& options);
void describe_workstation(const ClusterView& cluster, const std::string& node);

}  // namespace gangway::cli
