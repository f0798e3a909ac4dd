#pragma once

#include "model/job.h"

namespace gangway {

// Whether a running job may have a node on which it starts no step, and so is opened for logins as its nodes
// are prepared. Any other is opened with its first step, which costs the keeper no wake-up.
inline bool opens_before_steps(const Job& job) {
  return job.run->slots.size() > 1 || (job.kind != JobKind::Batch && job.kind != JobKind::SingleStep);
}

}  // namespace gangway
