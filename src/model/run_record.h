#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/job.h"

namespace gangway {

// All that usage is worked out from, of an attempt that has started. It is stored in the attempt's place when
// that is pruned: add members at the end.
struct RunRecord {
  // "12" or "12_3".
  std::string job;
  User user;
  std::string account;
  std::string partition;
  std::string priority_class;
  Instant start;
  Duration waited{};
  // Each begins where the one before it ends.
  std::vector<Stretch> stretches;
  std::vector<PoolCount> pools;
  std::int64_t billing = 0;
  Duration cpus_busy{};
  Duration gpus_busy{};
  // Empty for the controller's own.
  std::string cluster;

  [[nodiscard]] Instant end() const { return stretches.empty() ? start : stretches.back().end; }
};

// One that still runs ends at `now`.
RunRecord run_record_of(const Job& job, Instant now);

// Notes what a started job has held up to now. Call it before that changes.
void end_stretch(Job& job, Instant now);

// The part of `run_time` that came after `since`.
Duration run_time_since(const Job& job, Instant since, Instant now);

}  // namespace gangway
