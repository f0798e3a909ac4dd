#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/slurm/accounting_table.h"
#include "cli/slurm/listing.h"

namespace gangway::cli::sreport {

struct TimeFormat {
  // Zero shows only the percentage.
  int seconds = 60;
  bool with_percentage = false;
  std::string_view title = "Minutes";
};

struct Request {
  AccountingStyle style;
  TimeFormat time;
  // As typed: "cpu", "gres/gpu" or "all". None is the CPUs, under other headings.
  std::vector<std::string> tres;
  Instant since;
  Instant until;
  JobFilter filter;
  std::vector<std::string> format;
  bool tree = false;
  bool group = false;
  std::uint32_t top_count = 10;
  // The sizes at which a new column begins. None gives a column for each size.
  std::vector<std::uint32_t> grouping{50, 250, 500, 1000};
  bool flat_view = false;
  bool account_as_parent = false;
  bool job_count = false;
};

Result<> accounts_by_user(const Request& request, const Policy& policy);
Result<> users_by_account(const Request& request, const Policy& policy);
Result<> top_users(const Request& request, const Policy& policy);
Result<> utilization(const Request& request, const Policy& policy);
Result<> sizes_by_account(const Request& request, const Policy& policy);

}  // namespace gangway::cli::sreport
