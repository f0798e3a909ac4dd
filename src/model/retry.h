#pragma once

// Running again what did not complete, as a new job: `gangway retry`, whatever edge it comes by.

#include <optional>
#include <string_view>

#include "base/result.h"
#include "model/job.h"
#include "model/job_filter.h"

namespace gangway {

// Keys of a DialectRecord.
// The number of the job that was submitted first, on each of its retries and on theirs.
inline constexpr std::string_view kRetryOfKey = "retry-of";
// "COUNT,MIN,MAX,STEP" of the array as it was first submitted. Scripts divide their work by these.
inline constexpr std::string_view kWholeArrayKey = "whole-array";
// On the job and the step of `gangway map`: the directory that has its tasks.
inline constexpr std::string_view kMapKey = "map";

// Finds what is left of a batch job or an array, counting what earlier retries have done or are doing.
class RetryTally {
 public:
  // `named` is any record that `ref` names.
  RetryTally(JobRef ref, const Job& named);

  // Give `add` the latest attempt of every record in the history that these two listings find.
  [[nodiscard]] JobFilter first_submission() const;
  [[nodiscard]] JobFilter later_submissions() const;
  void add(const Job& record);

  // To be submitted by the job's owner and nobody else, with the script and the environment of `model()`.
  // Fails with Fault::JobEnded if all has completed, and with Fault::Busy if the rest has yet to end.
  [[nodiscard]] Result<JobSpec> spec() const;
  // The latest record that did not complete. Needs a `spec()`.
  [[nodiscard]] const Job& model() const { return *model_; }

 private:
  JobRef ref_;
  Job named_;
  JobId first_;
  std::optional<Job> model_;
  // A job that is no array counts as index 0.
  IndexSet failed_;
  IndexSet completed_;
  IndexSet unfinished_;
};

}  // namespace gangway
