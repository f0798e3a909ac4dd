// qdel, qhold, qrls, qsig, qrerun and qmove: one action on each job that is named.

#include <array>
#include <csignal>
#include <map>

#include "cli/pbs/commands.h"
#include "cli/pbs/job_options.h"
#include "dialect/pbs/attributes.h"
#include "dialect/slurm/signal_names.h"

namespace gangway::pbs {
namespace {

// The accounts keep their record, as they do in PBS. A subjob is part of its array's history.
int unlist(const std::map<std::string, JobName>& jobs, Server& server) {
  JobChanges changes{.also_if_ended = true};
  changes.record.set(kUnlistedKey, "");
  JobFilter named;
  for (const auto& [id, job] : jobs) {
    if (job.ref.indices.empty()) named.jobs.push_back(job.ref);
  }
  if (named.jobs.empty()) return 0;
  const auto done = server.call(ControlJobs{.filter = named, .action = action::Update{std::move(changes)}});
  if (!done) return report("qdel", done.error());
  int status = 0;
  for (const JobFailure& failure : done->failures)
    status = report("qdel", server.refuse_job(jobs.at(failure.job), failure.error).value());
  return status;
}

// In one call, so that no job starts in the room that the one before it has left.
Checked<int> act_on_each(const Invocation& invocation, const JobAction& action,
                         const std::optional<JobAction>& afterwards = {}) {
  if (invocation.operands.empty()) return refuse_usage(*invocation.manual);
  Server server;
  JobFilter named;
  std::map<std::string, JobName> names;
  int status = for_each_operand(invocation, invocation.operands, [&](const std::string& operand) {
    return server.job_named(operand).map([&](const JobName& job) {
      if (names.try_emplace(to_string(job.ref), job).second) named.jobs.push_back(job.ref);
    });
  });
  if (named.jobs.empty()) return status;
  const auto done = server.call(ControlJobs{.filter = named, .action = action});
  if (!done) return refuse(done.error());
  for (const JobFailure& failure : done->failures) {
    // qdel -x is for finished jobs too.
    if (failure.error.fault == Fault::JobEnded && invocation.has('x')) continue;
    status = report(invocation.manual->name, server.refuse_job(names[failure.job], failure.error).value());
    names.erase(failure.job);
  }
  if (afterwards) static_cast<void>(server.call(ControlJobs{.filter = named, .action = *afterwards}));
  const int unlisted = invocation.has('x') ? unlist(names, server) : 0;
  return status != 0 ? status : unlisted;
}

Checked<int> qdel(const Invocation& invocation) {
  if (!invocation.find("force")) return act_on_each(invocation, action::Cancel{});
  return act_on_each(invocation, action::Cancel{}, action::Signal{SIGKILL, SignalTarget::Everything});
}

template <class Action>
Checked<int> change_holds(const Invocation& invocation) {
  const std::string_view typed = invocation.find('h').value_or("u");
  const std::optional<Holds> holds = parse_holds(typed);
  if (!holds) return refuse_option('h', typed, "write n, or some of the letters u, o and s");
  return act_on_each(invocation, Action{.which = holds});
}

Checked<int> qsig(const Invocation& invocation) {
  const std::string_view typed = invocation.find('s').value_or("TERM");
  if (typed == "suspend" || typed == "admin-suspend") return act_on_each(invocation, action::Suspend{});
  if (typed == "resume" || typed == "admin-resume") return act_on_each(invocation, action::Resume{});
  const std::optional<std::uint32_t> signal = typed == "SIGNULL" ? 0 : slurm::parse_signal(typed);
  if (!signal)
    return refuse(Status::UnknownSignal, "Unknown/illegal signal name",
                  "write a name such as USR1, a number, suspend or resume");
  return act_on_each(invocation, action::Signal{*signal, SignalTarget::Everything});
}

Checked<int> qrerun(const Invocation& invocation) {
  if (invocation.operands.empty()) return refuse_usage(kQrerun);
  warn_of_idle_options(invocation);
  Server server;
  return for_each_operand(invocation, invocation.operands, [&](const std::string& operand) {
    return server.job_named(operand).and_then([&](const JobName& job) -> Checked<> {
      // The core would also bring back a job that has just ended.
      const auto done =
          server.call(ControlJobs{.filter = {.jobs = {job.ref}, .states = {State::Running, State::Suspended}},
                                  .action = action::Requeue{}});
      if (!done) return refuse(done.error());
      if (!done->failures.empty()) return server.refuse_job(job, done->failures.front().error);
      if (done->count > 0) return {};
      return server.refuse_job(job, {.fault = Fault::JobPending, .problem = "it is not running"});
    });
  });
}

Checked<int> qmove(const Invocation& invocation) {
  if (invocation.operands.size() < 2) return refuse_usage(kQmove);
  Server server;
  const Checked<Destination> queue = server.destination(invocation.operands.front());
  if (!queue) return refuse(queue.error());
  return for_each_operand(invocation, std::span{invocation.operands}.subspan(1),
                          [&](const std::string& operand) {
                            return server.job_named(operand).and_then(
                                [&](const JobName& job) { return server.move(job, *queue); });
                          });
}

constexpr std::array kDeleteFlags{Flag{
    {nullptr, 'x', "", "take them out of qstat's history too, finished ones included; sacct keeps them"}}};
constexpr std::array kDeleteAttributes{
    Flag{{"force", 0, "", "kill them at once; one on a silent node ends when that is given up for lost"}},
    Flag{{"suppress_email", 0, "N", "the mail that jobs have asked for is sent"}, Support::NoEffect}};
constexpr std::array kHoldFlags{Flag{
    {nullptr, 'h', "TYPES", "some of u (the user's, by default), o (an operator's) and s (the system's)"}}};
constexpr std::array kSignalFlags{
    Flag{{nullptr, 's', "SIGNAL", "a name, a number, suspend or resume; by default TERM"}}};
constexpr std::array kRerunAttributes{Flag{
    {"force", 0, "", "a job on a silent node is rerun when that is given up for lost"}, Support::NoEffect}};

}  // namespace

constexpr Manual kQdel{"qdel", "delete jobs", "[-x] JOB...", kDeleteFlags, qdel, kDeleteAttributes};
constexpr Manual kQhold{"qhold", "hold jobs", "[-h TYPES] JOB...", kHoldFlags, change_holds<action::Hold>};
constexpr Manual kQrls{"qrls", "release held jobs", "[-h TYPES] JOB...", kHoldFlags,
                       change_holds<action::Release>};
constexpr Manual kQsig{"qsig", "signal running jobs", "[-s SIGNAL] JOB...", kSignalFlags, qsig};
constexpr Manual kQrerun{"qrerun",        "stop running jobs and queue them again", "JOB...", {}, qrerun,
                         kRerunAttributes};
constexpr Manual kQmove{"qmove", "move waiting jobs to another queue", "QUEUE JOB...", {}, qmove};

}  // namespace gangway::pbs
