// pbsdsh and pbs_tmrsh: steps of the job that they are run in.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/environment_block.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/common/job_list.h"
#include "cli/common/own_environment.h"
#include "cli/common/terminal.h"
#include "cli/pbs/commands.h"
#include "cli/pbs/server.h"
#include "cli/slurm/srun_run.h"
#include "cli/slurm/submit_request.h"
#include "dialect/pbs/job_environment.h"
#include "os/environment.h"

namespace gangway::pbs {
namespace {

Checked<Job> own_job(Server& server) {
  const std::optional<JobName> name = parse_job_name(os::variable("PBS_JOBID").value_or(""));
  if (!name)
    return refuse(Status::Failed, "not executing under PBS",
                  "run it in a job from qsub, which sets PBS_JOBID");
  auto page = cli::fetch_jobs(server.client,
                              wire::ListJobs{.filter = {.jobs = {name->ref}, .states = {State::Running}}});
  if (!page) return refuse(page.error());
  if (page->jobs.empty())
    return server.refuse_job(*name, {.fault = Fault::JobPending, .problem = "it is not running"});
  return std::move(page->jobs.front().job);
}

struct Tasks {
  std::vector<std::string> nodes;
  // Of the first, in the node file.
  std::size_t first_line = 0;
  std::vector<std::string> command;
  bool reads_input = false;
};

Checked<int> run_tasks(Server& server, const Job& job, const cli::SrunSettings& settings, Tasks tasks) {
  cli::fill_closed_streams();
  const auto count = static_cast<std::uint32_t>(tasks.nodes.size());
  StepSpec step{.name = std::string{settings.command},
                .shape = {.tasks = {count, count}, .overcommit = true},
                .distribution = Distribution::Listed,
                .node_of_rank = std::move(tasks.nodes),
                .overlap = true,
                .program = {.dialect = Dialect::Pbs,
                            .arguments = std::move(tasks.command),
                            .work_dir = job.program->work_dir,
                            .input = tasks.reads_input ? "" : "none",
                            .umask = job.program->umask}};
  if (job.program->record.find(kDirectoryKey)) step.program.record.set(kDirectoryKey, "");
  Variables first;
  first.set(kLineVariable, tasks.first_line);
  return server
      .call(wire::RunStep{.command = {.job = job.id, .spec = std::move(step)},
                          .environment = first.over(cli::own_environment()),
                          .wait = true})
      .map([&](const StartedStep& started) { return cli::run_step(started, settings); });
}

Checked<int> pbsdsh(const Invocation& invocation) {
  if (invocation.operands.empty() || (invocation.has('c') && invocation.has('n')))
    return refuse_usage(kPbsdsh);
  Server server;
  const Checked<Job> job = own_job(server);
  if (!job) return refuse(job.error());
  const std::vector<std::string> lines = split_list(node_file_text(*job), '\n');
  const auto count =
      invocation.has('n')
          ? 1
          : parse_number<std::size_t>(invocation.find('c').value_or(std::to_string(lines.size())));
  const auto first = parse_number<std::size_t>(invocation.find('n').value_or("0"));
  if (!count || *count == 0 || *count > kMaxHostListNames)
    return refuse_option('c', invocation.find('c').value_or(""), "write a count from 1");
  if (!first)
    return refuse_option('n', invocation.find('n').value_or(""), "write a line of $PBS_NODEFILE, from 0");
  warn_of_idle_options(invocation);

  const std::size_t at_once = invocation.has('s') ? 1 : *count;
  int worst = 0;
  for (std::size_t done = 0; done < *count; done += at_once) {
    Tasks tasks{.first_line = (*first + done) % lines.size(), .command = invocation.operands};
    for (std::size_t task = 0; task < at_once; ++task)
      tasks.nodes.push_back(lines[(tasks.first_line + task) % lines.size()]);
    const Checked<int> status = run_tasks(
        server, *job, {.quiet = true, .quit_on_interrupt = true, .command = "pbsdsh"}, std::move(tasks));
    if (!status) return status;
    worst = std::max(worst, *status);
  }
  return worst;
}

Checked<int> pbs_tmrsh(const Invocation& invocation) {
  if (invocation.operands.empty()) return refuse_usage(kPbsTmrsh);
  // As with rsh, options may also follow the host.
  const Checked<Invocation> rest = read_invocation(kPbsTmrsh, invocation.operands);
  if (!rest) return refuse(rest.error());
  if (rest->operands.empty()) return refuse_usage(kPbsTmrsh);
  Server server;
  const Checked<Job> job = own_job(server);
  if (!job) return refuse(job.error());
  for (const Invocation* part : {&invocation, &*rest}) {
    if (part->find('l').value_or(job->user->name) != job->user->name)
      return refuse(Status::Denied, "bad user", "tasks run as the job's owner");
  }
  const std::string& host = invocation.operands.front();
  const std::vector<std::string> nodes = node_names(job->run->slots);
  auto node = std::ranges::find(nodes, host);
  if (node == nodes.end()) node = std::ranges::find(nodes, host.substr(0, host.find('.')));
  if (node == nodes.end())
    return refuse(Status::Failed, fmt::format("host \"{}\" is not a node in job", host),
                  "$PBS_NODEFILE lists its nodes");
  const std::vector<std::string> lines = split_list(node_file_text(*job), '\n');
  return run_tasks(
      server, *job,
      {.quiet = true, .quit_on_interrupt = true, .command = "pbs_tmrsh", .tells_failures = false},
      {.nodes = {*node},
       .first_line = static_cast<std::size_t>(std::ranges::find(lines, *node) - lines.begin()) % lines.size(),
       .command = {os::variable("SHELL").value_or("/bin/sh"), "-c", join(rest->operands, " ")},
       .reads_input = !invocation.has('n') && !rest->has('n')});
}

constexpr auto kShellFlags = std::to_array<Flag>({
    {{nullptr, 'c', "COUNT", "so many copies, in place of one for each line of $PBS_NODEFILE"}},
    {{nullptr, 'n', "LINE", "one copy, on the node of this line; the first is 0"}},
    {{nullptr, 's', "", "one after another"}},
    {{nullptr, 'v', "", "only the tasks that fail are named"}, Support::NoEffect},
    {{nullptr, 'o', "", "put pbsdsh in the background with & instead"}, Support::Refused},
});
constexpr auto kRemoteFlags = std::to_array<Flag>({
    {{nullptr, 'n', "", "give the command no input"}},
    {{nullptr, 'l', "USER", "it must be the job's owner"}},
});

}  // namespace

constexpr Manual kPbsdsh{"pbsdsh",
                         "run a program on a job's nodes",
                         "[-c COUNT | -n LINE] [-s] [--] PROGRAM [ARGUMENT...]",
                         kShellFlags,
                         pbsdsh,
                         {},
                         cli::Operands::EndOptions};
constexpr Manual kPbsTmrsh{"pbs_tmrsh",
                           "run a shell command on one of a job's nodes, as rsh would",
                           "HOST [-l USER] [-n] COMMAND...",
                           kRemoteFlags,
                           pbs_tmrsh,
                           {},
                           cli::Operands::EndOptions};

}  // namespace gangway::pbs
