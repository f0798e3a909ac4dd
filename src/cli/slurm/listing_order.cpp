#include "cli/slurm/listing_order.h"

#include <algorithm>

#include "base/text.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kDigits = "0123456789";

// Appends the terms of `part`, which has no commas: "-p", or several letters as in "P-p".
Result<> parse_letters(std::string_view part, const FieldNames& fields, std::vector<SortTerm>& terms) {
  SortTerm term;
  for (const char letter : part) {
    if (letter == '-' || letter == '+' || letter == '#') {
      term.descending |= letter == '-';
      term.as_configured |= letter == '#';
      continue;
    }
    const auto field = std::ranges::find(fields, letter, &FieldName::letter);
    if (field == fields.end()) return fail(Fault::Invalid, std::string{letter});
    term.field = static_cast<std::size_t>(field - fields.begin());
    terms.push_back(std::exchange(term, {}));
  }
  return {};
}

}  // namespace

Result<std::vector<SortTerm>> parse_sort(std::string_view text, const FieldNames& fields) {
  std::vector<SortTerm> terms;
  for (const std::string& part : split_list(text)) {
    const std::string name = part.substr(std::min(part.find_first_not_of("+-"), part.size()));
    const auto field = std::ranges::find_if(fields, [&](const FieldName& candidate) {
      return !name.empty() && equal_ignoring_case(candidate.name, name);
    });
    if (field != fields.end()) {
      terms.push_back({static_cast<std::size_t>(field - fields.begin()), part.starts_with('-')});
    } else if (auto parsed = parse_letters(part, fields, terms); !parsed) {
      return fail(parsed.error());
    }
  }
  return terms;
}

void SortKey::add_number(std::int64_t number) {
  const std::uint64_t from_lowest = static_cast<std::uint64_t>(number) ^ (std::uint64_t{1} << 63U);
  std::array<char, 8> bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(from_lowest >> (56 - 8 * i));
  bytes_.append(bytes.data(), bytes.size());
}

void SortKey::add_text(std::string_view text) {
  bytes_ += text;
  bytes_ += '\0';
}

void SortKey::add_numbered_text(std::string_view text) {
  while (!text.empty()) {
    const std::size_t digits = std::min(text.find_first_not_of(kDigits), text.size());
    // A longer number is a larger one. The '0' keeps numbers where digits sort among other characters.
    if (digits > 0) bytes_.append({'0', static_cast<char>(std::min<std::size_t>(digits, 255))});
    const std::size_t taken = std::max<std::size_t>(digits, 1);
    bytes_ += text.substr(0, taken);
    text.remove_prefix(taken);
  }
  bytes_ += '\0';
}

void SortKey::invert_from(std::size_t start) {
  for (char& byte : std::span{bytes_}.subspan(start)) byte = static_cast<char>(~byte);
}

void add_task_order(const ArrayPart& part, SortKey& key) {
  key.add_number(part.is_task ? 0 : 1);
  key.add_number(part.indices.front());
}

std::string_view SortedLines::keep(std::string_view bytes) {
  char* const place = static_cast<char*>(bytes_.allocate(bytes.size(), 1));
  return {place, bytes.copy(place, bytes.size())};
}

void SortedLines::add(const SortKey& key, std::string_view text) {
  entries_.push_back({keep(key.bytes()), keep(text)});
}

void SortedLines::drop_last() { entries_.pop_back(); }

std::vector<std::string_view> SortedLines::in_order() {
  std::ranges::stable_sort(entries_, {}, &Entry::key);
  std::vector<std::string_view> texts(entries_.size());
  std::ranges::transform(entries_, texts.begin(), &Entry::text);
  return texts;
}

}  // namespace gangway::cli
