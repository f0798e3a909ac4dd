#include "cli/slurm/scancel_options.h"

#include <fmt/core.h>

#include <array>

#include "base/limits.h"
#include "base/text.h"
#include "cli/common/job_list.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/slurm/slurm_errors.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/resource_syntax.h"
#include "dialect/slurm/signal_names.h"
#include "os/environment.h"
#include "os/files.h"

namespace gangway::cli::scancel {
namespace {

// An error's `problem` is the whole of Slurm's message, and its `fix` is advice.
tl::unexpected<Error> refuse(std::string_view text, std::string advice = {}) {
  return fail(Fault::Invalid, fmt::format("scancel: error: {}", text), std::move(advice));
}

// Never an empty list, which would match every job: `-p "$UNSET"` must cancel none.
template <std::vector<std::string> JobFilter::* List>
Result<> set_list(Settings& settings, std::string_view value) {
  std::vector<std::string>& list = settings.filter.*List;
  list = split_list(value);
  if (list.empty()) list = {","};
  return {};
}

template <std::vector<std::string> JobFilter::* List>
Result<> set_one(Settings& settings, std::string_view value) {
  settings.filter.*List = {std::string{value}};
  return {};
}

template <std::vector<std::string> JobFilter::* List>
Result<> set_lower_case_list(Settings& settings, std::string_view value) {
  return set_list<List>(settings, lower_case(value));
}

template <bool Settings::* Flag>
Result<> switch_on(Settings& settings, std::string_view /*value*/) {
  settings.*Flag = true;
  return {};
}

// For what is always so here: signals go through the controller, and there is no data to stage out.
Result<> already_so(Settings& /*settings*/, std::string_view /*value*/) { return {}; }

Result<> set_nodes(Settings& settings, std::string_view list) {
  const Result<std::string> text =
      contains(list, '/') ? os::read_file(std::string{list}, kMaxMessageBytes) : std::string{list};
  const auto nodes = text.and_then(slurm::parse_hosts);
  if (!nodes) return refuse(fmt::format("Invalid node list: {:.200}", list), nodes.error().text());
  if (nodes->empty()) return set_list<&JobFilter::nodes>(settings, "");
  settings.filter.nodes = *nodes;
  return {};
}

Result<> set_state(Settings& settings, std::string_view name) {
  const auto states = slurm::states_named(name);
  if (!states) {
    return fail(Fault::Invalid, fmt::format("Invalid job state specified: {}\n"
                                            "Valid job states are PENDING, RUNNING, and SUSPENDED",
                                            name));
  }
  // No job that can be cancelled is ever in the state that stands in for none.
  settings.filter.states = states->empty() ? std::vector{State::Requeued} : *states;
  return {};
}

Result<> set_signal(Settings& settings, std::string_view name) {
  settings.signal = slurm::parse_signal(name);
  if (settings.signal) return {};
  return fail(Fault::Invalid, fmt::format("Unknown job signal: {}", name),
              "give a name or a number, such as USR1 or 10");
}

Result<> answer_help(Settings& settings, std::string_view /*value*/);

Result<> answer_usage(Settings& settings, std::string_view /*value*/) {
  settings.answer =
      "Usage: scancel [-bfiQv] [-s SIGNAL] [-A ACCOUNT] [-n NAME] [-p PARTITION] [-q QOS] [-R RESERVATION]\n"
      "               [-t STATE] [-u USER] [--me] [-w NODES] [--wckey=KEY] [JOB[_INDEX][.STEP]...]\n";
  return {};
}

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"account", 'A', "ACCOUNT", "only jobs of this account"}, set_lower_case_list<&JobFilter::accounts>},
    {{"name", 'n', "NAME", "only jobs with this name"}, set_one<&JobFilter::names>},
    {{"jobname", 'n', "NAME"}, set_one<&JobFilter::names>},
    {{"partition", 'p', "PARTITION", "only jobs in this partition"}, set_list<&JobFilter::partitions>},
    {{"qos", 'q', "QOS", "only jobs with this quality of service"},
     set_lower_case_list<&JobFilter::priority_classes>},
    {{"reservation", 'R', "NAME", "only jobs in this reservation"}, set_list<&JobFilter::reservations>},
    {{"state", 't', "STATE", "only jobs that are PENDING, RUNNING or SUSPENDED"}, set_state},
    {{"user", 'u', "USER", "only this user's jobs"}, set_one<&JobFilter::users>},
    {{"me", 0, "", "only your own jobs"}, switch_on<&Settings::only_mine>},
    {{"nodelist", 'w', "NODES", "only jobs on one of these nodes; a value with a / names a file"}, set_nodes},
    {{"wckey", 0, "KEY", "only jobs with this workload key"},
     [](Settings& settings, std::string_view key) -> Result<> {
       settings.wckey = key;
       return {};
     }},
    {{"signal", 's', "SIGNAL", "send this signal to the jobs' steps, and do not cancel them"}, set_signal},
    {{"batch", 'b', "", "signal only the batch script's shell"}, switch_on<&Settings::batch>},
    {{"full", 'f', "", "signal the steps, the shell and its children"}, switch_on<&Settings::full>},
    {{"interactive", 'i', "", "ask about each job"}, switch_on<&Settings::interactive>},
    {{"quiet", 'Q', "", "say nothing of jobs that have ended"}, switch_on<&Settings::quiet>},
    {{"verbose", 'v', "", "name each job, and those that had ended"}, switch_on<&Settings::verbose>},
    {{"clusters", 'M', "NAME", "only jobs in these clusters, or all"},
     [](Settings& settings, std::string_view names) -> Result<> {
       settings.clusters = names;
       return {};
     }},
    {{"ctld"}, already_so},
    {{"hurry", 'H'}, already_so},
    // It lifts a guard on scrontab's jobs, of which there are none.
    {{"cron", 'c'}, already_so},
    {{"sibling", 0, "CLUSTER"},
     [](Settings&, std::string_view) -> Result<> {
       return refuse("Not a valid federated job", "Gangway has no federations; leave out --sibling");
     }},
    {{"help", 0, "", "print this help"}, answer_help},
    {{"usage", 0, "", "print a short form of it"}, answer_usage},
    {{"version", 'V', "", "print the version"},
     [](Settings& settings, std::string_view) -> Result<> {
       settings.answer = slurm_version_line() + '\n';
       return {};
     }},
});

Result<> answer_help(Settings& settings, std::string_view /*value*/) {
  settings.answer =
      "Usage: scancel [OPTION...] [JOB[_INDEX][.STEP]...]\n\n"
      "Cancels or signals jobs, array tasks (12_3, 12_[4-9]) and steps (12.0).\n"
      "A job must meet every condition that is given.\n\n" +
      option_help(kOptions);
  return {};
}

struct InputVariable {
  const char* name;
  std::string_view option;
};

constexpr auto kInputVariables = std::to_array<InputVariable>({
    {"SCANCEL_ACCOUNT", "account"},
    {"SCANCEL_BATCH", "batch"},
    {"SCANCEL_FULL", "full"},
    {"SCANCEL_INTERACTIVE", "interactive"},
    {"SCANCEL_NAME", "name"},
    {"SCANCEL_PARTITION", "partition"},
    {"SCANCEL_QOS", "qos"},
    {"SCANCEL_STATE", "state"},
    {"SCANCEL_USER", "user"},
    {"SCANCEL_VERBOSE", "verbose"},
    {"SCANCEL_WCKEY", "wckey"},
    {"SLURM_CLUSTERS", "clusters"},
});

bool is_switched_on(const InputVariable& variable, std::string_view value) {
  const std::string word = lower_case(value);
  if (word == "true" || word == "t") return true;
  if (word != "false" && word != "f")
    print_slurm_error("scancel", fmt::format("Unrecognized {} value: {}", variable.name, value));
  return false;
}

Result<> read_variables(Settings& settings) {
  for (const InputVariable& variable : kInputVariables) {
    const std::optional<std::string> value = os::variable(variable.name);
    if (!value) continue;
    for (const Option<Settings>& option : kOptions) {
      if (option.name != variable.option) continue;
      if (option.value.empty() && !is_switched_on(variable, *value)) continue;
      if (auto applied = option.apply(settings, *value); !applied) return applied;
    }
  }
  return {};
}

Result<> read_jobs(const std::vector<std::string>& operands, Settings& settings) {
  for (const std::string& operand : operands) {
    std::vector<std::string> jobs = split_job_list(operand);
    // Dropping a blank id would leave the conditions alone to choose the jobs.
    if (jobs.empty()) jobs = {operand};
    for (const std::string& job : jobs) {
      Result<JobRef> ref = parse_job_ref(job);
      if (!ref) return refuse("Invalid job id " + job, ref.error().text());
      settings.filter.jobs.push_back(std::move(*ref));
    }
  }
  if (settings.filter.jobs.empty() && !settings.has_conditions())
    return refuse("No job identification provided", "name some jobs, or choose them with --me or --name");
  return {};
}

}  // namespace

bool Settings::has_conditions() const {
  return only_mine || wckey || !filter.users.empty() || !filter.names.empty() || !filter.partitions.empty() ||
         !filter.accounts.empty() || !filter.priority_classes.empty() || !filter.reservations.empty() ||
         !filter.nodes.empty() || !filter.states.empty();
}

Result<Settings> read_settings(int argc, char** argv) {
  Settings settings;
  const Result<> read = read_variables(settings)
                            .and_then([&] { return read_options(argc, argv, kOptions, settings); })
                            .and_then([&](const std::vector<std::string>& operands) {
                              return settings.answer.empty() ? read_jobs(operands, settings) : Result<>{};
                            });
  if (settings.quiet) settings.verbose = false;
  set_verbose(settings.verbose);
  if (read) return settings;
  const Error& error = read.error();
  print_error(error.problem.empty() ? "Try \"scancel --help\" for more information" : error.problem);
  advise("scancel", error.fix);
  return fail(Error{});
}

}  // namespace gangway::cli::scancel
