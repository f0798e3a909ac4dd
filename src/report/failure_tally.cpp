#include "report/failure_tally.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "model/task_total.h"

namespace gangway::report {
namespace {

// The counts all go in one message.
constexpr std::size_t kMostCounts = 20'000;

std::vector<std::string> machines_of(const Job& attempt) {
  std::vector<std::string> names;
  for (const Slot& slot : attempt.run->slots) {
    if (!slot.machine().empty()) names.push_back(slot.machine());
  }
  std::ranges::sort(names, host_name_less);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace

std::string cause_of(const Outcome& outcome) {
  switch (outcome.state) {
    case State::TimedOut: return "time limit";
    case State::NodeFailed: return "node failure";
    case State::OutOfMemory: return "out of memory";
    case State::MissedDeadline: return "missed deadline";
    case State::Failed: break;
    default: return std::string{state_name(outcome.state)};
  }
  if (outcome.could_not_start) return "could not start";
  if (outcome.exit.signal != 0) return fmt::format("signal {}", outcome.exit.signal);
  return outcome.exit.code == 0 ? "failed" : fmt::format("exit code {}", outcome.exit.code);
}

FailureTally::FailureTally(wire::ReportFailures call)
    : call_{std::move(call)}, states_{std::exchange(call_.filter.states, {})} {}

bool FailureTally::is_failure(const Outcome& outcome) const {
  if (!states_.empty()) return contains(states_, outcome.state);
  if (outcome.state == State::Preempted) return !outcome.requeue;
  return outcome.state != State::Completed && outcome.state != State::Cancelled &&
         outcome.state != State::Requeued;
}

void FailureTally::add(const Job& attempt) {
  const Outcome& outcome = *attempt.outcome;
  if (!has_ended(attempt.state) || outcome.end < call_.since || outcome.end >= call_.until ||
      !matches_attributes(call_.filter, attempt)) {
    return;
  }
  const std::uint64_t tasks = task_total(attempt);
  const bool has_failed = is_failure(outcome);
  const std::string cause = has_failed ? cause_of(outcome) : std::string{};
  const auto count = [&](Count& entry) {
    entry.ended += tasks;
    if (!has_failed) return;
    entry.failed += tasks;
    entry.users.insert(attempt.user->name);
    entry.causes[cause] += tasks;
  };
  const std::vector<std::string> machines = machines_of(attempt);
  for (const std::string& name : machines) count(nodes_[name]);
  count(users_[attempt.user->name]);
  report_.ended += tasks;
  if (!has_failed) return;
  report_.failed += tasks;
  count(causes_[cause]);

  if (rows_.size() >= call_.most_rows && (rows_.empty() || outcome.end < rows_.begin()->first)) return;
  rows_.emplace(outcome.end, FailureRow{.job = job_label(attempt),
                                        .attempt = attempt.attempt,
                                        .user = attempt.user->name,
                                        .account = attempt.terms->account,
                                        .name = attempt.name,
                                        .state = outcome.state,
                                        .exit = outcome.exit,
                                        .cause = cause,
                                        .detail = outcome.detail,
                                        .nodes = fold_host_list(machines),
                                        .end = outcome.end,
                                        .ran = run_time(attempt, outcome.end),
                                        .was_requeued = outcome.requeue});
  if (rows_.size() > call_.most_rows) rows_.erase(rows_.begin());
}

std::vector<FailureCount> FailureTally::worst_of(const Counts& counts) const {
  std::vector<FailureCount> worst;
  for (const auto& [name, count] : counts) {
    if (count.failed == 0) continue;
    const auto commonest =
        std::ranges::max_element(count.causes, {}, [](const auto& cause) { return cause.second; });
    worst.push_back(
        {name, count.failed, count.ended, static_cast<std::uint32_t>(count.users.size()), commonest->first});
  }
  std::ranges::stable_sort(worst, std::greater{}, &FailureCount::failed);
  worst.resize(std::min({worst.size(), std::size_t{call_.most_rows}, kMostCounts}));
  return worst;
}

FailureReport FailureTally::finish() && {
  for (auto& [end, row] : rows_) report_.rows.push_back(std::move(row));
  rows_.clear();
  report_.causes = worst_of(causes_);
  report_.nodes = worst_of(nodes_);
  report_.users = worst_of(users_);
  return std::move(report_);
}

}  // namespace gangway::report
