#pragma once

// What the reports on the history come to. All numbers here are sent: add at the end.

#include <cstdint>
#include <string>
#include <vector>

#include "model/job.h"

namespace gangway {

// By the controller's calendar. A week begins on Monday.
enum class Period : std::uint8_t { Whole, Hour, Day, Week, Month, Quarter, Year };
// What usage can be told apart by. Size is the most CPUs that an attempt held.
enum class UsageKey : std::uint8_t { User, Group, Account, Partition, PriorityClass, Job, Size, Cluster };

// An amount times milliseconds. It is exact, and a year of a large cluster is past 64 bits.
struct ResourceTime {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  static ResourceTime of(std::int64_t amount, Duration length);
  ResourceTime& operator+=(const ResourceTime& other);
  // `unit` is the amount that counts as one.
  [[nodiscard]] long double seconds(std::int64_t unit = 1000) const;
  [[nodiscard]] double hours(std::int64_t unit = 1000) const;
  auto operator<=>(const ResourceTime&) const = default;
};
inline constexpr auto kBytesPerGib = static_cast<std::int64_t>((1_GiB).count);

struct NamedTime {
  std::string name;
  ResourceTime time;

  bool operator==(const NamedTime&) const = default;
};

// Amounts are bytes of memory, and thousandths of anything else.
struct UsageTotals {
  // The attempts that started in the period, and how long they had been eligible.
  std::uint64_t started = 0;
  Duration waited{};
  Duration longest_wait{};
  // What was held.
  ResourceTime cpus;
  ResourceTime memory;
  ResourceTime nodes;
  // By name: each kind ("gpu"), and also each of its models ("gpu:a100").
  std::vector<NamedTime> devices;
  std::vector<NamedTime> pools;
  ResourceTime billed;
  // What was measured, spread evenly over each attempt's run time.
  Duration cpus_busy{};
  Duration gpus_busy{};

  UsageTotals& operator+=(const UsageTotals& other);
  bool operator==(const UsageTotals&) const = default;
};
// `times` is sorted by name, and stays so.
void add_named(std::vector<NamedTime>& times, std::string_view name, const ResourceTime& time);
ResourceTime time_named(const std::vector<NamedTime>& times, std::string_view name);

struct UsageRow {
  // Its period, cut to the report's.
  Instant since;
  Instant until;
  // "2030-01", "2030-01-31", "2030-01-31T09:00+01:00". Empty for Period::Whole.
  std::string period;
  // One for each key that was asked for.
  std::vector<std::string> keys;
  UsageTotals totals;
};

// Each report comes in pages, of which only the last has `now`. Those before it may be empty, to show that
// the controller is at work. `first_row` is how many rows came before the page's.
struct UsageReport {
  Instant now;
  std::uint64_t first_row = 0;
  // By period, then by keys. One in which nothing ran is left out.
  std::vector<UsageRow> rows;
  std::vector<UsageKey> by;
  Period period = Period::Whole;
  // No later than `now`.
  Instant since;
  Instant until;
  UsageTotals total;
  // Of the nodes that the cluster has now, in the partitions that were asked for.
  Resources capacity;
  std::uint32_t node_count = 0;
};

// Like jobs that ran to an end: those of one submission, or of one user, name and request.
struct EfficiencyRow {
  std::string user;
  std::string name;
  // The latest of them.
  std::string job;
  std::uint64_t jobs = 0;
  std::uint64_t out_of_memory = 0;
  std::uint64_t timed_out = 0;
  std::uint64_t completed = 0;
  // What each one held.
  std::uint32_t nodes = 0;
  std::uint32_t tasks = 0;
  Quantity cpus;
  Quantity gpus;
  Bytes memory_per_node;
  Duration time_limit = kUnlimited;
  // Sums.
  Duration ran{};
  Duration cpus_busy{};
  Duration gpus_busy{};
  // The most of any one. Memory is that of a node, and zero where it was not measured.
  Duration longest_run{};
  Quantity most_cpus_busy;
  Bytes peak_memory;
  // Otherwise `peak_memory` is that of the largest process.
  bool peak_is_whole = true;
  bool gpus_were_measured = false;
};

struct EfficiencyReport {
  Instant now;
  std::uint64_t first_row = 0;
  // The most idle CPU time first.
  std::vector<EfficiencyRow> rows;
  // Jobs that are in no row: past the limit, and not ended.
  std::uint64_t left_out = 0;
  std::uint64_t unfinished = 0;
};

struct FailureRow {
  std::string job;
  std::uint32_t attempt = 0;
  std::string user;
  std::string account;
  std::string name;
  State state = State::Failed;
  ExitStatus exit;
  // "exit code 3", "out of memory": what like failures have in common. `detail` is this one's own.
  std::string cause;
  std::string detail;
  // A host list.
  std::string nodes;
  Instant end;
  Duration ran{};
  bool was_requeued = false;
};

// Of one cause, node or user.
struct FailureCount {
  std::string name;
  std::uint64_t failed = 0;
  // For a node or a user: all attempts that ended.
  std::uint64_t ended = 0;
  // Of the failed ones.
  std::uint32_t users = 0;
  std::string commonest_cause;
};

struct FailureReport {
  Instant now;
  std::uint64_t first_row = 0;
  // The latest ones, oldest first.
  std::vector<FailureRow> rows;
  std::uint64_t failed = 0;
  std::uint64_t ended = 0;
  // The most failures first.
  std::vector<FailureCount> causes;
  std::vector<FailureCount> nodes;
  std::vector<FailureCount> users;
};

struct AuditRow {
  Instant at;
  std::string user;
  std::uint32_t uid = 0;
  std::string action;
};

struct AuditReport {
  Instant now;
  std::uint64_t first_row = 0;
  // In the order that was asked for.
  std::vector<AuditRow> rows;
  // To go on from; empty at the end.
  std::string cursor;
  // The caller is no operator, and sees only their own.
  bool is_own_only = false;
};

}  // namespace gangway
