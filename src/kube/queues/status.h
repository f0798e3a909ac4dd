#pragma once

#include <string>
#include <vector>

#include "base/time.h"
#include "kube/queues/shelf.h"

namespace gangway::kube {

// Adds a merge patch, unless the object's status already says all that `wanted` does.
void patch_status(const Observed& observed, Json wanted, std::vector<Call>& calls);

struct Activity {
  // Kueue's word for it.
  std::string reason = "Ready";
  // Empty for a queue that admits jobs.
  std::string obstacle;
};

// The object's conditions, with Active as given.
Json conditions_with(const Observed& observed, const Activity& activity, Instant now);

}  // namespace gangway::kube
