#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.h"
#include "base/units.h"
#include "model/quota.h"

// What the scheduler remembers of ended jobs.
namespace gangway {

// Stored, under (account, user).
struct UsageRecord {
  std::string account;
  std::string user;
  Instant as_of;
  // Billed milliseconds, decayed until `as_of`.
  std::int64_t decayed = 0;
  // Billed milliseconds: in all, and in the month, quarter and year of `as_of`.
  std::int64_t total = 0;
  std::int64_t in_month = 0;
  std::int64_t in_quarter = 0;
  std::int64_t in_year = 0;
};

struct PastRun {
  Duration limit{};
  Quantity cpus;
  Duration ran{};
};

// Stored, under the user's name.
struct RunHistory {
  std::string user;
  // The last few dozen, the latest last.
  std::vector<PastRun> runs;
};

// A row of the account tree: an account, or a user within one.
struct Share {
  std::string account;
  std::string user;
  // Of the row: 0 for the root, 1 for its users and the accounts in it.
  std::uint32_t depth = 0;
  std::uint32_t weight = 0;
  // In millionths: its weights as a part of the whole cluster, its part of all decayed usage, and its
  // fair-share factor, which is a million with no usage, half that when it has had its share, and nears zero
  // beyond.
  std::uint32_t share = 0;
  std::uint32_t usage_part = 0;
  std::uint32_t factor = 0;
  // Billed seconds, running jobs included: decayed, and undecayed in the account's budget period.
  std::int64_t usage = 0;
  std::int64_t spent = 0;
  std::uint32_t running_jobs = 0;
  Amounts in_use;
  // It is no longer defined, and has only its usage and the jobs that it had.
  bool is_removed = false;
};

}  // namespace gangway
