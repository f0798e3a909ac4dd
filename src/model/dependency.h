#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/ids.h"
#include "base/index_set.h"
#include "base/time.h"

namespace gangway {

enum class DependencyKind : std::uint8_t {
  // The target has started or was cancelled, and the delay has passed.
  Started,
  Ended,
  Succeeded,
  Failed,
  // The task with the same index in the target array has succeeded.
  SameIndexSucceeded,
  // No earlier job of this user and name is left. It has no target.
  Singleton,
};

enum class DependencyStatus : std::uint8_t { Unfulfilled, Met, Failed };

struct Dependency {
  DependencyKind kind = DependencyKind::Ended;
  // An array's number stands for all its tasks, unless `index` names one.
  JobId target{};
  std::optional<IndexSet::Index> index;
  Duration delay{};
  // Set by the core.
  DependencyStatus status = DependencyStatus::Unfulfilled;
  bool target_is_array = false;
  // When the delay is over; set once the target has started.
  Instant due;
};

struct Dependencies {
  std::vector<Dependency> terms;
  bool any_is_enough = false;
  // A term fails, whatever its kind, if its target ends without having run.
  bool targets_must_run = false;
  // So many more terms must be added before it can be met.
  std::uint32_t awaited = 0;
  // Only one of it and these is to run: the others wait while one does, and are cancelled when it has ended.
  std::vector<JobId> rivals;
  // Set by the core.
  JobId running_rival{};

  [[nodiscard]] DependencyStatus status() const;
};

// How a job or an array that the core no longer holds has ended, looked up in the store by the driver.
struct Fate {
  JobId id{};
  // Of every task, for an array.
  bool succeeded = false;
  // Of the last task, for an array; the end, for a job that never ran.
  Instant started;
  // For an array: all its indices, and those that have ended other than by completing.
  IndexSet indices;
  IndexSet failed;
};

}  // namespace gangway
