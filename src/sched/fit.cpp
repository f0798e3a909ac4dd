#include "sched/fit.h"

#include <algorithm>
#include <limits>

namespace gangway::sched {
namespace {

using Kind = Refusal::Kind;

// Past anything that a node has, and small enough that a few of them still add up without overflow.
constexpr std::int64_t kHuge = std::numeric_limits<std::int64_t>::max() / 8;

std::int64_t times(std::int64_t amount, std::int64_t factor) {
  return factor != 0 && amount > kHuge / factor ? kHuge : amount * factor;
}

std::int64_t times(Bytes bytes, std::int64_t factor) {
  return times(static_cast<std::int64_t>(std::min<std::uint64_t>(bytes.count, kHuge)), factor);
}

bool may_share(const Ask& ask, const Room& room) {
  if (ask.group->sharing == Sharing::Exclusive) return room.tenants.empty();
  return std::ranges::none_of(room.tenants, [&](const auto& entry) {
    const Tenant& other = entry.first;
    return (other.keeps_others_out || ask.tenant.keeps_others_out) && other.user != ask.tenant.user;
  });
}

struct Want {
  const DeviceCount* device;
  std::int64_t count;
};

std::vector<Want> device_wants(const Group& group, Portion portion) {
  static const DeviceCount kAnyGpu{.kind = std::string{kGpu}};
  std::vector<Want> wants;
  for (const DeviceCount& device : group.per_node.devices) wants.push_back({&device, device.count.whole()});
  for (const DeviceCount& device : group.per_task.devices) {
    wants.push_back({&device, times(device.count.whole(), portion.tasks)});
  }
  if (portion.devices > 0) wants.push_back({&group.total.devices.front(), portion.devices});
  if (wants.empty() && group.tasks_per_gpu > 0)
    wants.push_back({&kAnyGpu, (portion.tasks - 1) / group.tasks_per_gpu + 1});
  // Named models choose first, so that "any model" does not take the only one that they could have.
  std::ranges::stable_partition(wants, [](const Want& want) { return !want.device->model.empty(); });
  return wants;
}

tl::expected<std::vector<DeviceCount>, Refusal> fit_devices(const Group& group, const Room& room,
                                                            Portion portion) {
  const std::vector<Want> wants = device_wants(group, portion);
  std::vector<std::int64_t> taken(wants.empty() ? 0 : room.devices.size());
  for (const Want& want : wants) {
    std::int64_t missing = want.count;
    for (std::size_t i = 0; i < taken.size(); ++i) {
      const Room::Devices& here = room.devices[i];
      if (here.kind != want.device->kind || (!want.device->model.empty() && here.model != want.device->model))
        continue;
      const std::int64_t share = std::clamp<std::int64_t>(here.free - taken[i], 0, missing);
      taken[i] += share;
      missing -= share;
    }
    if (missing > 0)
      return tl::make_unexpected(Refusal{Kind::Devices, want.count, want.count - missing, want.device});
  }
  std::vector<DeviceCount> granted;
  for (std::size_t i = 0; i < taken.size(); ++i) {
    if (taken[i] > 0)
      granted.push_back({room.devices[i].kind, room.devices[i].model, Quantity::of(taken[i])});
  }
  return granted;
}

std::int64_t memory_for(const Ask& ask, const Room& room, std::uint32_t tasks, const Resources& granted) {
  const Group& group = *ask.group;
  const std::int64_t whole_node = times(room.all_memory, 1);
  if (group.all_memory) return whole_node;
  // A default that the user never chose must not make the job impossible.
  if (!names_memory(group))
    return std::min(whole_node, times(ask.default_memory_per_cpu, granted.cpus.whole()));
  return times(group.per_node.memory, 1) + times(group.per_task.memory, tasks) +
         times(group.memory_per_cpu, granted.cpus.whole()) +
         times(group.memory_per_gpu, granted.devices_of(kGpu).whole());
}

void widen_to_whole_node(Resources& granted, const Ask& ask, const Room& room, std::uint32_t tasks) {
  granted.cpus = room.all_cpus;
  granted.devices.clear();
  for (const Room::Devices& here : room.devices)
    granted.devices.push_back({here.kind, here.model, Quantity::of(here.free)});
  granted.memory =
      Bytes{static_cast<std::uint64_t>(std::min(memory_for(ask, room, tasks, granted), room.memory_bytes))};
}

template <class Fits>
std::uint32_t largest(std::uint32_t low, std::uint32_t high, const Fits& fits) {
  if (high < low || !fits(low)) return 0;
  while (low < high) {
    const std::uint32_t middle = high - (high - low) / 2;
    if (fits(middle)) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

}  // namespace

tl::expected<Resources, Refusal> fit(const Ask& ask, const Room& room, Portion portion) {
  const Group& group = *ask.group;
  if (!may_share(ask, room)) return tl::make_unexpected(Refusal{Kind::NotAlone});
  auto devices = fit_devices(group, room, portion);
  if (!devices) return tl::make_unexpected(devices.error());

  Resources granted{.devices = std::move(*devices)};
  granted.cpus.thousandths =
      std::max({group.per_node.cpus.thousandths,
                times(cpus_per_task(group).thousandths, group.overcommit ? 1 : portion.tasks),
                times(granted.devices_of(kGpu).thousandths, group.cpus_per_gpu)});
  if (granted.cpus.thousandths > room.cpu_thousandths) {
    return tl::make_unexpected(Refusal{Kind::Cpus, granted.cpus.thousandths, room.cpu_thousandths});
  }
  const std::int64_t memory = memory_for(ask, room, portion.tasks, granted);
  if (memory > room.memory_bytes)
    return tl::make_unexpected(Refusal{Kind::Memory, memory, room.memory_bytes});
  granted.memory = Bytes{static_cast<std::uint64_t>(memory)};

  if (group.sharing == Sharing::Exclusive) widen_to_whole_node(granted, ask, room, portion.tasks);
  return granted;
}

std::uint32_t most_tasks(const Ask& ask, const Room& room, Portion least, std::uint32_t limit) {
  return largest(least.tasks, limit,
                 [&](std::uint32_t tasks) { return fit(ask, room, {tasks, least.devices}).has_value(); });
}

std::uint32_t most_devices(const Ask& ask, const Room& room, Portion least, std::uint32_t limit) {
  return largest(least.devices, limit,
                 [&](std::uint32_t devices) { return fit(ask, room, {least.tasks, devices}).has_value(); });
}

Slot make_slot(const Room& room, std::uint32_t tasks, Resources granted) {
  Slot slot{.node = room.node,
            .tasks = tasks,
            .cpu_ids = room.cpu_ids.first(static_cast<std::uint64_t>(granted.cpus.whole()))};
  for (const DeviceCount& device : granted.devices) {
    const auto here = std::ranges::find_if(room.devices, [&](const Room::Devices& candidate) {
      return candidate.kind == device.kind && candidate.model == device.model;
    });
    auto ids = std::ranges::find(slot.device_ids, device.kind, &DeviceIds::kind);
    if (ids == slot.device_ids.end()) ids = slot.device_ids.insert(ids, {device.kind, {}});
    ids->ids = ids->ids | here->free_ids.first(static_cast<std::uint64_t>(device.count.whole()));
  }
  slot.resources = std::move(granted);
  return slot;
}

}  // namespace gangway::sched
