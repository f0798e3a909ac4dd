#include "store/history.h"

#include "store/outcomes.h"

namespace gangway::store {

Result<> HistoryCursor::advance(Reader& reader, const Visit& visit) {
  if (next_ == ids_.size()) return find_more_ids(reader);
  auto attempts = attempts_of(reader, ids_[next_++]);
  if (!attempts) return fail(attempts.error());
  for (Job& job : *attempts) {
    if (!matches(job)) continue;
    auto steps =
        query_.with_steps && job.run.is_set() ? reader.steps(job.id, job.attempt) : std::vector<Step>{};
    if (!steps) return fail(steps.error());
    visit(narrowed_to(query_.filter.jobs, std::move(job)), std::move(*steps));
  }
  return {};
}

Result<> HistoryCursor::find_more_ids(Reader& reader) {
  const JobFilter& filter = query_.filter;
  Window window{.since = query_.since, .until = query_.until};
  if (filter.users.size() == 1) window.user = filter.users.front();
  auto ids = filter.jobs.empty()
                 ? reader.ids_in(window, ids_.empty() ? query_.after : ids_.back(), ids_at_once_)
                 : ids_named(reader, filter.jobs);
  if (!ids) return fail(ids.error());
  has_last_ids_ = !filter.jobs.empty() || ids->size() < ids_at_once_;
  ids_ = std::move(*ids);
  next_ = 0;
  return {};
}

Result<std::vector<Job>> HistoryCursor::attempts_of(Reader& reader, JobId id) const {
  auto found = reader.job(id);
  if (!found) return fail(found.error());
  std::optional<Job>& latest = *found;
  if (!latest) return std::vector<Job>{};
  auto attempts =
      query_.all_attempts && latest->attempt > 0 ? reader.earlier_attempts(id) : std::vector<Job>{};
  if (!attempts) return attempts;
  // It may have been requeued between the two reads.
  std::erase_if(*attempts, [latest = latest->attempt](const Job& job) { return job.attempt >= latest; });
  attempts->push_back(std::move(*latest));
  return attempts;
}

bool HistoryCursor::matches(const Job& job) const {
  return job.id > query_.after && job.submitted <= query_.until &&
         (!has_ended(job.state) || job.outcome->end >= query_.since) &&
         matches_attributes(query_.filter, job);
}

}  // namespace gangway::store
