#pragma once

#include <string>

#include "kube/scheduling/world.h"

// A dispatched workload has one copy, on the worker cluster where its job runs. The copy that ended it stays
// for its logs as long as the workload does, and any other is removed wherever it is found.
namespace gangway::kube {

// For every workload on a worker cluster, whoever made it.
void worker_workload_changed(World& world, const ObjectRef& ref, JsonView object);
void worker_workload_removed(World& world, const ObjectRef& ref);
// Its next copies go elsewhere for a while.
void pass_over(Unit& unit, const std::string& cluster, const std::string& cause);
// Makes and removes the unit's copies, and mirrors their status.
void tend_copies(World& world, Unit& unit);

}  // namespace gangway::kube
