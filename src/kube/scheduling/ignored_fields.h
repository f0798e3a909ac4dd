#pragma once

#include "kube/scheduling/world.h"

namespace gangway::kube {

// An Event for the fields that a peer acts on and Gangway does not, if the object has any. `spec` is a
// PodGroup's.
void announce_ignored_fields(World& world, const ObjectRef& object, const Labels& annotations,
                             JsonView spec = {});

}  // namespace gangway::kube
