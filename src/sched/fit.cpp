#include "sched/fit.h"

#include <algorithm>
#include <limits>
#include <optional>

namespace gangway::sched {
namespace {

using Kind = Refusal::Kind;

// Past anything that a node has, and small enough that a few of them still add up without overflow.
constexpr std::int64_t kHuge = std::numeric_limits<std::int64_t>::max() / 8;

std::int64_t times(std::int64_t amount, std::int64_t factor) {
  std::int64_t product = 0;
  return __builtin_mul_overflow(amount, factor, &product) ? kHuge : std::min(product, kHuge);
}

std::int64_t times(Bytes bytes, std::int64_t factor) {
  return times(static_cast<std::int64_t>(std::min<std::uint64_t>(bytes.count, kHuge)), factor);
}

bool may_share(const Ask& ask, const Room& room) {
  if (ask.group->sharing == Sharing::Exclusive) return room.tenants == 0;
  return (room.private_tenants == 0 && !ask.tenant.keeps_others_out) || room.has_only(ask.tenant.user);
}

// Calls `want(device, thousandths)` for each part of the group that asks for devices.
template <class Want>
void for_each_want(const Group& group, Portion portion, const Want& want) {
  static const DeviceCount kAnyGpu{.kind = std::string{kGpu}};
  for (const DeviceCount& device : group.per_node.devices) want(device, device.count.thousandths);
  for (const DeviceCount& device : group.per_task.devices)
    want(device, times(device.count.thousandths, portion.tasks));
  if (portion.devices > 0) {
    const DeviceCount& device = group.total.devices.front();
    want(device, std::min(device.count, Quantity::of(portion.devices)).thousandths);
  }
  if (group.tasks_per_gpu > 0 && group.per_node.devices.empty() && group.per_task.devices.empty() &&
      portion.devices == 0) {
    want(kAnyGpu, Quantity::of((portion.tasks - 1) / group.tasks_per_gpu + 1).thousandths);
  }
}

bool matches(const DeviceCount& wanted, const DeviceCount& here) {
  return here.kind == wanted.kind && (wanted.model.empty() || here.model == wanted.model);
}

std::optional<Refusal> take_whole(const DeviceCount& wanted, std::int64_t count, const Room& room,
                                  Grant& grant) {
  std::int64_t missing = count;
  const std::vector<DeviceCount>& models = room.hardware->devices;
  for (std::size_t model = 0; model < models.size() && missing > 0; ++model) {
    if (!matches(wanted, models[model])) continue;
    const auto share = std::clamp<std::int64_t>(room.whole[model] - grant.whole[model], 0, missing);
    grant.whole[model] += static_cast<std::int32_t>(share);
    missing -= share;
  }
  if (missing == 0) return std::nullopt;
  return Refusal{Kind::Devices, times(count, kWholeDevice), (count - missing) * kWholeDevice, &wanted};
}

// On the fullest device that has room for it.
std::optional<Refusal> take_fraction(const DeviceCount& wanted, std::int32_t thousandths, const Room& room,
                                     Grant& grant) {
  const std::vector<DeviceCount>& models = room.hardware->devices;
  const Fraction* fullest = nullptr;
  std::int32_t most = 0;
  for (const Fraction& device : room.shared) {
    if (!matches(wanted, models[device.model])) continue;
    most = std::max(most, device.thousandths);
    if (device.thousandths >= thousandths &&
        (fullest == nullptr || device.thousandths < fullest->thousandths))
      fullest = &device;
  }
  if (fullest != nullptr) {
    grant.fraction = {fullest->model, fullest->id, thousandths};
    return std::nullopt;
  }
  for (std::size_t model = 0; model < models.size(); ++model) {
    if (!matches(wanted, models[model]) || room.whole[model] <= 0) continue;
    grant.fraction = {static_cast<std::int32_t>(model), Fraction::kUnopened, thousandths};
    return std::nullopt;
  }
  return Refusal{Kind::Devices, thousandths, most, &wanted};
}

std::optional<Refusal> take_devices(const Group& group, const Room& room, Portion portion, Grant& grant) {
  const std::size_t wants =
      group.per_node.devices.size() + group.per_task.devices.size() + group.total.devices.size();
  std::optional<Refusal> refusal;
  // Named models choose first, so that "any model" does not take the only one that they could have.
  for (const bool named : {true, false}) {
    for_each_want(group, portion, [&](const DeviceCount& device, std::int64_t thousandths) {
      if (refusal || thousandths == 0 || device.model.empty() == named) return;
      // Only a part of one device, and nothing beside it, shares that device.
      refusal = thousandths < kWholeDevice && wants == 1
                    ? take_fraction(device, static_cast<std::int32_t>(thousandths), room, grant)
                    : take_whole(device, Quantity{thousandths}.whole(), room, grant);
    });
  }
  return refusal;
}

std::int64_t cpus_for(const Ask& ask, std::uint32_t tasks, std::int64_t gpus) {
  const Group& group = *ask.group;
  return std::max({group.per_node.cpus.thousandths, times(ask.task_cpus, group.overcommit ? 1 : tasks),
                   times(gpus, group.cpus_per_gpu)});
}

std::int64_t memory_for(const Ask& ask, std::int64_t node_memory, std::uint32_t tasks, Quantity cpus,
                        Quantity gpus) {
  const Group& group = *ask.group;
  // A default that the user never chose must not make the job impossible.
  if (!ask.has_memory) return std::min(node_memory, times(ask.default_memory_per_cpu, cpus.whole()));
  if (group.all_memory) return node_memory;
  return times(group.per_node.memory, 1) + times(group.per_task.memory, tasks) +
         times(group.memory_per_cpu, cpus.whole()) + times(group.memory_per_gpu, gpus.whole());
}

void widen_to_whole_node(Grant& grant, const Ask& ask, const Room& room, std::uint32_t tasks) {
  // Less than all only beside load.
  grant.cpus = std::max(grant.cpus, room.cpus - (room.cpus % Quantity::of(1).thousandths));
  grant.whole = room.whole;
  grant.fraction = {};
  grant.memory = std::min(
      room.memory, memory_for(ask, room.all_memory, tasks, {grant.cpus}, {grant.gpus(*room.hardware)}));
}

template <class Fits>
std::uint32_t largest(std::uint32_t low, std::uint32_t high, const Fits& fits) {
  if (high < low) return 0;
  if (fits(high)) return high;
  if (high == low || !fits(low)) return 0;
  for (--high; low < high;) {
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

Ask::Ask(const Group& asked, Bytes default_memory, Tenant as)
    : group{&asked},
      default_memory_per_cpu{default_memory},
      tenant{as},
      task_cpus{cpus_per_task(asked).thousandths},
      has_devices{!asked.per_task.devices.empty() || !asked.per_node.devices.empty() ||
                  !asked.total.devices.empty() || asked.tasks_per_gpu > 0},
      has_memory{names_memory(asked)} {}

tl::expected<Grant, Refusal> fit(const Ask& ask, const Room& room, Portion portion) {
  if (!may_share(ask, room)) return tl::make_unexpected(Refusal{Kind::NotAlone});
  Grant grant{.tenant = ask.tenant};
  std::int64_t gpus = 0;
  if (ask.has_devices) {
    if (const auto refusal = take_devices(*ask.group, room, portion, grant))
      return tl::make_unexpected(*refusal);
    gpus = grant.gpus(*room.hardware);
  }
  grant.cpus = cpus_for(ask, portion.tasks, gpus);
  if (grant.cpus > room.cpus) return tl::make_unexpected(Refusal{Kind::Cpus, grant.cpus, room.cpus});
  grant.memory = memory_for(ask, room.all_memory, portion.tasks, {grant.cpus}, {gpus});
  if (grant.memory > room.memory)
    return tl::make_unexpected(Refusal{Kind::Memory, grant.memory, room.memory});
  if (ask.group->sharing == Sharing::Exclusive) widen_to_whole_node(grant, ask, room, portion.tasks);
  return grant;
}

std::uint32_t most_tasks(const Ask& ask, const Room& room, Portion least, std::uint32_t limit) {
  if (room.cpus < ask.task_cpus) return 0;
  if (!ask.group->overcommit && times(ask.task_cpus, limit) > room.cpus)
    limit = static_cast<std::uint32_t>(room.cpus / ask.task_cpus);
  return largest(least.tasks, limit,
                 [&](std::uint32_t tasks) { return fit(ask, room, {tasks, least.devices}).has_value(); });
}

std::uint32_t most_devices(const Ask& ask, const Room& room, Portion least, std::uint32_t limit) {
  return largest(least.devices, limit,
                 [&](std::uint32_t devices) { return fit(ask, room, {least.tasks, devices}).has_value(); });
}

Floor floor_of(const Ask& ask, Portion portion, std::int64_t node_memory) {
  Floor floor;
  if (ask.has_devices) {
    for_each_want(*ask.group, portion, [&](const DeviceCount& device, std::int64_t thousandths) {
      if (device.kind == kGpu) floor.gpus = std::min(kHuge, floor.gpus + thousandths);
    });
  }
  floor.cpus = cpus_for(ask, portion.tasks, floor.gpus);
  floor.memory = memory_for(ask, node_memory, portion.tasks, {floor.cpus}, {floor.gpus});
  return floor;
}

}  // namespace gangway::sched
