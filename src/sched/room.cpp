#include "sched/room.h"

#include <algorithm>

namespace gangway::sched {
namespace {

template <class Fractions>
auto find_device(Fractions& fractions, const Fraction& wanted) {
  return std::ranges::find_if(
      fractions, [&](const Fraction& one) { return one.model == wanted.model && one.id == wanted.id; });
}

// The slot's number for a device of this model that it has a part of.
std::int32_t shared_id(const Slot& slot, const Hardware& hardware, std::size_t model) {
  const DeviceCount& device = hardware.devices[model];
  const auto ids = std::ranges::find(slot.device_ids, device.kind, &DeviceIds::kind);
  if (ids == slot.device_ids.end()) return Fraction::kUnopened;
  const auto first = static_cast<IndexSet::Index>(hardware.first_id[model]);
  const IndexSet own =
      ids->ids & IndexSet::range(first, first + static_cast<IndexSet::Index>(device.count.whole()) - 1);
  return own.empty() ? Fraction::kUnopened : static_cast<std::int32_t>(own.front());
}

}  // namespace

Hardware::Hardware(const Resources& capacity) : cpus{capacity.cpus.thousandths} {
  for (const DeviceCount& device : capacity.devices) {
    if (device.count.whole() == 0 || devices.size() == kMaxDeviceModels) continue;
    const std::size_t model = devices.size();
    for (const DeviceCount& earlier : devices) {
      if (earlier.kind == device.kind) first_id[model] += static_cast<std::int32_t>(earlier.count.whole());
    }
    is_gpu[model] = device.kind == kGpu;
    has_gpus = has_gpus || is_gpu[model];
    devices.push_back(device);
  }
}

Grant Grant::of(const Slot& slot, const Hardware& hardware, Tenant tenant) {
  Grant grant{.cpus = slot.resources.cpus.thousandths,
              .memory = static_cast<std::int64_t>(slot.resources.memory.count),
              .tenant = tenant};
  for (const DeviceCount& device : slot.resources.devices) {
    const auto here = std::ranges::find_if(hardware.devices, [&](const DeviceCount& candidate) {
      return candidate.kind == device.kind && candidate.model == device.model;
    });
    if (here == hardware.devices.end()) continue;
    const auto model = static_cast<std::size_t>(here - hardware.devices.begin());
    if (device.count.thousandths >= kWholeDevice) {
      grant.whole[model] += static_cast<std::int32_t>(device.count.whole());
    } else {
      grant.fraction = {static_cast<std::int32_t>(model), shared_id(slot, hardware, model),
                        static_cast<std::int32_t>(device.count.thousandths)};
    }
  }
  return grant;
}

Resources Grant::resources(const Hardware& hardware) const {
  Resources granted{.cpus = {cpus}, .memory = {static_cast<std::uint64_t>(memory)}};
  for (std::size_t model = 0; model < hardware.devices.size(); ++model) {
    Quantity count = Quantity::of(whole[model]);
    if (fraction.model == static_cast<std::int32_t>(model)) count.thousandths += fraction.thousandths;
    if (count.thousandths > 0)
      granted.devices.push_back({hardware.devices[model].kind, hardware.devices[model].model, count});
  }
  return granted;
}

std::int64_t Grant::gpus(const Hardware& hardware) const {
  if (!hardware.has_gpus) return 0;
  std::int64_t total = hardware.is_gpu[fraction.model] ? fraction.thousandths : 0;
  for (std::size_t model = 0; model < hardware.devices.size(); ++model) {
    if (hardware.is_gpu[model]) total += std::int64_t{whole[model]} * kWholeDevice;
  }
  return total;
}

Room Room::of(const Hardware& hardware, std::int64_t memory) {
  Room room;
  room.cpus = hardware.cpus;
  room.memory = room.all_memory = memory;
  room.hardware = &hardware;
  for (std::size_t model = 0; model < hardware.devices.size(); ++model)
    room.whole[model] = static_cast<std::int32_t>(hardware.devices[model].count.whole());
  return room;
}

void Room::shift(const Grant& grant, std::int32_t sign) {
  cpus += sign * grant.cpus;
  memory += sign * grant.memory;
  for (std::size_t model = 0; model < kMaxDeviceModels; ++model) whole[model] += sign * grant.whole[model];
  if (grant.fraction.thousandths > 0) shift_fraction(grant.fraction, sign);
  if (grant.tenant.is_load) return;
  // Unsigned arithmetic wraps, so subtracting minus one adds one.
  const auto step = static_cast<std::uint64_t>(std::int64_t{sign});
  const std::uint64_t user = grant.tenant.user;
  tenants -= static_cast<std::uint32_t>(step);
  if (grant.tenant.keeps_others_out) private_tenants -= static_cast<std::uint32_t>(step);
  user_sum -= step * user;
  user_square_sum -= step * user * user;
}

void Room::shift_fraction(const Fraction& fraction, std::int32_t sign) {
  if (fraction.id == Fraction::kUnopened) {
    whole[fraction.model] += sign;
    return;
  }
  auto device = find_device(shared, fraction);
  if (device == shared.end()) {
    --whole[fraction.model];
    device = shared.insert(device, {fraction.model, fraction.id, kWholeDevice});
  }
  device->thousandths += sign * fraction.thousandths;
  if (device->thousandths < kWholeDevice) return;
  ++whole[fraction.model];
  shared.erase(device);
}

void Room::limit_to(const Room& other) {
  cpus = std::min(cpus, other.cpus);
  memory = std::min(memory, other.memory);
  for (Fraction& device : shared) {
    if (const auto same = find_device(other.shared, device); same != other.shared.end()) {
      device.thousandths = std::min(device.thousandths, same->thousandths);
    } else if (other.whole[device.model] <= 0) {
      // By then its present users have left, and the whole device is spoken for.
      device.thousandths = 0;
    }
  }
  for (std::size_t model = 0; model < kMaxDeviceModels; ++model)
    whole[model] = std::min(whole[model], other.whole[model]);
  tenants += other.tenants;
  private_tenants += other.private_tenants;
  user_sum += other.user_sum;
  user_square_sum += other.user_square_sum;
}

std::int64_t Room::gpus() const {
  if (!hardware->has_gpus) return 0;
  std::int64_t total = 0;
  for (std::size_t model = 0; model < hardware->devices.size(); ++model) {
    if (hardware->is_gpu[model]) total += std::int64_t{std::max(whole[model], 0)} * kWholeDevice;
  }
  for (const Fraction& device : shared) {
    if (hardware->is_gpu[device.model]) total += std::max(device.thousandths, 0);
  }
  return total;
}

bool Room::has_only(std::uint32_t user) const {
  const std::uint64_t sum = std::uint64_t{tenants} * user;
  return tenants == 0 || (user != 0 && user_sum == sum && user_square_sum == sum * user);
}

}  // namespace gangway::sched
