#include "controller/waiting_room.h"

#include <algorithm>
#include <set>

namespace gangway::controller {

bool WaitingRoom::wait(const Peer& peer, JobId job, std::function<bool()> is_over,
                       std::function<void()> on_gone) {
  if (is_over()) return true;
  if (!peer->begin_waiting()) return false;
  waiters_[job].push_back({peer, std::move(is_over), static_cast<bool>(on_gone)});
  peer->on_gone([this, job, on_gone = std::move(on_gone)] {
    leave(job);
    if (on_gone) on_gone();
  });
  return true;
}

bool WaitingRoom::has_attached(JobId job) const {
  const auto waiters = waiters_.find(job);
  return waiters != waiters_.end() && std::ranges::any_of(waiters->second, &Waiter::is_attached);
}

void WaitingRoom::leave(JobId job) {
  const auto waiters = waiters_.find(job);
  if (waiters == waiters_.end()) return;
  std::erase_if(waiters->second, [](const Waiter& waiter) { return !waiter.peer->is_open(); });
  if (waiters->second.empty()) waiters_.erase(waiters);
}

void WaitingRoom::wake(const Changes& changes) {
  if (waiters_.empty()) return;
  std::set<JobId> touched;
  const auto touch = [&](JobId id) {
    if (waiters_.contains(id)) touched.insert(id);
  };
  for (const Job& job : changes.jobs) {
    touch(job.id);
    touch(submission_id(job));
  }
  for (const Step& step : changes.steps) touch(step.key.job);

  for (const JobId id : touched) {
    // Taken out first, since a waiter's connection may close while it is asked.
    auto taken = waiters_.extract(id);
    std::erase_if(taken.mapped(), [](const Waiter& waiter) { return waiter.is_over(); });
    if (!taken.mapped().empty()) waiters_.insert(std::move(taken));
  }
}

}  // namespace gangway::controller
