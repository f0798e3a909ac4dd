#pragma once

#include <string>

#include "kube/scheduling/world.h"

// What the driver does to pods and workloads. Each leaves once the state that decided it has been stored.
namespace gangway::kube {

void send_when_stored(World& world, Call call, Urgency urgency, std::function<void(const Reply&)> done);

// Binds or steers the unit's pods that have been given a node: all of them, or none while a volume is
// missing.
void send_bindings(World& world, Unit& unit, const std::string& partition);
// Through the eviction API, which respects disruption budgets.
void evict(World& world, Pod& pod, const std::string& why);
void delete_pod(World& world, Pod& pod, const std::string& why);
// For one that was never bound.
void fail_pod(World& world, Pod& pod, std::string_view reason, const std::string& why);
// Takes Kueue's finalizer off a pod that has ended or is leaving, since nobody else will.
void release_from_kueue(World& world, const PodFacts& pod);

// None of these leaves while another is under way for the same version of the object.
void admit_workload(World& world, Unit& unit, const std::string& partition);
void suspend_workload(World& world, Unit& unit);
void restore_workload(World& world, Unit& unit);
void mark_stopped(World& world, Unit& unit, const std::string& why);

}  // namespace gangway::kube
