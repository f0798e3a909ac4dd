#include "model/reservation.h"

#include <algorithm>
#include <array>

#include "model/period.h"

namespace gangway {
namespace {

using std::chrono::days;

Duration period_of(Recurrence recurrence) {
  if (recurrence == Recurrence::Hourly) return std::chrono::hours{1};
  return recurrence == Recurrence::Weekly ? days{7} : days{1};
}

bool falls_on(Recurrence recurrence, Instant wall) {
  const bool is_weekend = std::chrono::weekday{std::chrono::floor<days>(wall)}.iso_encoding() > 5;
  return recurrence != (is_weekend ? Recurrence::Weekdays : Recurrence::Weekends);
}

}  // namespace

std::optional<Window> window_at(const Reservation& reservation, Instant now, const TimeZone& zone) {
  if (reservation.recurrence == Recurrence::Once || reservation.length == kUnlimited) {
    const Window only{reservation.start, after(reservation.start, reservation.length)};
    return only.end > now ? std::optional{only} : std::nullopt;
  }
  const Duration period = period_of(reservation.recurrence);
  // An hour is an hour even in the night when the clocks change.
  const TimeZone none;
  const TimeZone& clock = reservation.recurrence == Recurrence::Hourly ? none : zone;
  const Instant first = clock.to_wall(reservation.start);
  const std::int64_t passed = (clock.to_wall(now) - reservation.length - first) / period;
  for (Instant wall = first + std::max<std::int64_t>(passed - 1, 0) * period;; wall += period) {
    const Instant start = clock.from_wall(wall);
    if (reservation.last_start != Instant{} && start > reservation.last_start) return std::nullopt;
    if (start + reservation.length > now && falls_on(reservation.recurrence, wall))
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
