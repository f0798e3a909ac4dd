// The routes for reports on the history. Their parameters are the commands' options.

#include "api/route.h"
#include "cli/native/reports.h"

namespace gangway::api {
namespace {

template <Result<Json> (*kReport)(Client&, const cli::ReportOptions&)>
Result<Json> report(Call& call) {
  return kReport(call.client, call.fields);
}

std::vector<Field> fields_of(const std::vector<const cli::OptionName*>& options) {
  std::vector<Field> fields;
  for (const cli::OptionName* option : options) {
    if (option->name == nullptr) continue;
    fields.push_back({option->name, option->value.empty() ? "boolean" : "string", std::string{option->help}});
  }
  return fields;
}

}  // namespace

std::vector<Route> report_routes() {
  return {{"GET", "/usage", "getUsage", "As `gangway usage --json`", report<cli::usage_json>, "Usage",
           fields_of(cli::usage_options())},
          {"GET", "/efficiency", "getEfficiency", "As `gangway efficiency --json`",
           report<cli::efficiency_json>, "Efficiency", fields_of(cli::efficiency_options())},
          {"GET", "/failures", "getFailures", "As `gangway failures --json`", report<cli::failures_json>,
           "Failures", fields_of(cli::failures_options())},
          {"GET", "/audit", "getAudit", "As `gangway audit --json`", report<cli::audit_json>, "Audit",
           fields_of(cli::audit_options())}};
}

}  // namespace gangway::api
