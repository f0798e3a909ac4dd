#pragma once

// What ended jobs have cost and how long they ran. It is stored, and outlasts every change of policy.

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "model/outbox.h"
#include "model/policy.h"
#include "model/usage.h"

namespace gangway::sched {

struct UsageEntry {
  UsageRecord record;
  bool is_unsaved = false;
};

struct Person {
  // From 1.
  std::uint32_t number = 0;
  RunHistory history;
  // Rises with each run.
  std::uint32_t version = 1;
  bool is_unsaved = false;
  // Some job of theirs has asked to share its nodes only with their others.
  bool keeps_others_out = false;
};

// When the present month, quarter and year began, and the next month begins.
struct Periods {
  Periods(Instant now, const TimeZone& zone);

  // In billed milliseconds.
  [[nodiscard]] std::int64_t spent(const UsageRecord& record, BudgetPeriod period) const;
  // The same, of the part of a started job that has run in the period.
  [[nodiscard]] std::int64_t spent(const Job& job, BudgetPeriod period, Instant now) const;

  Instant month;
  Instant quarter;
  Instant year;
  Instant next_month;
};

// The part of some usage that is left after `age`.
double decay(Duration age, Duration half_life);

class UsageBook {
 public:
  void restore(std::vector<UsageRecord> usage, std::vector<RunHistory> histories);

  // The references last as long as the book.
  UsageEntry& entry(const std::string& account, const std::string& user);
  Person& person(const std::string& user);
  [[nodiscard]] const auto& entries() const { return entries_; }

  // `decayed` is what is left by now of the job's billed milliseconds.
  void charge(UsageEntry& entry, const Job& job, double decayed, Instant now, Duration half_life,
              const Periods& periods);
  void add_run(Person& person, PastRun run);
  void collect_unsaved(Changes& changes, Instant now);
  // The same, with nothing unsaved.
  [[nodiscard]] UsageBook copy() const;

 private:
  std::map<std::pair<std::string, std::string>, UsageEntry> entries_;
  std::unordered_map<std::string, Person> people_;
  std::vector<UsageEntry*> unsaved_entries_;
  std::vector<Person*> unsaved_people_;
  Instant histories_saved_at_;
};

}  // namespace gangway::sched
