#pragma once

#include "kube/scheduling/world.h"

namespace gangway::kube {

// Tells the core of the nodes, the loads and the neighbours that have changed.
void tell_nodes(World& world);

}  // namespace gangway::kube
