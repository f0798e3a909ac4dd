#include "cli/native/account_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/spoken.h"
#include "base/text.h"
#include "cli/common/options.h"
#include "dialect/slurm/display.h"
#include "model/policy_syntax.h"

namespace gangway::cli {
namespace {

// One setting of one account or member.
struct Binding {
  std::string key;
  std::function<Result<>(std::string_view)> set;
  // Empty at its default.
  std::string text;
};
using Bindings = std::vector<Binding>;

template <class Value, class Parse, class Show>
Binding bound(std::string key, Value& value, Parse parse, Show show, const Value& usual = {}) {
  const auto set = [&value, parse, usual](std::string_view text) -> Result<> {
    if (!text.empty()) return parse(text).map([&](auto parsed) { value = std::move(parsed); });
    value = usual;
    return {};
  };
  return {std::move(key), set, value == usual ? std::string{} : std::string{show(value)}};
}

Result<std::string> parse_text(std::string_view text) { return std::string{text}; }
std::string as_it_is(const std::string& text) { return text; }
std::string list_text(const std::vector<std::string>& list) { return join(list, ","); }
std::string number_text(std::optional<std::uint32_t> number) { return std::to_string(*number); }

Result<std::string> parse_parent(std::string_view text) {
  return parse_caseless_name(text).map(
      [](const std::string& name) { return name == kRootAccount ? "" : name; });
}

void add_limits(Bindings& all, const std::string& prefix, Limits& limits) {
  const auto time_text = [](std::optional<Duration> length) { return slurm::duration_text(*length); };
  all.insert(all.end(),
             {bound(prefix + ".running_jobs", limits.running_jobs, parse_job_limit, number_text),
              bound(prefix + ".waiting_jobs", limits.waiting_jobs, parse_job_limit, number_text),
              bound(prefix + ".unfinished_jobs", limits.unfinished_jobs, parse_job_limit, number_text),
              bound(prefix + ".at_once", limits.at_once, parse_amounts, amounts_text),
              bound(prefix + ".widest_job", limits.widest_job, parse_amounts, amounts_text),
              bound(prefix + ".longest_job", limits.longest_job, parse_longest_job, time_text)});
}

Bindings bindings_of(Account& account) {
  const auto hours_text = [](std::optional<std::int64_t> seconds) {
    return spoken_thousandths((*seconds * 10 + 18) / 36);
  };
  Bindings all{
      bound("parent", account.parent, parse_parent, as_it_is),
      bound("description", account.description, parse_text, as_it_is),
      bound("organization", account.organization, parse_text, as_it_is),
      bound("weight", account.weight, parse_whole_number, number_text, 1U),
      bound("coordinators", account.coordinators, parse_access_list, list_text),
      bound("guarantee", account.guarantee, parse_amounts, amounts_text),
      bound("borrow", account.borrow, parse_amounts, amounts_text),
      bound("lend", account.lend, parse_amounts, amounts_text),
      bound("budget", account.budget, parse_budget, hours_text),
      bound("budget_period", account.budget_period, parse_budget_period, period_name),
      bound("priority_classes", account.priority_classes, parse_caseless_names, list_text),
      bound("default_priority_class", account.default_priority_class, parse_caseless_name, as_it_is),
  };
  add_limits(all, "limits", account.limits);
  add_limits(all, "each_user", account.each_user);
  return all;
}

Bindings bindings_of(Member& member) {
  Bindings all{bound("weight", member.weight, parse_whole_number, number_text, 1U),
               bound("default", member.is_default, parse_switch, [](bool) { return "true"; })};
  add_limits(all, "limits", member.limits);
  return all;
}

Result<> apply_to(const Bindings& all, std::string_view word) {
  const std::size_t equals = word.find('=');
  if (equals == std::string_view::npos)
    return fail(Fault::Invalid, fmt::format("'{:.80}' has no value", word), "write KEY=VALUE, like weight=2");
  const std::string_view key = word.substr(0, equals);
  if (const auto found = std::ranges::find(all, key, &Binding::key); found != all.end())
    return found->set(trim(word.substr(equals + 1))).map_error([&](const Error& error) {
      return at(key, error);
    });
  std::vector<std::string_view> keys(all.size());
  std::ranges::transform(all, keys.begin(), &Binding::key);
  return fail(Fault::Invalid, fmt::format("'{:.80}' is not a key here", key), suggest(key, keys));
}

template <class Holder>
std::vector<std::pair<std::string, std::string>> listed(Holder holder) {
  std::vector<std::pair<std::string, std::string>> settings;
  for (Binding& binding : bindings_of(holder)) {
    if (!binding.text.empty()) settings.emplace_back(std::move(binding.key), std::move(binding.text));
  }
  return settings;
}

}  // namespace

Result<> apply_setting(Account& account, std::string_view word) {
  return apply_to(bindings_of(account), word);
}
Result<> apply_setting(Member& member, std::string_view word) { return apply_to(bindings_of(member), word); }

std::vector<std::pair<std::string, std::string>> settings_of(const Account& account) {
  return listed(account);
}
std::vector<std::pair<std::string, std::string>> settings_of(const Member& member) { return listed(member); }

Json amounts_json(const Amounts& amounts) {
  Json json = Json::object();
  for (const Amount& amount : amounts) {
    if (amount.is_share) {
      json.set(amount.resource, spoken_thousandths(amount.count * 100) + "%");
    } else if (amount.resource == kMemory) {
      json.set(amount.resource, amount.count);
    } else {
      json.set(amount.resource, amount.count % 1000 == 0 ? Json{amount.count / 1000}
                                                         : Json{static_cast<double>(amount.count) / 1000});
    }
  }
  return json;
}

Json limits_json(const Limits& limits) {
  return Json::object({
      {"running_jobs", limits.running_jobs},
      {"waiting_jobs", limits.waiting_jobs},
      {"unfinished_jobs", limits.unfinished_jobs},
      {"at_once", amounts_json(limits.at_once)},
      {"widest_job", amounts_json(limits.widest_job)},
      {"longest_job_seconds", limits.longest_job ? Json{limits.longest_job->count() / 1000} : Json{}},
  });
}

}  // namespace gangway::cli
