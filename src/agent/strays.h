#pragma once

// Processes outside every job that hold the node's devices.

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "agent/node_layout.h"
#include "model/node.h"

namespace gangway::agent {

// What a look through all processes leaves for the next. One that has not run since has opened nothing.
struct EmptyHanded {
  // The numbers of the devices that were looked for, by the last part of their files' names.
  std::set<std::pair<std::string, dev_t>> devices;
  // The CPU time, in nanoseconds, of each process that had none of them open.
  std::map<pid_t, std::int64_t> cpu_times;
};

struct StraySearch {
  decltype(NodeLayout::devices) devices;
  std::string node;
  // Zero for any, where nodes share a machine.
  pid_t keeper = 0;
  // Beside those that are known to be.
  std::vector<std::string> harmless_programs;
  std::function<std::string(uid_t)> name_user;
  // For one search at a time.
  std::shared_ptr<EmptyHanded> empty_handed = std::make_shared<EmptyHanded>();
};

// In order, and a few at most for each device. It asks drivers, which may hang.
std::vector<Stray> find_strays(const StraySearch& search, const std::vector<Stray>& known);

// Whether a display server has this GPU open.
bool serves_display(const Device& gpu);

}  // namespace gangway::agent
