#pragma once

// Asks a running step's nodes what it has used so far.

#include <vector>

#include "model/commands.h"

namespace gangway::cli {

struct Measurement {
  // Without the nodes that have ended their part.
  Usage usage;
  // Each has its node as its place.
  std::vector<Error> left_out;
};

Measurement measure_step(const StartedStep& located, Duration patience);

}  // namespace gangway::cli
