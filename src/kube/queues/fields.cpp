#include "kube/queues/fields.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"

namespace gangway::kube {
namespace {

constexpr std::size_t kMostNotices = 20;

}  // namespace

std::vector<Notice> Findings::notices(const ObjectRef& about) const {
  if (!fault.empty()) return {{about, "InvalidField", fault}};
  std::vector<Notice> all;
  for (const std::string& message : without_effect) {
    const bool is_past = all.size() == kMostNotices;
    all.push_back(
        {about, "FieldWithoutEffect",
         is_past ? fmt::format("more fields have no effect: {} in all", without_effect.size()) : message});
    if (is_past) break;
  }
  return all;
}

Field Field::operator[](std::string_view key) const {
  if (value_ && !value_.is_object()) refuse_as_not("keys and values", "write 'key: value' below it");
  const bool is_start = path_.empty() || path_.ends_with(' ');
  return {value_[key], fmt::format("{}{}{:.80}", path_, is_start ? "" : ".", key), *findings_};
}

std::vector<Field> Field::items() const {
  if (value_ && !value_.is_list()) refuse_as_not("a list", "start each item with '- '");
  std::vector<Field> all;
  for (const JsonView item : value_.items())
    all.emplace_back(item, fmt::format("{}[{}]", path_, all.size()), *findings_);
  return all;
}

std::vector<std::pair<std::string_view, Field>> Field::members() const {
  if (value_ && !value_.is_object()) refuse_as_not("keys and values", "write 'key: value' below it");
  std::vector<std::pair<std::string_view, Field>> all;
  for (const auto& member : value_.members()) all.emplace_back(member.first, (*this)[member.first]);
  return all;
}

std::string Field::text() const {
  if (!value_ || value_.is_text()) return value_.string();
  if (!value_.is_list() && !value_.is_object()) return value_.serialize();
  refuse_as_not("a single value", "write one word, or quote it");
  return {};
}

std::string Field::required_text() const {
  std::string found = text();
  if (found.empty()) refuse("it is missing", "add it");
  return found;
}

std::vector<std::string> Field::texts() const {
  std::vector<std::string> all;
  for (const Field& item : items()) all.push_back(item.required_text());
  return all;
}

Labels Field::labels() const {
  Labels all;
  for (const auto& [key, value] : members()) all.emplace(key, value.text());
  return all;
}

bool Field::flag(bool otherwise) const {
  const std::string word = lower_case(text());
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  if (!word.empty()) refuse_as_not("true or false", "write one of the two");
  return otherwise;
}

std::optional<std::int32_t> Field::integer(std::int32_t least) const {
  if (!value_) return std::nullopt;
  const auto number = parse_number<std::int32_t>(trim(text()));
  if (number && *number >= least) return number;
  refuse_as_not("a whole number in range", fmt::format("write one from {} to {}", least, INT32_MAX));
  return std::nullopt;
}

std::optional<std::int64_t> Field::quantity(std::string_view resource) const {
  if (!value_) return std::nullopt;
  std::string typed{trim(text())};
  // "2 Gi", but not "1 000".
  if (const std::size_t gap = typed.find(' '); gap != std::string::npos && typed[gap + 1] >= 'A')
    typed.erase(gap, 1);
  const auto count = parse_quantity(resource, typed);
  if (count) return *count;
  refuse(count.error().problem, count.error().fix);
  return std::nullopt;
}

Needs Field::amounts() const {
  Needs all;
  for (const auto& [resource, value] : members()) {
    if (const auto count = value.quantity(resource)) all.emplace(resource, *count);
  }
  return all;
}

std::size_t Field::one_of(Words words) const {
  const std::string typed = text();
  const auto* found =
      std::ranges::find_if(words, [&](std::string_view word) { return equal_ignoring_case(word, typed); });
  if (found != words.end()) return static_cast<std::size_t>(found - words.begin());
  if (!typed.empty())
    refuse_as_not("one of its values", "use one of " + join({words.begin(), words.end()}, ", "));
  return 0;
}

void Field::refuse(std::string_view problem, std::string_view fix) const {
  if (!has_failed())
    findings_->fault = fmt::format("{}{}{}; {}", path_, path_.ends_with(' ') ? "" : ": ", problem, fix);
}

void Field::refuse_as_not(std::string_view what, std::string_view fix) const {
  const std::string shown = value_.is_list()     ? "a list"
                            : value_.is_object() ? "a map"
                                                 : fmt::format("'{:.60}'", value_.string(value_.serialize()));
  refuse(fmt::format("{} is not {}", shown, what), fix);
}

void Field::has_no_effect(std::string_view why) const {
  if (contains(Words{"null", "{}", "[]", R"("")"}, value_.serialize())) return;
  findings_->without_effect.push_back(fmt::format("{} has no effect: {}", path_, why));
}

void Field::knows(Words keys, Slip slip) const {
  for (const auto& [key, value] : members()) {
    if (contains(keys, key)) continue;
    const auto meant = nearest_word(key, keys);
    if (!meant) {
      value.has_no_effect("Gangway does not read it");
    } else if (slip == Slip::IsFault) {
      value.refuse("there is no such key", fmt::format("did you mean '{}'?", *meant));
    } else {
      value.has_no_effect(fmt::format("did you mean '{}'?", *meant));
    }
  }
}

Amounts to_amounts(const Needs& needs, std::string_view flavor) {
  Amounts amounts;
  for (const auto& [resource, count] : needs) {
    amounts.push_back(to_amount(resource, count));
    if (!flavor.empty()) (amounts.back().resource += kFlavorMark) += flavor;
  }
  return amounts;
}

std::int64_t count_in(const Needs& needs, std::string_view resource) {
  const auto found = needs.find(resource);
  return found == needs.end() ? 0 : found->second;
}

}  // namespace gangway::kube
