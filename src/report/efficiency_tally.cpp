#include "report/efficiency_tally.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "model/efficiency.h"
#include "model/task_total.h"

namespace gangway::report {
namespace {

// Past this many kinds of job, the half that has wasted least so far is dropped.
constexpr std::size_t kMostKinds = 100'000;

}  // namespace

void EfficiencyTally::add(const Job& attempt) {
  if (!matches_attributes(call_.filter, attempt)) return;
  if (!has_ended(attempt.state)) {
    if (attempt.run.is_set() || !call_.filter.jobs.empty()) report_.unfinished += task_total(attempt);
    return;
  }
  const Instant end = attempt.outcome->end;
  // Nothing measures Kubernetes' own pods.
  if (!attempt.run.is_set() || attempt.kind == JobKind::Pods || end < call_.since || end >= call_.until)
    return;

  EfficiencyRow own = efficiency_of(attempt);
  const std::string key = fmt::format("{} {} {} {} {} {} {} {}/{}",
                                      call_.filter.jobs.empty() ? 0 : number(submission_id(attempt)),
                                      own.nodes, own.tasks, own.cpus.thousandths, own.gpus.thousandths,
                                      own.memory_per_node.count, own.time_limit.count(), own.user, own.name);
  const auto [found, is_new] = entries_.try_emplace(key);
  Entry& entry = found->second;
  if (end >= entry.latest_end) entry.row.job = own.job;
  entry.latest_end = std::max(entry.latest_end, end);
  if (is_new) {
    entry.row = std::move(own);
  } else {
    add_like(entry.row, own);
  }
  if (entries_.size() > kMostKinds) keep_worst(kMostKinds / 2);
}

void EfficiencyTally::keep_worst(std::size_t count) {
  if (entries_.size() <= count) return;
  std::vector<decltype(entries_)::iterator> all;
  all.reserve(entries_.size());
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) all.push_back(entry);
  const auto first_dropped = all.begin() + static_cast<std::ptrdiff_t>(count);
  std::ranges::nth_element(all, first_dropped, std::greater{},
                           [](auto entry) { return idle_cpu_hours(entry->second.row); });
  std::for_each(first_dropped, all.end(), [&](auto entry) {
    report_.left_out += entry->second.row.jobs;
    entries_.erase(entry);
  });
}

EfficiencyReport EfficiencyTally::finish() && {
  keep_worst(call_.most_rows);
  for (auto& [key, entry] : entries_) report_.rows.push_back(std::move(entry.row));
  entries_.clear();
  std::ranges::stable_sort(report_.rows, std::greater{}, idle_cpu_hours);
  return std::move(report_);
}

}  // namespace gangway::report
