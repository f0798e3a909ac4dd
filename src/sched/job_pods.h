#pragma once

#include <algorithm>

#include "model/job.h"

namespace gangway {

// Whether any node of this started job is a pod that was made for it.
inline bool runs_in_pods(const Job& job) {
  return std::ranges::any_of(job.run->slots, [](const Slot& slot) { return !slot.host.empty(); });
}

}  // namespace gangway
