#pragma once

// Which jobs and steps squeue lists.

#include <optional>
#include <string>
#include <vector>

#include "cli/slurm/squeue_options.h"

namespace gangway::cli {

struct QueueSelection {
  // What the controller answers.
  JobFilter filter;
  // A list was given and has nothing in it that a job could match.
  bool matches_nothing = false;

  std::vector<JobRef> steps;
  // Unlike the filter's, these match in either case.
  std::vector<std::string> names;
  std::vector<std::string> licenses;
  std::optional<std::uint32_t> except_uid;
  std::optional<Duration> running_over;
  std::optional<Duration> running_under;

  // Of those that the controller has sent.
  [[nodiscard]] bool wants(const Job& job, Instant now) const;
  [[nodiscard]] bool wants(const Job& job, const Step& step) const;
};

// Unknown users are named on stderr and left out, as Slurm does.
Result<QueueSelection> select_from_queue(const QueueOptions& options, Client& client, ClusterFacts& cluster);

}  // namespace gangway::cli
