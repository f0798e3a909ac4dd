#include "dialect/slurm/time_syntax.h"

#include <fmt/core.h>

#include <array>
#include <ctime>
#include <optional>
#include <tuple>

#include "base/text.h"

namespace gangway::slurm {
namespace {

using std::chrono::seconds;

constexpr std::int64_t kMinute = 60;
constexpr std::int64_t kHour = 60 * kMinute;
constexpr std::int64_t kDay = 24 * kHour;

std::optional<std::int64_t> duration_seconds(std::string_view text) {
  const std::size_t dash = text.find('-');
  const bool has_days = dash != std::string_view::npos;
  const auto days = has_days ? parse_number<std::uint32_t>(text.substr(0, dash)) : 0;
  if (has_days && days && dash + 1 == text.size()) return *days * kDay;
  const auto parts = split(has_days ? text.substr(dash + 1) : text, ':');
  if (!days || parts.size() > 3) return std::nullopt;
  std::int64_t total = *days * kDay;
  std::int64_t unit = has_days || parts.size() == 3 ? kHour : kMinute;
  for (const std::string_view part : parts) {
    const auto count = parse_number<std::uint32_t>(part);
    if (!count) return std::nullopt;
    total += *count * unit;
    unit /= 60;
  }
  return total;
}

struct NamedCount {
  std::string_view name;
  std::int64_t count;
};

constexpr std::array<NamedCount, 5> kHoursByName{
    {{"midnight", 0}, {"elevenses", 11}, {"noon", 12}, {"fika", 15}, {"teatime", 16}}};
constexpr std::array<NamedCount, 5> kUnits{
    {{"second", 1}, {"minute", kMinute}, {"hour", kHour}, {"day", kDay}, {"week", 7 * kDay}}};

std::tm local_time(std::time_t time) {
  std::tm fields{};
  ::localtime_r(&time, &fields);
  return fields;
}

struct TimeOfDay {
  int hour = 0;
  int minute = 0;
  int second = 0;

  auto operator<=>(const TimeOfDay&) const = default;
};

struct Date {
  std::optional<int> year;
  int month = 0;
  int day = 0;
};

// Reads a date and a time of day, in either order.
class InstantReader {
 public:
  InstantReader(std::string_view text, std::time_t now) : text_{text}, now_{now} {}

  std::optional<std::time_t> read(Lean lean) {
    while (at_ < text_.size()) {
      if (!read_part()) return std::nullopt;
    }
    if (exact_ && !date_ && !time_) return exact_;
    if (exact_) take_defaults_from(local_time(*exact_));
    if (!date_ && !time_) return std::nullopt;
    return resolve(lean);
  }

  [[nodiscard]] std::size_t position() const { return at_; }

 private:
  bool take(std::string_view word) {
    if (!equal_ignoring_case(text_.substr(at_, word.size()), word)) return false;
    at_ += word.size();
    return true;
  }

  void skip_blanks() {
    while (take(" ") || take("\t")) {
    }
  }

  [[nodiscard]] std::size_t digits_ahead() const {
    return std::min(text_.find_first_not_of("0123456789", at_), text_.size()) - at_;
  }

  // Leaves the position at the number if it is out of range.
  std::optional<int> take_number(std::size_t most_digits, int low, int high) {
    const std::size_t length = std::min(digits_ahead(), most_digits);
    const auto value = parse_number<int>(text_.substr(at_, length));
    if (!value || *value < low || *value > high) return std::nullopt;
    at_ += length;
    return value;
  }

  bool read_part() {
    if (take("today")) return set_date(local_time(now_));
    if (take("tomorrow")) return set_date(tomorrow());
    for (const auto& [name, hour] : kHoursByName) {
      if (!take(name)) continue;
      time_ = {.hour = static_cast<int>(hour)};
      return true;
    }
    if (take("now")) return read_offset();
    if (take(" ") || take("\t") || take("-")) return true;
    if (text_[at_] == 'T') return take("T");
    const std::size_t digits = digits_ahead();
    if (digits == 0) return false;
    const std::string_view next = text_.substr(at_ + digits, 1);
    if (digits <= 2 && next == ":") return read_time();
    return digits == 4 && next == "-" ? read_iso_date() : read_short_date();
  }

  bool read_offset() {
    skip_blanks();
    exact_ = now_;
    if (at_ == text_.size()) return true;
    const bool back = take("-");
    if (!back && !take("+")) return false;
    skip_blanks();
    const auto count = take_number(9, 0, 999'999'999);
    if (!count) return blame_previous();
    skip_blanks();
    std::int64_t unit = 1;
    for (const auto& [name, length] : kUnits) {
      if (!take(name)) continue;
      take("s");
      unit = length;
      break;
    }
    exact_ = now_ + (back ? -unit : unit) * *count;
    return at_ == text_.size() || blame_previous();
  }

  // In an offset, the position that Slurm reports is the last one that it understood.
  bool blame_previous() {
    --at_;
    return false;
  }

  bool read_time() {
    auto hour = take_number(2, 0, 23);
    if (!hour || !take(":") || digits_ahead() < 2) return false;
    const auto minute = take_number(2, 0, 59);
    const auto second = minute && take(":") ? take_number(2, 0, 59) : 0;
    if (!minute || !second) return false;
    skip_blanks();
    if (*hour <= 12 && take("pm")) {
      hour = *hour % 12 + 12;
    } else if (*hour <= 12 && take("am")) {
      hour = *hour % 12;
    }
    time_ = {*hour, *minute, *second};
    return true;
  }

  bool read_iso_date() {
    const auto year = take_number(4, 1970, 9999);
    const auto month = year && take("-") ? take_number(2, 1, 12) : std::nullopt;
    const auto day = month && take("-") ? take_number(2, 1, 31) : std::nullopt;
    if (day) date_ = {year, *month, *day};
    return day.has_value();
  }

  bool read_short_date() {
    const auto month = take_number(2, 1, 12);
    if (!month) return false;
    if (!take("/")) take(".");
    const auto day = take_number(2, 1, 31);
    if (!day) return false;
    if (!take("/")) take(".");
    date_ = {std::nullopt, *month, *day};
    if (digits_ahead() == 1) return false;
    if (const auto year = take_number(2, 0, 99)) date_->year = 2000 + *year;
    return true;
  }

  [[nodiscard]] std::tm tomorrow() const {
    std::tm day = local_time(now_);
    ++day.tm_mday;
    day.tm_isdst = -1;
    std::mktime(&day);
    return day;
  }

  bool set_date(const std::tm& day) {
    date_ = {day.tm_year + 1900, day.tm_mon + 1, day.tm_mday};
    return true;
  }

  void take_defaults_from(const std::tm& moment) {
    set_date(moment);
    time_ = {moment.tm_hour, moment.tm_min, moment.tm_sec};
  }

  std::time_t resolve(Lean lean) {
    const std::tm today = local_time(now_);
    const TimeOfDay time = time_.value_or(TimeOfDay{});
    const TimeOfDay this_minute{today.tm_hour, today.tm_min, 59};
    if (!date_) set_date(lean == Lean::Past || time > this_minute ? today : tomorrow());
    const Date date = date_.value_or(Date{});
    int year = today.tm_year + 1900;
    if (lean == Lean::Past) {
      if (date.month > today.tm_mon + 1) --year;
    } else if (std::tuple{date.month, date.day, time} <=
               std::tuple{today.tm_mon + 1, today.tm_mday, this_minute}) {
      ++year;
    }
    std::tm fields{.tm_sec = time.second,
                   .tm_min = time.minute,
                   .tm_hour = time.hour,
                   .tm_mday = date.day,
                   .tm_mon = date.month - 1,
                   .tm_year = date.year.value_or(year) - 1900,
                   .tm_isdst = -1};
    return std::mktime(&fields);
  }

  std::string_view text_;
  std::time_t now_;
  std::size_t at_ = 0;
  std::optional<std::time_t> exact_;
  std::optional<Date> date_;
  std::optional<TimeOfDay> time_;
};

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  if (text == "-1" || equal_ignoring_case(text, "infinite") || equal_ignoring_case(text, "unlimited")) {
    return kUnlimited;
  }
  if (const auto total = duration_seconds(text)) return seconds{*total};
  return fail(Fault::Invalid, fmt::format("'{:.200}' is not a length of time", text),
              "write MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS, such as 90, 1:30:00 or 2-12");
}

Result<Duration> parse_time_limit(std::string_view text) {
  return parse_duration(text).map([](Duration length) -> Duration {
    if (length == kUnlimited || length == Duration::zero()) return kUnlimited;
    return std::chrono::ceil<std::chrono::minutes>(length);
  });
}

Result<Instant> parse_instant(std::string_view text, Instant now, Lean lean) {
  if (text.starts_with("uts")) {
    if (const auto count = parse_number<std::uint32_t>(text.substr(3))) return Instant{seconds{*count}};
  }
  InstantReader reader{text, unix_seconds(now)};
  if (const auto time = reader.read(lean)) return Instant{seconds{*time}};
  return fail(Fault::Invalid, fmt::format("Invalid time specification (pos={}): {}", reader.position(), text),
              "write a time such as 16:00, 2030-01-31T08:00, tomorrow or now+2hours");
}

}  // namespace gangway::slurm
