#pragma once

#include "base/time.h"

// Not inline, so that the simulation of faults can link clocks of its own.
namespace gangway::os {

Instant now();

// Since some fixed moment; it never jumps.
Duration monotonic_now();

}  // namespace gangway::os
