#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gangway {

// Empty parts are kept, so "" gives one part.
std::vector<std::string_view> split(std::string_view text, char separator);
// The parts that are not empty.
std::vector<std::string> split_list(std::string_view text, char separator = ',');
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

// Empty unless the whole text is one decimal number in the type's range.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

template <class Range, class Value>
bool contains(const Range& range, const Value& value) {
  for (const auto& element : range) {  // NOLINT(readability-use-anyofallof): keeps <algorithm> out
    if (element == value) return true;
  }
  return false;
}

}  // namespace gangway
