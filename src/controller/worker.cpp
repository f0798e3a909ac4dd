#include "controller/worker.h"

#include <pthread.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

namespace gangway::controller {

struct Worker::Inner {
  // Empty once it is told to stop.
  std::function<void()> next_task() {
    std::unique_lock lock{mutex};
    wake.wait(lock, [this] { return stopping || !tasks.empty(); });
    if (stopping) return {};
    const auto later = tasks.upper_bound(last_served);
    last_served = (later != tasks.end() ? later : tasks.begin())->first;
    return std::move(tasks.extract(tasks.lower_bound(last_served)).mapped());
  }

  std::mutex mutex;
  std::condition_variable wake;
  // By user, and each user's in the order that they came.
  std::multimap<std::uint32_t, std::function<void()>> tasks;
  std::uint32_t last_served = 0;
  bool stopping = false;
  std::thread thread;
};

Worker::Worker(net::Loop& loop, const char* name) : loop_{loop}, inner_{std::make_unique<Inner>()} {
  inner_->thread = std::thread{[&inner = *inner_] {
    while (const auto task = inner.next_task()) task();
  }};
  ::pthread_setname_np(inner_->thread.native_handle(), name);
}

Worker::~Worker() {
  {
    const std::scoped_lock lock{inner_->mutex};
    inner_->stopping = true;
  }
  inner_->wake.notify_one();
  inner_->thread.join();
}

void Worker::enqueue(std::uint32_t uid, std::function<void()> task) {
  {
    const std::scoped_lock lock{inner_->mutex};
    inner_->tasks.emplace(uid, std::move(task));
  }
  inner_->wake.notify_one();
}

}  // namespace gangway::controller
