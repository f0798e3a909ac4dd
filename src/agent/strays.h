#pragma once

// Processes outside every job that hold the node's devices.

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "agent/node_layout.h"
#include "model/node.h"

namespace gangway::agent {

struct StraySearch {
  decltype(NodeLayout::devices) devices;
  std::string node;
  // Zero for any, where nodes share a machine.
  pid_t keeper = 0;
  // Beside those that are known to be.
  std::vector<std::string> harmless_programs;
  std::function<std::string(uid_t)> name_user;
};

// In order, and a few at most for each device. It asks drivers, which may hang.
std::vector<Stray> find_strays(const StraySearch& search);

// Whether a display server has this GPU open.
bool serves_display(const Device& gpu);

}  // namespace gangway::agent
