#pragma once

#include <string>
#include <vector>

#include "model/attempt.h"
#include "model/resources.h"

namespace gangway::sched {

// A node as its agent describes it.
struct Host {
  std::string name;
  Resources capacity;
  // It may be given new jobs.
  bool usable = false;
  // So many CPUs with neighbouring numbers are the threads of one core.
  std::uint32_t cpus_per_core = 1;
  // A node of Kubernetes, which runs pods and nothing else; and what other schedulers' pods take of it.
  bool takes_pods = false;
  Resources load;
  // Devices that processes outside jobs hold.
  std::vector<DeviceIds> withheld;
};

}  // namespace gangway::sched
