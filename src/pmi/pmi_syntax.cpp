#include "pmi/pmi_syntax.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace gangway::pmi {
namespace {

constexpr std::size_t kLengthDigits = 6;

void add_pair(Pairs& pairs, std::string_view word) {
  const std::size_t sign = word.find('=');
  if (sign != std::string_view::npos) pairs.emplace_back(word.substr(0, sign), word.substr(sign + 1));
}

std::optional<Pairs> take_line(std::string& unread) {
  // A spawn has a line for each pair.
  const std::string_view ending = unread.starts_with("mcmd=") ? "\nendcmd\n" : "\n";
  const std::size_t end = unread.find(ending);
  if (end == std::string::npos) return std::nullopt;
  Pairs pairs;
  for (const std::string_view line : split(std::string_view{unread}.substr(0, end), '\n')) {
    // A value comes last, and may have blanks.
    const std::size_t value = std::min(line.find(" value="), line.size());
    for (const std::string_view word : split(line.substr(0, value), ' ')) add_pair(pairs, word);
    if (value < line.size()) add_pair(pairs, line.substr(value + 1));
  }
  unread.erase(0, end + ending.size());
  return pairs;
}

std::optional<Pairs> take_counted(std::string& unread) {
  if (unread.size() < kLengthDigits) return std::nullopt;
  const auto length = parse_number<std::size_t>(trim(std::string_view{unread}.substr(0, kLengthDigits)));
  if (!length) {
    unread.clear();
    return Pairs{};
  }
  const std::size_t end = kLengthDigits + *length;
  if (unread.size() < end) return std::nullopt;
  Pairs pairs;
  std::string word;
  for (std::size_t at = kLengthDigits; at < end; ++at) {
    if (unread[at] != ';') {
      word += unread[at];
    } else if (at + 1 < end && unread[at + 1] == ';') {
      word += unread[++at];
    } else {
      add_pair(pairs, std::exchange(word, {}));
    }
  }
  unread.erase(0, end);
  return pairs;
}

}  // namespace

std::string value_of(const Pairs& pairs, std::string_view name) {
  const auto found = std::ranges::find(pairs, name, &Pairs::value_type::first);
  return found == pairs.end() ? "" : found->second;
}

std::optional<Pairs> take_command(Version version, std::string& unread) {
  return version == Version::One ? take_line(unread) : take_counted(unread);
}

std::string command_text(Version version, const Pairs& pairs) {
  std::string text;
  if (version == Version::One) {
    for (const auto& [name, value] : pairs) text += fmt::format("{}={} ", name, value);
    text.back() = '\n';
    return text;
  }
  for (const auto& [name, value] : pairs) {
    text += name + '=';
    for (const char letter : value) text.append(letter == ';' ? 2 : 1, letter);
    text += ';';
  }
  return fmt::format("{:<{}}{}", text.size(), kLengthDigits, text);
}

std::string process_mapping(const std::vector<IndexSet>& ranks_by_node) {
  std::vector<std::uint32_t> node_of;
  for (std::uint32_t node = 0; node < ranks_by_node.size(); ++node) {
    ranks_by_node[node].for_each([&](std::uint32_t rank) {
      node_of.resize(std::max<std::size_t>(node_of.size(), rank + 1));
      node_of[rank] = node;
    });
  }
  const auto ranks_from = [&](std::size_t rank, std::uint32_t node) {
    const auto first = node_of.begin() + static_cast<std::ptrdiff_t>(rank);
    return std::find_if(first, node_of.end(), [node](std::uint32_t each) { return each != node; }) - first;
  };
  std::string text = "(vector";
  for (std::size_t placed = 0; placed < node_of.size() && text.size() < kLongestValue;) {
    const std::uint32_t first = node_of[placed];
    const std::ptrdiff_t each = ranks_from(placed, first);
    std::uint32_t nodes = 0;
    for (; ranks_from(placed, first + nodes) == each; ++nodes) placed += static_cast<std::size_t>(each);
    text += fmt::format(",({},{},{})", first, nodes, each);
    if (std::equal(node_of.begin() + static_cast<std::ptrdiff_t>(placed), node_of.end(), node_of.begin()))
      break;
  }
  return text.size() + 1 < kLongestValue ? text + ')' : "";
}

}  // namespace gangway::pmi
