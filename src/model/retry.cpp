#include "model/retry.h"

#include <fmt/core.h>

#include "base/text.h"

namespace gangway {
namespace {

JobId first_submission_of(const Job& job) {
  const auto first = parse_number<std::uint64_t>(job.program->record.find(kRetryOfKey).value_or(""));
  return first ? JobId{*first} : submission_id(job);
}

}  // namespace

RetryTally::RetryTally(JobRef ref, const Job& named)
    : ref_{std::move(ref)}, named_{named}, first_{first_submission_of(named)} {
  // A task may be named by its own number.
  if (named.array.is_set() && ref_.id != named.array->array) ref_.indices = named.array->indices;
}

JobFilter RetryTally::first_submission() const { return {.jobs = {{.id = first_}}}; }

JobFilter RetryTally::later_submissions() const {
  return {.users = {named_.user->name}, .names = {named_.name}};
}

void RetryTally::add(const Job& record) {
  if (first_submission_of(record) != first_ || record.user->name != named_.user->name) return;
  IndexSet indices = record.array.is_set() ? record.array->indices : IndexSet{0};
  if (!ref_.indices.empty()) indices = indices & ref_.indices;
  if (indices.empty()) return;
  IndexSet& set = !has_ended(record.state)           ? unfinished_
                  : record.state == State::Completed ? completed_
                                                     : failed_;
  if (indices.size() == 1) {
    set.insert(indices.front());
  } else {
    set = set | indices;
  }
  if (&set == &failed_ && (!model_ || submission_id(record) > submission_id(*model_))) model_ = record;
}

Result<JobSpec> RetryTally::spec() const {
  const std::string job = to_string(ref_);
  if (named_.kind != JobKind::Batch) {
    return fail(Fault::NotRequeueable, fmt::format("job {} is not a batch job", job),
                "run the command that made it again");
  }
  const IndexSet left = failed_ - completed_ - unfinished_;
  if (left.empty() && !unfinished_.empty()) {
    return fail(
        Fault::Busy,
        fmt::format("{} job {} still waits or runs", model_ ? "a retry of" : "nothing has failed, and", job),
        "ask again when it has ended");
  }
  if (left.empty()) {
    return fail(Fault::JobEnded,
                fmt::format("all of job {} has completed{}", job, model_ ? ", counting its retries" : ""));
  }
  JobSpec spec{.name = model_->name,
               .request = *model_->request,
               .program = *model_->program,
               .rules = *model_->rules};
  spec.rules.deadline = {};
  DialectRecord& record = spec.program.record;
  record.set(kRetryOfKey, std::to_string(number(first_)));
  std::erase_if(record.entries, [](const DialectRecord::Entry& entry) { return entry.key == "dependency"; });
  if (!model_->array.is_set()) return spec;
  const ArrayPart& array = *model_->array;
  spec.array_indices = left;
  spec.array_throttle = array.throttle;
  if (!record.find(kWholeArrayKey))
    record.set(kWholeArrayKey, fmt::format("{},{},{},{}", array.count, array.min, array.max, array.step));
  return spec;
}

}  // namespace gangway
