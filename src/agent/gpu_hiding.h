#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/node_layout.h"
#include "net/loop.h"
#include "os/device_filter.h"

namespace gangway::agent {

// Keeps the cgroups in which users' own processes run from opening the node's GPUs. The kernel does that,
// also while the agent is away, until the next boot.
class GpuHider {
 public:
  GpuHider(net::Loop& loop, const std::string& spool);

  // Also undoes what an earlier agent did. Gives what it was asked to hide and does not, each with the cause.
  std::vector<std::string> follow(GpuHiding wanted, const NodeLayout& layout);

 private:
  void spare_displays(std::vector<std::string>& gaps);
  Result<> apply();

  // Another node on this machine has another.
  std::string filter_name_;
  // Lists the GPUs that have driven a display. At a boot the agent may come before the display server.
  std::string displays_path_;
  std::vector<Device> hidden_;
  // The id of each cgroup that has been dealt with, and what is hidden from it.
  std::map<std::string, std::pair<std::uint64_t, std::vector<DeviceNumber>>> done_;
  net::Timer timer_;
};

}  // namespace gangway::agent
