#include <fmt/core.h>

#include <initializer_list>

#include "base/text.h"
#include "cli/common/own_environment.h"
#include "cli/common/terminal.h"
#include "cli/map/commands.h"
#include "cli/map/job_log.h"
#include "cli/map/run.h"
#include "cli/slurm/srun_run.h"
#include "os/files.h"

namespace gangway::cli::map {
namespace {

Result<int> print_commands(const CommandTemplate& command, Inputs& inputs) {
  TaskNumber task = 0;
  do {
    const Result<> read =
        inputs.read([&](Words values) { print_command(command, {++task, std::move(values)}); });
    if (!read) return fail(read.error());
  } while (flush_output() && !inputs.has_ended());
  return 0;
}

Result<> prepare(const Settings& settings, Record& record, Backlog& backlog) {
  if (!settings.resumes && !settings.resumes_failed) return backlog.read_beginning();
  return copy_job_log(settings.job_log, record)
      .and_then([&] { return backlog.leave_out_ended(settings.resumes_failed); })
      .and_then([&] { return backlog.read_beginning(); });
}

// Whoever types `grep -c '>' {}` means a pattern, and a shell would empty each file.
Result<> check_redirections(const Words& words, const Settings& settings) {
  if (settings.is_literal) return {};
  for (std::size_t place = 1; place < words.size(); ++place) {
    if (words[place] != ">" || (place + 1 < words.size() && words[place + 1] != settings.whole)) continue;
    return fail(
        Fault::Invalid, "'>' before the input would overwrite each file that the input names",
        fmt::format("add -q if '>' is an argument, or else quote the command as one word: 'COMMAND > {}'",
                    settings.whole));
  }
  return {};
}

Result<int> run_map(int argc, char** argv) {
  Result<Typed> typed = scan_map(argc, argv);
  if (!typed) return fail(typed.error());
  const Result<std::string> here = os::current_directory();
  if (!here) return fail(here.error());
  Plan plan{.options = std::move(typed->options), .directory = *here, .environment = own_environment()};
  const Result<Settings> settings = settings_of(plan);
  if (!settings) return fail(settings.error());
  if (settings->help) {
    print(map_help());
    return 0;
  }
  Words& words = typed->operands;
  if (words.empty() || words.front().empty() || words.front().starts_with(":::")) {
    return fail(Fault::Invalid, "there is no command, and an input is never run as one",
                "give one, as in gangway map gzip; if the lines are commands, write gangway map sh -c");
  }
  const bool resumes = settings->resumes || settings->resumes_failed;
  if (resumes && (settings->job_log.empty() || settings->job_log == "-")) {
    return fail(Fault::Invalid, "--resume needs the file that --joblog wrote",
                "add --joblog FILE, or use gangway retry JOB, which needs none");
  }
  Result<Inputs> inputs = Inputs::open(words, settings->input);
  if (!inputs) return fail(inputs.error());
  if (auto checked = check_redirections(words, *settings); !checked) return fail(checked.error());
  plan.command = complete_command(
      {.words = std::move(words), .whole = settings->whole, .column_names = inputs->column_names()},
      {.is_literal = settings->is_literal, .environment = plan.environment});
  const CommandTemplate command{plan.command};
  if (auto checked = command.check(); !checked) return fail(checked.error());
  if (const std::string unknown = command.unknown_column();
      !unknown.empty() && !inputs->column_names().empty()) {
    print_error(
        fmt::format("gangway map: {} is passed on as it is, since the header's columns are '{:.200}'; "
                    "check the first line, and --colsep",
                    unknown, join(inputs->column_names(), "', '")));
  }
  // Rows that are shorter than a header have their warning.
  if (inputs->column_names().size() < command.columns_used()) inputs->expect_columns(command.columns_used());
  if (settings->dry_run && !resumes) return print_commands(command, *inputs);

  Record record;
  if (auto created = record.create(plan); !created) return fail(created.error());
  Backlog backlog{record, &*inputs};
  Result<> prepared = prepare(*settings, record, backlog);
  if (prepared && !settings->dry_run) return run_tasks(*settings, plan, record, backlog, false);
  if (prepared) prepared = print_backlog(plan, record, backlog);
  record.remove();
  return prepared.map([] { return 0; });
}

}  // namespace

std::span<const Command> commands() {
  static const std::initializer_list<Command> kCommands{
      {"map", map_main, "run a command for each line of input, as one job"},
      {"tasks", tasks_main, "list a map's tasks, or print their output"},
      {"retry", retry_main, "run again what failed of a map, an array or a job"},
  };
  return kCommands;
}

int map_main(int argc, char** argv) {
  fill_closed_streams();
  const Result<int> status = run_map(argc, argv);
  if (status) return *status;
  exit_status("gangway map", fail(status.error()));
  return kOwnFailure;
}

}  // namespace gangway::cli::map
