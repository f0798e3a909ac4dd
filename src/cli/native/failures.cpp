#include <fmt/core.h>

#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/native/job_words.h"
#include "cli/native/report_request.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kHelp = R"(Usage: gangway failures [OPTION...] [JOB...]

Tells which jobs failed in the last 7 days, why, and on which nodes. An attempt counts even if it was
run again, and a cancelled job does not. Tables and JSON have 20 rows of each kind; CSV lists the
attempts, up to 100000.
)";

SheetRow attempt_row(const FailureRow& failure, const ReportRequest& request) {
  const std::string why = failure.detail.empty()                      ? failure.cause
                          : failure.detail.starts_with(failure.cause) ? failure.detail
                                                                      : failure.cause + ": " + failure.detail;
  SheetRow row{request.format};
  add_time(row, "ended_at", "END", failure.end, request.zone());
  return row.text("job", "JOB", failure.job)
      .count("attempt", "", failure.attempt)
      .text("name", "NAME", failure.name)
      .text("user", "USER", failure.user)
      .text("account", "", failure.account)
      .number("run_seconds", "RAN", seconds_in(failure.ran), length_text(failure.ran))
      .text("nodes", "NODES", failure.nodes)
      .text("state", "", state_name(failure.state))
      .count("exit_code", "", failure.exit.code)
      .count("signal", "", failure.exit.signal)
      .plain("requeued", "", failure.was_requeued)
      .text("cause", "", failure.cause)
      .text("detail", "", failure.detail)
      .text("", "WHY", fmt::format("{}{}", why, failure.was_requeued ? " (requeued)" : ""));
}

// `subject` is "cause", "node" or "user".
SheetRow count_row(const FailureCount& count, std::string_view subject, SheetFormat format) {
  SheetRow row{format};
  row.text(subject, upper_case(subject), count.name).count("failed", "FAILED", count.failed);
  if (subject != "cause") {
    row.count("ended", "OF", count.ended)
        .number("", "SHARE", {},
                percent_text(static_cast<double>(count.failed) /
                             static_cast<double>(std::max<std::uint64_t>(count.ended, 1))));
  }
  if (subject != "user") row.count("users", "USERS", count.users);
  if (subject != "cause") row.text("commonest_cause", "MOSTLY", count.commonest_cause);
  return row;
}

Result<FailureReport> fetch_failures(Client& client, const ReportRequest& request) {
  return fetch_report(
      client, wire::ReportFailures{
                  .filter = request.filter,
                  .since = request.window.start,
                  .until = request.window.end,
                  .most_rows = request.limit.value_or(request.format == SheetFormat::Csv ? UINT32_MAX : 20)});
}

Result<Json> json_of(Client& client, const ReportRequest& request) {
  return fetch_failures(client, request).map([&](const FailureReport& report) {
    const auto counts = [](const std::vector<FailureCount>& all, std::string_view subject) {
      return rows_json(
          all, [&](const FailureCount& count) { return count_row(count, subject, SheetFormat::Json); });
    };
    return Json::object(
        {{"failed", report.failed},
         {"ended", report.ended},
         {"causes", counts(report.causes, "cause")},
         {"nodes", counts(report.nodes, "node")},
         {"users", counts(report.users, "user")},
         {"rows", rows_json(report.rows, [&](const FailureRow& row) { return attempt_row(row, request); })}});
  });
}

Result<> print_failures(Client& client, const ReportRequest& request) {
  const Result<FailureReport> report = fetch_failures(client, request);
  if (!report) return fail(report.error());
  const bool is_cut = report->rows.size() < report->failed;
  const bool is_for_people = request.format == SheetFormat::Table && !request.no_header;
  if (is_for_people) {
    print_line(fmt::format("{} of the {} attempts that ended {} failed.", report->failed, report->ended,
                           request.window_text()));
    if (report->failed == 0) return {};
    const auto print_counts = [&](const std::vector<FailureCount>& all, std::string_view subject) {
      if (all.empty()) return;
      print("\n");
      print_rows(
          all, [&](const FailureCount& count) { return count_row(count, subject, request.format); }, request);
    };
    print_counts(report->causes, "cause");
    print_counts(report->nodes, "node");
    if (report->users.size() > 1) print_counts(report->users, "user");
    print(is_cut ? fmt::format("\nThe latest {}:\n", report->rows.size()) : "\n");
  }
  print_rows(report->rows, [&](const FailureRow& row) { return attempt_row(row, request); }, request);
  if (is_cut && !is_for_people && !request.limit)
    print_error(
        fmt::format("gangway failures: these are the latest {} of {}", report->rows.size(), report->failed));
  return {};
}

constexpr ReportKind kFailures{
    .command = "gangway failures",
    .help = kHelp,
    .options = "since until in job me user account partition name node state limit",
    .default_since = "7d",
    .json = json_of,
    .print = print_failures};

}  // namespace

Result<Json> failures_json(Client& client, const ReportOptions& options) {
  return report_json(kFailures, client, options);
}
std::vector<const OptionName*> failures_options() { return options_of(kFailures); }
int failures_main(int argc, char** argv) { return report_main(kFailures, argc, argv); }

}  // namespace gangway::cli
