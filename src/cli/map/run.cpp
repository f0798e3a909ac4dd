#include "cli/map/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "base/spoken.h"
#include "cli/common/terminal.h"
#include "cli/map/dispatcher.h"
#include "os/files.h"

namespace gangway::cli::map {
namespace {

constexpr std::uint64_t kManyFailed = 101;
// A task may itself be what brings nodes down.
constexpr int kMostJobsWithoutProgress = 3;

bool has_work_left(const Run& run) {
  return !run.tally.halted_by && (!run.backlog.is_empty() || run.backlog.may_grow());
}

int status_of_tasks(const Run& run) {
  const Tally& tally = run.tally;
  const Halt& halt = run.settings.halt;
  if (tally.halted_by) {
    const Ended& last = tally.halted_by->ended;
    if (halt.counts == Halt::Counts::Succeeded) return 0;
    if (halt.is_percentage && halt.counts == Halt::Counts::Failed)
      return static_cast<int>((100 * tally.failed + run.backlog.total() - 1) / run.backlog.total());
    if (!halt.is_percentage && halt.limit == 1)
      return last.ok() ? 0 : static_cast<int>(std::max(last.exit.shell_code(), 1U));
  }
  return static_cast<int>(std::min(tally.failed, kManyFailed));
}

// A signal that comes of the job's own stop is not the user's.
bool is_by_signal(const Interruption& interruption) {
  return interruption.signal != 0 &&
         (interruption.cause == StopCause::None || interruption.cause == StopCause::ClientGone);
}

int status_of(const Run& run, const Interruption& interruption) {
  const bool has_lost_output = run.screen.failure() != 0;
  if (is_by_signal(interruption) && (has_work_left(run) || has_lost_output)) return 128 + interruption.signal;
  if (interruption.failure || run.backlog.failure() || has_work_left(run) || has_lost_output)
    return kOwnFailure;
  const int status = status_of_tasks(run);
  return status == 0 && !run.backlog.is_whole() && !run.tally.halted_by ? kOwnFailure : status;
}

std::string_view words_for(const Interruption& interruption) {
  if (is_by_signal(interruption)) return "interrupted";
  switch (interruption.cause) {
    case StopCause::JobTimeLimit:
    case StopCause::StepTimeLimit: return "the time limit was reached";
    case StopCause::Cancelled: return "it was cancelled";
    case StopCause::Requeued: return "the job was requeued";
    case StopCause::NodeFailure: return "a node failed";
    case StopCause::Preempted: return "the job was preempted";
    case StopCause::JobEnded: return "the job ended";
    default: return "it cannot go on";
  }
}

void report(const Run& run, const Interruption& interruption, int status) {
  Screen& screen = run.screen;
  const Tally& tally = run.tally;
  const std::string& job = run.allocation.label();
  for (const auto& failure : {interruption.failure, run.backlog.failure()}) {
    if (failure) screen.say(failure->text());
  }
  const std::uint64_t total = run.backlog.total();
  if (status == 0 || interruption.signal == SIGPIPE || (job.empty() && total > 0)) return;
  if (screen.failure() == EINTR)
    screen.say(fmt::format("not all was printed; `gangway tasks {} --output` has it", job));
  std::string opening;
  if (has_work_left(run)) opening = fmt::format("{}: ", words_for(interruption));
  if (const auto& last = tally.halted_by) {
    opening = fmt::format(
        "halted by task {} ({:.200}): ", last->ended.task,
        CommandTemplate{run.plan.command}.shown({last->values, last->ended.task, last->ended.slot}));
  }
  const auto tasks = [](std::uint64_t count) { return counted(static_cast<std::int64_t>(count), "task"); };
  if (tally.ended() < total) {
    screen.say(fmt::format("{}of {}, {} completed and {} failed; `gangway retry {}` runs {}", opening,
                           tasks(total), tally.succeeded, tally.failed, job,
                           tally.failed > 0 ? "those and the rest" : "the rest"));
  } else if (tally.failed > 0) {
    screen.say(fmt::format("{0}{1} of {2} failed; see `gangway tasks {3} --failed` and `gangway retry {3}`",
                           opening, tally.failed, tasks(total), job));
  }
  if (!run.backlog.is_whole()) {
    screen.say(fmt::format("{}the input was not read to its end, so no retry can run what follows task {}",
                           tally.succeeded == total ? opening : "", total + run.backlog.left_out()));
  }
}

// Leaves the last job to be released.
Interruption run_in_jobs(Run& run) {
  for (int fruitless = 0;;) {
    const std::uint64_t ended = run.tally.ended();
    const Result<StartedStep> started = run.allocation.start(
        {.settings = run.settings,
         .plan = run.plan,
         .record = run.record.directory(),
         .most_tasks = run.backlog.may_grow() ? UINT64_MAX : run.backlog.total() - ended});
    if (!started && run.allocation.signal() != 0) return {.signal = run.allocation.signal()};
    if (!started) return {.failure = started.error()};
    Interruption interruption = Dispatcher{run, *started}.dispatch();
    // The warning is usually SIGTERM, at which the workers leave.
    if (interruption.cause == StopCause::None && has_work_left(run) && run.allocation.is_displaced())
      interruption.cause = StopCause::Preempted;
    fruitless = run.tally.ended() > ended || interruption.cause == StopCause::Preempted ? 0 : fruitless + 1;
    const bool is_worth_another =
        (interruption.cause == StopCause::NodeFailure || interruption.cause == StopCause::Preempted) &&
        interruption.signal == 0 && !interruption.failure;
    if (!is_worth_another || !run.allocation.is_own() || !has_work_left(run) ||
        fruitless == kMostJobsWithoutProgress)
      return interruption;
    run.screen.say(fmt::format("job {} has ended, since {}; the rest will run in a new job",
                               run.allocation.label(), words_for(interruption)));
    run.allocation.release(kOwnFailure);
  }
}

}  // namespace

Result<Settings> settings_of(const Plan& plan) {
  Settings settings;
  if (auto applied = apply_options(plan.options, settings); !applied) return fail(applied.error());
  std::string& work_dir = settings.job.spec.program.work_dir;
  work_dir = work_dir.empty() ? plan.directory : os::absolute_path(work_dir, plan.directory);
  if (std::string& log = settings.job_log; !log.empty() && log != "-") {
    const std::size_t sign = log.starts_with('+') ? 1 : 0;
    log = log.substr(0, sign) + os::absolute_path(log.substr(sign), plan.directory);
  }
  return settings;
}

int run_tasks(const Settings& settings, const Plan& plan, Record& record, Backlog& backlog, bool is_retry) {
  JobLog log;
  const Result<> opened =
      settings.job_log.empty()
          ? Result<>{}
          : log.open(settings.job_log, is_retry || settings.resumes || settings.resumes_failed);
  HeldSignals signals;
  Screen screen{settings.shows_progress};
  Printer printer{settings, plan.command, record, screen, log};
  Allocation allocation{signals, screen};
  Run run{settings, plan, record, backlog, printer, screen, signals, allocation};

  Interruption interruption;
  if (backlog.total() + backlog.left_out() == 0) advise("gangway map", "there is no input, so nothing runs");
  if (!opened) interruption.failure = opened.error();
  if (opened && backlog.total() > 0) interruption = run_in_jobs(run);
  const Result<> written = record.flush().and_then([&] { return printer.catch_up(true); });
  if (!written && !interruption.failure) interruption.failure = written.error();
  if (settings.forgets_output) static_cast<void>(record.output.cut_at(0));
  if (screen.failure() == EPIPE && interruption.signal == 0) interruption.signal = SIGPIPE;

  const int status = status_of(run, interruption);
  allocation.release(is_by_signal(interruption) ? std::nullopt
                                                : std::optional{static_cast<std::uint32_t>(status)});
  screen.conclude(run.standing(0));
  report(run, interruption, status);
  if (allocation.label().empty() && !is_retry) record.remove();
  return status;
}

void print_command(const CommandTemplate& command, const Row& row) {
  print_line(printable(command.shown({row.values, row.task, 1})));
}

Result<> print_backlog(const Plan& plan, Record& record, Backlog& backlog) {
  const CommandTemplate command{plan.command};
  while (true) {
    while (const std::optional<Task> task = backlog.take()) print_command(command, task->row);
    if (!flush_output() || !backlog.may_grow()) break;
    backlog.read();
    if (auto flushed = record.flush(); !flushed) return flushed;
  }
  return backlog.failure() ? fail(*backlog.failure()) : Result<>{};
}

}  // namespace gangway::cli::map
