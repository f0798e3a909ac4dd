#include "sched/meter.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace gangway::sched {
namespace {

constexpr std::uint32_t kNodePlace = 2;

}  // namespace

Meter::Meter(const Policy& policy)
    : names_{std::string{kCpus}, std::string{kMemory}, std::string{kNodes}, std::string{kGpu}} {
  const auto note = [&](const auto& amounts) {
    for (const auto& amount : amounts) {
      if (!contains(names_, amount.resource)) names_.push_back(amount.resource);
    }
  };
  for_each_limits(policy, [&](const Limits& limits) {
    note(limits.at_once);
    note(limits.widest_job);
  });
  note(policy.billing);
  for (const Partition& partition : policy.partitions) {
    note(partition.billing);
    note(partition.narrowest_job);
  }
  for (const Account& account : policy.accounts) {
    note(account.guarantee);
    note(account.borrow);
    note(account.lend);
  }
  for (const Partition& partition : policy.partitions) {
    auto& own = flavors_.emplace_back();
    for (const std::string& flavored : partition.flavored_resources) {
      if (!contains(names_, flavored)) continue;
      const std::string plain = flavored.substr(0, flavored.rfind(kFlavorMark));
      if (!contains(names_, plain)) names_.push_back(plain);
      own.emplace_back(place_of(flavored), place_of(plain));
    }
  }
}

Charge Meter::in(std::uint32_t partition, Charge charge) const {
  if (partition >= flavors_.size()) return charge;
  for (const auto& [flavored, plain] : flavors_[partition]) charge[flavored] = charge[plain];
  return charge;
}

std::uint32_t Meter::place_of(const std::string& name) const {
  return static_cast<std::uint32_t>(std::ranges::find(names_, name) - names_.begin());
}

void Meter::add(std::string_view name, std::int64_t count, Charge& charge) const {
  const auto found = std::find(names_.begin() + kNodePlace + 1, names_.end(), name);
  if (found != names_.end()) charge[static_cast<std::size_t>(found - names_.begin())] += count;
}

void Meter::add(const Resources& resources, Charge& charge) const {
  charge[kCpuPlace] += resources.cpus.thousandths;
  charge[kMemoryPlace] += static_cast<std::int64_t>(resources.memory.count);
  for (const DeviceCount& device : resources.devices) {
    add(device.kind, device.count.thousandths, charge);
    if (!device.model.empty()) add(device.kind + ':' + device.model, device.count.thousandths, charge);
  }
}

Charge Meter::of(const Resources& resources, std::uint32_t nodes, const std::vector<PoolCount>& pools) const {
  Charge charge(size());
  add(resources, charge);
  charge[kNodePlace] = Quantity::of(nodes).thousandths;
  for (const PoolCount& pool : pools)
    add(pool.name, Quantity::of(static_cast<std::int64_t>(pool.count)).thousandths, charge);
  return charge;
}

Charge Meter::of(const std::vector<Slot>& slots, const std::vector<PoolCount>& pools) const {
  Charge charge = of({}, 0, pools);
  const std::string* previous = nullptr;
  for (const Slot& slot : slots) {
    if (slot.released) continue;
    add(slot.resources, charge);
    if (previous == nullptr || *previous != slot.node) charge[kNodePlace] += Quantity::of(1).thousandths;
    previous = &slot.node;
  }
  return charge;
}

std::int64_t Meter::billing(const Charge& charge, const std::vector<Rate>& rates,
                            std::uint32_t factor) const {
  double total = 0;
  for (const Rate& rate : rates) {
    const std::uint32_t place = place_of(rate.resource);
    const double unit = place == kMemoryPlace ? static_cast<double>((1_GiB).count) : 1000;
    total += static_cast<double>(rate.thousandths) * static_cast<double>(charge[place]) / unit;
  }
  return std::llround(total * factor / 1000);
}

}  // namespace gangway::sched
