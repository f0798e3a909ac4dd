#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/job_filter.h"

namespace gangway::cli::scancel {

struct Settings {
  // Its users are as typed.
  JobFilter filter;
  std::optional<std::string> wckey;
  bool only_mine = false;
  std::optional<std::uint32_t> signal;
  bool batch = false;
  bool full = false;
  bool interactive = false;
  bool quiet = false;
  bool verbose = false;
  std::optional<std::string> clusters;
  // What to print in place of cancelling anything.
  std::string answer;

  // Whether jobs are chosen by more than their ids.
  [[nodiscard]] bool has_conditions() const;
};

// From the SCANCEL_ variables, then the command line. Failures have been reported.
Result<Settings> read_settings(int argc, char** argv);

}  // namespace gangway::cli::scancel
