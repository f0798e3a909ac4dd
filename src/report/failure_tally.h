#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/report.h"
#include "wire/calls.h"

namespace gangway::report {

// "exit code 3", "out of memory": what like endings have in common.
std::string cause_of(const Outcome& outcome);

class FailureTally {
 public:
  explicit FailureTally(wire::ReportFailures call);

  void add(const Job& attempt);
  FailureReport finish() &&;

 private:
  struct Count {
    std::uint64_t failed = 0;
    std::uint64_t ended = 0;
    std::set<std::string> users;
    std::map<std::string, std::uint64_t> causes;
  };
  using Counts = std::map<std::string, Count>;

  [[nodiscard]] bool is_failure(const Outcome& outcome) const;
  [[nodiscard]] std::vector<FailureCount> worst_of(const Counts& counts) const;

  wire::ReportFailures call_;
  std::vector<State> states_;
  Counts causes_;
  Counts nodes_;
  Counts users_;
  // The latest, by their ends.
  std::multimap<Instant, FailureRow> rows_;
  FailureReport report_;
};

}  // namespace gangway::report
