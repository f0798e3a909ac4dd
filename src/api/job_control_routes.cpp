// The routes that act on jobs.

#include <fmt/core.h>

#include "api/route.h"
#include "base/text.h"
#include "base/unit_syntax.h"
#include "cli/native/resubmission.h"
#include "dialect/slurm/dependency_syntax.h"
#include "dialect/slurm/signal_names.h"
#include "dialect/slurm/time_syntax.h"

namespace gangway::api {
namespace {

Json controlled_json(const Controlled& done) {
  Json failures = Json::array();
  for (const JobFailure& failure : done.failures) {
    failures.push(Json::object(
        {{"job", failure.job}, {"code", fault_code(failure.error.fault)}, {"detail", failure.error.text()}}));
  }
  return Json::object({{"count", done.count}, {"failures", failures}});
}

Result<Json> control(Call& call, const JobAction& what) {
  const Result<JobRef> ref = job_in(call);
  if (!ref) return fail(ref.error());
  Result<Controlled> done = call.client.call(ControlJobs{{.jobs = {*ref}}, what});
  if (!done) return fail(done.error());
  if (std::holds_alternative<action::Cancel>(what))
    std::erase_if(done->failures, [](const JobFailure& one) { return one.error.fault == Fault::JobEnded; });
  if (done->count > 0 || done->failures.empty()) return controlled_json(*done);
  return fail_at("job " + done->failures.front().job, done->failures.front().error);
}

template <class Action>
Result<Json> plainly(Call& call) {
  return control(call, Action{});
}

Result<Json> requeue(Call& call) { return control(call, action::Requeue{call.is_on("hold")}); }

Result<Json> send_signal(Call& call) {
  const std::string name = call.text("signal").value_or("");
  if (const auto signal = slurm::parse_signal(name))
    return control(call, action::Signal{*signal, SignalTarget::Everything});
  return fail_at("signal", {.problem = fmt::format("'{:.80}' is not a signal", name),
                            .fix = "give a name or a number, such as USR1 or 10"});
}

Result<> add_change(JobChanges& changes, const Call& call, const std::string& name,
                    const std::string& value) {
  if (name == "name") changes.name = value;
  if (name == "comment") changes.comment = value;
  if (name == "partition") changes.partitions = split_list(value);
  if (name == "account") changes.account = lower_case(value);
  if (name == "class") changes.priority_class = lower_case(value);
  if (name == "reservation") changes.reservation = value;
  if (name == "begin") return parse_time(value).map([&](Instant time) { changes.not_before = time; });
  if (name == "dependency")
    return slurm::parse_dependencies(value).map(
        [&](Dependencies all) { changes.dependencies = std::move(all); });
  if (name == "time") {
    return slurm::parse_time_limit(value)
        .or_else([&](const Error&) { return parse_duration(value); })
        .map([&](Duration limit) { changes.time_limit = limit == Duration{} ? kUnlimited : limit; });
  }
  if (name == "nice")
    return call.number(name, 0, -INT32_MAX, INT32_MAX).map([&](std::int64_t nice) { changes.nice = nice; });
  if (name == "priority")
    return call.number(name, 0, 0, UINT32_MAX).map([&](std::int64_t fixed) { changes.priority = fixed; });
  if (name == "array_throttle")
    return call.number(name, 0, 0, UINT32_MAX).map([&](std::int64_t most) { changes.array_throttle = most; });
  return {};
}

Result<Json> update(Call& call) {
  if (call.fields.empty())
    return fail(Fault::Invalid, "nothing is changed", R"(send a body such as {"time": "2h"})");
  JobChanges changes;
  for (const auto& [name, value] : call.fields) {
    Result<> added = add_change(changes, call, name, value);
    if (added) continue;
    added.error().place = name;
    return fail(added.error());
  }
  return control(call, action::Update{std::move(changes)});
}

Result<Json> cancel_matching(Call& call) {
  Result<JobFilter> filter = filter_in(call);
  if (!filter) return fail(filter.error());
  if (filter->jobs.empty() && filter->users.empty()) {
    if (filter->names.empty() && filter->states.empty() && filter->partitions.empty() &&
        filter->accounts.empty() && filter->nodes.empty())
      return fail(Fault::Invalid, "no job is named", R"(give "id", or "me": true for all your jobs)");
    filter->users = {std::to_string(call.caller.user.uid.value())};
  }
  return call.client.call(ControlJobs{*filter, action::Cancel{}}).map(controlled_json);
}

Result<Json> retry(Call& call) {
  const Result<wire::Submit> again =
      job_in(call).and_then([&](const JobRef& ref) { return cli::resubmission(call.client, ref); });
  if (!again) return fail(again.error());
  return call.client.call(*again).map([&](const Admitted& admitted) {
    return Json::object({{"id", std::to_string(number(admitted.id))},
                         {"count", std::max<std::uint64_t>(again->command.spec.array_indices.size(), 1)}});
  });
}

Route action_route(const std::string& verb, std::string summary, Result<Json> (*handle)(Call&),
                   std::vector<Field> body = {}) {
  return {"POST",       "/jobs/{job}/" + verb,
          verb + "Job", std::move(summary),
          handle,       "Controlled",
          {},           std::move(body),
          200,          true};
}

}  // namespace

std::vector<Route> job_control_routes() {
  return {
      {"POST",
       "/jobs/cancel",
       "cancelJobs",
       "Cancel the jobs that meet every condition; without id or user, only your own",
       cancel_matching,
       "Controlled",
       {},
       filter_fields(),
       200,
       true},
      {"PATCH",
       "/jobs/{job}",
       "updateJob",
       "Change a job",
       update,
       "Controlled",
       {},
       {{"name", "string", "Its name."},
        {"comment", "string", "A note to keep with it."},
        {"time", "scalar", "Its time limit, such as 2h; a bare number is minutes."},
        {"array_throttle", "integer", "The most tasks that run at once; 0 is no limit."},
        {"partition", "[string]", "While it waits: any of these partitions."},
        {"account", "string", "While it waits: the account to charge."},
        {"class", "string", "While it waits: its priority class."},
        {"reservation", "string", "While it waits: the reservation to run in."},
        {"begin", "string", "While it waits: not before this time, in ISO 8601."},
        {"dependency", "string", "While it waits: in place of its dependencies, such as afterany:12."},
        {"nice", "integer", "While it waits: how far to lower its priority."},
        {"priority", "integer", "While it waits: a fixed priority; for operators."}},
       200,
       true},
      action_route("cancel", "Cancel it; one that has ended is no error", plainly<action::Cancel>),
      action_route("signal", "Send a signal to all its processes", send_signal,
                   {{"signal", "scalar", "A name or a number, such as USR1."}}),
      action_route("hold", "Keep it from starting", plainly<action::Hold>),
      action_route("release", "Lift its hold", plainly<action::Release>),
      action_route("requeue", "Put it back in the queue", requeue, {{"hold", "boolean", "And hold it."}}),
      {"POST",
       "/jobs/{job}/retry",
       "retryJob",
       "Run what failed of it again, as a new job; for its owner",
       retry,
       "Retried",
       {},
       {},
       201},
      action_route("suspend", "Stop its processes; for operators", plainly<action::Suspend>),
      action_route("resume", "Let a suspended job go on; for operators", plainly<action::Resume>),
      action_route("top", "Put it ahead of its owner's other waiting jobs", plainly<action::MoveToTop>),
  };
}

}  // namespace gangway::api
