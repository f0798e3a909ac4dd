#pragma once

// The reports on the history, as their commands' --json prints them. These print nothing, and any thread may
// call them.

#include <string>
#include <utility>
#include <vector>

#include "cli/common/json.h"
#include "cli/common/options.h"
#include "client/client.h"

namespace gangway::cli {

// The commands' long options, with values. A switch takes "", "true" or "false".
using ReportOptions = std::vector<std::pair<std::string, std::string>>;

Result<Json> usage_json(Client& client, const ReportOptions& options);
Result<Json> efficiency_json(Client& client, const ReportOptions& options);
Result<Json> failures_json(Client& client, const ReportOptions& options);
Result<Json> audit_json(Client& client, const ReportOptions& options);

// Those that each takes.
std::vector<const OptionName*> usage_options();
std::vector<const OptionName*> efficiency_options();
std::vector<const OptionName*> failures_options();
std::vector<const OptionName*> audit_options();

int usage_main(int argc, char** argv);
int efficiency_main(int argc, char** argv);
int failures_main(int argc, char** argv);
int audit_main(int argc, char** argv);

}  // namespace gangway::cli
