// The routes that submit jobs.

#include <fmt/core.h>

#include "api/batch_needs.h"
#include "api/job_maker.h"
#include "api/route.h"
#include "base/text.h"
#include "cli/native/json_values.h"

namespace gangway::api {
namespace {

using Kind = Value::Kind;

constexpr std::size_t kMostJobs = 20'000;

Result<JobId> send_all(Call& call, wire::SubmitAll all) {
  all.fingerprint = call.fingerprint;
  const Result<wire::AdmittedAll> admitted = call.client.call(std::move(all));
  if (!admitted) return fail(admitted.error());
  if (admitted->fingerprint == call.fingerprint) return admitted->first;
  call.status = 422;
  return fail(Fault::InUse, "this Idempotency-Key was used for a request with another body",
              "make a new key for each new request");
}

Result<Json> submit_one(Call& call) {
  const Value no_defaults;
  wire::SubmitAll all;
  Result<Actor> actor = actor_for(call.client, call.caller.user);
  if (!actor) return fail(actor.error());
  JobMaker maker{call, std::move(*actor), no_defaults};
  if (auto added = maker.add(call.body, all); !added) return fail(added.error());
  if (call.is_on("dry_run")) {
    const auto [script, environment] = all.texts_of_jobs.front();
    call.client.set_key_stem({});
    return call.client
        .call(wire::Submit{
            {std::move(all.command.jobs.front().spec), true}, all.texts[script], all.texts[environment]})
        .map([&](const Admitted& admitted) {
          call.status = 200;
          return Json::object({{"expected_start_at", cli::time_json(admitted.expected_start)},
                               {"partition", cli::text_or_null(admitted.partition)},
                               {"nodes", node_names(admitted.slots)}});
        });
  }
  Result<JobId> id = send_all(call, std::move(all));
  if (!id && id.error().place == "0") id.error().place.clear();
  return id.map([&](JobId made) {
    call.connection.add_header("Location", fmt::format("{}/jobs/{}", kApiRoot, number(made)));
    Json answer = Json::object({{"id", std::to_string(number(made))}});
    maker.add_warnings(answer);
    return answer;
  });
}

Result<wire::SubmitAll> batch_of(JobMaker& maker, const std::vector<Value>& jobs, Graph graph,
                                 const std::vector<std::size_t>& order) {
  wire::SubmitAll all;
  all.command.jobs.reserve(jobs.size());
  std::vector<std::size_t> turns(jobs.size());
  for (const std::size_t place : order) {
    turns[place] = all.command.jobs.size();
    if (jobs[place].find("dry_run") != nullptr)
      return fail_at(place_of_job(place), {.problem = "a batch has no dry_run"});
    if (auto added = maker.add(jobs[place], all); !added) return fail_at(place_of_job(place), added.error());
    if (graph[place].empty()) continue;
    SubmitJobs::Entry& entry = all.command.jobs.back();
    if (entry.spec.dependencies.any_is_enough)
      return fail_at(place_of_job(place),
                     {.problem = "it has both needs, and a dependency of which any part is enough"});
    // It would otherwise wait for ever, and so would whatever needs it.
    entry.spec.rules.cancel_if_dependency_fails = true;
    entry.on_earlier = std::move(graph[place]);
    for (Dependency& term : entry.on_earlier) term.target = JobId{turns[number(term.target)]};
  }
  return all;
}

Result<Json> submit_batch(Call& call) {
  const Value* list = call.body.find("jobs");
  if (list == nullptr || list->kind != Kind::List || list->parts.empty())
    return fail_at("jobs", {.problem = "it is not a list of jobs"});
  const std::vector<Value>& jobs = list->parts;
  if (jobs.size() > kMostJobs)
    return fail(Fault::TooLarge,
                fmt::format("the batch has {} jobs, and the most is {}", jobs.size(), kMostJobs),
                "send several");
  Result<Graph> graph = graph_of(jobs);
  const Result<std::vector<std::size_t>> order = graph.and_then(order_of);
  if (!order) return fail(order.error());
  const Value no_defaults{Kind::Object};
  const Value& defaults = call.body.find("defaults") != nullptr ? *call.body.find("defaults") : no_defaults;
  if (defaults.kind != Kind::Object || defaults.find("ref") != nullptr || defaults.find("needs") != nullptr ||
      defaults.find("dry_run") != nullptr)
    return fail_at("defaults",
                   {.problem = "it is an object with a job's members, but for ref, needs and dry_run"});
  Result<Actor> actor = actor_for(call.client, call.caller.user);
  if (!actor) return fail(actor.error());
  JobMaker maker{call, std::move(*actor), defaults};
  Result<wire::SubmitAll> all = batch_of(maker, jobs, std::move(*graph), *order);
  if (!all) return fail(all.error());
  Result<JobId> first = send_all(call, std::move(*all));
  if (!first) {
    if (const auto turn = parse_number<std::size_t>(first.error().place))
      first.error().place = place_of_job(order->at(*turn));
    return fail(first.error());
  }
  std::vector<Json> made(jobs.size());
  for (std::size_t turn = 0; turn < jobs.size(); ++turn) {
    const Value* ref = jobs[(*order)[turn]].find("ref");
    made[(*order)[turn]] = Json::object(
        {{"id", std::to_string(number(*first) + turn)}, {"ref", ref != nullptr ? Json{ref->text} : Json{}}});
  }
  Json answer = Json::object({{"jobs", made}});
  maker.add_warnings(answer);
  return answer;
}

}  // namespace

std::vector<Route> submission_routes() {
  std::vector<Field> one = job_fields();
  one.push_back(
      {"dry_run", "boolean", "Submit nothing: check it, and answer 200 with when and where it would start."});
  return {
      {"POST", "/jobs", "submitJob", "Submit a job or an array", submit_one, "Submitted", {}, one, 201, true},
      {"POST",
       "/batches",
       "submitBatch",
       "Submit up to 20,000 jobs, which may need one another: all of them, or none",
       submit_batch,
       "SubmittedBatch",
       {},
       {{"jobs", "[BatchJob]", "In any order."},
        {"defaults", "BatchJob", "For each job that does not have the member."}},
       201,
       true}};
}

}  // namespace gangway::api
