#include "base/host_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <span>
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

struct Range {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  // With zeros in front.
  std::size_t digits = 0;
};

// Text, and then the ranges between one pair of brackets if there is one.
struct Piece {
  std::string_view text;
  std::vector<Range> ranges;
};

// A list is measured before any of it is written out, so that a refusal costs no more than its text.
struct Pattern {
  std::vector<Piece> pieces;
  std::size_t names = 1;
  std::size_t longest_name = 0;
};

Result<> add_ranges(Pattern& pattern, std::string_view ranges, std::string_view list) {
  std::size_t numbers = 0;
  std::size_t longest = 0;
  for (const std::string_view range : split(ranges, ',')) {
    const std::size_t dash = range.find('-');
    const std::string_view first_text = trim(range.substr(0, dash));
    const auto first = parse_number<std::uint64_t>(first_text);
    const auto last =
        dash == std::string_view::npos ? first : parse_number<std::uint64_t>(trim(range.substr(dash + 1)));
    if (!first || !last || *last < *first)
      return malformed(list, fmt::format("has the bad range '{:.200}'", range));
    if (*last - *first >= kMaxHostListNames - numbers) return too_many(list);
    numbers += *last - *first + 1;
    longest = std::max({longest, first_text.size(), std::to_string(*last).size()});
    pattern.pieces.back().ranges.push_back({*first, *last, first_text.size()});
  }
  pattern.longest_name += longest;
  pattern.names *= numbers;
  return pattern.names > kMaxHostListNames ? too_many(list) : Result<>{};
}

Result<Pattern> parse_pattern(std::string_view text, std::string_view list) {
  Pattern pattern;
  while (!text.empty()) {
    const std::string_view literal = text.substr(0, text.find('['));
    if (contains(literal, ']')) return malformed(list, "has a ] without a [");
    pattern.pieces.push_back({literal});
    pattern.longest_name += literal.size();
    text.remove_prefix(literal.size());
    if (!text.empty()) {
      const std::size_t close = text.find(']');
      if (close == std::string_view::npos) return malformed(list, "has a [ without a ]");
      if (auto added = add_ranges(pattern, text.substr(1, close - 1), list); !added)
        return fail(added.error());
      text.remove_prefix(close + 1);
    }
    if (pattern.longest_name > kMaxNameBytes) return malformed(list, "has a name over 255 bytes");
  }
  return pattern;
}

// `name` is what the pieces before these have made. A name's length bounds the depth.
void append_names(std::vector<std::string>& names, std::string& name, std::span<const Piece> pieces) {
  if (pieces.empty()) return names.push_back(name);
  name += pieces.front().text;
  if (pieces.front().ranges.empty()) return names.push_back(name);
  const std::size_t length = name.size();
  for (const Range& range : pieces.front().ranges) {
    for (std::uint64_t offset = 0; offset <= range.last - range.first; ++offset) {
      const std::string number = std::to_string(range.first + offset);
      name.resize(length);
      name.append(range.digits - std::min(range.digits, number.size()), '0') += number;
      append_names(names, name, pieces.subspan(1));
    }
  }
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

template <class Visit>
Result<> each_pattern(std::string_view list, const Visit& visit) {
  for (std::string_view rest = list; !rest.empty();) {
    const std::size_t length = pattern_length(rest);
    if (length > 0) {
      if (Result<> done = parse_pattern(rest.substr(0, length), list).and_then(visit); !done) return done;
    }
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
  return {};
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
  std::size_t count = 0;
  const Result<> measured = each_pattern(list, [&](const Pattern& pattern) {
    return (count += pattern.names) > kMaxHostListNames ? too_many(list) : Result<>{};
  });
  if (!measured) return fail(measured.error());
  std::vector<std::string> names;
  names.reserve(count);
  return each_pattern(list,
                      [&](const Pattern& pattern) {
                        std::string name;
                        append_names(names, name, pattern.pieces);
                        return Result<>{};
                      })
      .map([&] { return std::move(names); });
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
