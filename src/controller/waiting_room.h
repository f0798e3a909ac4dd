#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "controller/callers.h"
#include "model/outbox.h"

namespace gangway::controller {

// Calls whose answer waits for something to happen to a job.
class WaitingRoom {
 public:
  // Calls `is_over` now, and after each change to the job, its steps or its array's tasks, until it is true.
  // `on_gone` is called if the client goes first. False if the connection was closed for lack of room.
  bool wait(const Peer& peer, JobId job, std::function<bool()> is_over, std::function<void()> on_gone = {});
  void wake(const Changes& changes);
  // Some caller that gave an `on_gone` waits for this job.
  [[nodiscard]] bool has_attached(JobId job) const;

 private:
  struct Waiter {
    Peer peer;
    std::function<bool()> is_over;
    bool is_attached = false;
  };

  void leave(JobId job);

  // Each job's in the order that they came.
  std::unordered_map<JobId, std::vector<Waiter>> waiters_;
};

}  // namespace gangway::controller
