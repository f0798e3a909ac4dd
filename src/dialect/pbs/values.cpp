#include "dialect/pbs/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/text.h"

namespace gangway::pbs {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kUnitLetters = " kmgtp";
constexpr unsigned kBitsPerUnit = 10;
constexpr unsigned kBitsPerWord = 3;
constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 62U;

bool is_digits(std::string_view text) { return text.find_first_not_of(kDigits) == std::string_view::npos; }

std::tm local_time(Instant time) {
  const std::time_t seconds = unix_seconds(time);
  std::tm fields{};
  ::localtime_r(&seconds, &fields);
  return fields;
}

// Empty for a day that its month does not have.
std::optional<Instant> instant_of(std::tm fields) {
  const int day = fields.tm_mday;
  fields.tm_isdst = -1;
  const std::time_t seconds = std::mktime(&fields);
  if (fields.tm_mday != day) return std::nullopt;
  return Instant{std::chrono::seconds{seconds}};
}

}  // namespace

Size Size::of(Bytes bytes) {
  Size size{bytes, 1};
  while (bytes.count != 0 && size.unit + 1U < kUnitLetters.size() &&
         bytes.count % (std::uint64_t{1} << (kBitsPerUnit * (size.unit + 1U))) == 0)
    ++size.unit;
  return size;
}

void Size::add(Size other, std::uint64_t times) {
  if (other.bytes.count == 0) return;
  unit = bytes.count == 0 ? other.unit : std::min(unit, other.unit);
  const bool is_huge = times > (kLargestSize - bytes.count) / other.bytes.count;
  bytes.count = is_huge ? kLargestSize : bytes.count + other.bytes.count * times;
}

std::optional<Size> parse_size(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of(kDigits), text.size());
  const auto count = parse_number<std::uint64_t>(text.substr(0, digits));
  std::string suffix = lower_case(text.substr(digits));
  const bool in_words = suffix.ends_with('w');
  if (in_words || suffix.ends_with('b')) suffix.pop_back();
  const std::size_t unit = suffix.empty() ? 0 : kUnitLetters.find(suffix.front(), 1);
  if (!count || suffix.size() > 1 || unit == std::string_view::npos) return std::nullopt;
  const std::size_t shift = kBitsPerUnit * unit + (in_words ? kBitsPerWord : 0);
  if (*count > kLargestSize >> shift) return std::nullopt;
  return Size{{*count << shift}, static_cast<std::uint8_t>(unit)};
}

std::string size_text(Size size) {
  return fmt::format("{}{}b", size.bytes.count >> (kBitsPerUnit * size.unit),
                     trim(kUnitLetters.substr(size.unit, 1)));
}

std::string rough_size_text(Bytes bytes) {
  constexpr std::uint64_t kMostShown = 9999;
  Size size = Size::of(bytes);
  while (size.unit + 1U < kUnitLetters.size() && bytes.count >> (kBitsPerUnit * size.unit) > kMostShown)
    ++size.unit;
  return size_text(size);
}

std::optional<Duration> parse_duration(std::string_view text) {
  const std::size_t point = std::min(text.find('.'), text.size());
  const std::string_view fraction = text.substr(std::min(point + 1, text.size()));
  const std::vector<std::string_view> parts = split(text.substr(0, point), ':');
  if (parts.size() > 3 || !is_digits(fraction)) return std::nullopt;
  std::int64_t seconds = 0;
  for (const std::string_view part : parts) {
    const auto count = parse_number<std::uint32_t>(part);
    if (!count) return std::nullopt;
    seconds = seconds * 60 + *count;
  }
  return std::chrono::seconds{seconds + (!fraction.empty() && fraction.front() >= '5' ? 1 : 0)};
}

std::string duration_text(Duration length) {
  const std::int64_t seconds = length / std::chrono::seconds{1};
  return fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::optional<Instant> parse_instant(std::string_view text, Instant now) {
  const std::size_t point = std::min(text.find('.'), text.size());
  const std::string_view digits = text.substr(0, point);
  const std::string_view seconds = point == text.size() ? "00" : text.substr(point + 1);
  if (digits.size() < 4 || digits.size() > 12 || digits.size() % 2 != 0 || seconds.size() != 2 ||
      !is_digits(digits) || !is_digits(seconds))
    return std::nullopt;
  const std::size_t pairs = digits.size() / 2;
  const auto from_end = [&](std::size_t place) {
    return parse_number<int>(digits.substr(digits.size() - 2 * place, 2)).value_or(0);
  };
  std::tm fields = local_time(now);
  fields.tm_sec = parse_number<int>(seconds).value_or(0);
  fields.tm_min = from_end(1);
  fields.tm_hour = from_end(2);
  if (pairs > 2) fields.tm_mday = from_end(3);
  if (pairs > 3) fields.tm_mon = from_end(4) - 1;
  if (pairs == 5) fields.tm_year = from_end(5) + (from_end(5) < 69 ? 100 : 0);
  if (pairs == 6) fields.tm_year = from_end(6) * 100 + from_end(5) - 1900;
  if (fields.tm_sec > 59 || fields.tm_min > 59 || fields.tm_hour > 23 || fields.tm_mon < 0 ||
      fields.tm_mon > 11)
    return std::nullopt;
  if (pairs > 4) return instant_of(fields);
  // The 29th of February can be eight years away.
  constexpr int kMostTries = 9;
  const Instant this_minute = std::chrono::floor<std::chrono::minutes>(now);
  for (int tries = 0; tries < kMostTries; ++tries) {
    if (const auto time = instant_of(fields); time && *time >= this_minute) return time;
    ++(pairs == 2 ? fields.tm_mday : pairs == 3 ? fields.tm_mon : fields.tm_year);
    if (pairs == 2) {
      std::tm day = fields;
      ::timegm(&day);
      fields = day;
    }
  }
  return std::nullopt;
}

std::string instant_text(Instant time, const char* format) {
  const std::tm fields = local_time(time);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &fields)};
}

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = lower_case(text);
  if (contains(std::array{"true"sv, "t"sv, "y"sv, "1"sv}, word)) return true;
  if (contains(std::array{"false"sv, "f"sv, "n"sv, "0"sv}, word)) return false;
  return std::nullopt;
}

std::optional<std::vector<Assignment>> parse_assignments(std::string_view list, char separator) {
  std::vector<Assignment> all(1);
  char quote = 0;
  for (std::size_t at = 0; at < list.size(); ++at) {
    const char letter = list[at];
    Assignment& last = all.back();
    std::string& text = last.value ? *last.value : last.name;
    const char next = at + 1 < list.size() ? list[at + 1] : '\0';
    if (letter == '\\' && (next == separator || next == '"' || next == '\'')) {
      text += list[++at];
    } else if (quote != 0 ? letter == quote : (letter == '"' || letter == '\'') && text.empty()) {
      quote = quote == 0 ? letter : '\0';
    } else if (quote == 0 && letter == separator) {
      all.emplace_back();
    } else if (letter == '=' && !last.value) {
      last.value.emplace();
    } else if (last.value || letter != ' ') {
      text += letter;
    }
  }
  if (quote != 0) return std::nullopt;
  std::erase_if(all, [](const Assignment& one) { return one.name.empty() && !one.value; });
  return all;
}

std::optional<JobName> parse_job_name(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of(kDigits), text.size());
  const auto id = parse_number<std::uint64_t>(text.substr(0, digits));
  if (!id) return std::nullopt;
  JobName name{.ref = {.id = JobId{*id}}};
  text.remove_prefix(digits);
  if (text.starts_with('[')) {
    const std::size_t close = text.find(']');
    if (close == std::string_view::npos) return std::nullopt;
    auto indices = close == 1 ? IndexSet{} : IndexSet::parse(text.substr(1, close - 1));
    if (!indices) return std::nullopt;
    name.ref.indices = std::move(*indices);
    name.has_brackets = true;
    text.remove_prefix(close + 1);
  }
  if (text.empty()) return name;
  if (!text.starts_with('.') && !text.starts_with('@')) return std::nullopt;
  name.server = text.substr(1, text.find('@', 1) - 1);
  if (name.server.find_first_of(" \t\n,") != std::string::npos) return std::nullopt;
  return name;
}

std::string to_string(const JobName& name, std::string_view server) {
  return fmt::format("{}{}.{}", number(name.ref.id),
                     name.has_brackets ? fmt::format("[{}]", name.ref.indices.to_string()) : "",
                     name.server.empty() ? server : name.server);
}

std::string job_id_text(const Job& job, std::string_view server) {
  if (!job.array.is_set()) return fmt::format("{}.{}", number(job.id), server);
  return fmt::format("{}[{}].{}", number(job.array->array), job.array->indices.front(), server);
}

bool names_server(std::string_view typed, std::string_view cluster) {
  if (typed.ends_with('*')) return cluster.starts_with(typed.substr(0, typed.size() - 1));
  const auto first_word = [](std::string_view name) { return name.substr(0, name.find_first_of(".:")); };
  return typed.empty() || equal_ignoring_case(first_word(typed), first_word(cluster));
}

}  // namespace gangway::pbs
