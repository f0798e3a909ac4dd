#include "sched/packing.h"

#include <algorithm>
#include <cmath>

namespace gangway::sched {
namespace {

constexpr std::size_t kMostPatterns = 24;
// Weights are halved at this total, so that the mix follows the last few thousand jobs.
constexpr double kMostWeight = 4096;

// How often something of this size goes into `amount`. Dividing would take most of the time.
float times_in(std::int64_t amount, float inverse) {
  constexpr float kRoundingError = 1e-4F;
  return static_cast<float>(
      static_cast<std::int32_t>(std::min(static_cast<float>(amount) * inverse + kRoundingError, 1e6F)));
}

}  // namespace

void Packing::note(const Floor& job) {
  if (job.gpus == 0) return;
  auto pattern = std::ranges::find_if(patterns_, [&](const Pattern& known) {
    return known.size.gpus == job.gpus && known.size.cpus == job.cpus;
  });
  if (pattern == patterns_.end()) {
    // The rarest gives way and hands on its weight, so that a pattern that has become common can rise.
    pattern = patterns_.size() < kMostPatterns ? patterns_.emplace(pattern)
                                               : std::ranges::min_element(patterns_, {}, &Pattern::weight);
  }
  const auto inverse = [](std::int64_t amount) {
    return 1 / static_cast<float>(std::max<std::int64_t>(amount, 1));
  };
  *pattern = {job, pattern->weight, inverse(job.gpus), inverse(job.cpus), inverse(job.memory)};
  pattern->weight += 1;
  total_weight_ += 1;
  if (total_weight_ < kMostWeight) return;
  total_weight_ /= 2;
  for (Pattern& known : patterns_) known.weight /= 2;
}

// The free GPUs that jobs of one pattern could not fill, averaged over the patterns.
double Packing::stranded(const Room& room) const {
  const std::int64_t free = room.gpus();
  if (free == 0) return 0;
  std::int64_t whole = free;
  for (const Fraction& device : room.shared)
    whole -= room.hardware->is_gpu[device.model] ? std::max(device.thousandths, 0) : 0;
  const float devices = static_cast<float>(whole) / kWholeDevice;
  double usable = 0;
  for (const Pattern& pattern : patterns_) {
    float jobs = pattern.size.gpus >= kWholeDevice ? times_in(whole, pattern.per_gpu)
                                                   : devices * times_in(kWholeDevice, pattern.per_gpu);
    for (const Fraction& device : room.shared)
      jobs += room.hardware->is_gpu[device.model] ? times_in(device.thousandths, pattern.per_gpu) : 0;
    jobs = std::min({jobs, times_in(room.cpus, pattern.per_cpu), times_in(room.memory, pattern.per_byte)});
    usable += pattern.weight * std::max(jobs, 0.0F) * static_cast<double>(pattern.size.gpus);
  }
  return static_cast<double>(free) - usable / total_weight_;
}

Waste Packing::waste(const Room& room, const Grant& grant) const {
  Waste waste{.cpus_left = room.cpus - grant.cpus, .memory_left = room.memory - grant.memory};
  const std::int64_t gpus = room.gpus();
  if (gpus == 0) return waste;
  waste.gpus_left = gpus - grant.gpus(*room.hardware);
  if (patterns_.empty()) return waste;
  after_ = room;
  Grant taken = grant;
  // Any number that no device has keeps the rest of the device in view.
  if (taken.fraction.id == Fraction::kUnopened) taken.fraction.id = Fraction::kUnopened - 1;
  after_.take(taken);
  waste.stranded_gpus = std::llround(stranded(after_) - stranded(room));
  return waste;
}

}  // namespace gangway::sched
