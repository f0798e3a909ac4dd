#include "cli/slurm/submit_allocation.h"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/common/own_environment.h"
#include "cli/common/terminal.h"
#include "cli/slurm/submit_process.h"
#include "cli/slurm/submit_request.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/job_environment.h"
#include "dialect/slurm/job_values.h"
#include "os/clock.h"
#include "os/environment.h"

namespace gangway::cli {
namespace {

constexpr Duration kLongEnoughForBell = std::chrono::seconds{10};

bool waits_for_resources(const JobView& view) {
  using enum WaitReason;
  return view.reason != Dependency && view.reason != DependencyNeverSatisfied && view.reason != BeginTime &&
         !view.job.holds.any();
}

std::string why_it_waits(const JobView& view) {
  const std::string start = slurm::timestamp_text(view.expected_start, "");
  return fmt::format("job {} waits for {}{}{}", number(view.job.id), slurm::reason_text(view),
                     start.empty() ? "" : ", and is expected to start at ", start);
}

void announce_wait(const Submission& submission, const JobView& view) {
  const auto id = number(view.job.id);
  if (view.job.holds.any()) {
    inform(submission, "Job is in held state, pending scheduler release");
  } else if (view.reason == WaitReason::NodesUnavailable) {
    inform(submission, "Required node not available (down, drained or reserved)");
  } else if (view.reason == WaitReason::PartitionDown) {
    inform(submission, "Requested partition configuration not available now");
  }
  if (submission.command == Salloc) inform(submission, fmt::format("Pending job allocation {}", id));
  inform(submission, fmt::format("job {} queued and waiting for resources", id));
  if (!submission.quiet) advise(command_name(submission.command), why_it_waits(view));
}

std::string revoked(const Submission& submission, JobId id) {
  return fmt::format("Job allocation {} has been revoked{}", number(id),
                     submission.command == Salloc ? "." : "");
}

// A controller that is away cancels an attached job by itself when it is back.
void withdraw(Client& watch, const Job& job) {
  if (job.kind != JobKind::DetachedAllocation) watch.set_patience({});
  static_cast<void>(
      watch.call(ControlJobs{.filter = {.jobs = {{.id = job.id}}}, .action = action::Cancel{}}));
}

tl::unexpected<Refusal> give_up(const Submission& submission, Client& watch, const JobView& view) {
  withdraw(watch, view.job);
  const bool is_blocked = wants_it_now(submission) && !waits_for_resources(view);
  const bool timed_out = !wants_it_now(submission) && submission.command == Salloc;
  auto refusal =
      refuse(is_blocked ? fmt::format("{}: Job dependency problem", failure_lead(submission.command))
                        : fmt::format("Unable to allocate resources: {}",
                                      timed_out ? "Connection timed out" : "Requested nodes are busy"),
             why_it_waits(view));
  if (!is_blocked) refusal.value().status = chosen_status("SLURM_EXIT_IMMEDIATE");
  if (submission.command == Salloc && !submission.quiet) {
    refusal.value().lines.push_back(revoked(submission, view.job.id));
  }
  return refusal;
}

tl::unexpected<Refusal> abort_wait(const Submission& submission, Client& watch, const Job& job) {
  withdraw(watch, job);
  inform(submission, revoked(submission, job.id));
  inform(submission, submission.command == Salloc ? "Job aborted due to signal"
                                                  : fmt::format("Force Terminated JobId={}", number(job.id)));
  return refuse(Refusal{});
}

tl::unexpected<Refusal> refuse_ended(const Submission& submission, const Job& job) {
  if (submission.command == Salloc) inform(submission, revoked(submission, job.id));
  inform(submission, "Job has been cancelled");
  return refuse(fmt::format("{}: Job/step already completing or completed", failure_lead(submission.command)),
                job.outcome->detail);
}

void ring_bell(const Submission& submission, Duration waited) {
  if (submission.command == Salloc && submission.bell.value_or(waited > kLongEnoughForBell) &&
      output_is_terminal()) {
    os::write_all(STDOUT_FILENO, "\a");
  }
}

// Returns the job as it is once it no longer waits.
Checked<JobView> await_start(const Submission& submission, Client& watch, JobView view) {
  if (wants_it_now(submission)) return give_up(submission, watch, view);
  const Duration deadline = give_up_time(submission);
  HeldSignals signals;
  announce_wait(submission, view);
  while (view.job.state == State::Pending) {
    const Wakening woken = await_answer(&watch, signals, deadline);
    if (woken.signal != 0) return abort_wait(submission, watch, view.job);
    if (!woken.answered) return give_up(submission, watch, view);
    auto next = watch.receive<JobView>();
    if (!next) return refuse(failure_lead(submission.command), next.error());
    view = std::move(*next);
  }
  if (!view.job.outcome.is_set()) {
    inform(submission, fmt::format("job {} has been allocated resources", number(view.job.id)));
  }
  return view;
}

}  // namespace

Checked<Job> obtain_allocation(const Submission& submission, Client& watch, JobSpec spec) {
  const Duration began = os::monotonic_now();
  const auto admitted = watch.call(wire::Submit{.command = {.spec = std::move(spec)}});
  if (!admitted) return refuse_job(submission, admitted.error());
  warn_of_idle_options(submission);
  // The job outlasts any restart of the controller, and so must its client.
  watch.set_patience(kUnlimited);
  auto first = watch.call(wire::WatchJob{.job = admitted->id, .attach = true});
  if (!first) return refuse(failure_lead(submission.command), first.error());
  auto view = first->job.state == State::Pending ? await_start(submission, watch, std::move(*first))
                                                 : std::move(*first);
  if (!view) return refuse(view.error());
  if (view->job.outcome.is_set()) return refuse_ended(submission, view->job);
  ring_bell(submission, os::monotonic_now() - began);
  return std::move(view->job);
}

Duration give_up_time(const Submission& submission) {
  return submission.immediate ? os::monotonic_now() + std::chrono::seconds{*submission.immediate}
                              : kUnlimited;
}

bool wants_it_now(const Submission& submission) { return submission.immediate == 1U; }

Checked<LocalDisplay> display_to_forward() {
  Result<LocalDisplay> display = LocalDisplay::find();
  if (display) return std::move(*display);
  if (os::variable("DISPLAY")) return refuse("cannot forward X11: " + display.error().text());
  return refuse("No DISPLAY variable set, cannot setup x11 forwarding.", display.error().fix);
}

Checked<std::string> environment_within(const Job& job) {
  const auto info = Client{}.call(wire::DescribeCluster{.with_nodes = false});
  if (!info) return refuse("Unable to look up the cluster", info.error());
  return slurm::allocation_environment(own_environment(), job, info->cluster.policy.cluster_name);
}

}  // namespace gangway::cli
