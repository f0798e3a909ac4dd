#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "store/store.h"
#include "wire/calls.h"

namespace gangway::store {

// Walks the answer to a history query by rising id and attempt. It holds no transaction between jobs.
class HistoryCursor {
 public:
  using Visit = std::function<void(Job attempt, std::vector<Step> steps)>;
  static constexpr std::size_t kIdsAtOnce = 250'000;

  explicit HistoryCursor(wire::ListHistory query, std::size_t ids_at_once = kIdsAtOnce)
      : query_{std::move(query)}, ids_at_once_{ids_at_once} {}

  // Looks at one job, and visits those of its attempts that match.
  Result<> advance(Reader& reader, const Visit& visit);
  [[nodiscard]] bool at_end() const { return has_last_ids_ && next_ == ids_.size(); }

 private:
  Result<> find_more_ids(Reader& reader);
  Result<std::vector<Job>> attempts_of(Reader& reader, JobId id) const;
  [[nodiscard]] bool matches(const Job& job) const;

  wire::ListHistory query_;
  std::size_t ids_at_once_;
  std::vector<JobId> ids_;
  std::size_t next_ = 0;
  bool has_last_ids_ = false;
};

}  // namespace gangway::store
