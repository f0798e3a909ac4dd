#pragma once

// Every setting that was read from another scheduler's files, and what became of it.

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "sim/log_file.h"

namespace gangway::importer {

// One setting may bear on many things, as a default does. Of its verdicts, the one latest here stands.
enum class Verdict : std::uint8_t { NotNeeded, CarriedOver, Unsupported, Unreadable };

struct Setting {
  std::string place;
  // Such as "partition debug"; empty for the whole cluster.
  std::string subject;
  std::string key;
  std::string value;
  std::optional<Verdict> verdict;
  // The key of gangway.yaml that it became.
  std::string target;
  std::string note;

  void carry(std::string_view to, std::string_view difference = {});
  void needless(std::string_view why) { judge(Verdict::NotNeeded, why); }
  void unsupported(std::string_view instead) { judge(Verdict::Unsupported, instead); }
  void unreadable(const Error& error) { judge(Verdict::Unreadable, error.text()); }
  bool judge(Verdict given, std::string_view words);

  // Its value, or nothing once it has been noted as unreadable.
  template <class Parse>
  auto read(const Parse& parse) {
    auto parsed = parse(std::string_view{value});
    using Value = std::optional<typename decltype(parsed)::value_type>;
    if (!parsed) unreadable(parsed.error());
    return parsed ? Value{std::move(*parsed)} : Value{};
  }
  // In any case. `patterns` has shell patterns, with blanks between them.
  [[nodiscard]] bool is(std::string_view patterns) const;
  [[nodiscard]] std::string text() const { return value.empty() ? key : key + '=' + value; }
};

bool matches(std::string_view text, std::string_view patterns);

// The values that turn a feature off.
inline constexpr std::string_view kOff = "no false off 0 none */none 00:00:00";

// What becomes of settings that need no translation.
struct Rule {
  std::string_view keys;
  Verdict verdict = Verdict::NotNeeded;
  std::string_view note;
  // Values that ask for what Gangway does anyway.
  std::string_view harmless = kOff;
};

// The settings of one thing. Each is taken once, so what is left at the end has not been dealt with.
struct Record {
  std::string name;
  // What names it; null for the whole cluster.
  Setting* head = nullptr;
  std::vector<Setting*> settings;

  // `keys` are patterns. The last of several is the one that counts; null if there is none.
  [[nodiscard]] Setting* find(std::string_view keys) const;
  Setting* take(std::string_view keys);
  std::vector<Setting*> take_all(std::string_view keys);
  [[nodiscard]] std::string value(std::string_view keys) const;
  [[nodiscard]] bool has(std::string_view keys, std::string_view values) const;

  // Returns the setting if it was there and has been carried over into `field`.
  template <class Parse, class Field>
  Setting* carry(std::string_view keys, const Parse& parse, Field& field, std::string_view target,
                 std::string_view difference = {}) {
    Setting* setting = take(keys);
    if (setting == nullptr) return nullptr;
    auto parsed = setting->read(parse);
    if (!parsed) return nullptr;
    // NOLINTNEXTLINE(bugprone-optional-value-conversion): only some fields are optional
    field = std::move(*parsed);
    setting->carry(target, difference);
    return setting;
  }
  // By the first rule that names each.
  void judge_rest(std::span<const Rule> rules);
  // For a thing that is left out whole.
  void judge_all(Verdict verdict, std::string_view note);
};

// Like settings with a like fate.
struct Finding {
  const Setting* first = nullptr;
  std::size_t count = 0;

  // "slurm.conf:12: partition debug: Hidden=YES (and 3 more)".
  [[nodiscard]] std::string text() const;
};

class Ledger {
 public:
  // It stays where it is.
  Setting& add(std::string place, std::string subject, std::string_view key, std::string_view value = {});
  void unreadable(std::string place, std::string_view line, std::string_view cause);
  // Takes a setting that is a list, and gives its parts as settings of their own, such as
  // "SchedulerParameters:bf_window".
  Record split(Record& record, std::string_view key);

  // Gives a verdict to what has none.
  void close();
  [[nodiscard]] const std::deque<Setting>& settings() const { return settings_; }
  [[nodiscard]] std::size_t count(Verdict verdict) const;
  [[nodiscard]] std::vector<Finding> findings(Verdict verdict) const;

 private:
  std::deque<Setting> settings_;
};

// "file:line", of the line last given.
std::string place_in(const sim::LogFile& file);
// The words between blanks.
std::vector<std::string> words_of(std::string_view text);
// Without the blanks around it, and then without a pair of quotes.
std::string_view unquoted(std::string_view text);
// With the blanks around each part removed, and no empty part.
std::vector<std::string> trimmed_list(std::string_view text, char separator = ',');

}  // namespace gangway::importer
