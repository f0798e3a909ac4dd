#pragma once

#include <string>

#include "model/resources.h"

namespace gangway::sched {

// A node as its agent describes it.
struct Host {
  std::string name;
  Resources capacity;
  // It may be given new jobs.
  bool usable = false;
};

}  // namespace gangway::sched
