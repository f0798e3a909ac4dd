#include "keeper/usage_guard.h"

#include "os/clock.h"

namespace gangway::keeper {
namespace {

constexpr Duration kBetweenSamples = std::chrono::seconds{2};

std::uint64_t in_seconds(Duration length) {
  return static_cast<std::uint64_t>(std::chrono::ceil<std::chrono::seconds>(length).count());
}

}  // namespace

UsageGuard::UsageGuard(EventLoop& loop, All& all, JobId job, const wire::Limits& limits,
                       std::function<Usage()> sample, std::function<void(const Breach&)> on_breach)
    : all_{all},
      place_{all.emplace(job, this)},
      limits_{limits},
      sample_{std::move(sample)},
      on_breach_{std::move(on_breach)},
      alarm_{loop} {
  set_alarm();
}

UsageGuard::~UsageGuard() { all_.erase(place_); }

void UsageGuard::adjust(Duration cpu_time, Duration used_by_ended_steps) {
  limits_.cpu_time = cpu_time;
  limits_.cpu_time_used = used_by_ended_steps;
  set_alarm();
}

// All guards wake together, so that one look at the node's processes serves them.
void UsageGuard::set_alarm() {
  if (limits_.cpu_time == Duration{} && limits_.address_space.count == 0) return alarm_.cancel();
  alarm_.after(kBetweenSamples - os::monotonic_now() % kBetweenSamples, [this] { look(); });
}

void UsageGuard::look() {
  latest_ = sample_();
  Duration cpu_time = limits_.cpu_time_used;
  std::uint64_t address_space = 0;
  const auto [first, last] = all_.equal_range(place_->first);
  for (auto step = first; step != last; ++step) {
    const Usage& usage = step->second->latest_;
    cpu_time += usage.user_cpu + usage.system_cpu;
    address_space += usage.peak_address_space.count;
  }
  Breach breach;
  if (limits_.cpu_time != Duration{} && cpu_time > limits_.cpu_time) {
    breach = {StopCause::CpuTimeLimit, in_seconds(cpu_time), in_seconds(limits_.cpu_time)};
  } else if (const std::uint64_t most = limits_.address_space.count; most != 0 && address_space > most) {
    breach = {StopCause::AddressSpaceLimit, address_space >> 10U, most >> 10U};
  } else {
    return set_alarm();
  }
  for (auto step = first; step != last; ++step) {
    step->second->alarm_.cancel();
    step->second->on_breach_(breach);
  }
}

}  // namespace gangway::keeper
