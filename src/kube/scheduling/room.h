#pragma once

#include <string>
#include <vector>

#include "kube/scheduling/world.h"

// What a started unit holds: its pods' room, and the spare room that is kept for pods to come.
namespace gangway::kube {

// Its room becomes its job's. `node` is for one that has no place yet.
void seat(World& world, Pod& pod, const std::string& node = {});
// If it still takes room, that is load from now on.
void unseat(World& world, Pod& pod);
// The same for one that was never sent to the node that it was given, and now waits again.
void take_back(World& world, Pod& pod);

[[nodiscard]] bool spare_covers(const Unit& unit, const Needs& needs);
// From that node first.
void use_spare(Unit& unit, const Needs& needs, const std::string& node);
// Gives back what its pods and its spare room together have beyond `most`.
void trim_spare(Unit& unit, const Needs& most);
// What its job holds beyond the pods that are placed.
void recover_spare(Unit& unit, const Job& job);

std::vector<Slot> spare_slots(const Unit& unit);
std::vector<Slot> slots_of(const Unit& unit);

}  // namespace gangway::kube
