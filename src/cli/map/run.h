#pragma once

#include "cli/map/backlog.h"
#include "cli/map/command_template.h"
#include "cli/map/settings.h"

namespace gangway::cli::map {

// A map's exit status when something other than a task has gone wrong.
inline constexpr int kOwnFailure = 255;

// `plan`'s options, with the tasks' directory and the job log's path made absolute.
Result<Settings> settings_of(const Plan& plan);

// Runs the backlog, in as many jobs as failing nodes and preemption make necessary. Returns the exit status,
// and has said why it is not zero. A first run that got no job leaves no record.
int run_tasks(const Settings& settings, const Plan& plan, Record& record, Backlog& backlog, bool is_retry);

// For --dry-run.
void print_command(const CommandTemplate& command, const Row& row);
Result<> print_backlog(const Plan& plan, Record& record, Backlog& backlog);

}  // namespace gangway::cli::map
