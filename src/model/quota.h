#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

// How much someone may have, and what it costs.
namespace gangway {

// Any other resource is a kind of device ("gpu"), one of its models ("gpu:a100") or a pool.
inline constexpr std::string_view kCpus = "cpus";
inline constexpr std::string_view kMemory = "memory";
inline constexpr std::string_view kNodes = "nodes";
// Between a resource and a flavour of node; see Partition::flavored_resources.
inline constexpr char kFlavorMark = '@';

struct Amount {
  std::string resource;
  // Bytes of memory, and thousandths of anything else.
  std::int64_t count = 0;
  // Then `count` is in thousandths of what the whole cluster has.
  bool is_share = false;

  auto operator<=>(const Amount&) const = default;
};
using Amounts = std::vector<Amount>;

// "12 CPUs", "4 GiB of memory", "0.5 of gpu", "25% of the nodes".
std::string to_string(const Amount& amount);

// What is left out has no limit. Array tasks count as jobs.
struct Limits {
  std::optional<std::uint32_t> running_jobs;
  // A submission past one of these two is refused.
  std::optional<std::uint32_t> waiting_jobs;
  std::optional<std::uint32_t> unfinished_jobs;
  // Of all running jobs together. Each job's nodes count, even where jobs share them.
  Amounts at_once;
  // Of any one job.
  Amounts widest_job;
  std::optional<Duration> longest_job;

  bool operator==(const Limits&) const = default;
};

// For one hour of one CPU, GiB of memory, node, device or unit of a pool.
struct Rate {
  std::string resource;
  // Of a billed hour.
  std::int64_t thousandths = 0;

  bool operator==(const Rate&) const = default;
};

// Whose limit it is. The numbers are sent: add at the end.
enum class Scope : std::uint8_t { Cluster, Account, Partition, PriorityClass };

enum class Measure : std::uint8_t {
  RunningJobs,
  WaitingJobs,
  UnfinishedJobs,
  AtOnce,
  WidestJob,
  LongestJob,
  // The account's guarantee and all that it may borrow.
  Borrowing,
  // The rest belongs to accounts that do not lend it.
  NotLent,
  Budget,
};

// The limit that holds a job back, with its numbers.
struct LimitReached {
  Scope scope = Scope::Cluster;
  std::string name;
  // Set where the limit is on each user.
  std::string user;
  Measure measure = Measure::RunningJobs;
  // For measures of resources.
  std::string resource;
  // Jobs, Amount::count, milliseconds for LongestJob, or billed seconds for Budget.
  std::int64_t limit = 0;
  std::int64_t used = 0;
  std::int64_t wanted = 0;
  // The part of `used` that is only kept for a job ahead.
  std::int64_t promised = 0;
};

// "account physics may use 64 CPUs at once; 60 are in use, and the job needs 8".
std::string to_string(const LimitReached& reached);

}  // namespace gangway
