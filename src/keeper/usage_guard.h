#pragma once

#include <functional>
#include <map>

#include "keeper/event_loop.h"
#include "wire/keeper_messages.h"

namespace gangway::keeper {

// Samples a step whose job has a limit on CPU time or address space, which the kernel cannot enforce for
// several processes together. When the job's steps on this node pass one, it stops them all.
class UsageGuard {
 public:
  using All = std::multimap<JobId, UsageGuard*>;
  struct Breach {
    StopCause cause = StopCause::None;
    // Seconds, or KiB.
    std::uint64_t used = 0;
    std::uint64_t allowed = 0;
  };

  UsageGuard(EventLoop& loop, All& all, JobId job, const wire::Limits& limits, std::function<Usage()> sample,
             std::function<void(const Breach&)> on_breach);
  ~UsageGuard();
  UsageGuard(const UsageGuard&) = delete;
  UsageGuard& operator=(const UsageGuard&) = delete;

  void adjust(Duration cpu_time, Duration used_by_ended_steps);

 private:
  void set_alarm();
  void look();

  All& all_;
  All::iterator place_;
  wire::Limits limits_;
  Usage latest_;
  std::function<Usage()> sample_;
  std::function<void(const Breach&)> on_breach_;
  Alarm alarm_;
};

}  // namespace gangway::keeper
