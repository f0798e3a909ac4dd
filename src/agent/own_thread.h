#pragma once

#include <future>
#include <thread>

#include "base/time.h"

namespace gangway::agent {

// Unlike std::async's, this future can be dropped while its thread hangs.
template <class Work>
auto on_own_thread(Work work) {
  std::packaged_task task{std::move(work)};
  auto result = task.get_future();
  std::thread{std::move(task)}.detach();
  return result;
}

template <class Future>
bool is_ready(const Future& result, Duration patience = {}) {
  return result.wait_for(patience) == std::future_status::ready;
}

}  // namespace gangway::agent
