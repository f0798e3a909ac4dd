#pragma once

// A job's record may be written again after its end has been reported, which is then no second end.

#include <fmt/core.h>

#include "model/job.h"

namespace gangway::cluster {

inline constexpr std::string_view kAmendedKey = "Amended";

// It names the attempt, since a requeue or a retry takes the record along.
inline std::string amendment_mark(const Job& job) {
  return fmt::format("{}.{}", number(job.id), job.attempt);
}

inline void mark_amended(Job& job) {
  job.program.edit([&](Program& program) { program.record.set(kAmendedKey, amendment_mark(job)); });
}

inline bool is_amended(const Job& job) {
  const auto mark = has_ended(job.state) ? job.program->record.find(kAmendedKey) : std::nullopt;
  return mark && *mark == amendment_mark(job);
}

}  // namespace gangway::cluster
