#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "controller/notices.h"
#include "controller/worker.h"

namespace gangway::controller {

// Runs a site's program for each notice, one at a time and each user's in order, on a thread of its own.
class NoticeQueue {
 public:
  using Compose = std::vector<SiteCall> (*)(const Notice&, const NoticeSite&);

  struct Bounds {
    std::size_t most_waiting = 100'000;
    Duration time_at_stop = std::chrono::seconds{3};
  };

  // `name` is for the thread and the log.
  NoticeQueue(net::Loop& loop, const char* name, Compose compose, Bounds bounds)
      : loop_{loop}, name_{name}, compose_{compose}, bounds_{bounds} {}
  // Goes on for `time_at_stop` with those that wait, and logs how many are lost.
  ~NoticeQueue();

  // It is dropped if too many wait, of which one user may have at most half.
  void add(Notice notice, std::shared_ptr<const NoticeSite> site);

 private:
  net::Loop& loop_;
  const char* name_;
  Compose compose_;
  Bounds bounds_;
  std::map<std::uint32_t, std::size_t> waiting_of_user_;
  std::size_t waiting_ = 0;
  std::uint64_t dropped_ = 0;
  std::uint64_t failed_in_a_row_ = 0;
  // The thread counts it down, since no loop runs during a stop.
  std::atomic<std::size_t> unsent_ = 0;
  std::atomic<bool> is_cut_off_ = false;
  // Started at first need.
  std::unique_ptr<Worker> worker_;
};

}  // namespace gangway::controller
