#include "config/values.h"

#include <fmt/core.h>

#include "base/spelling.h"
#include "base/text.h"

namespace gangway::config {
namespace {

tl::unexpected<Error> refuse(std::string_view text, std::string_view problem, std::string fix) {
  return fail(Fault::Invalid, fmt::format("'{:.80}' {}", text, problem), std::move(fix));
}

}  // namespace

Result<bool> parse_switch(std::string_view text) {
  const std::string lower = lower_case(text);
  if (contains(split("true yes on y 1", ' '), lower)) return true;
  if (contains(split("false no off n 0", ' '), lower)) return false;
  return refuse(text, "is neither true nor false", "write true or false");
}

Result<std::uint32_t> parse_count(std::string_view text, std::uint32_t most) {
  const auto count = parse_number<std::uint32_t>(text);
  if (count && *count >= 1 && *count <= most) return *count;
  return refuse(text, "is not a count in range",
                fmt::format("write a whole number from 1 to {}, in digits alone", most));
}

Result<std::string> parse_name(std::string_view text) {
  constexpr std::size_t kLongest = 255;
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyz0123456789_-.";
  if (text.empty() || text.size() > kLongest || text.starts_with('-') || text.starts_with('.') ||
      lower_case(text).find_first_not_of(kAllowed) != std::string::npos) {
    return refuse(text, "is not a name",
                  "start with a letter or digit, and use only those, '_', '-' and '.'");
  }
  return std::string{text};
}

std::string suggest(std::string_view typed, const std::vector<std::string_view>& choices) {
  if (const auto meant = nearest_word(typed, choices)) return fmt::format("did you mean '{}'?", *meant);
  return "use one of " + join({choices.begin(), choices.end()}, ", ");
}

}  // namespace gangway::config
