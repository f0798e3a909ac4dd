#include "sched/waiting_line.h"

#include <algorithm>
#include <limits>

namespace gangway::sched {
namespace {

// In the middle of the range, so that any nice value fits on either side.
constexpr std::int64_t kBasePriority = std::int64_t{1} << 31U;

Rank rank_of(const Job& job) {
  return {-std::int64_t{priority_of(job)}, submission_id(job),
          job.array.is_set() ? job.array->indices.front() : 0, job.id};
}

}  // namespace

std::uint32_t priority_of(const Job& job) {
  if (job.fixed_priority != 0) return job.fixed_priority;
  return static_cast<std::uint32_t>(std::clamp<std::int64_t>(kBasePriority - job.request->nice, 1,
                                                             std::numeric_limits<std::uint32_t>::max()));
}

void WaitingLine::add(const Job& job) {
  const auto [entry, is_new] = classes_.try_emplace(key_of(job));
  JobClass& job_class = entry->second;
  if (is_new) job_class.example = Job{.user = job.user, .request = job.request, .terms = job.terms};
  const auto place = job_class.jobs.insert(rank_of(job)).first;
  places_.emplace(job.id, std::pair{&job_class, place});
  if (place != job_class.jobs.begin()) return;
  if (job_class.jobs.size() > 1) heads_.erase(*std::next(place));
  heads_.emplace(*place, &job_class);
}

bool WaitingLine::remove(JobId job) {
  const auto found = places_.find(job);
  if (found == places_.end()) return false;
  const auto [job_class, place] = found->second;
  places_.erase(found);
  if (place == job_class->jobs.begin()) {
    heads_.erase(*place);
    if (job_class->jobs.size() > 1) heads_.emplace(*std::next(place), job_class);
  }
  job_class->jobs.erase(place);
  if (job_class->jobs.empty()) classes_.erase(key_of(job_class->example));
  return true;
}

JobClass* WaitingLine::class_of(JobId job) const {
  const auto found = places_.find(job);
  return found == places_.end() ? nullptr : found->second.first;
}

}  // namespace gangway::sched
