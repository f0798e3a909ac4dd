// The routes for the cluster as a whole, its accounts and its reservations.

#include <fmt/core.h>

#include <array>

#include "api/route.h"
#include "base/host_list.h"
#include "base/text.h"
#include "cli/common/policy_edit.h"
#include "cli/native/account_settings.h"
#include "cli/native/answers.h"
#include "cli/native/job_words.h"
#include "config/values.h"
#include "model/policy_syntax.h"

namespace gangway::api {
namespace {

using Words = std::vector<std::string>;

constexpr std::array<std::string_view, 4> kPartitionStates{"up", "down", "draining", "inactive"};
constexpr std::array<std::string_view, 6> kRepeats{"never",    "hourly",   "daily",
                                                   "weekdays", "weekends", "weekly"};

Json seconds_json(Duration length) {
  return length == kUnlimited ? Json{} : Json{std::chrono::duration<double>{length}.count()};
}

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

Result<Json> show_cluster(Call& call) {
  const auto info = call.client.call(wire::DescribeCluster{.with_nodes = false});
  if (!info) return fail(info.error());
  const Policy policy = cli::with_built_ins(info->cluster.policy);
  Json partitions = Json::array();
  for (const Partition& one : policy.partitions) {
    partitions.push(
        Json::object({{"name", one.name},
                      {"state", kPartitionStates.at(number(one.state))},
                      {"default", one.is_default},
                      {"nodes", cli::text_or_null(fold_host_list(one.nodes))},
                      {"tier", one.tier},
                      {"default_time_seconds", seconds_json(one.default_time.value_or(one.max_time))},
                      {"max_time_seconds", seconds_json(one.max_time)},
                      {"limits", cli::limits_json(one.limits)},
                      {"each_user", cli::limits_json(one.each_user)}}));
  }
  Json classes = Json::array();
  for (const PriorityClass& one : policy.priority_classes) classes.push(class_json(one));
  Json pools = Json::array();
  for (const PoolCount& pool : policy.pools) {
    const PoolCount* used = find_named(info->cluster.pools_in_use, pool.name);
    pools.push(Json::object(
        {{"name", pool.name}, {"count", pool.count}, {"in_use", used != nullptr ? used->count : 0}}));
  }
  return Json::object({{"name", policy.cluster_name},
                       {"version", info->controller_version},
                       {"controller_host", info->controller_host},
                       {"started_at", cli::time_json(info->controller_started)},
                       {"now", cli::time_json(info->now)},
                       {"partitions", partitions},
                       {"priority_classes", classes},
                       {"pools", pools}});
}

Result<Json> reload(Call& call) {
  return call.client.call(wire::Reload{}).map([](Done) { return Json::object(); });
}

Result<Json> list_accounts(Call& call) {
  return cli::accounts_json(call.client, {}).map([](const std::vector<Json>& all) {
    return Json::object({{"accounts", all}});
  });
}

Result<Json> account_named(Call& call, const std::string& name) {
  return cli::accounts_json(call.client, {lower_case(name)}).map([](const std::vector<Json>& all) {
    return all.at(0);
  });
}

Result<Json> show_account(Call& call) { return account_named(call, call.path.front()); }

// A null is an empty value.
Result<Pairs> settings_in(const Call& call) {
  Pairs pairs;
  const Value* settings = call.body.find("settings");
  if (settings == nullptr) return pairs;
  if (settings->kind != Value::Kind::Object) return fail_at("settings", {.problem = "it is not an object"});
  for (const Value& one : settings->parts) {
    const Result<std::string> value = one.kind == Value::Kind::Null ? "" : one.flat();
    if (!value) return fail_at(one.key, value.error());
    pairs.emplace_back(one.key, *value);
  }
  return pairs;
}

// Gives KEY=VALUE for each of the body's settings to `gangway account VERB WORDS...`.
Result<Json> change_account(Call& call, std::string_view verb, Words words) {
  const Result<Pairs> settings = settings_in(call);
  if (!settings) return fail(settings.error());
  for (const auto& [key, value] : *settings) words.push_back(fmt::format("{}={}", key, value));
  return cli::change_accounts(call.client, verb, words).and_then([&] {
    return verb == "remove" ? Json::object() : account_named(call, words.front());
  });
}

Result<Json> add_account(Call& call) { return change_account(call, "add", {call.text("name").value_or("")}); }
Result<Json> set_account(Call& call) { return change_account(call, "set", call.path); }
Result<Json> remove_account(Call& call) { return change_account(call, "remove", call.path); }
Result<Json> put_member(Call& call) {
  return change_account(call, "members", {call.path[0], "add", call.path[1]});
}
Result<Json> remove_member(Call& call) {
  return change_account(call, "members", {call.path[0], "remove", call.path[1]});
}

Result<std::vector<Json>> reservations_json(Call& call, const std::optional<std::string>& name) {
  const auto info = call.client.call(wire::DescribeCluster{.with_nodes = false});
  if (!info) return fail(info.error());
  std::vector<Json> all;
  for (const Reservation& one : info->cluster.policy.reservations) {
    const std::optional<Window> window = window_at(one, info->now, info->cluster.policy.zone);
    if (!window || name.value_or(one.name) != one.name) continue;
    all.push_back(Json::object({{"name", one.name},
                                {"start_at", cli::time_json(window->start)},
                                {"end_at", cli::time_json(window->end)},
                                {"repeat", kRepeats.at(number(one.recurrence))},
                                {"nodes", cli::text_or_null(fold_host_list(one.nodes))},
                                {"users", one.users},
                                {"accounts", one.accounts},
                                {"maintenance", one.is_maintenance},
                                {"description", cli::text_or_null(one.description)}}));
  }
  return all;
}

Result<Json> list_reservations(Call& call) {
  return reservations_json(call, std::nullopt).map([](const std::vector<Json>& all) {
    return Json::object({{"reservations", all}});
  });
}

template <class T>
Result<> store_in(T& member, Result<T> value) {
  return value.map([&](T& parsed) { member = std::move(parsed); });
}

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

Result<> set_member(Reservation& made, const Call& call, const std::string& key, const std::string& value) {
  if (key == "name") return store_in(made.name, parse_name(value));
  if (key == "start") return store_in(made.start, parse_time(value));
  if (key == "length") return store_in(made.length, call.length(key, {}));
  if (key == "users") return store_in(made.users, parse_access_list(value));
  if (key == "accounts") return store_in(made.accounts, parse_caseless_names(value));
  if (key == "nodes" && value.empty())
    return fail(Fault::Invalid, "no node is named", "write ALL for every node");
  if (key == "nodes" && value != "ALL") return store_in(made.nodes, expand_host_list(value));
  if (key == "node_count")
    return call.number(key, 0, 1, UINT32_MAX).map([&](std::int64_t count) { made.node_count = count; });
  if (key == "repeat") {
    return parse_choice(value, "a way to repeat", {kRepeats.begin(), kRepeats.end()})
        .map([&](std::size_t place) { made.recurrence = static_cast<Recurrence>(place); });
  }
  if (key == "partition") made.partition = value;
  if (key == "description") made.description = value;
  return {};
}

Result<Json> add_reservation(Call& call) {
  // A member left out by mistake would take the whole cluster, or take it for good.
  if (!call.text("name") || !call.text("length") ||
      !(call.text("nodes") || call.text("node_count") || call.text("partition")))
    return fail(Fault::Invalid,
                "a reservation needs a name, a length, and nodes, a node_count or a partition");
  Reservation made{.is_maintenance = call.is_on("maintenance")};
  for (const auto& [key, value] : call.fields) {
    Result<> set = set_member(made, call, key, value);
    if (set) continue;
    set.error().place = key;
    return fail(set.error());
  }
  const Result<> edited = cli::edit_policy(call.client, [&](cli::PolicyDraft& draft) -> Result<> {
    if (find_named(draft.policy.reservations, made.name) != nullptr)
      return fail(Fault::InUse, fmt::format("there is already a reservation '{}'", made.name));
    if (!call.text("start")) made.start = draft.info.now;
    draft.policy.reservations.push_back(made);
    draft.ignore_jobs = call.is_on("ignore_jobs");
    return {};
  });
  return edited.and_then([&] { return reservations_json(call, made.name); })
      .and_then([](const std::vector<Json>& all) -> Result<Json> {
        if (all.empty()) return fail(Fault::Stale, "it was made, and is already over or removed");
        return all.front();
      });
}

Result<Json> remove_reservation(Call& call) {
  const std::string& name = call.path.front();
  const Result<> edited = cli::edit_policy(call.client, [&](cli::PolicyDraft& draft) -> Result<> {
    if (std::erase_if(draft.policy.reservations, [&](const Reservation& one) { return one.name == name; }) >
        0)
      return {};
    return fail(Fault::UnknownReservation, fmt::format("there is no reservation '{:.80}'", name));
  });
  return edited.map([] { return Json::object(); });
}

}  // namespace

std::vector<Route> policy_routes() {
  const Field settings{
      "settings", "object",
      R"(By the keys of `gangway account`, such as {"weight": 2, "limits.at_once": "cpus=64"}; null takes one back to its default.)"};
  const Field class_settings{
      "settings", "object",
      R"(By the keys of gangway.yaml, such as {"priority": 5, "each_user.running_jobs": 2}; null takes one back to its default.)"};
  return {
      {"GET", "/cluster", "getCluster", "The cluster, with its partitions, priority classes and pools",
       show_cluster, "Cluster"},
      {"POST", "/cluster/reload", "reloadCluster", "Read gangway.yaml again; for operators", reload},
      {"GET", "/accounts", "listAccounts", "The account tree, as `gangway account --json` has it",
       list_accounts, "Accounts"},
      {"POST",
       "/accounts",
       "addAccount",
       "Make an account",
       add_account,
       "Account",
       {},
       {{"name", "string", "Its name."}, settings},
       201},
      {"GET", "/accounts/{account}", "getAccount", "One account", show_account, "Account"},
      {"PATCH",
       "/accounts/{account}",
       "updateAccount",
       "Change its settings",
       set_account,
       "Account",
       {},
       {settings}},
      {"DELETE", "/accounts/{account}", "removeAccount", "Remove it; its usage is kept", remove_account},
      {"PUT",
       "/accounts/{account}/members/{user}",
       "putMember",
       "Add a member, or change one's settings",
       put_member,
       "Account",
       {},
       {settings}},
      {"DELETE", "/accounts/{account}/members/{user}", "removeMember", "Remove a member", remove_member,
       "Account"},
      {"POST",
       "/priority-classes",
       "addPriorityClass",
       "Make a priority class",
       change_class<true>,
       "PriorityClass",
       {},
       {{"name", "string", "Its name."}, class_settings},
       201},
      {"PATCH",
       "/priority-classes/{class}",
       "updatePriorityClass",
       "Change its settings",
       change_class<false>,
       "PriorityClass",
       {},
       {class_settings}},
      {"DELETE", "/priority-classes/{class}", "removePriorityClass", "Remove it", remove_class},
      {"GET", "/reservations", "listReservations", "Each reservation's present or next time",
       list_reservations, "Reservations"},
      {"POST",
       "/reservations",
       "addReservation",
       "Reserve whole nodes",
       add_reservation,
       "Reservation",
       {},
       {{"name", "string", "Its name."},
        {"start", "string", "In ISO 8601; now unless given."},
        {"length", "string", "Such as 8h, or unlimited."},
        {"repeat", "string", "never, hourly, daily, weekdays, weekends or weekly."},
        {"nodes", "[string]", "Such as n[1-4], or ALL."},
        {"node_count", "integer", "So many nodes, which Gangway picks."},
        {"partition", "string", "The nodes of this partition, or node_count of them."},
        {"users", "[string]", "Who may run in it."},
        {"accounts", "[string]", "Whose jobs may run in it."},
        {"maintenance", "boolean", "It may overlap running jobs and other reservations."},
        {"ignore_jobs", "boolean", "It may begin before running jobs' limits end."},
        {"description", "string", "What it is for."}},
       201},
      {"DELETE", "/reservations/{reservation}", "removeReservation", "Remove it", remove_reservation},
  };
}

}  // namespace gangway::api
