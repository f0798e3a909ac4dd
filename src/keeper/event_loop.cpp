#include "keeper/event_loop.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <climits>

#include "os/clock.h"

namespace gangway::keeper {

EventLoop::EventLoop() : epoll_{::epoll_create1(EPOLL_CLOEXEC)} {}

int EventLoop::milliseconds_to_next_alarm() const {
  if (alarms_.empty()) return -1;
  const Duration wait = alarms_.begin()->first - os::monotonic_now();
  return static_cast<int>(std::clamp<Duration::rep>(wait.count(), 0, INT_MAX));
}

void EventLoop::turn() {
  std::array<epoll_event, 64> events{};
  const int count = ::epoll_wait(epoll_.get(), events.data(), events.size(), milliseconds_to_next_alarm());
  for (int i = 0; i < count; ++i) {
    const auto watch = watches_.find(events[i].data.u64);
    if (watch == watches_.end()) continue;
    const std::function<void()> handler = watch->second->on_ready_;
    handler();
  }
  const Duration now = os::monotonic_now();
  while (!alarms_.empty() && alarms_.begin()->first <= now) {
    Alarm& alarm = *alarms_.begin()->second;
    const std::function<void()> work = std::move(alarm.work_);
    alarm.cancel();
    work();
  }
}

Watch::Watch(EventLoop& loop, os::Descriptor descriptor, std::function<void()> on_ready)
    : loop_{loop},
      descriptor_{std::move(descriptor)},
      on_ready_{std::move(on_ready)},
      number_{loop.next_watch_++} {
  int on = 1;
  ::ioctl(fd(), FIONBIO, &on);
  loop_.watches_.emplace(number_, this);
}

Watch::~Watch() {
  // Closing alone would leave it in the set while a child that was just forked has a copy.
  want(0);
  loop_.watches_.erase(number_);
}

void Watch::want(std::uint32_t events) {
  if (events == events_) return;
  int operation = events_ == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
  if (events == 0) operation = EPOLL_CTL_DEL;
  epoll_event event{.events = events, .data = {.u64 = number_}};
  ::epoll_ctl(loop_.epoll_.get(), operation, fd(), &event);
  events_ = events;
}

void Alarm::after(Duration delay, std::function<void()> work) {
  cancel();
  const Duration now = os::monotonic_now();
  if (delay >= kUnlimited - now) return;
  work_ = std::move(work);
  entry_ = loop_.alarms_.emplace(now + delay, this);
}

void Alarm::cancel() {
  if (entry_) loop_.alarms_.erase(*entry_);
  entry_.reset();
}

}  // namespace gangway::keeper
