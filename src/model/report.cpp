#include "model/report.h"

#include <algorithm>
#include <cmath>

namespace gangway {

ResourceTime ResourceTime::of(std::int64_t amount, Duration length) {
  const __uint128_t product = static_cast<__uint128_t>(amount) * static_cast<__uint128_t>(length.count());
  return {static_cast<std::uint64_t>(product >> 64U), static_cast<std::uint64_t>(product)};
}

ResourceTime& ResourceTime::operator+=(const ResourceTime& other) {
  const bool carries = __builtin_add_overflow(low, other.low, &low);
  high += other.high + (carries ? 1 : 0);
  return *this;
}

long double ResourceTime::seconds(std::int64_t unit) const {
  return (std::ldexp(static_cast<long double>(high), 64) + static_cast<long double>(low)) /
         (static_cast<long double>(unit) * 1000);
}

double ResourceTime::hours(std::int64_t unit) const { return static_cast<double>(seconds(unit) / 3600); }

void add_named(std::vector<NamedTime>& times, std::string_view name, const ResourceTime& time) {
  auto place = std::ranges::lower_bound(times, name, std::less{}, &NamedTime::name);
  if (place == times.end() || place->name != name) place = times.insert(place, {.name = std::string{name}});
  place->time += time;
}

ResourceTime time_named(const std::vector<NamedTime>& times, std::string_view name) {
  const auto found = std::ranges::find(times, name, &NamedTime::name);
  return found == times.end() ? ResourceTime{} : found->time;
}

UsageTotals& UsageTotals::operator+=(const UsageTotals& other) {
  started += other.started;
  waited += other.waited;
  longest_wait = std::max(longest_wait, other.longest_wait);
  cpus += other.cpus;
  memory += other.memory;
  nodes += other.nodes;
  for (const NamedTime& device : other.devices) add_named(devices, device.name, device.time);
  for (const NamedTime& pool : other.pools) add_named(pools, pool.name, pool.time);
  billed += other.billed;
  cpus_busy += other.cpus_busy;
  gpus_busy += other.gpus_busy;
  return *this;
}

}  // namespace gangway
