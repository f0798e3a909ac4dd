#pragma once

// The keeper's own loop: it stays small, and free of threads, so that forking is cheap and safe.
// A handler may destroy any watch or alarm, its own included.

#include <sys/epoll.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <unordered_map>

#include "base/time.h"
#include "os/descriptor.h"

namespace gangway::keeper {

class Alarm;
class Watch;

class EventLoop {
 public:
  EventLoop();
  // Waits until something is ready or due, and calls the handlers of all that is.
  void turn();

 private:
  friend class Alarm;
  friend class Watch;
  using Alarms = std::multimap<Duration, Alarm*>;

  [[nodiscard]] int milliseconds_to_next_alarm() const;

  os::Descriptor epoll_;
  // Numbered, because a descriptor's own number may be taken again while its events are still in hand.
  std::unordered_map<std::uint64_t, Watch*> watches_;
  std::uint64_t next_watch_ = 0;
  Alarms alarms_;
};

// Owns a descriptor, which it makes non-blocking.
class Watch {
 public:
  Watch(EventLoop& loop, os::Descriptor descriptor, std::function<void()> on_ready);
  ~Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  // EPOLLIN, EPOLLOUT, both, or zero for nothing at all.
  void want(std::uint32_t events);
  [[nodiscard]] int fd() const { return descriptor_.get(); }
  os::Descriptor release() {
    want(0);
    return std::move(descriptor_);
  }

 private:
  friend class EventLoop;
  EventLoop& loop_;
  os::Descriptor descriptor_;
  std::function<void()> on_ready_;
  std::uint64_t number_;
  std::uint32_t events_ = 0;
};

class Alarm {
 public:
  explicit Alarm(EventLoop& loop) : loop_{loop} {}
  ~Alarm() { cancel(); }
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;

  // In place of whatever it was set for. kUnlimited never comes.
  void after(Duration delay, std::function<void()> work);
  void cancel();
  [[nodiscard]] bool is_set() const { return entry_.has_value(); }

 private:
  friend class EventLoop;
  EventLoop& loop_;
  std::optional<EventLoop::Alarms::iterator> entry_;
  std::function<void()> work_;
};

}  // namespace gangway::keeper
