#include "importer/ledger.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/text.h"

namespace gangway::importer {
namespace {

constexpr std::string_view kUnknown = "Gangway does not know this setting";

}  // namespace

bool matches(std::string_view text, std::string_view patterns) {
  return std::ranges::any_of(gangway::split(patterns, ' '), [&](std::string_view pattern) {
    if (!contains(pattern, '*')) return equal_ignoring_case(pattern, text);
    return ::fnmatch(std::string{pattern}.c_str(), std::string{text}.c_str(), FNM_CASEFOLD) == 0;
  });
}

bool Setting::judge(Verdict given, std::string_view words) {
  if (verdict > given) return false;
  verdict = given;
  note = words;
  target.clear();
  return true;
}

void Setting::carry(std::string_view to, std::string_view difference) {
  if (judge(Verdict::CarriedOver, difference)) target = to;
}

bool Setting::is(std::string_view patterns) const { return matches(value, patterns); }

Setting* Record::find(std::string_view keys) const {
  const auto found = std::find_if(settings.rbegin(), settings.rend(),
                                  [&](const Setting* setting) { return matches(setting->key, keys); });
  return found == settings.rend() ? nullptr : *found;
}

std::vector<Setting*> Record::take_all(std::string_view keys) {
  std::vector<Setting*> taken;
  std::erase_if(settings, [&](Setting* setting) {
    const bool is_meant = matches(setting->key, keys);
    if (is_meant) taken.push_back(setting);
    return is_meant;
  });
  return taken;
}

Setting* Record::take(std::string_view keys) {
  const std::vector<Setting*> all = take_all(keys);
  for (std::size_t i = 0; i + 1 < all.size(); ++i) all[i]->needless("it is set again further down");
  return all.empty() ? nullptr : all.back();
}

std::string Record::value(std::string_view keys) const {
  const Setting* setting = find(keys);
  return setting == nullptr ? "" : setting->value;
}

bool Record::has(std::string_view keys, std::string_view values) const {
  const Setting* setting = find(keys);
  return setting != nullptr && setting->is(values);
}

void Record::judge_rest(std::span<const Rule> rules) {
  for (Setting* setting : std::exchange(settings, {})) {
    const auto rule =
        std::ranges::find_if(rules, [&](const Rule& r) { return matches(setting->key, r.keys); });
    if (rule == rules.end()) {
      setting->unsupported(kUnknown);
    } else if (rule->verdict == Verdict::Unsupported && setting->is(rule->harmless)) {
      setting->needless("with this value it asks for nothing that Gangway lacks");
    } else {
      setting->judge(rule->verdict, rule->note);
    }
  }
}

void Record::judge_all(Verdict verdict, std::string_view note) {
  if (head != nullptr) head->judge(verdict, note);
  for (Setting* setting : std::exchange(settings, {})) setting->judge(verdict, note);
}

std::string Finding::text() const {
  const std::string whole = first->text();
  const std::string start = fmt::format("{:.100}", whole);
  return fmt::format("{}: {}{}{}{}{}", first->place, first->subject, first->subject.empty() ? "" : ": ",
                     start, start.size() < whole.size() ? "..." : "",
                     count > 1 ? fmt::format(" (and {} more)", count - 1) : "");
}

Setting& Ledger::add(std::string place, std::string subject, std::string_view key, std::string_view value) {
  return settings_.emplace_back(
      Setting{std::move(place), std::move(subject), std::string{key}, std::string{value}});
}

void Ledger::unreadable(std::string place, std::string_view line, std::string_view cause) {
  add(std::move(place), {}, line).judge(Verdict::Unreadable, cause);
}

Record Ledger::split(Record& record, std::string_view key) {
  Record parts;
  Setting* list = record.take(key);
  if (list == nullptr) return parts;
  const Setting whole = *list;
  list->needless("it is empty");
  for (const std::string& part : trimmed_list(whole.value)) {
    Setting& own = parts.settings.empty() ? *list : settings_.emplace_back();
    const std::size_t equals = part.find('=');
    own = {whole.place, whole.subject, fmt::format("{}:{}", key, part.substr(0, equals)),
           equals == std::string::npos ? "" : part.substr(equals + 1)};
    parts.settings.push_back(&own);
  }
  return parts;
}

void Ledger::close() {
  for (Setting& setting : settings_) {
    if (!setting.verdict) setting.unsupported(kUnknown);
  }
}

std::size_t Ledger::count(Verdict verdict) const {
  return static_cast<std::size_t>(std::ranges::count(settings_, verdict, &Setting::verdict));
}

std::vector<Finding> Ledger::findings(Verdict verdict) const {
  std::vector<Finding> all;
  std::map<std::string, std::size_t> places;
  for (const Setting& setting : settings_) {
    if (setting.verdict != verdict) continue;
    // Each line that cannot be read has to be mended by itself.
    const std::string kind = verdict == Verdict::Unreadable
                                 ? std::to_string(all.size())
                                 : lower_case(setting.key) + setting.target + setting.note;
    const auto [place, is_new] = places.emplace(kind, all.size());
    if (is_new) all.push_back({&setting});
    ++all[place->second].count;
  }
  // The parts of a list were added after all lines.
  std::unordered_map<std::string_view, std::size_t> lines;
  for (const Setting& setting : settings_) lines.emplace(setting.place, lines.size());
  std::ranges::stable_sort(all, {}, [&](const Finding& finding) { return lines.at(finding.first->place); });
  return all;
}

std::string place_in(const sim::LogFile& file) { return file.damage({}).value().place; }

std::vector<std::string> words_of(std::string_view text) {
  std::string spaces{text};
  std::ranges::replace(spaces, '\t', ' ');
  return split_list(spaces, ' ');
}

std::string_view unquoted(std::string_view text) {
  text = trim(text);
  const bool is_quoted = text.size() > 1 && text.front() == text.back() && contains("'\"", text.front());
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

std::vector<std::string> trimmed_list(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const std::string_view part : gangway::split(text, separator)) {
    if (!trim(part).empty()) parts.emplace_back(trim(part));
  }
  return parts;
}

}  // namespace gangway::importer
