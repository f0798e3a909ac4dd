#include "kube/queues/applications.h"

#include <fmt/core.h>

#include <utility>

#include "base/spoken.h"

namespace gangway::kube {

std::string Applications::let_in(const std::string& application, const std::vector<Cap>& caps,
                                 bool is_running) {
  for (const Cap& cap : caps) {
    Places& places = by_holder_[cap.holder];
    if (is_running || places.taken.size() < cap.most || places.taken.contains(application)) continue;
    places.has_refused = true;
    return fmt::format("{} may run {} at once, by YuniKorn's maxapplications; wait for one to end",
                       cap.holder, counted(cap.most, "application"));
  }
  for (const Cap& cap : caps) by_holder_[cap.holder].taken.insert(application);
  return {};
}

bool Applications::keep_only(const std::vector<QueuedJob>& jobs) {
  if (by_holder_.empty()) return false;
  std::set<std::string_view> unfinished;
  for (const QueuedJob& job : jobs) unfinished.insert(job.application);
  bool has_room = false;
  for (auto& [holder, places] : by_holder_) {
    if (std::erase_if(places.taken, [&](const std::string& one) { return !unfinished.contains(one); }) > 0)
      has_room = std::exchange(places.has_refused, false) || has_room;
  }
  std::erase_if(by_holder_, [](const auto& entry) { return entry.second.taken.empty(); });
  return has_room;
}

}  // namespace gangway::kube
