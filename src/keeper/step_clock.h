#pragma once

#include <functional>

#include "keeper/event_loop.h"
#include "wire/keeper_messages.h"

namespace gangway::keeper {

// Counts down a step's own limit, its job's limit and the warning before that. It stands still during a
// suspension.
class StepClock {
 public:
  StepClock(EventLoop& loop, const wire::Limits& limits, std::function<void()> on_warning,
            std::function<void(StopCause)> on_limit);

  void adjust(Duration job_time_left, bool suspended);
  void stop() { alarm_.cancel(); }
  // As of its last alarm or adjustment.
  [[nodiscard]] Duration time_run() const { return time_run_; }

 private:
  void catch_up();
  [[nodiscard]] Duration until_warning() const;
  void set_alarm();
  void ring();

  wire::Limits left_;
  // When `left_` was true, on the monotonic clock.
  Duration as_of_;
  Duration time_run_{};
  bool is_suspended_ = false;
  std::function<void()> on_warning_;
  std::function<void(StopCause)> on_limit_;
  Alarm alarm_;
};

}  // namespace gangway::keeper
