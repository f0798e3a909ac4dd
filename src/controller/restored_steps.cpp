#include "controller/restored_steps.h"

#include <algorithm>

#include "base/text.h"

namespace gangway::controller {

RestoredSteps::RestoredSteps(const Snapshot& snapshot) : restoration_{snapshot.restoration} {
  for (const Step& step : snapshot.steps) {
    if (step.start >= restoration_.at) continue;
    for (const Slot& slot : step.slots) {
      if (!slot.released) from_backup_[slot.node].push_back(step.key);
    }
  }
}

bool RestoredSteps::is_unknown(JobId id, std::uint32_t attempt, const Cluster& cluster) const {
  if (id >= restoration_.first_skipped && id < restoration_.first_new) return true;
  const Job* job = cluster.find(id);
  return job != nullptr &&
         (attempt > job->attempt || (attempt == job->attempt && job->state == State::Pending));
}

bool RestoredSteps::is_unknown(const StepKey& key, const Cluster& cluster) const {
  if (is_unknown(key.job, key.attempt, cluster)) return true;
  const Job* job = cluster.find(key.job);
  if (job == nullptr || job->attempt != key.attempt || !holds_resources(job->state) || is_hook(key.step) ||
      job->run->start >= restoration_.at) {
    return false;
  }
  return std::ranges::count(cluster.steps_of(key.job), key, &Step::key) == 0;
}

std::size_t RestoredSteps::amend(NodeReport& report, const Cluster& cluster) {
  if (restoration_.at == Instant{}) return 0;
  if (const auto expected = from_backup_.extract(report.spec.name)) {
    for (const StepKey& key : expected.mapped()) {
      if (!contains(report.running, key) && std::ranges::count(report.exited, key, &StepExited::key) == 0)
        report.exited.push_back({.key = key, .lost = true});
    }
  }
  std::erase_if(report.open_jobs,
                [&](const CloseJob& open) { return is_unknown(open.job, open.attempt, cluster); });
  return std::erase_if(report.running, [&](const StepKey& key) { return is_unknown(key, cluster); });
}

}  // namespace gangway::controller
