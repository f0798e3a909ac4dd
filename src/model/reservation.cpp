#include "model/reservation.h"

#include <algorithm>
#include <array>

#include "model/period.h"

namespace gangway {
namespace {

using std::chrono::days;

constexpr std::uint32_t kWeekend = 0b100'0001;

Duration period_of(const Reservation& reservation) {
  if (reservation.recurrence == Recurrence::Hourly || reservation.hours != 0) return std::chrono::hours{1};
  return reservation.recurrence == Recurrence::Weekly && reservation.days == 0 ? days{7} : days{1};
}

bool begins_at(const Reservation& reservation, Instant wall) {
  const auto day = std::chrono::floor<days>(wall);
  const auto has = [](std::uint32_t bits, auto place) { return bits == 0 || ((bits >> place) & 1U) != 0; };
  const std::uint32_t on = reservation.recurrence == Recurrence::Weekdays   ? ~kWeekend
                           : reservation.recurrence == Recurrence::Weekends ? kWeekend
                                                                            : reservation.days;
  return has(on, std::chrono::weekday{day}.c_encoding()) &&
         has(reservation.hours, static_cast<unsigned>((wall - day) / std::chrono::hours{1}));
}

}  // namespace

std::optional<Window> window_at(const Reservation& reservation, Instant now, const TimeZone& zone) {
  if (reservation.recurrence == Recurrence::Once || reservation.length == kUnlimited) {
    const Window only{reservation.start, after(reservation.start, reservation.length)};
    return only.end > now ? std::optional{only} : std::nullopt;
  }
  const Duration period = period_of(reservation);
  // An hour is an hour even in the night when the clocks change.
  const TimeZone none;
  const bool is_every_hour =
      reservation.recurrence == Recurrence::Hourly && (reservation.days | reservation.hours) == 0;
  const TimeZone& own = reservation.zone.shifts.empty() ? zone : reservation.zone;
  const TimeZone& clock = is_every_hour ? none : own;
  const Instant first = clock.to_wall(reservation.start);
  const std::int64_t passed = (clock.to_wall(now) - reservation.length - first) / period;
  for (Instant wall = first + std::max<std::int64_t>(passed - 1, 0) * period;; wall += period) {
    const Instant start = clock.from_wall(wall);
    if (reservation.last_start != Instant{} && start > reservation.last_start) return std::nullopt;
    if (start + reservation.length > now && begins_at(reservation, wall))
      return Window{start, start + reservation.length};
  }
}

Instant final_end(const Reservation& reservation) {
  const Instant last =
      reservation.recurrence == Recurrence::Once ? reservation.start : reservation.last_start;
  return last == Instant{} ? kNever : after(last, reservation.length);
}

Window period_at(BudgetPeriod period, Instant now, const TimeZone& zone) {
  constexpr std::array kPeriods{Period::Whole, Period::Month, Period::Quarter, Period::Year};
  return period_holding(kPeriods.at(number(period)), now, zone);
}

}  // namespace gangway
