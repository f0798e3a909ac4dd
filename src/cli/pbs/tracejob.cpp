#include <fmt/core.h>

#include <array>

#include "cli/common/job_list.h"
#include "cli/common/terminal.h"
#include "cli/pbs/commands.h"
#include "cli/pbs/server.h"
#include "dialect/pbs/attributes.h"

namespace gangway::pbs {
namespace {

constexpr std::string_view kOneRecord = "the events come from the job's record, not from logs";
constexpr auto kFlags = std::to_array<Flag>({
    {{nullptr, 'n', "DAYS", "any number: a job is found however old it is"}},
    {{nullptr, 'w', "COLUMNS", "any number: lines are not broken"}},
    {{nullptr, 'q', "", "say nothing of logs that are missing, as is always so"}},
    {{nullptr, 'a', "", kOneRecord}, Support::NoEffect},
    {{nullptr, 'l', "", kOneRecord}, Support::NoEffect},
    {{nullptr, 'm', "", kOneRecord}, Support::NoEffect},
    {{nullptr, 's', "", kOneRecord}, Support::NoEffect},
    {{nullptr, 'v', "", kOneRecord}, Support::NoEffect},
    {{nullptr, 'z', "", kOneRecord}, Support::NoEffect},
    {{nullptr, 'c', "COUNT", kOneRecord}, Support::NoEffect},
    {{nullptr, 'f', "TYPE", kOneRecord}, Support::NoEffect},
    {{nullptr, 'p', "PATH", kOneRecord}, Support::NoEffect},
});

void print_event(Instant time, std::string_view text) {
  cli::print_line(
      fmt::format("{}  S    {}", instant_text(time, "%m/%d/%Y %H:%M:%S"), cli::without_controls(text)));
}

void print_attempt(const JobView& view, std::string_view server, Instant now) {
  const Job& job = view.job;
  const Attributes attributes = attributes_of({&view}, {server, now});
  if (job.attempt == 0) {
    print_event(job.submitted,
                fmt::format("Job Queued at request of {0}, owner = {0}, job name = {1}, queue = {2}",
                            attributes.find("Job_Owner"), job.name, queue_of(job)));
  }
  if (job.run.is_set())
    print_event(job.run->start, fmt::format("Job Run at request of Scheduler on exec_vnode {}",
                                            attributes.find("exec_vnode")));
  if (!has_ended(job.state)) return;
  const Outcome& outcome = *job.outcome;
  if (outcome.cancelled_by_uid)
    print_event(outcome.end,
                fmt::format("Job to be deleted at request of uid {}", *outcome.cancelled_by_uid));
  if (!outcome.detail.empty()) print_event(outcome.end, outcome.detail);
  if (const auto status = exit_status_of(job)) {
    std::string line = fmt::format("Exit_status={}", *status);
    for (const Attribute& one : attributes.all) {
      if (one.name.starts_with("resources_used.")) line += fmt::format(" {}={}", one.name, one.value);
    }
    print_event(outcome.end, line);
  }
  if (outcome.requeue) print_event(outcome.end, "Job requeued");
}

Checked<> trace(const JobName& name, Server& server) {
  const Checked<std::string> cluster = server.name();
  if (!cluster) return refuse(cluster.error());
  const auto page =
      cli::fetch_jobs(server.client, wire::ListHistory{.filter = {.jobs = {name.ref}}, .all_attempts = true});
  if (!page) return refuse(page.error());
  if (page->jobs.empty())
    return refuse(Status::Failed, fmt::format("Couldn't find Job Id {}", to_string(name, *cluster)));
  JobId previous{};
  for (const JobView& view : page->jobs) {
    const Job& job = view.job;
    if (std::exchange(previous, job.id) != job.id)
      cli::print(
          fmt::format("\nJob: {}\n\n", to_string({cli::ref_to_record(job), job.array.is_set()}, *cluster)));
    print_attempt(view, *cluster, page->now);
  }
  return {};
}

Checked<int> tracejob(const Invocation& invocation) {
  if (invocation.operands.empty()) return refuse_usage(kTracejob);
  warn_of_idle_options(invocation);
  Server server;
  return for_each_operand(invocation, invocation.operands, [&](const std::string& operand) {
    return server.job_named(operand).and_then([&](const JobName& name) { return trace(name, server); });
  });
}

}  // namespace

constexpr Manual kTracejob{"tracejob", "show what has happened to jobs", "[OPTION...] JOB...", kFlags,
                           tracejob};

}  // namespace gangway::pbs
