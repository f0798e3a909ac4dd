#pragma once

#include <vector>

#include "base/time.h"

namespace gangway {

// A table of offsets from UTC, so that code without I/O can follow the clock on the wall. Empty is UTC.
struct TimeZone {
  struct Shift {
    Instant from;
    Duration offset{};

    bool operator==(const Shift&) const = default;
  };
  // Ascending. The first also holds before its time.
  std::vector<Shift> shifts;

  [[nodiscard]] Instant to_wall(Instant moment) const { return moment + offset_at(moment); }
  // Of a time that comes twice or never, one of the two readings.
  [[nodiscard]] Instant from_wall(Instant wall) const { return wall - offset_at(wall - offset_at(wall)); }

  [[nodiscard]] Duration offset_at(Instant moment) const {
    Duration offset = shifts.empty() ? Duration{} : shifts.front().offset;
    for (const Shift& shift : shifts) {
      if (shift.from <= moment) offset = shift.offset;
    }
    return offset;
  }

  bool operator==(const TimeZone&) const = default;
};

}  // namespace gangway
