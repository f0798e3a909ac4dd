#pragma once

#include <string>

#include "faults/world.h"

namespace gangway::faults {

struct Trial {
  std::uint64_t seed = 1;
  // The controller also dies there; see Disk::boundaries.
  std::uint64_t fatal_boundary = 0;
  bool traces = false;
};

struct Verdict {
  // Empty if every promise was kept.
  std::string violation;
  // Those that came before all work had ended.
  std::uint64_t boundaries = 0;
};

Verdict simulate(const Trial& trial, Tally& tally);

}  // namespace gangway::faults
