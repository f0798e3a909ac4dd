#include "base/unit_syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

#include "base/text.h"

namespace gangway {
namespace {

struct Unit {
  std::string_view spellings;
  double size;
};

constexpr double kSecond = 1000;
constexpr double kMinute = 60 * kSecond;
constexpr double kHour = 60 * kMinute;
constexpr double kDay = 24 * kHour;
constexpr double kLongestTime = 36500 * kDay;
constexpr double kLargestSize = 0x1p60;

constexpr std::array kTimeUnits{
    Unit{"ms", 1},
    Unit{"s sec secs second seconds", kSecond},
    Unit{"m min mins minute minutes", kMinute},
    Unit{"h hr hrs hour hours", kHour},
    Unit{"d day days", kDay},
    Unit{"w week weeks", 7 * kDay},
};
constexpr std::array kSizeUnits{
    Unit{"k kb ki kib", 0x1p10},
    Unit{"m mb mi mib", 0x1p20},
    Unit{"g gb gi gib", 0x1p30},
    Unit{"t tb ti tib", 0x1p40},
};
constexpr std::string_view kDigits = "0123456789.";
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";

bool is_bare_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kDigits) == std::string_view::npos;
}

// Removes and returns the leading `characters`, and drops the blanks after them.
std::string_view take(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text = trim(text.substr(taken.size()));
  return taken;
}

// "1h 30m" and the like.
std::optional<double> sum_of_units(std::string_view text, std::span<const Unit> units) {
  double sum = 0;
  do {
    const std::optional<double> amount = parse_number<double>(take(text, kDigits));
    const std::string_view spelling = take(text, kLetters);
    const auto unit = std::find_if(units.begin(), units.end(), [&](const Unit& candidate) {
      return contains(split(candidate.spellings, ' '), spelling);
    });
    if (!amount || unit == units.end()) return std::nullopt;
    sum += *amount * unit->size;
  } while (!text.empty());
  return sum;
}

// HH:MM:SS, or Slurm's D-HH[:MM[:SS]].
std::optional<double> clock_time(std::string_view text) {
  const std::vector<std::string_view> halves = split(text, '-');
  const std::vector<std::string_view> parts = split(halves.back(), ':');
  const bool has_days = halves.size() == 2;
  if (halves.size() > 2 || parts.size() > 3 || (!has_days && parts.size() != 3)) return std::nullopt;
  const std::optional<std::uint32_t> days = has_days ? parse_number<std::uint32_t>(halves[0]) : 0;
  if (!days) return std::nullopt;
  double sum = *days * kDay;
  double unit = kHour;
  for (const std::string_view part : parts) {
    const auto amount = parse_number<std::uint32_t>(part);
    if (!amount || (unit < kHour && *amount >= 60)) return std::nullopt;
    sum += *amount * unit;
    unit /= 60;
  }
  return sum;
}

tl::unexpected<Error> refuse(std::string_view text, std::string_view problem, std::string fix) {
  return fail(Fault::Invalid, fmt::format("'{:.80}' {}", text, problem), std::move(fix));
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  const std::string lower = lower_case(text);
  if (lower == "unlimited" || lower == "infinite") return kUnlimited;
  if (text == "0") return Duration{};
  if (is_bare_number(text)) {
    return refuse(text, "is ambiguous without a unit",
                  fmt::format("write {0:.20}s, {0:.20}m or {0:.20}h", text));
  }
  if (const auto parts = split(text, ':');
      parts.size() == 2 && is_bare_number(parts[0]) && is_bare_number(parts[1])) {
    return refuse(text, "is ambiguous",
                  fmt::format("write {0:.20}:00 for hours or 0:{0:.20} for minutes", text));
  }
  std::optional<double> length = sum_of_units(lower, kTimeUnits);
  if (!length) length = clock_time(text);
  if (!length) return refuse(text, "is not a time", "write it like 90s, 30m, 2h, 7d, 12:00:00 or unlimited");
  if (*length > kLongestTime) return refuse(text, "is more than 100 years", "write less, or unlimited");
  return Duration{std::llround(*length)};
}

Result<Bytes> parse_size(std::string_view text) {
  if (text == "0") return Bytes{};
  if (is_bare_number(text)) {
    return refuse(text, "is ambiguous without a unit", fmt::format("write {0:.20}M or {0:.20}G", text));
  }
  const std::optional<double> size = sum_of_units(lower_case(text), kSizeUnits);
  if (!size) return refuse(text, "is not a size", "write it like 512M or 4G");
  if (*size > kLargestSize) return refuse(text, "is too large", "write it like 512M or 4G");
  return Bytes{static_cast<std::uint64_t>(std::ceil(*size))};
}

}  // namespace gangway
