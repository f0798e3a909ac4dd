#include "dialect/slurm/accounting.h"

#include <fmt/core.h>

#include <algorithm>

#include "dialect/slurm/job_values.h"
#include "dialect/slurm/shown_exit.h"

namespace gangway::slurm {
namespace {

constexpr Instant kUnknown{};

Instant whole(Instant time) { return time == kNever ? time : std::chrono::floor<std::chrono::seconds>(time); }

Duration time_suspended(const Job& job, Instant now) {
  const Duration present = job.state == State::Suspended ? now - job.run->suspended_since : Duration{};
  return std::chrono::floor<std::chrono::seconds>(job.run->suspended_for + present);
}

Duration elapsed_by(const Account& account, Instant now) {
  if (account.start == kUnknown) return {};
  const Instant end = account.end == kUnknown ? whole(now) : account.end;
  return std::max(end - account.start - account.suspended, Duration{});
}

// Slurm closes a job's account when it decides to stop the job, before any process has exited.
bool was_stopped(State outcome) {
  return outcome != State::Completed && outcome != State::Failed && outcome != State::OutOfMemory;
}

// A step that a signal ends counts as cancelled, whoever sent it and why.
State step_end_state(const Job& job, const Step& step) {
  const bool ended_with_job = job.outcome.is_set() && job.outcome->state == step.state;
  if (step.state == State::Failed && step.outcome.exit.signal != 0) return State::Cancelled;
  if (step.state == State::Requeued || step.state == State::Preempted) return State::Cancelled;
  return step.state == State::TimedOut && (ended_with_job || step.key.step == kBatchStep) ? State::Cancelled
                                                                                          : step.state;
}

}  // namespace

Account account_of(const Job& job, Instant now) {
  Account account{.state = job.state, .eligible = whole(eligible_time(job))};
  if (job.run.is_set()) {
    account.start = whole(job.run->start);
    account.suspended = time_suspended(job, now);
    if (account.eligible == kUnknown || account.eligible > account.start) account.eligible = account.start;
  }
  if (job.outcome.is_set()) {
    const Outcome& outcome = *job.outcome;
    account.state = outcome.requeue && outcome.state == State::Cancelled ? State::Requeued : outcome.state;
    account.end = whole(outcome.end);
    if (!job.run.is_set()) account.start = account.end;
    if (!was_stopped(account.state)) account.exit = shown_exit(job);
    account.cancelled_by_uid = outcome.cancelled_by_uid;
  }
  account.elapsed = elapsed_by(account, now);
  return account;
}

Account account_of(const Job& job, const Step& step, Instant now) {
  Account account{.state = job.state == State::Suspended ? State::Suspended : State::Running,
                  .eligible = whole(step.start),
                  .start = whole(step.start)};
  // Only the script is known to have lived through all of the job's suspensions.
  if (step.key.step == kBatchStep) account.suspended = time_suspended(job, now);
  if (has_ended(step.state)) {
    account.state = step_end_state(job, step);
    account.end = whole(step.outcome.end);
    account.exit = step.key.step == kBatchStep ? shown_exit(job, step.outcome) : step.outcome.exit;
    const bool ended_with_job = job.outcome.is_set() && was_stopped(job.outcome->state);
    if (!ended_with_job) account.cancelled_by_uid = step.outcome.cancelled_by_uid;
  }
  account.elapsed = elapsed_by(account, now);
  return account;
}

Account truncated(Account account, Window window) {
  const Instant until = whole(window.until);
  const Instant since = std::min(whole(window.since), until);
  if (account.start == kUnknown || account.start > until) {
    account.state = State::Pending;
  } else if (account.end > until) {
    account.state = State::Running;
  }
  const auto within = [&](Instant time) { return time == kUnknown ? until : std::clamp(time, since, until); };
  account.start = within(account.start);
  account.end = within(account.end);
  account.elapsed = elapsed_by(account, until);
  return account;
}

std::string account_state_text(const Account& account) {
  if (account.state != State::Cancelled || !account.cancelled_by_uid) {
    return std::string{state_text(account.state)};
  }
  return fmt::format("CANCELLED by {}", *account.cancelled_by_uid);
}

WaitReason recorded_reason(const Job& job, Instant now) {
  if (job.state != State::Pending) return WaitReason::None;
  if (job.holds.needs_operator()) return WaitReason::HeldByOperator;
  if (job.holds.by_user) return WaitReason::HeldByUser;
  switch (job.dependencies->status()) {
    case DependencyStatus::Failed: return WaitReason::DependencyNeverSatisfied;
    case DependencyStatus::Unfulfilled: return WaitReason::Dependency;
    case DependencyStatus::Met: break;
  }
  return job.not_before > now ? WaitReason::BeginTime : WaitReason::None;
}

bool was_eligible_in(const Account& account, Window window) {
  return account.eligible != kUnknown && account.eligible <= window.until &&
         (account.end == kUnknown || account.end >= whole(window.since));
}

bool was_in_state(const Account& account, State state, Window window) {
  const Instant since = whole(window.since);
  const bool had_not_ended = account.end == kUnknown || account.end >= since;
  switch (state) {
    case State::Pending:
      return was_eligible_in(account, window) && (account.start == kUnknown || account.start > since);
    case State::Running: return account.start != kUnknown && account.start <= window.until && had_not_ended;
    case State::Suspended:
      return account.state == state ||
             (account.suspended > Duration{} && account.start <= window.until && account.end >= since);
    default: return account.state == state && had_not_ended && account.end <= window.until;
  }
}

std::vector<Slot> step_slots(const Job& job, const Step& step) {
  if (step.key.step != kBatchStep || job.run->slots.empty()) return step.slots;
  return {job.run->slots.front()};
}

std::uint32_t step_task_count(const Step& step) {
  return step.key.step == kBatchStep ? 1 : total_tasks(step.slots);
}

std::string_view layout_text(const Step& step) {
  if (step.key.step == kBatchStep) return "Unknown";
  switch (step.spec->distribution) {
    // Slurm's default is cyclic where no node gets two tasks, which comes to the same.
    case Distribution::Block: return step_task_count(step) <= step.slots.size() ? "Cyclic" : "Block";
    case Distribution::Cyclic: return "Cyclic";
    case Distribution::Plane: return "Plane";
    case Distribution::Listed: return "Arbitrary";
  }
  return "Unknown";
}

}  // namespace gangway::slurm
