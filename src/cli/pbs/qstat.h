#pragma once

// The parts of qstat.

#include <functional>
#include <string>

#include "cli/pbs/command_line.h"
#include "cli/pbs/job_listing.h"

namespace gangway::pbs {

// The default layout or the alternate one, by the options.
struct JobTable {
  std::function<std::string(std::string_view server)> headings;
  std::function<std::string(const Entry&, const JobListing&)> row;
};
// It asks for the alternate layout.
bool shows_sessions(const Invocation& invocation);
JobTable job_table(const Invocation& invocation);

// -Q and -q.
Checked<int> show_queues(const Invocation& invocation);
// -B.
Checked<int> show_server(const Invocation& invocation);

}  // namespace gangway::pbs
