#include "keeper/step_clock.h"

#include <algorithm>

#include "os/clock.h"

namespace gangway::keeper {
namespace {

// An order was under way for a while, so the time left that it gives can be a little more than the true one.
constexpr Duration kLeastExtension = std::chrono::seconds{1};

Duration less(Duration time, Duration by) { return time == kUnlimited ? time : time - by; }

}  // namespace

StepClock::StepClock(EventLoop& loop, const wire::Limits& limits, std::function<void()> on_warning,
                     std::function<void(StopCause)> on_limit)
    : left_{limits},
      as_of_{os::monotonic_now()},
      on_warning_{std::move(on_warning)},
      on_limit_{std::move(on_limit)},
      alarm_{loop} {
  set_alarm();
}

void StepClock::adjust(Duration job_time_left, bool suspended) {
  catch_up();
  left_.job_time_left = job_time_left;
  if (less(job_time_left, left_.warning_lead) > kLeastExtension) left_.warned = false;
  is_suspended_ = suspended;
  set_alarm();
}

void StepClock::catch_up() {
  const Duration now = os::monotonic_now();
  const Duration passed = is_suspended_ ? Duration{} : now - as_of_;
  left_.job_time_left = less(left_.job_time_left, passed);
  left_.step_time = less(left_.step_time, passed);
  left_.warning_hold -= passed;
  time_run_ += passed;
  as_of_ = now;
}

Duration StepClock::until_warning() const {
  if (left_.warning_signal == 0 || left_.warned) return kUnlimited;
  return std::max(left_.warning_hold, less(left_.job_time_left, left_.warning_lead));
}

void StepClock::set_alarm() {
  const Duration next = std::min({left_.job_time_left, left_.step_time, until_warning()});
  alarm_.after(is_suspended_ ? kUnlimited : next, [this] { ring(); });
}

void StepClock::ring() {
  catch_up();
  if (until_warning() <= Duration{}) {
    left_.warned = true;
    on_warning_();
  }
  if (left_.job_time_left <= Duration{}) {
    on_limit_(StopCause::JobTimeLimit);
  } else if (left_.step_time <= Duration{}) {
    on_limit_(StopCause::StepTimeLimit);
  } else {
    set_alarm();
  }
}

}  // namespace gangway::keeper
