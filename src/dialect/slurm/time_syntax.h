#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.h"
#include "base/time.h"

namespace gangway::slurm {

// MIN, MIN:SEC, H:MIN:SEC, D-H, D-H:MIN or D-H:MIN:SEC; UNLIMITED, INFINITE and -1 give kUnlimited.
Result<Duration> parse_duration(std::string_view text);
// The same, rounded up to a minute; zero also gives kUnlimited.
Result<Duration> parse_time_limit(std::string_view text);

// Which day or year is meant where the text does not say.
enum class Lean : std::uint8_t { Future, Past };

// In the local zone: HH:MM[:SS][AM|PM], MMDD[YY], MM/DD[/YY], MM.DD[.YY], YYYY-MM-DD, a date and a time
// together, today, tomorrow, midnight, elevenses, noon, fika, teatime, now[+-COUNT[UNIT]] and utsSECONDS.
// The error's `problem` is the line that Slurm prints bare: "Invalid time specification (pos=0): someday".
Result<Instant> parse_instant(std::string_view text, Instant now, Lean lean = Lean::Future);

}  // namespace gangway::slurm
