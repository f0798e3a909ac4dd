#include "kube/scheduling/room.h"

#include <algorithm>

namespace gangway::kube {
namespace {

// Takes from both what they have in common, and returns that.
Resources settle(Resources& a, Resources& b) {
  const auto take = [](auto& x, auto& y) {
    const auto common = std::min(x, y);
    x -= common;
    y -= common;
    return common;
  };
  Resources common{.cpus = {take(a.cpus.thousandths, b.cpus.thousandths)},
                   .memory = {take(a.memory.count, b.memory.count)}};
  for (DeviceCount& one : a.devices) {
    for (DeviceCount& other : b.devices) {
      if (one.kind == other.kind && one.model == other.model)
        common.devices.push_back(
            {one.kind, one.model, {take(one.count.thousandths, other.count.thousandths)}});
    }
  }
  for (Resources* rest : {&a, &b, &common})
    std::erase_if(rest->devices, [](const DeviceCount& device) { return device.count == Quantity{}; });
  return common;
}

Resources all_spare(const Unit& unit) {
  Resources total;
  for (const auto& [node, room] : unit.spare) total += room;
  return total;
}

void drop_empty_spare(Unit& unit) {
  std::erase_if(unit.spare, [](const auto& entry) { return entry.second == Resources{}; });
}

void append_slots(const std::map<std::string, Resources>& rooms, bool are_released,
                  std::vector<Slot>& slots) {
  for (const auto& [node, room] : rooms) {
    slots.push_back({.node = node,
                     .tasks = static_cast<std::uint32_t>(room.devices_of(kPodCount).whole()),
                     .resources = room,
                     .released = are_released});
  }
}

}  // namespace

void seat(World& world, Pod& pod, const std::string& node) {
  world.uncount(pod);
  if (!node.empty()) pod.chosen = node;
  pod.is_seated = true;
  pod.seated_at = world.now;
  world.count(pod);
  pod.unit->slots_changed = true;
}

void unseat(World& world, Pod& pod) {
  Unit& unit = *pod.unit;
  world.uncount(pod);
  pod.is_seated = pod.is_founder = false;
  world.count(pod);
  // A gang's pod that has done its work has no successor.
  const bool is_kept =
      unit.keeps_room && (unit.form == Unit::Form::Workload || pod.facts.phase != Phase::Succeeded);
  (is_kept ? unit.spare : unit.spent)[pod.place()] += to_resources(pod.facts.spec.needs);
  unit.has_succeeded = unit.has_succeeded || pod.ended_as(Phase::Succeeded);
  unit.has_failed = unit.has_failed || pod.ended_as(Phase::Failed);
  unit.has_lost_pods = unit.has_lost_pods || pod.was_cut_short || !pod.facts.has_ended();
  if (!pod.was_cut_short) unit.exit_code = std::max(unit.exit_code, pod.facts.exit_code);
  unit.slots_changed = true;
}

void take_back(World& world, Pod& pod) {
  unseat(world, pod);
  world.uncount(pod);
  pod.chosen.clear();
  pod.refusal.clear();
  pod.binding_was_sent = false;
  world.count(pod);
}

bool spare_covers(const Unit& unit, const Needs& needs) {
  Resources wanted = to_resources(needs);
  Resources spare = all_spare(unit);
  settle(wanted, spare);
  return wanted == Resources{};
}

void use_spare(Unit& unit, const Needs& needs, const std::string& node) {
  if (unit.spare.empty()) return;
  Resources wanted = to_resources(needs);
  if (const auto here = unit.spare.find(node); here != unit.spare.end()) settle(wanted, here->second);
  for (auto& [other, room] : unit.spare) settle(wanted, room);
  drop_empty_spare(unit);
  unit.slots_changed = true;
}

void trim_spare(Unit& unit, const Needs& most) {
  Needs rest = most;
  for (const Pod* pod : unit.members) {
    if (pod->is_seated) add_to(rest, pod->facts.spec.needs, -1);
  }
  Resources allowed = to_resources(rest);
  for (auto& [node, room] : unit.spare) {
    Resources kept = settle(room, allowed);
    if (room != Resources{}) {
      unit.spent[node] += room;
      unit.slots_changed = true;
    }
    room = std::move(kept);
  }
  drop_empty_spare(unit);
}

void recover_spare(Unit& unit, const Job& job) {
  for (const Slot& slot : job.run->slots)
    (slot.released ? unit.spent : unit.spare)[slot.node] += slot.resources;
  unit.slots_changed = true;
}

std::vector<Slot> spare_slots(const Unit& unit) {
  std::vector<Slot> slots;
  append_slots(unit.spare, false, slots);
  return slots;
}

std::vector<Slot> slots_of(const Unit& unit) {
  std::map<std::string, Resources> held = unit.spare;
  for (const Pod* pod : unit.members) {
    if (pod->is_seated) held[pod->place()] += to_resources(pod->facts.spec.needs);
  }
  std::vector<Slot> slots;
  append_slots(held, false, slots);
  append_slots(unit.spent, true, slots);
  return slots;
}

}  // namespace gangway::kube
