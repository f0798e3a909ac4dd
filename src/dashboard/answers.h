#pragma once

// One function for each view, and what they share. web/src/types.ts has their shapes.

#include <string_view>

#include "cli/common/json.h"
#include "dashboard/source.h"
#include "dashboard/views.h"

namespace gangway::dashboard {

using cli::Json;

Result<Json> overview(Source& source, const Question& question);
Result<Json> accounts(Source& source, const Question& question);
Result<Json> queue(Source& source, const Question& question);
Result<Json> ended_jobs(Source& source, const Question& question);
Result<Json> one_job(Source& source, const Question& question);
Result<Json> node_map(Source& source, const Question& question);
Result<Json> one_node(Source& source, const Question& question);
Result<Json> timeline(Source& source, const Question& question);
Result<Json> charts(Source& source, const Question& question);

Json job_row(const Listed& listed, Instant now);

// Empty if it was not given.
inline std::string_view parameter(const Question& question, const std::string& name) {
  const auto found = question.parameters.find(name);
  return found == question.parameters.end() ? std::string_view{} : found->second;
}

// The rows of a long list that the page has on the screen.
struct Slice {
  std::size_t first = 0;
  std::size_t end = 0;
};
Slice slice_of(const Question& question, std::size_t total);

// Milliseconds, or null for what is unknown or endless.
inline Json milliseconds(Duration length) { return length == kUnlimited ? Json{} : Json{length.count()}; }
inline Json milliseconds(Instant time) {
  return time == Instant{} ? Json{} : milliseconds(time.time_since_epoch());
}
inline double units(std::int64_t thousandths) { return static_cast<double>(thousandths) / 1000; }

}  // namespace gangway::dashboard
