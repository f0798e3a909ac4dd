#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <unordered_map>

#include "model/job.h"
#include "sched/demand.h"

namespace gangway::sched {

// Higher goes first. Never zero, which listings keep for held jobs.
std::uint32_t priority_of(const Job& job);

// A place in the one order of all waiting jobs; less is earlier.
struct Rank {
  std::int64_t negated_priority = 0;
  JobId submission{};
  IndexSet::Index index = 0;
  JobId job{};

  auto operator<=>(const Rank&) const = default;
};

// Waiting jobs of one user with the same request and terms. One refusal answers for them all.
struct JobClass {
  // Keeps alive what `demand` points into.
  Job example;
  std::set<Rank> jobs;

  // Each is what the scheduler found at the version beside it, and stands until that moves.
  Result<Demand> demand;
  std::uint64_t resolved_at = 0;
  bool fits_usable_nodes = false;
  std::uint64_t usable_checked_at = 0;
  std::uint64_t found_no_room_at = 0;
};

// The jobs that only lack resources. Only the first of each class is ranked against the others.
class WaitingLine {
 public:
  using Heads = std::map<Rank, JobClass*>;

  // Like jobs must share their user, request and terms, as the cluster's job table sees to.
  void add(const Job& job);
  // False if it was not in the line.
  bool remove(JobId job);

  [[nodiscard]] const Heads& heads() const { return heads_; }
  // Null if it is not in the line.
  [[nodiscard]] JobClass* class_of(JobId job) const;

 private:
  using Key = std::tuple<const User*, const Request*, const Terms*>;
  static Key key_of(const Job& job) { return {&*job.user, &*job.request, &*job.terms}; }

  std::map<Key, JobClass> classes_;
  Heads heads_;
  std::unordered_map<JobId, std::pair<JobClass*, std::set<Rank>::const_iterator>> places_;
};

}  // namespace gangway::sched
