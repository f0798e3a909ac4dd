#include "cluster/rivals.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/attempts.h"
#include "cluster/waiting.h"

namespace gangway::cluster {
namespace {

// Each lists all the others.
constexpr std::size_t kMostRivals = 100;

const Job* unfinished_job(const ClusterState& state, JobId id) {
  const Record* record = state.jobs.find(id);
  return record == nullptr || has_ended(record->job.state) ? nullptr : &record->job;
}

}  // namespace

Result<> admit_rivals(const ClusterState& state, const Job& job, Dependencies& dependencies) {
  std::set<JobId> all{job.dependencies->rivals.begin(), job.dependencies->rivals.end()};
  for (const JobId id : dependencies.rivals) {
    const Job* rival = unfinished_job(state, id);
    if (rival == nullptr || rival->array.is_set() || job.array.is_set() ||
        rival->user->name != job.user->name) {
      return fail(Fault::BadDependency, fmt::format("it cannot stand in for job {}", number(id)),
                  "name an unfinished job of the same user; neither may be an array");
    }
    all.insert(id);
    all.insert(rival->dependencies->rivals.begin(), rival->dependencies->rivals.end());
  }
  std::erase_if(all, [&](JobId id) { return id == job.id || unfinished_job(state, id) == nullptr; });
  const auto runs = [&](JobId id) { return holds_resources(state.jobs.find(id)->job.state); };
  if (all.size() >= kMostRivals || std::ranges::count_if(all, runs) > 1)
    return fail(
        Fault::BadDependency,
        fmt::format("at most {} jobs can stand in for one another, and only one of them may be running",
                    kMostRivals));
  const auto running = std::ranges::find_if(all, runs);
  dependencies.running_rival = running == all.end() ? JobId{} : *running;
  dependencies.rivals.assign(all.begin(), all.end());
  return {};
}

void link_rivals(ClusterState& state, const Job& job) {
  const Dependencies own = *job.dependencies;
  for (const JobId id : own.rivals) {
    if (unfinished_job(state, id) == nullptr) continue;
    change_job(state, *state.jobs.find(id), [&](Job& rival) {
      rival.dependencies.edit([&](Dependencies& its) {
        its.rivals = own.rivals;
        std::ranges::replace(its.rivals, id, job.id);
        if (id != own.running_rival) its.running_rival = own.running_rival;
      });
    });
  }
}

void tell_rivals(ClusterState& state, const Job& job) {
  const bool has_won = has_ended(job.state) && job.run.is_set();
  const JobId running = holds_resources(job.state) ? job.id : JobId{};
  for (const JobId id : job.dependencies->rivals) {
    Record* rival = state.jobs.find(id);
    if (rival == nullptr || rival->job.state != State::Pending) continue;
    if (has_won) {
      stop_job(
          state, *rival,
          {.state = State::Cancelled, .detail = fmt::format("job {} has run in its place", number(job.id))});
    } else if (running != JobId{} || rival->job.dependencies->running_rival == job.id) {
      change_job(state, *rival, [&](Job& other) {
        other.dependencies.edit([&](Dependencies& its) { its.running_rival = running; });
      });
    }
  }
}

}  // namespace gangway::cluster
