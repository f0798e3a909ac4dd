#pragma once

#include <optional>
#include <string>

#include "kube/scheduling/gangs.h"

// From a unit to the job that the core is asked for.
namespace gangway::kube {

// Also sets the unit's name, account, choices and priority, and brings the core's policy up to date.
Queueing find_queue(World& world, Unit& unit, const Gang& gang);
// One pod or more as the core takes them. Empty, with a sentence in `obstacle`, if they must wait for
// something.
std::optional<Part> part_for(World& world, Unit& unit, const PodSpec& pod, std::string& obstacle);
Group group_of(const Part& part);
// Sets the unit's parts. It may set `obstacle`, and then gives as much of the request as is known.
Request request_for(World& world, Unit& unit, const Gang& gang, std::string& obstacle);
// Gives it a job, which is held.
void add_job(World& world, Unit& unit, const Queueing& queueing);
void drop_job(World& world, Unit& unit);

// From the workload, else the PodGroup, else the first pod.
std::string_view annotation_of(const Unit& unit, std::string_view key);
// Of an annotation; `otherwise` if it has none.
Result<Duration> duration_of(const Unit& unit, std::string_view key, Duration otherwise);
// Null if it has neither pods nor templates.
const PodSpec* lead_of(const Unit& unit);
std::string priority_class_name(std::int32_t value);
void want_resources(World& world, const Needs& needs);

}  // namespace gangway::kube
