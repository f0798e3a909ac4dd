#include "cli/pbs/recurrence.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <ctime>

#include "base/text.h"
#include "cli/pbs/reservation_request.h"
#include "dialect/pbs/values.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/local_zone.h"

namespace gangway::pbs {
namespace {

using namespace std::string_view_literals;

constexpr std::array kDays{"SU"sv, "MO"sv, "TU"sv, "WE"sv, "TH"sv, "FR"sv, "SA"sv};
constexpr std::uint32_t kWeekdays = 0b011'1110;
constexpr std::uint32_t kWeekend = 0b100'0001;
constexpr unsigned kHours = 24;
constexpr std::uint32_t kMostTimes = 10'000;

struct Bounds {
  std::optional<std::uint32_t> count;
  std::optional<Instant> until;
};

// The C library reads one zone at a time, the process's own.
Checked<TimeZone> zone_named(const std::string& name) {
  const std::string file = os::absolute_path(name, os::variable("TZDIR").value_or("/usr/share/zoneinfo"));
  if (name.starts_with('/') || !os::read_file(file, std::size_t{1} << 20U).value_or("").starts_with("TZif"))
    return refuse(Status::Failed, "Unrecognized PBS_TZID environment variable",
                  fmt::format("there is no zone '{:.80}'; write one such as Europe/Paris", name));
  const std::optional<std::string> own = os::variable("TZ");
  // NOLINTBEGIN(concurrency-mt-unsafe)
  ::setenv("TZ", name.c_str(), 1);
  TimeZone zone = os::local_zone();
  own ? ::setenv("TZ", own->c_str(), 1) : ::unsetenv("TZ");
  // NOLINTEND(concurrency-mt-unsafe)
  ::tzset();
  return zone;
}

// Zero if any part is not below `count`.
template <class PlaceOf>
std::uint32_t bits_of(std::string_view list, std::size_t count, const PlaceOf& place_of) {
  std::uint32_t bits = 0;
  for (const std::string_view part : split(list, ',')) {
    const std::size_t place = place_of(part);
    if (place >= count) return 0;
    bits |= 1U << place;
  }
  return bits;
}

bool read_part(Reservation& reservation, Bounds& bounds, std::string_view name, const std::string& value) {
  if (name == "FREQ") {
    reservation.recurrence = value == "HOURLY"  ? Recurrence::Hourly
                             : value == "DAILY" ? Recurrence::Daily
                                                : Recurrence::Weekly;
    return value == "HOURLY" || value == "DAILY" || value == "WEEKLY";
  }
  if (name == "BYDAY") {
    reservation.days = bits_of(value, kDays.size(), [](std::string_view day) {
      return static_cast<std::size_t>(std::ranges::find(kDays, day) - kDays.begin());
    });
    return reservation.days != 0;
  }
  if (name == "BYHOUR") {
    reservation.hours = bits_of(
        value, kHours, [](std::string_view hour) { return parse_number<unsigned>(hour).value_or(kHours); });
    return reservation.hours != 0;
  }
  if (name == "COUNT") return (bounds.count = parse_number<std::uint32_t>(value)).has_value();
  if (name != "UNTIL" || (value.size() != 8 && value.size() != 15)) return name == "INTERVAL" && value == "1";
  bounds.until = parse_instant(
      value.substr(0, 8) + (value.size() == 8 ? "2359.59" : value.substr(9, 4) + '.' + value.substr(13)), {});
  return bounds.until.has_value();
}

// Calls `visit` with each start in turn, while it returns true.
template <class Visit>
void for_each_start(Reservation reservation, const TimeZone& zone, const Visit& visit) {
  // The core finds the time that is under way, so one that is longer than its period would be found twice.
  reservation.length = std::chrono::seconds{1};
  auto window = window_at(reservation, reservation.start, zone);
  while (window && visit(window->start)) window = window_at(reservation, window->end, zone);
}

// In the terms that Slurm's commands have too, where they suffice.
void simplify(Reservation& reservation) {
  if (reservation.hours != 0 || reservation.recurrence == Recurrence::Hourly) return;
  if (std::has_single_bit(reservation.days)) {
    reservation.recurrence = Recurrence::Weekly;
  } else if ((reservation.days == kWeekdays || reservation.days == kWeekend) &&
             reservation.length <= std::chrono::days{1}) {
    reservation.recurrence = reservation.days == kWeekend ? Recurrence::Weekends : Recurrence::Weekdays;
  } else {
    return;
  }
  reservation.days = 0;
}

std::string rule_text(const Reservation& reservation) {
  const Recurrence recurrence = reservation.recurrence;
  std::string text = recurrence == Recurrence::Hourly  ? "FREQ=HOURLY"
                     : recurrence == Recurrence::Daily ? "FREQ=DAILY"
                                                       : "FREQ=WEEKLY";
  const auto add = [&](std::string_view name, std::uint32_t bits, const auto& word) {
    std::vector<std::string> words;
    for (unsigned place = 0; (bits >> place) != 0; ++place) {
      if (((bits >> place) & 1U) != 0) words.emplace_back(word(place));
    }
    if (!words.empty()) text += fmt::format(";{}={}", name, join(words, ","));
  };
  add("BYDAY",
      recurrence == Recurrence::Weekdays   ? kWeekdays
      : recurrence == Recurrence::Weekends ? kWeekend
                                           : reservation.days,
      [](unsigned day) { return kDays.at(day); });
  add("BYHOUR", reservation.hours, [](unsigned hour) { return std::to_string(hour); });
  return text;
}

}  // namespace

Checked<> set_recurrence(Reservation& reservation, std::string_view rule, const TimeZone& site_zone) {
  Bounds bounds;
  for (const auto& [name, typed] : parse_assignments(rule, ';').value_or(std::vector<Assignment>{})) {
    if (read_part(reservation, bounds, name, typed.value_or(""))) continue;
    return refuse_option('r', name + '=' + typed.value_or(""),
                         "a rule has FREQ=HOURLY, DAILY or WEEKLY, BYDAY=MO,TH, BYHOUR=9,15, and COUNT or "
                         "UNTIL=YYYYMMDD[THHMMSS]");
  }
  if (reservation.recurrence == Recurrence::Once || (!bounds.count && !bounds.until) ||
      bounds.count > kMostTimes)
    return refuse_option('r', rule, fmt::format("give FREQ, and UNTIL or a COUNT up to {}", kMostTimes));
  if (const auto name = os::variable("PBS_TZID")) {
    Checked<TimeZone> own = zone_named(*name);
    if (!own) return refuse(own.error());
    reservation.zone_name = *name;
    reservation.zone = std::move(*own);
  }
  const TimeZone& zone = reservation.zone_name.empty() ? site_zone : reservation.zone;
  const std::chrono::weekday first_day{
      std::chrono::floor<std::chrono::days>(zone.to_wall(reservation.start))};
  if (reservation.recurrence == Recurrence::Weekly && reservation.days == 0)
    reservation.days = 1U << first_day.c_encoding();

  std::vector<Instant> starts;
  for_each_start(reservation, site_zone, [&](Instant start) {
    if (start > bounds.until.value_or(kNever) || starts.size() >= bounds.count.value_or(kMostTimes + 1))
      return false;
    starts.push_back(start);
    return true;
  });
  if (starts.empty()) return refuse_times("the rule ends before its first time");
  if (starts.size() > kMostTimes)
    return refuse_times(fmt::format("it would come more than {} times", kMostTimes));
  // By the wall, so that the night in which the clocks change does not count against it.
  const auto overlap = [&](Instant earlier, Instant later) {
    return std::max(later - earlier, zone.to_wall(later) - zone.to_wall(earlier)) < reservation.length;
  };
  if (std::ranges::adjacent_find(starts, overlap) != starts.end())
    return refuse_times("it would begin again before it has ended");
  reservation.start = starts.front();
  reservation.last_start = starts.back();
  simplify(reservation);
  return {};
}

void add_recurrence(Attributes& out, const Reservation& reservation, Instant now, const TimeZone& site_zone) {
  if (reservation.recurrence == Recurrence::Once) return;
  std::int64_t count = 0;
  std::int64_t past = 0;
  if (reservation.last_start != Instant{}) {
    for_each_start(reservation, site_zone, [&](Instant start) {
      past += after(start, reservation.length) <= now ? 1 : 0;
      return ++count < kMostTimes;
    });
    out.add_count("reserve_index", std::min(past + 1, count));
    out.add_count("reserve_count", count);
  }
  out.add("reserve_rrule", rule_text(reservation) + (count > 0 ? fmt::format(";COUNT={}", count) : ""));
  if (!reservation.zone_name.empty()) out.add("Variable_List", "PBS_TZID=" + reservation.zone_name);
}

}  // namespace gangway::pbs
