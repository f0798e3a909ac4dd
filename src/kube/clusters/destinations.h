#pragma once

#include <string>

#include "kube/scheduling/world.h"

// Which clusters a waiting unit may go to. The core chooses among them.
namespace gangway::kube {

// Sets those of a workload that is dispatched. Returns a sentence if it has none, or if its queue sends its
// jobs to workers and it cannot be sent.
std::string find_destinations(World& world, Unit& unit, const Queueing& queueing);
// For one of that workload's templates. Returns a sentence if it has no destination.
std::string confine_to_destinations(const World& world, const Unit& unit, const PodSpec& pod,
                                    Constraints& constraints);
// Gives the first group of any unit's request its clusters, and the data that it prefers to be near.
void name_clusters(const World& world, const Unit& unit, Group& first, std::string& obstacle);

}  // namespace gangway::kube
