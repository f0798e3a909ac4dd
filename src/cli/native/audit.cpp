#include <algorithm>

#include "cli/common/terminal.h"
#include "cli/native/report_request.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kHelp = R"(Usage: gangway audit [OPTION...] [JOB]

Tells who changed what, and when: the latest 50 entries, or all of a time that is named. Operators see
everyone's, and others their own. JSON has pages of 1000, the newest first.
)";

constexpr std::uint32_t kRowsInPage = 1000;

SheetRow row_of(const AuditRow& entry, const ReportRequest& request) {
  SheetRow row{request.format};
  add_time(row, "at", "TIME", entry.at, request.zone());
  return row.text("user", "USER", entry.user)
      .count("uid", "", entry.uid)
      .text("action", "ACTION", entry.action);
}

Result<wire::ReportAudit> call_for(const ReportRequest& request) {
  const JobFilter& filter = request.filter;
  if (filter.jobs.size() > 1 || filter.nodes.size() > 1)
    return fail(Fault::Invalid, "the audit log is searched for one job or node at a time", "name only one");
  return wire::ReportAudit{.users = filter.users,
                           .since = request.window.start,
                           .until = request.window.end,
                           .job = filter.jobs.empty() ? JobId{} : filter.jobs.front().id,
                           .node = filter.nodes.empty() ? "" : filter.nodes.front(),
                           .words = request.words,
                           .newest_first = true,
                           .most_rows = request.limit.value_or(kRowsInPage),
                           .cursor = request.cursor};
}

Result<Json> json_of(Client& client, const ReportRequest& request) {
  return call_for(request)
      .and_then([&](const wire::ReportAudit& call) { return fetch_report(client, call); })
      .map([&](const AuditReport& report) {
        return Json::object(
            {{"rows", rows_json(report.rows, [&](const AuditRow& row) { return row_of(row, request); })},
             {"cursor", report.cursor.empty() ? Json{} : Json{report.cursor}},
             {"own_only", report.is_own_only}});
      });
}

Result<> print_audit(Client& client, const ReportRequest& request) {
  Result<wire::ReportAudit> call = call_for(request);
  if (!call) return fail(call.error());
  const bool is_csv = request.format == SheetFormat::Csv;
  call->newest_first = request.limit || !request.cursor.empty() || (!request.names_time() && !is_csv);
  if (call->newest_first) call->most_rows = request.limit.value_or(50);
  // Page by page, since the log may have millions of entries.
  for (bool is_first = true;; is_first = false) {
    Result<AuditReport> page = fetch_report(client, *call);
    if (!page) return fail(page.error());
    if (call->newest_first) std::ranges::reverse(page->rows);
    Sheet sheet{row_of({}, request), is_first && !request.no_header};
    for (const AuditRow& entry : page->rows) sheet.add(row_of(entry, request));
    sheet.finish();
    call->cursor = page->cursor;
    if (!call->newest_first && !page->cursor.empty() && flush_output()) continue;
    if (page->is_own_only) advise("gangway audit", "these are your own; operators see everyone's");
    if (!page->cursor.empty()) advise("gangway audit", "there are earlier ones; see --since and --limit");
    return {};
  }
}

constexpr ReportKind kAudit{.command = "gangway audit",
                            .help = kHelp,
                            .options = "since until in job me user node grep limit cursor",
                            .default_since = "all",
                            .json = json_of,
                            .print = print_audit};

}  // namespace

Result<Json> audit_json(Client& client, const ReportOptions& options) {
  return report_json(kAudit, client, options);
}
std::vector<const OptionName*> audit_options() { return options_of(kAudit); }
int audit_main(int argc, char** argv) { return report_main(kAudit, argc, argv); }

}  // namespace gangway::cli
