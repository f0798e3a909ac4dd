#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/native/commands.h"
#include "cli/native/job_choice.h"
#include "client/client.h"
#include "dialect/slurm/signal_names.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kCommand = "gangway cancel";

struct Settings {
  JobFilter filter;
  JobAction action = action::Cancel{};
  bool help = false;
};

Result<> set_signal(Settings& settings, std::string_view name) {
  const std::optional<std::uint32_t> signal = slurm::parse_signal(name);
  if (!signal) {
    return fail(at("--signal", {.problem = fmt::format("'{:.80}' is not a signal", name),
                                .fix = "give a name or a number, such as USR1 or 10"}));
  }
  settings.action = action::Signal{*signal, SignalTarget::Everything};
  return {};
}

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"me", 0, "", "all your jobs"}, choose<Settings, choose_caller>},
    {{"user", 'u', "USERS", "these users' jobs in place of your own; for operators"},
     choose<Settings, choose_users>},
    {{"name", 0, "NAME", "jobs with this name"}, choose<Settings, choose_name>},
    {{"state", 0, "STATES", "jobs in these states, such as pending"}, choose<Settings, choose_states>},
    {{"partition", 'p', "NAMES", "jobs in these partitions"}, choose<Settings, choose_partitions>},
    {{"node", 0, "NODES", "jobs on these nodes, such as n[1-4]"}, choose<Settings, choose_nodes>},
    {{"signal", 's', "SIGNAL", "send this signal to all their processes, and do not cancel them"},
     set_signal},
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

constexpr std::string_view kUsage = R"(Usage: gangway cancel [OPTION...] [JOB...]

Cancels jobs (12), array tasks (12_3, 12_[4-9]) or steps (12.0). A running job gets SIGTERM,
then SIGKILL after the grace period. A job that has already ended is no error.
A job must meet every condition given. Without ids or --user, only your own jobs are chosen.

)";

// Asked only when nothing matched: a user who has left the system may still have jobs.
Result<> check_users(Client& client, const std::vector<std::string>& names) {
  const auto found = client.call(wire::FindUsers{.users = names});
  if (!found) return fail(found.error());
  for (std::size_t i = 0; i < found->users.size(); ++i) {
    if (!found->users[i].uid && !parse_number<std::uint32_t>(names[i]))
      return fail(at("--user", {.problem = fmt::format("there is no user '{}'", names[i])}));
  }
  return {};
}

Result<> cancel(int argc, char** argv) {
  Settings settings;
  auto refs = read_options(argc, argv, kOptions, settings).and_then(parse_job_refs);
  if (!refs) return fail(refs.error());
  if (settings.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  JobFilter& filter = settings.filter;
  filter.jobs = std::move(*refs);
  const bool by_id = !filter.jobs.empty();
  if (!by_id && filter.users.empty()) {
    if (filter.names.empty() && filter.states.empty() && filter.partitions.empty() && filter.nodes.empty())
      return fail(Fault::Invalid, "no job is named",
                  "give ids, such as 12 or 12_3, or --me for all your jobs");
    (void)choose_caller(filter, {});
  }

  const bool cancels = std::holds_alternative<action::Cancel>(settings.action);
  Client client;
  const Result<Controlled> done = client.call(ControlJobs{filter, settings.action});
  if (!done) return fail(done.error());
  Result<> outcome;
  for (const JobFailure& failure : done->failures) {
    const std::string text = at("job " + failure.job, failure.error).text();
    if (cancels && failure.error.fault == Fault::JobEnded) {
      advise(kCommand, text);
    } else {
      print_error(fmt::format("{}: {}", kCommand, text));
      outcome = fail(Error{});
    }
  }
  if (done->count > 0 || !done->failures.empty()) return outcome;
  return check_users(client, filter.users).map([] { advise(kCommand, "no waiting or running job matches"); });
}

}  // namespace

int cancel_main(int argc, char** argv) { return exit_status(kCommand, cancel(argc, argv)); }

}  // namespace gangway::cli
