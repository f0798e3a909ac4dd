#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "store/history.h"

namespace gangway::report {

// Visits, a few at a time, at least the attempts that the filter allows and that ran or ended in a window.
// It holds no transaction in between, and a number for each few hundred jobs.
class AttemptWalk {
 public:
  AttemptWalk(const JobFilter& filter, Instant since, Instant until);

  Result<> advance(store::Reader& reader, const std::function<void(const Job&)>& whole,
                   const std::function<void(const RunRecord&)>& pruned);
  [[nodiscard]] bool at_end() const {
    return named_ ? named_->at_end() : blocks_ && next_ == blocks_->size();
  }

 private:
  store::Window window_;
  // Set if the filter names jobs.
  std::optional<store::HistoryCursor> named_;
  std::optional<std::vector<store::Block>> blocks_;
  std::size_t next_ = 0;
};

}  // namespace gangway::report
