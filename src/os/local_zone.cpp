#include "os/local_zone.h"

#include <ctime>

namespace gangway::os {
namespace {

constexpr std::time_t kWeek = std::time_t{7} * 24 * 3600;
constexpr std::time_t kStartOf2020 = 1'577'836'800;
constexpr std::time_t kWeeksAhead = 522;

std::chrono::seconds offset_at(std::time_t moment) {
  std::tm parts{};
  ::localtime_r(&moment, &parts);
  return std::chrono::seconds{parts.tm_gmtoff};
}

}  // namespace

// The C library does not list a zone's shifts, but no zone shifts twice in a week.
TimeZone local_zone() {
  ::tzset();
  TimeZone zone;
  const auto add = [&](std::time_t from) {
    zone.shifts.push_back({Instant{std::chrono::seconds{from}}, offset_at(from)});
  };
  add(kStartOf2020);
  const std::time_t last = std::time(nullptr) + (kWeeksAhead * kWeek);
  for (std::time_t week = kStartOf2020; week < last; week += kWeek) {
    const Duration offset = zone.shifts.back().offset;
    std::time_t before = week;
    std::time_t since = week + kWeek;
    if (offset_at(since) == offset) continue;
    while (since - before > 1) {
      const std::time_t middle = before + ((since - before) / 2);
      (offset_at(middle) == offset ? before : since) = middle;
    }
    add(since);
  }
  return zone;
}

}  // namespace gangway::os
