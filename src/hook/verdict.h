#pragma once

// What the site's submit hook is asked, what it answers, and what that does to a job.

#include <optional>
#include <string>
#include <vector>

#include "base/shared.h"
#include "model/commands.h"

namespace gangway::hook {

struct Asker {
  Caller caller;
  bool is_operator = false;
};

struct Question {
  Shared<Asker> asker;
  // As it would be. It has no number or terms unless it is in the queue.
  Job job;
  // Set for a change.
  std::optional<Job> before;
  bool dry_run = false;
};

struct Amendment {
  std::optional<std::string> name;
  std::optional<std::string> comment;
  std::optional<Duration> time_limit;
  std::optional<bool> may_requeue;
  std::optional<std::uint32_t> array_throttle;
  // The rest does nothing to a job that has started.
  std::optional<std::vector<std::string>> partitions;
  std::optional<std::string> account;
  std::optional<std::string> priority_class;
  std::optional<std::string> reservation;
  std::optional<std::int32_t> nice;
  std::optional<std::string> constraint;
  std::optional<bool> exclusive;
  std::optional<bool> held;
};

struct Verdict {
  // Texts for the user, with no control character but line ends.
  std::optional<std::string> refusal;
  std::string notice;
  Amendment amendment;
  // The amendment as JSON; empty if there is none.
  std::string amendment_text;
};

Job job_as_asked(const User& owner, const JobSpec& spec);
// Nothing is checked: the hook may mend what the core would refuse.
Job job_as_asked(Job job, const JobChanges& changes);
// Whether one verdict on a change holds for both, as for like tasks of an array.
bool look_alike(const Job& one, const Job& other);

void amend(JobSpec& spec, const Amendment& amendment);
// `asked` is the job with these changes.
JobChanges amended(JobChanges changes, const Job& asked, const Amendment& amendment);

}  // namespace gangway::hook
