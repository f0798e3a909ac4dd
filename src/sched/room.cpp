#include "sched/room.h"

#include <algorithm>

namespace gangway::sched {
namespace {

IndexSet first_numbers(std::int64_t count) {
  return count > 0 ? IndexSet::range(0, static_cast<IndexSet::Index>(count - 1)) : IndexSet{};
}

IndexSet ids_of(const Slot& slot, const std::string& kind) {
  const auto ids = std::ranges::find(slot.device_ids, kind, &DeviceIds::kind);
  return ids == slot.device_ids.end() ? IndexSet{} : ids->ids;
}

// `sign` is -1 to take and 1 to give back.
void shift(Room& room, const Slot& slot, std::int64_t sign) {
  room.cpu_thousandths += sign * slot.resources.cpus.thousandths;
  room.memory_bytes += sign * static_cast<std::int64_t>(slot.resources.memory.count);
  room.cpu_ids = sign < 0 ? room.cpu_ids - slot.cpu_ids : room.cpu_ids | slot.cpu_ids;
  for (Room::Devices& devices : room.devices) {
    const IndexSet ids = ids_of(slot, devices.kind) & devices.all_ids;
    devices.free += sign * static_cast<std::int64_t>(ids.size());
    devices.free_ids = sign < 0 ? devices.free_ids - ids : devices.free_ids | ids;
  }
}

auto find_tenant(Room& room, const Tenant& tenant) {
  return std::ranges::find(room.tenants, tenant, &std::pair<Tenant, std::uint32_t>::first);
}

}  // namespace

Room Room::of(const Slot& whole) {
  const Resources& size = whole.resources;
  Room room{.node = whole.node,
            .all_cpus = size.cpus,
            .all_memory = size.memory,
            .cpu_thousandths = size.cpus.thousandths,
            .memory_bytes = static_cast<std::int64_t>(size.memory.count),
            .cpu_ids = whole.cpu_ids};
  for (const DeviceCount& device : size.devices) {
    IndexSet ids = ids_of(whole, device.kind);
    for (const Devices& earlier : room.devices) {
      if (earlier.kind == device.kind) ids = ids - earlier.all_ids;
    }
    ids = ids.first(static_cast<std::uint64_t>(device.count.whole()));
    room.devices.push_back({device.kind, device.model, ids, ids, static_cast<std::int64_t>(ids.size())});
  }
  return room;
}

Room Room::of(std::string node, const Resources& capacity) {
  Slot whole{.node = std::move(node), .resources = capacity, .cpu_ids = first_numbers(capacity.cpus.whole())};
  for (const DeviceCount& device : capacity.devices) {
    whole.device_ids.push_back({device.kind, first_numbers(capacity.devices_of(device.kind).whole())});
  }
  return of(whole);
}

void Room::take(const Slot& slot, const Tenant& tenant) {
  shift(*this, slot, -1);
  if (const auto known = find_tenant(*this, tenant); known != tenants.end()) {
    ++known->second;
  } else {
    tenants.emplace_back(tenant, 1);
  }
}

void Room::give_back(const Slot& slot, const Tenant& tenant) {
  shift(*this, slot, 1);
  const auto known = find_tenant(*this, tenant);
  if (--known->second == 0) tenants.erase(known);
}

void Room::limit_to(const Room& other) {
  cpu_thousandths = std::min(cpu_thousandths, other.cpu_thousandths);
  memory_bytes = std::min(memory_bytes, other.memory_bytes);
  for (std::size_t i = 0; i < devices.size(); ++i)
    devices[i].free = std::min(devices[i].free, other.devices[i].free);
  for (const auto& tenant : other.tenants) {
    if (find_tenant(*this, tenant.first) == tenants.end()) tenants.push_back(tenant);
  }
}

}  // namespace gangway::sched
