#include "cli/host/try_hook.h"

#include <array>
#include <csignal>
#include <map>
#include <set>

#include "base/text.h"
#include "cli/common/command.h"
#include "cli/common/options.h"
#include "cli/common/table.h"
#include "cli/common/terminal.h"
#include "cli/native/job_choice.h"
#include "client/client.h"
#include "directory/name_service.h"
#include "hook/lines.h"
#include "hook/runner.h"
#include "os/clock.h"
#include "os/paths.h"

namespace gangway::cli {
namespace {

struct Settings {
  bool questions = false;
  bool help = false;
};

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"questions", 0, "", "only print the lines that a hook would get, and take no PROGRAM"},
     set_flag<Settings, &Settings::questions>},
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

constexpr std::string_view kUsage = R"(Usage: gangway try-hook PROGRAM [JOB...]
       gangway try-hook --questions [JOB...]

Shows what a submit hook would make of these jobs, or of the last day's, if they were submitted now.
The program runs here, as you, and no job is changed. It exits 1 if the program fails.

)";

Result<std::vector<Job>> jobs_to_try(Client& client, const std::vector<std::string>& words) {
  const Result<std::vector<JobRef>> refs = parse_job_refs(words);
  if (!refs) return fail(refs.error());
  std::vector<Job> jobs;
  for (const JobRef& ref : *refs) {
    const Result<wire::JobPage> page = find_records(client, ref);
    if (!page) return fail(page.error());
    jobs.push_back(page->jobs.front().job);
  }
  if (!refs->empty()) return jobs;
  std::set<JobId> seen;
  return client
      .each_page(wire::ListHistory{.since = os::now() - std::chrono::days{1}},
                 [&](const wire::JobPage& page) {
                   for (const JobView& view : page.jobs) {
                     if (view.job.kind != JobKind::Pods && seen.insert(submission_id(view.job)).second)
                       jobs.push_back(view.job);
                   }
                 })
      .map([&] { return std::move(jobs); });
}

hook::Asker owner_of(const Job& job, const Policy& policy) {
  Caller owner{.user = *job.user, .host = job.program->submit_host};
  const auto profile =
      directory::look_up({.name = std::to_string(owner.user.uid.value_or(0))}).and_then([](auto found) {
        return directory::with_groups(std::move(found), directory::Detail::GroupNames, {});
      });
  if (profile) owner.groups = profile->group_names;
  const bool is_operator =
      owner.user.uid == 0U || admits(policy.operators, owner) || admits(policy.administrators, owner);
  return {std::move(owner), is_operator};
}

std::vector<hook::Question> questions_about(const std::vector<Job>& jobs, const Policy& policy) {
  std::map<User, Shared<hook::Asker>> owners;
  std::vector<hook::Question> questions;
  for (Job job : jobs) {
    Shared<hook::Asker>& owner = owners[*job.user];
    if (!owner.is_set()) owner = owner_of(job, policy);
    job.id = {};
    job.state = State::Pending;
    questions.push_back({.asker = owner, .job = std::move(job), .dry_run = true});
  }
  return questions;
}

Result<> print_verdicts(const std::vector<Job>& jobs, const std::vector<Result<hook::Verdict>>& verdicts) {
  Table table{{{"JOB"}, {"USER"}, {"VERDICT"}, {"DETAIL"}}};
  for (std::size_t place = 0; place < jobs.size(); ++place) {
    const std::string id = std::to_string(number(submission_id(jobs[place])));
    const Result<hook::Verdict>& verdict = verdicts[place];
    if (!verdict) {
      if (!table.empty()) print(table.text());
      return fail(at("job " + id, verdict.error()));
    }
    const char* word = verdict->refusal                  ? "refused"
                       : verdict->amendment_text.empty() ? "accepted"
                                                         : "amended";
    table.add_row(
        {id, jobs[place].user->name, word,
         verdict->refusal.value_or(std::string{trim(verdict->amendment_text + ' ' + verdict->notice)})});
  }
  print(table.text());
  return {};
}

Result<> try_hook(int argc, char** argv) {
  Settings settings;
  Result<std::vector<std::string>> words = read_options(argc, argv, kOptions, settings);
  if (!words) return fail(words.error());
  if (settings.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  if (!settings.questions && words->empty())
    return fail(Fault::Invalid, "no program is named", "write it like gangway try-hook ./rules.py 12");
  const Result<std::string> program = settings.questions ? "" : os::real_path(words->front());
  if (!program) return fail(program.error());
  if (!settings.questions) words->erase(words->begin());

  Client client;
  const Result<wire::ClusterInfo> info = client.call(wire::DescribeCluster{.with_nodes = false});
  if (!info) return fail(info.error());
  const Result<std::vector<Job>> jobs = jobs_to_try(client, *words);
  if (!jobs) return fail(jobs.error());
  if (jobs->empty())
    return fail(Fault::Invalid, "the last day has had no jobs", "make one with sbatch --hold");
  const Policy& policy = info->cluster.policy;
  const auto hearing =
      std::make_shared<hook::Hearing>(hook::Hearing{.questions = questions_about(*jobs, policy)});
  if (settings.questions) {
    std::uint64_t id = 0;
    for (const hook::Question& question : hearing->questions)
      print_line(printable(trim(hook::question_line(++id, question))));
    return {};
  }

  std::signal(SIGPIPE, SIG_IGN);
  net::Loop loop;
  hook::Runner runner{loop, client.socket_path(), {print_error, [](const std::string& /*trouble*/) {}}};
  runner.run(*program, policy.submit_hook.timeout);
  runner.ask(hearing, [&] { loop.stop(); });
  loop.run();
  return print_verdicts(*jobs, hearing->verdicts);
}

}  // namespace

int try_hook_main(int argc, char** argv) { return exit_status("gangway try-hook", try_hook(argc, argv)); }

}  // namespace gangway::cli
