#pragma once

#include "kube/scheduling/world.h"

// Takes note of what the watches tell, and marks the units that must be looked at again.
namespace gangway::kube {

// `worker` is empty for the managing cluster.
void pod_changed(World& world, JsonView object, const std::string& worker = {});
void pod_removed(World& world, const ObjectRef& object);
void node_changed(World& world, JsonView object, const std::string& worker = {});
void node_removed(World& world, const ObjectRef& object);
// True if it may now be served differently.
bool namespace_changed(World& world, JsonView object);
void group_changed(World& world, const Kind& kind, JsonView object);
void group_removed(World& world, const ObjectRef& object);
void workload_changed(World& world, const Kind& kind, JsonView object);
void workload_removed(World& world, const ObjectRef& object);
void volcano_job_changed(World& world, JsonView object);
void template_changed(World& world, const ObjectRef& ref, JsonView object);

// Gives a pod the unit that it belongs to, if it is Gangway's and has none.
void claim(World& world, Pod& pod);
// Makes a gang's member a unit of its own, or the reverse.
void split_off(World& world, Pod& pod);
void take_in(World& world, Pod& pod);
TemplateFinder template_finder(const World& world);

}  // namespace gangway::kube
