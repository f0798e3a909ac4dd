#include "model/outbox.h"

#include <algorithm>

namespace gangway {

std::vector<JobId> fates_needed(const std::vector<Job>& jobs) {
  std::vector<JobId> ids;
  for (const Job& job : jobs) {
    if (job.array.is_set()) ids.push_back(job.array->array);
    if (job.state != State::Pending) continue;
    for (const Dependency& term : job.dependencies->terms) {
      if (term.status == DependencyStatus::Unfulfilled && term.target != JobId{}) ids.push_back(term.target);
    }
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

}  // namespace gangway
