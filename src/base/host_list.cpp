#include "base/host_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "base/limits.h"
#include "base/text.h"

namespace gangway {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kSeparators = ", \t\r\n";
constexpr std::size_t kMaxNameBytes = 255;

tl::unexpected<Error> malformed(std::string_view list, std::string_view problem) {
  return fail(Fault::Invalid, fmt::format("host list '{:.200}' {}", list, problem),
              "write it like n[1-4,7],login");
}

tl::unexpected<Error> too_many(std::string_view list) {
  return fail(Fault::TooLarge,
              fmt::format("host list '{:.200}' has more than {} names", list, kMaxHostListNames));
}

// What stands between one pair of brackets, as the texts that take its place.
Result<std::vector<std::string>> expand_numbers(std::string_view ranges, std::string_view list) {
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const std::size_t dash = range.find('-');
    const std::string_view first_text = trim(range.substr(0, dash));
    const auto first = parse_number<std::uint64_t>(first_text);
    const auto last =
        dash == std::string_view::npos ? first : parse_number<std::uint64_t>(trim(range.substr(dash + 1)));
    if (!first || !last || *last < *first || first_text.size() > kMaxNameBytes) {
      return malformed(list, fmt::format("has the bad range '{:.200}'", range));
    }
    if (*last - *first >= kMaxHostListNames - numbers.size()) return too_many(list);
    for (std::uint64_t offset = 0; offset <= *last - *first; ++offset) {
      numbers.push_back(fmt::format("{:0{}}", *first + offset, first_text.size()));
    }
  }
  return numbers;
}

Result<std::vector<std::string>> expand_pattern(std::string_view pattern, std::string_view list) {
  std::vector<std::string> names{""};
  while (!pattern.empty()) {
    const std::size_t open = std::min(pattern.find('['), pattern.size());
    const std::string_view literal = pattern.substr(0, open);
    if (literal.find(']') != std::string_view::npos) return malformed(list, "has a ] without a [");
    if (names.back().size() + literal.size() > kMaxNameBytes)
      return malformed(list, "has a name over 255 bytes");
    for (std::string& name : names) name += literal;
    if (open == pattern.size()) break;

    const std::size_t close = pattern.find(']', open);
    if (close == std::string_view::npos) return malformed(list, "has a [ without a ]");
    auto numbers = expand_numbers(pattern.substr(open + 1, close - open - 1), list);
    if (!numbers) return numbers;
    if (names.size() * numbers->size() > kMaxHostListNames) return too_many(list);
    std::vector<std::string> longer;
    longer.reserve(names.size() * numbers->size());
    for (const std::string& name : names) {
      for (const std::string& digits : *numbers) longer.push_back(name + digits);
    }
    names = std::move(longer);
    pattern.remove_prefix(close + 1);
  }
  return names;
}

// The end of the first pattern: separators inside brackets belong to it.
std::size_t pattern_length(std::string_view text) {
  bool in_brackets = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '[' || text[i] == ']') in_brackets = text[i] == '[';
    if (!in_brackets && kSeparators.find(text[i]) != std::string_view::npos) return i;
  }
  return text.size();
}

struct NumberedName {
  std::string_view prefix;
  std::string_view digits;
  std::optional<std::uint64_t> value;
};

NumberedName take_apart(std::string_view name) {
  const std::size_t split_at = name.find_last_not_of(kDigits) + 1;
  const std::string_view digits = name.substr(split_at);
  return {name.substr(0, split_at), digits, parse_number<std::uint64_t>(digits)};
}

// Whether `next` is what a range that begins at `first` would expand to after `previous`.
bool continues(const NumberedName& first, const NumberedName& previous, const NumberedName& next) {
  return next.value > previous.value &&
         next.digits == fmt::format("{:0{}}", previous.value.value_or(0) + 1, first.digits.size());
}

}  // namespace

Result<std::vector<std::string>> expand_host_list(std::string_view list) {
  std::vector<std::string> names;
  for (std::string_view rest = list; !rest.empty();) {
    const std::size_t length = pattern_length(rest);
    if (length > 0) {
      auto more = expand_pattern(rest.substr(0, length), list);
      if (!more) return more;
      if (names.size() + more->size() > kMaxHostListNames) return too_many(list);
      std::ranges::move(*more, std::back_inserter(names));
    }
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
  return names;
}

std::string fold_host_list(const std::vector<std::string>& names) {
  if (names.size() == 1) return names.front();
  std::vector<NumberedName> parts;
  parts.reserve(names.size());
  for (const std::string& name : names) parts.push_back(take_apart(name));

  std::string list;
  for (std::size_t begin = 0, end = 0; begin < parts.size(); begin = end) {
    end = begin + 1;
    while (end < parts.size() && parts[begin].value && parts[end].value &&
           parts[end].prefix == parts[begin].prefix) {
      ++end;
    }
    if (begin > 0) list += ',';
    if (end == begin + 1) {
      list += names[begin];
      continue;
    }
    list.append(parts[begin].prefix) += '[';
    for (std::size_t first = begin, last = begin; first < end; first = ++last) {
      while (last + 1 < end && continues(parts[first], parts[last], parts[last + 1])) ++last;
      if (first > begin) list += ',';
      list += parts[first].digits;
      if (last > first) list.append("-").append(parts[last].digits);
    }
    list += ']';
  }
  return list;
}

bool host_name_less(std::string_view a, std::string_view b) {
  const auto key = [](std::string_view name) {
    const NumberedName parts = take_apart(name);
    return std::tuple{parts.prefix, parts.digits.size(), parts.digits};
  };
  return key(a) < key(b);
}

}  // namespace gangway
