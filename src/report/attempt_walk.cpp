#include "report/attempt_walk.h"

namespace gangway::report {

AttemptWalk::AttemptWalk(const JobFilter& filter, Instant since, Instant until)
    : window_{.since = since, .until = until} {
  if (filter.users.size() == 1) window_.user = filter.users.front();
  if (!filter.jobs.empty())
    named_.emplace(wire::ListHistory{.filter = {.jobs = filter.jobs}, .all_attempts = true});
}

Result<> AttemptWalk::advance(store::Reader& reader, const std::function<void(const Job&)>& whole,
                              const std::function<void(const RunRecord&)>& pruned) {
  if (named_)
    return named_->advance(reader, [&](const Job& job, const std::vector<Step>& /*steps*/) { whole(job); });
  if (blocks_) return reader.each_attempt((*blocks_)[next_++], window_, whole, pruned);
  return reader.blocks_in(window_).map(
      [&](std::vector<store::Block> blocks) { blocks_ = std::move(blocks); });
}

}  // namespace gangway::report
