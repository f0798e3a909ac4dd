#include "model/policy_syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/look_alikes.h"
#include "base/spelling.h"
#include "base/spoken.h"
#include "base/text.h"
#include "base/unit_syntax.h"
#include "model/resources.h"

namespace gangway {
namespace {

constexpr std::int64_t kMostUnits = 1'000'000'000'000;
constexpr auto kPeriods = std::to_array<std::string_view>({"forever", "month", "quarter", "year"});

struct Spelling {
  std::string_view typed;
  std::string_view resource;
};
constexpr auto kSpellings = std::to_array<Spelling>({{"cpus", kCpus},
                                                     {"cpu", kCpus},
                                                     {"cores", kCpus},
                                                     {"memory", kMemory},
                                                     {"mem", kMemory},
                                                     {"ram", kMemory},
                                                     {"nodes", kNodes},
                                                     {"node", kNodes},
                                                     {"gpu", kGpu},
                                                     {"gpus", kGpu}});

tl::unexpected<Error> refuse(std::string_view text, std::string_view problem, std::string fix) {
  return fail(Fault::Invalid, fmt::format("'{:.80}' {}", text, problem), std::move(fix));
}

bool is_unlimited(std::string_view text) {
  return equal_ignoring_case(text, "unlimited") || equal_ignoring_case(text, "none");
}

std::string size_text(std::int64_t bytes) {
  constexpr std::string_view kUnits = "KMGT";
  std::int64_t count = (bytes + 1023) / 1024;
  std::size_t unit = 0;
  for (; count != 0 && count % 1024 == 0 && unit + 1 < kUnits.size(); ++unit) count /= 1024;
  return count == 0 ? "0" : fmt::format("{}{}", count, kUnits[unit]);
}

}  // namespace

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

Result<std::string> parse_caseless_name(std::string_view text) { return parse_name(text).map(lower_case); }

Result<std::vector<std::string>> parse_caseless_names(std::string_view text) {
  std::string commas = lower_case(text);
  std::ranges::replace(commas, ' ', ',');
  std::vector<std::string> names = split_list(commas);
  for (const std::string& name : names) {
    if (auto checked = parse_name(name); !checked) return fail(checked.error());
  }
  return names;
}

Result<bool> parse_switch(std::string_view text) {
  const std::string lower = lower_case(text);
  if (contains(split("true yes on y 1", ' '), lower)) return true;
  if (contains(split("false no off n 0", ' '), lower)) return false;
  return refuse(text, "is neither true nor false", "write true or false");
}

Result<> check_list_item(std::string_view item) {
  const auto has = [&](std::string_view sign) { return item.find(sign) != std::string_view::npos; };
  const auto is_first_dash = [&](const LookAlike& odd) {
    return odd.is_dash() && item.starts_with(odd.character);
  };
  if (item.starts_with('-') || item.starts_with("\u2022") || std::ranges::any_of(kLookAlikes, is_first_dash))
    return refuse(item, "begins with a dash or a bullet",
                  "in YAML, line up the items and begin each with '- '");
  for (const LookAlike& odd : kLookAlikes) {
    // A name may have an apostrophe or a dash within it, and a Japanese group's a wide space.
    const bool may_be_within =
        odd.is_dash() || odd.meant == "'" || (item.starts_with('@') && odd.character == "\u3000");
    if (may_be_within ? item.starts_with(odd.character) : has(odd.character))
      return refuse(item, fmt::format("has {}", odd.name), fmt::format("put {} in its place", odd.meant));
  }
  if (has(";")) return refuse(item, "has a semicolon", "put commas between the items");
  if (has("\uFF0C") || has("\u3001"))
    return refuse(item, "has a wide comma", "put plain commas between the items");
  return {};
}

Result<AccessList> parse_access_list(std::string_view text) {
  AccessList list;
  for (const std::string_view item : split(text, ',')) {
    // A group's name may have blanks, as "domain users" has, so it takes the plain words that follow.
    bool is_in_group = false;
    for (std::string& word : split_list(item, ' ')) {
      if (is_in_group && word != "*" && !word.starts_with('@')) {
        list.back() += ' ' + word;
        continue;
      }
      is_in_group = word.starts_with('@') && word != "@";
      list.push_back(std::move(word));
    }
  }
  for (const std::string& entry : list) {
    if (entry == "@" || (entry != "*" && entry.find_first_of("*:=\t\n") != std::string::npos))
      return refuse(entry, "is not a user", "write a user's name, @ with a group's name, or * for everyone");
    if (auto typed = check_list_item(entry); !typed) return fail(typed.error());
  }
  return list;
}

Result<std::int64_t> parse_thousandths(std::string_view text, std::int64_t most) {
  const bool is_plain = text.find_first_not_of("0123456789.") == std::string_view::npos;
  const std::optional<double> value = is_plain ? parse_number<double>(text) : std::nullopt;
  if (!value || *value > static_cast<double>(most))
    return refuse(text, "is not a number in range",
                  fmt::format("write one from 0 to {}, like 2 or 0.5", most));
  const std::size_t point = text.find('.');
  if (point != std::string_view::npos && text.find_last_not_of('0') > point + 3)
    return refuse(text, "is finer than a thousandth", "keep three digits after the point");
  return std::llround(*value * 1000);
}

Result<std::uint32_t> parse_whole_number(std::string_view text) {
  constexpr std::uint32_t kMost = 1'000'000'000;
  if (const auto number = parse_number<std::uint32_t>(text); number && *number <= kMost) return *number;
  return refuse(text, "is not a whole number in range",
                fmt::format("write one from 0 to {}, in digits alone", kMost));
}

Result<std::optional<std::uint32_t>> parse_job_limit(std::string_view text) {
  if (is_unlimited(text)) return std::nullopt;
  return parse_whole_number(text);
}

Result<std::optional<Duration>> parse_longest_job(std::string_view text) {
  const Result<Duration> length = is_unlimited(text) ? kUnlimited : parse_duration(text);
  if (!length) return fail(length.error());
  if (*length == Duration{}) return refuse(text, "leaves no time", "write more, or unlimited");
  return *length == kUnlimited ? std::nullopt : std::optional{*length};
}

bool is_built_in_resource(std::string_view name) {
  return std::ranges::find(kSpellings, lower_case(name), &Spelling::typed) != kSpellings.end();
}

Result<std::string> parse_resource(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  const auto* const spelling = std::ranges::find(kSpellings, lower_case(parts[0]), &Spelling::typed);
  const std::string kind{spelling == kSpellings.end() ? parts[0] : spelling->resource};
  const bool has_models = kind != kCpus && kind != kMemory && kind != kNodes;
  if (parts.size() > (has_models ? 2 : 1) || !parse_name(parts.front()) || !parse_name(parts.back())) {
    return refuse(text, "is not a resource",
                  "use cpus, memory, nodes, a device such as gpu or gpu:a100, or a pool's name");
  }
  // Any other word may be a kind of device. Short ones, such as tpu, are near to everything.
  if (spelling == kSpellings.end() && kind.size() > 4) {
    if (const auto meant = nearest_word(kind, {kMemory, kNodes}))
      return refuse(text, "is not a resource", fmt::format("did you mean '{}'?", *meant));
  }
  return parts.size() == 1 ? kind : fmt::format("{}:{}", kind, parts[1]);
}

Result<Amount> parse_amount(std::string_view resource, std::string_view value) {
  Result<std::string> name = parse_resource(resource);
  if (!name) return fail(name.error());
  if (value.ends_with('%')) {
    const auto percent = parse_thousandths(trim(value.substr(0, value.size() - 1)), 100);
    if (!percent || *percent % 100 != 0)
      return refuse(value, "is not a share of the cluster", "write 0% to 100%, in steps of 0.1%");
    return Amount{std::move(*name), *percent / 100, true};
  }
  if (*name == kMemory) {
    return parse_size(value).map(
        [&](Bytes size) { return Amount{std::move(*name), static_cast<std::int64_t>(size.count)}; });
  }
  return parse_thousandths(value, kMostUnits).map([&](std::int64_t count) { return Amount{*name, count}; });
}

Result<Amounts> parse_amounts(std::string_view text) {
  Amounts amounts;
  if (is_unlimited(text)) return amounts;
  for (const std::string& item : split_list(text)) {
    const std::vector<std::string_view> parts = split(item, '=');
    if (parts.size() != 2) return refuse(item, "names no resource", "write it like cpus=64,memory=1T,gpu=4");
    Result<Amount> amount = parse_amount(trim(parts[0]), trim(parts[1]));
    if (!amount) return fail(amount.error());
    if (std::ranges::count(amounts, amount->resource, &Amount::resource) > 0)
      return refuse(amount->resource, "is given twice", "keep one");
    amounts.push_back(std::move(*amount));
  }
  return amounts;
}

std::string amounts_text(const Amounts& amounts) {
  std::vector<std::string> items;
  for (const Amount& amount : amounts) {
    items.push_back(fmt::format("{}={}", amount.resource,
                                amount.is_share              ? spoken_thousandths(amount.count * 100) + "%"
                                : amount.resource == kMemory ? size_text(amount.count)
                                                             : spoken_thousandths(amount.count)));
  }
  return join(items, ",");
}

Result<std::optional<std::int64_t>> parse_budget(std::string_view text) {
  if (is_unlimited(text)) return std::nullopt;
  const auto hours =
      parse_thousandths(text.ends_with('h') ? trim(text.substr(0, text.size() - 1)) : text, kMostUnits / 100);
  if (!hours) return refuse(text, "is not a budget", "write billed hours, like 10000 or 0.5, or unlimited");
  return *hours * 36 / 10;
}

Result<BudgetPeriod> parse_budget_period(std::string_view text) {
  const std::string lower = lower_case(text);
  const std::string_view stem =
      std::string_view{lower}.substr(0, lower.size() - (lower.ends_with("ly") ? 2 : 0));
  return parse_choice(stem, "a period", {kPeriods.begin(), kPeriods.end()}).map([](std::size_t place) {
    return static_cast<BudgetPeriod>(place);
  });
}

std::string_view period_name(BudgetPeriod period) { return kPeriods.at(static_cast<std::size_t>(period)); }

Result<std::size_t> parse_choice(std::string_view text, std::string_view kind,
                                 const std::vector<std::string_view>& choices) {
  const auto found = std::ranges::find(choices, lower_case(text));
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  return refuse(text, fmt::format("is not {}", kind), suggest(text, choices));
}

std::string suggest(std::string_view typed, const std::vector<std::string_view>& choices) {
  if (const auto meant = nearest_word(typed, choices)) return fmt::format("did you mean '{}'?", *meant);
  return "use one of " + join({choices.begin(), choices.end()}, ", ");
}

}  // namespace gangway
