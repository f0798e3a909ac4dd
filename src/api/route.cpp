#include "api/route.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/unit_syntax.h"
#include "cli/common/options.h"
#include "cli/native/job_choice.h"
#include "config/values.h"
#include "model/policy_syntax.h"

namespace gangway::api {

const std::vector<Route>& routes() {
  static const std::vector<Route> kRoutes = [] {
    std::vector<Route> all;
    for (const auto more :
         {submission_routes, job_routes, job_control_routes, node_routes, cluster_routes, account_routes,
          class_routes, reservation_routes, report_routes, watching_routes, access_routes}) {
      std::ranges::move(more(), std::back_inserter(all));
    }
    return all;
  }();
  return kRoutes;
}

bool Call::is_on(std::string_view name, bool usual) const {
  const std::optional<std::string> given = text(name);
  return given ? *given == "true" : usual;
}

Result<std::int64_t> Call::number(std::string_view name, std::int64_t usual, std::int64_t least,
                                  std::int64_t most) const {
  const std::optional<std::string> given = text(name);
  if (!given) return usual;
  if (const auto value = parse_number<std::int64_t>(*given); value && *value >= least && *value <= most)
    return *value;
  return fail_at(
      name, {.problem = fmt::format("'{:.80}' is not a whole number from {} to {}", *given, least, most)});
}

Result<Duration> Call::length(std::string_view name, Duration usual) const {
  const std::optional<std::string> given = text(name);
  const Result<Duration> parsed = given ? parse_duration(*given) : usual;
  return parsed ? parsed : fail_at(name, parsed.error());
}

std::vector<Field> filter_fields() {
  return {{"id", "[string]", "Jobs, arrays or tasks, such as 12 or 12_3."},
          {"me", "boolean", "Only your own jobs."},
          {"user", "[string]", "Only these users' jobs."},
          {"name", "string", "Only jobs with this name."},
          {"state", "[string]", "Only jobs in these states, such as pending or failed."},
          {"partition", "[string]", "Only jobs in these partitions."},
          {"account", "[string]", "Only jobs of these accounts."},
          {"node", "[string]", "Only jobs on these nodes; n[1-4] names four."}};
}

Result<JobFilter> filter_in(const Call& call) {
  JobFilter filter;
  for (const auto& [name, value] : call.fields) {
    Result<> chosen;
    if (name == "id") {
      chosen = cli::parse_job_refs({value}).map([&](const std::vector<JobRef>& refs) {
        filter.jobs.insert(filter.jobs.end(), refs.begin(), refs.end());
      });
    } else if (name == "me" && value == "true") {
      filter.users.push_back(std::to_string(call.caller.user.uid.value()));
    } else if (name == "account") {
      const std::vector<std::string> accounts = split_list(lower_case(value));
      filter.accounts.insert(filter.accounts.end(), accounts.begin(), accounts.end());
      if (accounts.empty()) chosen = fail(Fault::Invalid, "the value is empty", "give one, or leave it out");
    }
    if (name == "user") chosen = cli::choose_users(filter, value);
    if (name == "name") chosen = cli::choose_name(filter, value);
    if (name == "state") chosen = cli::choose_states(filter, value);
    if (name == "partition") chosen = cli::choose_partitions(filter, value);
    if (name == "node") chosen = cli::choose_nodes(filter, value);
    if (chosen) continue;
    chosen.error().place = name;
    return fail(chosen.error());
  }
  return filter;
}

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

Result<JobRef> job_in(const Call& call) { return parse_job_ref(call.path.front()); }

Result<Instant> parse_time(std::string_view text) {
  std::string whole{text};
  const std::size_t zone = whole.find_last_of("Z+-");
  const std::size_t clock = whole.find('T');
  if (clock == std::string::npos || zone == std::string::npos || zone < clock) {
    return fail(Fault::Invalid, fmt::format("'{:.80}' is not a time with its zone", text),
                "write it like 2030-01-31T09:00:00Z");
  }
  if (const std::size_t point = whole.find('.'); point < zone) whole.erase(point, zone - point);
  return config::parse_moment(whole, {});
}

tl::unexpected<Error> fail_at(std::string_view place, Error error) {
  return fail(cli::at(place, std::move(error)));
}

tl::unexpected<Error> unknown_field(std::string_view name, const std::vector<Field>& known) {
  std::vector<std::string_view> names(known.size());
  std::ranges::transform(known, names.begin(),
                         [](const Field& field) { return std::string_view{field.name}; });
  return fail(Fault::Invalid, fmt::format("'{:.80}' is not known here", name),
              names.empty() ? "leave it out" : suggest(name, names));
}

std::string_view fault_code(Fault fault) {
  using enum Fault;
  static const std::vector<std::pair<Fault, std::string_view>> kCodes{
      {Invalid, "invalid"},
      {System, "system"},
      {Denied, "denied"},
      {TooLarge, "too_large"},
      {Unreachable, "unreachable"},
      {StoreFull, "store_full"},
      {UnknownJob, "unknown_job"},
      {UnknownStep, "unknown_step"},
      {UnknownNode, "unknown_node"},
      {UnknownPartition, "unknown_partition"},
      {UnknownAccount, "unknown_account"},
      {UnknownPriorityClass, "unknown_priority_class"},
      {UnknownReservation, "unknown_reservation"},
      {UnknownDevice, "unknown_device"},
      {UnknownPool, "unknown_pool"},
      {BadConstraint, "bad_constraint"},
      {BadArray, "bad_array"},
      {BadDependency, "bad_dependency"},
      {CircularDependency, "circular_dependency"},
      {TooManyCpusPerNode, "too_many_cpus_per_node"},
      {TooMuchMemoryPerNode, "too_much_memory_per_node"},
      {TooManyNodes, "too_many_nodes"},
      {TooManyCpus, "too_many_cpus"},
      {Unsatisfiable, "unsatisfiable"},
      {TimeLimitTooLong, "time_limit_too_long"},
      {PartitionClosed, "partition_closed"},
      {Busy, "busy"},
      {JobPending, "job_pending"},
      {JobNotPending, "job_not_pending"},
      {JobNotSuspended, "job_not_suspended"},
      {JobEnded, "job_ended"},
      {NotRequeueable, "not_requeueable"},
      {OverLimit, "over_limit"},
      {PartitionDenied, "partition_denied"},
      {ReservationDenied, "reservation_denied"},
      {InUse, "in_use"},
      {Stale, "stale"},
      {BadToken, "bad_token"},
      {SiteRule, "site_rule"},
      {Unavailable, "unavailable"}};
  const auto found = std::ranges::find(kCodes, fault, &std::pair<Fault, std::string_view>::first);
  return found == kCodes.end() ? "refused" : found->second;
}

}  // namespace gangway::api
