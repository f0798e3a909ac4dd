#include "model/period.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/text.h"
#include "base/unit_syntax.h"

namespace gangway {
namespace {

using std::chrono::days;
using std::chrono::hours;
using std::chrono::minutes;
using std::chrono::sys_days;

// Where the clock skips midnight a day begins at the change, and where it repeats midnight at the first one.
Instant start_of_day(sys_days day, const TimeZone& zone) {
  const Instant wall{day};
  const Instant by_old_clock = wall - zone.offset_at(wall - days{1});
  const Instant by_new_clock = wall - zone.offset_at(wall + days{1});
  const auto [early, late] = std::minmax(by_old_clock, by_new_clock);
  return zone.to_wall(early) >= wall ? early : late;
}

Window hour_holding(Instant moment, const TimeZone& zone) {
  const Instant wall = zone.to_wall(moment);
  const Instant start = moment - (wall - std::chrono::floor<hours>(wall));
  Window hour{start, start + hours{1}};
  for (const TimeZone::Shift& shift : zone.shifts) {
    if (&shift == &zone.shifts.front()) continue;
    if (shift.from <= moment) hour.start = std::max(hour.start, shift.from);
    if (shift.from > moment) hour.end = std::min(hour.end, shift.from);
  }
  return hour;
}

std::pair<sys_days, sys_days> days_around(Period period, sys_days day) {
  if (period == Period::Day) return {day, day + days{1}};
  if (period == Period::Week) {
    const sys_days monday = day - (std::chrono::weekday{day} - std::chrono::Monday);
    return {monday, monday + days{7}};
  }
  const unsigned months = period == Period::Month ? 1 : period == Period::Quarter ? 3 : 12;
  const std::chrono::year_month_day date{day};
  const std::chrono::year_month first =
      date.year() / std::chrono::month{((static_cast<unsigned>(date.month()) - 1) / months * months) + 1};
  return {first / 1, (first + std::chrono::months{months}) / 1};
}

std::string formatted(const char* format, Instant wall) {
  const std::time_t seconds = unix_seconds(wall);
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

// "2030", "2030-q1", "2030-01" or "2030-01-31".
std::optional<Window> period_labelled(std::string_view label, const TimeZone& zone) {
  const std::vector<std::string_view> parts = split(label, '-');
  const bool is_quarter = parts.size() == 2 && parts[1].starts_with('q');
  const auto part = [&](std::size_t place) -> unsigned {
    if (place >= parts.size()) return 1;
    return parse_number<std::uint8_t>(parts[place].substr(is_quarter ? 1 : 0)).value_or(0);
  };
  const int year = parse_number<std::int16_t>(parts[0]).value_or(0);
  if (parts.size() > 3 || year < 1970 || year > 9999 || (is_quarter && (part(1) < 1 || part(1) > 4)))
    return std::nullopt;
  const std::chrono::year_month_day date{std::chrono::year{year},
                                         std::chrono::month{is_quarter ? (3 * part(1)) - 2 : part(1)},
                                         std::chrono::day{part(2)}};
  if (!date.ok()) return std::nullopt;
  constexpr std::array kByParts{Period::Year, Period::Month, Period::Day};
  return period_holding(is_quarter ? Period::Quarter : kByParts.at(parts.size() - 1),
                        start_of_day(date, zone), zone);
}

std::optional<Window> period_named(std::string_view name, Instant now, const TimeZone& zone) {
  if (name == "today") name = "this-day";
  if (name == "yesterday") name = "last-day";
  constexpr auto kNames =
      std::to_array<std::string_view>({"hour", "day", "week", "month", "quarter", "year"});
  if (!name.starts_with("this-") && !name.starts_with("last-")) return std::nullopt;
  const auto* const found = std::ranges::find(kNames, name.substr(name.find('-') + 1));
  if (found == kNames.end()) return std::nullopt;
  const auto period = static_cast<Period>(found - kNames.begin() + 1);
  const Window present = period_holding(period, now, zone);
  return name.starts_with("this") ? present : period_holding(period, present.start - Duration{1}, zone);
}

}  // namespace

Window period_holding(Period period, Instant moment, const TimeZone& zone) {
  if (period == Period::Whole) return {Instant{}, kNever};
  if (period == Period::Hour) return hour_holding(moment, zone);
  // A clock that is put back just after midnight shows the day before once more.
  for (sys_days day = std::chrono::floor<days>(zone.to_wall(moment));; day += days{1}) {
    const auto [first, next] = days_around(period, day);
    const Window window{start_of_day(first, zone), start_of_day(next, zone)};
    if (moment < window.end) return window;
  }
}

std::string period_label(Period period, Instant start, const TimeZone& zone) {
  const Instant wall = zone.to_wall(start);
  switch (period) {
    case Period::Whole: break;
    case Period::Hour: {
      const auto offset = std::chrono::floor<minutes>(zone.offset_at(start)).count();
      return fmt::format("{}{}{:02}:{:02}", formatted("%FT%R", wall), offset < 0 ? '-' : '+',
                         std::abs(offset) / 60, std::abs(offset) % 60);
    }
    case Period::Day:
    case Period::Week: return formatted("%F", wall);
    case Period::Month: return formatted("%Y-%m", wall);
    case Period::Quarter: {
      const auto month =
          static_cast<unsigned>(std::chrono::year_month_day{std::chrono::floor<days>(wall)}.month());
      return fmt::format("{}-Q{}", formatted("%Y", wall), (month + 2) / 3);
    }
    case Period::Year: return formatted("%Y", wall);
  }
  return {};
}

std::string wall_clock_text(Instant moment, const TimeZone& zone) {
  return formatted("%F %T", zone.to_wall(moment));
}

Result<Instant> parse_date_and_time(std::string_view text, const TimeZone& zone) {
  std::string typed{text};
  std::ranges::replace(typed, 'T', ' ');
  // JSON has milliseconds.
  Duration fraction{};
  if (const std::size_t dot = typed.find('.'); dot != std::string::npos && dot + 4 <= typed.size()) {
    if (const auto count = parse_number<std::uint16_t>(typed.substr(dot + 1, 3))) {
      fraction = Duration{*count};
      typed.erase(dot, typed.find_first_not_of("0123456789", dot + 1) - dot);
    }
  }
  for (const char* format :
       {"%Y-%m-%d %H:%M:%S%z", "%Y-%m-%d %H:%M%z", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d"}) {
    std::tm parts{};
    const char* end = ::strptime(typed.c_str(), format, &parts);
    if (end != typed.data() + typed.size() || parts.tm_year < 70) continue;
    const int day = parts.tm_mday;
    const std::chrono::seconds offset{parts.tm_gmtoff};
    const Instant wall = Instant{std::chrono::seconds{::timegm(&parts)}} + fraction;
    if (parts.tm_mday != day)
      return fail(Fault::Invalid, fmt::format("'{:.80}' is not in the calendar", text),
                  "check the day of the month");
    return std::string_view{format}.ends_with('z') ? wall - offset : zone.from_wall(wall);
  }
  return fail(Fault::Invalid, fmt::format("'{:.80}' is not a date and time", text),
              "write it like 2030-01-31 09:00");
}

Result<Window> parse_period(std::string_view text, Instant now, const TimeZone& zone) {
  const std::string word = lower_case(trim(text));
  if (word == "now") return Window{now, now};
  if (word == "all") return period_holding(Period::Whole, now, zone);
  if (const auto named = period_named(word, now, zone)) return *named;
  if (const auto labelled = period_labelled(word, zone)) return *labelled;
  const Result<Instant> moment = parse_date_and_time(trim(text), zone);
  if (moment) return Window{*moment, *moment};
  // "09:00", "30" and "2030-13" are more likely meant as times and dates.
  if (word.find_first_of(":-") == std::string::npos && !parse_number<std::uint64_t>(word)) {
    if (const Result<Duration> length = parse_duration(word)) {
      const Instant then = now - std::min(*length, now.time_since_epoch());
      return Window{then, then};
    }
  }
  return fail(Fault::Invalid, fmt::format("'{:.80}' is not a date, a period or a length of time", text),
              "write it like 2030-01-31, '2030-01-31 09:00', 2030-01, 2030-Q1, yesterday, last-month or 7d");
}

}  // namespace gangway
