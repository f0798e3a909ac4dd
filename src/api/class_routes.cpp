#include "api/class_routes.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "cli/common/policy_edit.h"
#include "cli/native/account_settings.h"
#include "cli/native/answers.h"
#include "cli/native/json_values.h"
#include "config/values.h"
#include "model/policy_syntax.h"

namespace gangway::api {
namespace {

Result<> set_of_class(PriorityClass& one, const std::string& key, const std::string& value) {
  if (key.starts_with("limits.") || key.starts_with("each_user.")) {
    // An account has the same.
    Account holder{.limits = one.limits, .each_user = one.each_user};
    return cli::apply_setting(holder, fmt::format("{}={}", key, value)).map([&] {
      one.limits = holder.limits;
      one.each_user = holder.each_user;
    });
  }
  const auto set = [&](auto member, auto parse) -> Result<> {
    one.*member = PriorityClass{}.*member;
    if (value.empty()) return {};
    auto parsed = parse(value);
    if (!parsed) return fail_at(key, parsed.error());
    one.*member = std::move(*parsed);
    return {};
  };
  if (key == "description")
    return set(&PriorityClass::description,
               [](const std::string& text) { return Result<std::string>{text}; });
  if (key == "priority") return set(&PriorityClass::priority, config::parse_rank);
  if (key == "users") return set(&PriorityClass::users, parse_access_list);
  if (key == "when_preempted") return set(&PriorityClass::when_preempted, config::parse_when_preempted);
  if (key == "billing_factor") return set(&PriorityClass::billing_factor, config::parse_factor);
  return fail(
      Fault::Invalid, fmt::format("'{:.80}' is not a key here", key),
      suggest(key, split("description priority users when_preempted billing_factor limits.KEY each_user.KEY",
                         ' ')));
}

tl::unexpected<Error> no_such_class(Call& call, std::string_view name) {
  call.status = 404;
  return fail(Fault::UnknownPriorityClass, fmt::format("there is no priority class '{:.80}'", name));
}

template <bool kIsNew>
Result<Json> change_class(Call& call) {
  const Result<std::string> name =
      parse_caseless_name(kIsNew ? call.text("name").value_or("") : call.path.front());
  if (!name) return fail_at("name", name.error());
  const Result<Pairs> settings = settings_in(call);
  if (!settings) return fail(settings.error());
  Json answer;
  const Result<> edited = cli::edit_policy(call.client, [&](cli::PolicyDraft& draft) -> Result<> {
    std::vector<PriorityClass>& all = draft.policy.priority_classes;
    PriorityClass* one = cli::find_to_edit(all, *name);
    if (kIsNew && one != nullptr)
      return fail(Fault::InUse, fmt::format("there is already a priority class '{}'", *name));
    if (!kIsNew && one == nullptr) return no_such_class(call, *name);
    if (kIsNew) one = &all.emplace_back(PriorityClass{.name = *name});
    for (const auto& [key, value] : *settings) {
      if (auto set = set_of_class(*one, key, value); !set) return set;
    }
    answer = class_json(*one);
    return {};
  });
  return edited.map([&] { return answer; });
}

Result<Json> remove_class(Call& call) {
  const std::string name = lower_case(call.path.front());
  if (name == kNormalClass) return fail(Fault::Invalid, "the normal class cannot be removed");
  const Result<> edited = cli::edit_policy(call.client, [&](cli::PolicyDraft& draft) -> Result<> {
    const auto is_named = [&](const PriorityClass& one) { return one.name == name; };
    if (std::erase_if(draft.policy.priority_classes, is_named) > 0) return {};
    return no_such_class(call, name);
  });
  return edited.map([] { return Json::object(); });
}

}  // namespace

Json class_json(const PriorityClass& one) {
  constexpr std::array<std::string_view, 4> kFates{"requeue", "suspend", "cancel", "never"};
  return Json::object(
      {{"name", one.name},
       {"description", cli::text_or_null(one.description)},
       {"priority", one.priority},
       {"users", one.users},
       {"limits", cli::limits_json(one.limits)},
       {"each_user", cli::limits_json(one.each_user)},
       {"when_preempted", one.when_preempted ? Json{kFates.at(number(*one.when_preempted))} : Json{}},
       {"billing_factor", one.billing_factor / 1000.0}});
}

std::vector<Route> class_routes() {
  const Field settings{
      "settings", "object",
      R"(By the keys of gangway.yaml, such as {"priority": 5, "each_user.running_jobs": 2}; null takes one back to its default.)"};
  return {
      {"POST",
       "/priority-classes",
       "addPriorityClass",
       "Make a priority class",
       change_class<true>,
       "PriorityClass",
       {},
       {{"name", "string", "Its name."}, settings},
       201},
      {"PATCH",
       "/priority-classes/{class}",
       "updatePriorityClass",
       "Change its settings",
       change_class<false>,
       "PriorityClass",
       {},
       {settings}},
      {"DELETE", "/priority-classes/{class}", "removePriorityClass", "Remove it", remove_class},
  };
}

}  // namespace gangway::api
