#pragma once

// What the commands that report on the history share.

#include <optional>
#include <span>

#include "cli/common/reports.h"
#include "cli/common/sheet.h"
#include "cli/native/reports.h"

namespace gangway::cli {

struct ReportRequest {
  JobFilter filter;
  // As typed, since they are read by the controller's calendar.
  std::optional<std::string> since, until, within;
  std::optional<std::vector<UsageKey>> by;
  Period period = Period::Whole;
  std::optional<std::uint32_t> limit;
  std::string words;
  std::string cursor;
  bool me = false;
  bool budgets = false;
  SheetFormat format = SheetFormat::Table;
  bool no_header = false;
  bool help = false;

  // Once the controller has been asked.
  wire::ClusterInfo info;
  Window window;

  [[nodiscard]] bool names_time() const { return since || until || within; }
  [[nodiscard]] const TimeZone& zone() const { return info.cluster.policy.zone; }
  // "from 2030-01-01 00:00 to 2030-02-01 00:00"
  [[nodiscard]] std::string window_text() const;
};

struct ReportKind {
  std::string_view command;
  std::string_view help;
  // The names of the options that it takes, beside those for its output.
  std::string_view options;
  // Where the time begins unless that or a job is named.
  std::string_view default_since;
  Result<Json> (*json)(Client&, const ReportRequest&);
  // As a table or as CSV.
  Result<> (*print)(Client&, const ReportRequest&);
};

std::vector<const OptionName*> options_of(const ReportKind& kind);
Result<Json> report_json(const ReportKind& kind, Client& client, const ReportOptions& options);
int report_main(const ReportKind& kind, int argc, char** argv);

std::string_view key_name(UsageKey key);
std::string_view period_word(Period period);
// Its column in CSV and JSON, and in the table by the controller's clock.
void add_time(SheetRow& row, std::string_view key, std::string_view heading, Instant time,
              const TimeZone& zone);
double seconds_in(Duration length);
std::string percent_text(std::optional<double> part);

// `make(row)` gives a SheetRow.
template <class Row, class Make>
Json rows_json(const std::vector<Row>& rows, const Make& make) {
  Json all = Json::array();
  for (const Row& row : rows) all.push(make(row).json());
  return all;
}

template <class Row, class Make>
void print_rows(const std::vector<Row>& rows, const Make& make, const ReportRequest& request) {
  Sheet sheet{make(Row{}), !request.no_header};
  for (const Row& row : rows) sheet.add(make(row));
  sheet.finish();
}

}  // namespace gangway::cli
