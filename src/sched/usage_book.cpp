#include "sched/usage_book.h"

#include <cmath>

#include "model/run_record.h"
#include "sched/quotas.h"

namespace gangway::sched {
namespace {

constexpr std::size_t kRunsKept = 64;
// Predictions can do without the last few runs before a restart, so they need not weigh on every commit.
constexpr std::uint32_t kRunsPerSave = 8;
constexpr Duration kHistoryInterval = std::chrono::minutes{1};

}  // namespace

Periods::Periods(Instant now, const TimeZone& zone)
    : month{period_at(BudgetPeriod::Month, now, zone).start},
      quarter{period_at(BudgetPeriod::Quarter, now, zone).start},
      year{period_at(BudgetPeriod::Year, now, zone).start},
      next_month{period_at(BudgetPeriod::Month, now, zone).end} {}

std::int64_t Periods::spent(const UsageRecord& record, BudgetPeriod period) const {
  switch (period) {
    case BudgetPeriod::Month: return record.as_of >= month ? record.in_month : 0;
    case BudgetPeriod::Quarter: return record.as_of >= quarter ? record.in_quarter : 0;
    case BudgetPeriod::Year: return record.as_of >= year ? record.in_year : 0;
    case BudgetPeriod::Forever: break;
  }
  return record.total;
}

std::int64_t Periods::spent(const Job& job, BudgetPeriod period, Instant now) const {
  const Instant since = period == BudgetPeriod::Month     ? month
                        : period == BudgetPeriod::Quarter ? quarter
                        : period == BudgetPeriod::Year    ? year
                                                          : Instant{};
  return cost_of(job.run->billing, run_time_since(job, since, now));
}

double decay(Duration age, Duration half_life) {
  if (half_life == kUnlimited) return 1;
  return std::exp2(-static_cast<double>(age.count()) / static_cast<double>(half_life.count()));
}

void UsageBook::restore(std::vector<UsageRecord> usage, std::vector<RunHistory> histories) {
  for (UsageRecord& record : usage) {
    UsageEntry& own = entry(record.account, record.user);
    own.record = std::move(record);
  }
  for (RunHistory& history : histories) person(history.user).history.runs = std::move(history.runs);
}

UsageEntry& UsageBook::entry(const std::string& account, const std::string& user) {
  return entries_.try_emplace({account, user}, UsageEntry{{.account = account, .user = user}}).first->second;
}

Person& UsageBook::person(const std::string& user) {
  const auto [found, is_new] = people_.try_emplace(user);
  if (is_new)
    found->second = {.number = static_cast<std::uint32_t>(people_.size()), .history = {.user = user}};
  return found->second;
}

void UsageBook::charge(UsageEntry& entry, const Job& job, double decayed, Instant now, Duration half_life,
                       const Periods& periods) {
  UsageRecord& record = entry.record;
  const double left = decay(std::max(Duration{}, now - record.as_of), half_life);
  record.decayed = std::llround(static_cast<double>(record.decayed) * left + decayed);
  record.total += periods.spent(job, BudgetPeriod::Forever, now);
  record.in_month = periods.spent(record, BudgetPeriod::Month) + periods.spent(job, BudgetPeriod::Month, now);
  record.in_quarter =
      periods.spent(record, BudgetPeriod::Quarter) + periods.spent(job, BudgetPeriod::Quarter, now);
  record.in_year = periods.spent(record, BudgetPeriod::Year) + periods.spent(job, BudgetPeriod::Year, now);
  record.as_of = now;
  if (!std::exchange(entry.is_unsaved, true)) unsaved_entries_.push_back(&entry);
}

void UsageBook::add_run(Person& person, PastRun run) {
  std::vector<PastRun>& runs = person.history.runs;
  if (runs.size() >= kRunsKept) runs.erase(runs.begin(), runs.begin() + kRunsKept / 8);
  runs.push_back(run);
  ++person.version;
  const bool is_worth_saving = runs.size() <= kRunsPerSave || person.version % kRunsPerSave == 0;
  if (is_worth_saving && !std::exchange(person.is_unsaved, true)) unsaved_people_.push_back(&person);
}

void UsageBook::collect_unsaved(Changes& changes, Instant now) {
  for (UsageEntry* entry : unsaved_entries_) {
    entry->is_unsaved = false;
    changes.usage.push_back(entry->record);
  }
  unsaved_entries_.clear();
  if (unsaved_people_.empty() || changes.empty() || now - histories_saved_at_ < kHistoryInterval) return;
  histories_saved_at_ = now;
  for (Person* person : unsaved_people_) {
    person->is_unsaved = false;
    changes.histories.push_back(person->history);
  }
  unsaved_people_.clear();
}

UsageBook UsageBook::copy() const {
  UsageBook other;
  other.entries_ = entries_;
  other.people_ = people_;
  return other;
}

}  // namespace gangway::sched
