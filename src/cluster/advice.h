#pragma once

#include <vector>

#include "cluster/state.h"
#include "model/explanation.h"

namespace gangway::cluster {

// The changes that its owner may make and with which a waiting job would start now. Each has been tried.
std::vector<Advice> advice_for(ClusterState& state, const Job& job, WaitReason reason);

}  // namespace gangway::cluster
