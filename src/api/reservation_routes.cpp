// The routes for reservations.

#include <fmt/core.h>

#include <array>

#include "api/route.h"
#include "base/host_list.h"
#include "cli/common/policy_edit.h"
#include "cli/native/json_values.h"
#include "model/policy_syntax.h"

namespace gangway::api {
namespace {

constexpr std::array<std::string_view, 6> kRepeats{"never",    "hourly",   "daily",
                                                   "weekdays", "weekends", "weekly"};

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

std::vector<Route> reservation_routes() {
  return {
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
