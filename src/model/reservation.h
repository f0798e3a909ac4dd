#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "base/time_zone.h"
#include "model/account.h"

namespace gangway {

// By the site's clock on the wall, so that 09:00 stays 09:00 in summer.
enum class Recurrence : std::uint8_t { Once, Hourly, Daily, Weekdays, Weekends, Weekly };

// Whole nodes that, for a time, run only the jobs that name it. It is stored: add members at the end.
struct Reservation {
  std::string name;
  // Of the first time.
  Instant start;
  Duration length = kUnlimited;
  Recurrence recurrence = Recurrence::Once;
  // Single names; empty means every node. A command may instead give a count, or a partition, or both, and
  // the core then picks the nodes.
  std::vector<std::string> nodes;
  std::uint32_t node_count = 0;
  std::string partition;
  // A job needs to be on one of the two lists. An account stands for those below it too.
  AccessList users;
  std::vector<std::string> accounts;
  // Its nodes show as under maintenance, and it may overlap other reservations and running jobs.
  bool is_maintenance = false;
  // Limits::widest_job and Partition::max_nodes do not hold for its jobs.
  bool lifts_widest_job = false;
  Owner owner = Owner::File;
  // Of one that recurs: no time begins after this. Not set, it goes on for ever.
  Instant last_start;
  // The user whose command made it; the core fills it in.
  std::string made_by;
  std::string description;
  // Of one that recurs: a bit for each day on which it begins, from Sunday, and for each hour. With none, as
  // `recurrence` and `start` say.
  std::uint32_t days = 0;
  std::uint32_t hours = 0;
  // The clock that it follows, if not the site's.
  std::string zone_name;
  TimeZone zone;
  // These may not use it, whatever else admits them.
  AccessList barred;
  // Where its jobs may be submitted: names, "*.domain" or "*", with "-" before those that are refused. The
  // first that matches counts. Empty is anywhere.
  std::vector<std::string> submit_hosts;

  bool operator==(const Reservation&) const = default;
};

struct Window {
  Instant start;
  Instant end;
};

// The time that is under way, or else the next; empty once the last is over.
std::optional<Window> window_at(const Reservation& reservation, Instant now, const TimeZone& zone);

// Of its last time; kNever if it goes on for ever.
Instant final_end(const Reservation& reservation);

// When the budget period that holds `now` began and when it ends.
Window period_at(BudgetPeriod period, Instant now, const TimeZone& zone);

}  // namespace gangway
