#include "agent/gpu_watch.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/own_thread.h"

namespace gangway::agent {
namespace {

constexpr Duration kTimeToAnswer = std::chrono::seconds{5};
constexpr Duration kBetweenSamples = std::chrono::seconds{2};
constexpr Duration kBetweenLooksAtSamples{100};

std::string first_fault(const std::vector<Device>& gpus) {
  for (std::size_t id = 0; id < gpus.size(); ++id) {
    const std::string fault = gpus[id].check ? gpus[id].check() : "";
    if (!fault.empty()) return fmt::format("GPU {}: {}", id, fault);
  }
  return {};
}

// Each reading stands for the time since the last.
wire::GpuSamples read_all(const std::vector<Device>& gpus) {
  wire::GpuSamples samples;
  for (const Device& gpu : gpus) {
    const GpuReading reading = gpu.read ? gpu.read() : GpuReading{};
    samples.gpus.push_back({.busy = (kBetweenSamples + kBetweenLooksAtSamples) * reading.busy_percent / 100,
                            .memory = reading.memory});
  }
  return samples;
}

}  // namespace

GpuWatch::GpuWatch(net::Loop& loop, std::function<void(wire::GpuSamples)> on_samples)
    : on_samples_{std::move(on_samples)}, timer_{loop} {}

std::string GpuWatch::check() {
  if (std::ranges::none_of(gpus_, [](const Device& gpu) { return bool{gpu.check}; })) return {};
  const bool still_hangs = fault_.valid() && !is_ready(fault_);
  if (!still_hangs) fault_ = on_own_thread([gpus = gpus_] { return first_fault(gpus); });
  if (still_hangs || !is_ready(fault_, kTimeToAnswer)) return "the GPUs' driver does not answer";
  return fault_.get();
}

void GpuWatch::add_user(const StepKey& key) {
  users_.insert(key);
  if (!std::exchange(is_sampling_, true)) timer_.after(kBetweenSamples, [this] { sample(); });
}

void GpuWatch::sample() {
  is_sampling_ =
      !users_.empty() && std::ranges::any_of(gpus_, [](const Device& gpu) { return bool{gpu.read}; });
  if (!is_sampling_) return;
  samples_ = on_own_thread([gpus = gpus_] { return read_all(gpus); });
  timer_.after(kBetweenLooksAtSamples, [this] { collect(); });
}

void GpuWatch::collect() {
  if (!is_ready(samples_)) return timer_.after(kBetweenLooksAtSamples, [this] { collect(); });
  on_samples_(samples_.get());
  timer_.after(kBetweenSamples, [this] { sample(); });
}

}  // namespace gangway::agent
