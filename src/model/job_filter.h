#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/job.h"

namespace gangway {

// A job as people name it. An array's number stands for all its tasks, unless `indices` picks some.
struct JobRef {
  JobId id{};
  IndexSet indices;
  std::optional<StepId> step;
};

// "12", "12_3", "12_[4-6,9]", "12_*", each also with ".0" or ".batch".
Result<JobRef> parse_job_ref(std::string_view text);
std::string to_string(const JobRef& ref);

// A job must match one entry of every list that is not empty.
struct JobFilter {
  std::vector<JobRef> jobs;
  // Names or uids.
  std::vector<std::string> users;
  // Names or gids.
  std::vector<std::string> groups;
  std::vector<std::string> names;
  std::vector<std::string> partitions;
  std::vector<std::string> accounts;
  std::vector<std::string> priority_classes;
  std::vector<std::string> reservations;
  // Single names of nodes that it runs or ran on.
  std::vector<std::string> nodes;
  std::vector<State> states;
  // Where it runs or ran, as in Attempt::cluster, or else where it may run.
  std::vector<std::string> clusters;
};

// Whether `ref` names this record or, for a range, some of its indices.
bool refers_to(const JobRef& ref, const Job& job);
// Every list but `jobs`, which whoever holds the records answers from an index.
bool matches_attributes(const JobFilter& filter, const Job& job);
// A range cut down to the indices that `refs` name; any other job as it is.
Job narrowed_to(const std::vector<JobRef>& refs, Job job);

}  // namespace gangway
