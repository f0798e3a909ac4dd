// The routes that read jobs.

#include <fmt/core.h>

#include "api/job_output.h"
#include "api/route.h"
#include "base/text.h"
#include "base/unit_syntax.h"
#include "cli/native/answers.h"
#include "cli/native/job_choice.h"
#include "cli/native/job_json.h"
#include "cli/native/json_values.h"
#include "cli/native/wait.h"
#include "dialect/pbs/job_files.h"
#include "dialect/slurm/file_pattern.h"
#include "model/names.h"
#include "os/clock.h"

namespace gangway::api {
namespace {

constexpr std::int64_t kLargestPage = 1'000'000;
constexpr std::int64_t kMostLogBytes = 1 << 20;
constexpr Duration kLongestWait = std::chrono::hours{1};

// In a listing: the id of a record, and of one that is shown as many, the index.
struct Place {
  JobId id{};
  std::optional<IndexSet::Index> index;

  static Place of(const Job& job, bool keeps_ranges) {
    const bool is_one_of_range = !keeps_ranges && job.array.is_set() && !job.array->is_task;
    return {job.id, is_one_of_range ? std::optional{job.array->indices.front()} : std::nullopt};
  }
  static Result<Place> parse(std::string_view text) {
    const std::vector<std::string_view> parts = split(text, '-');
    const auto id = parse_number<std::uint64_t>(parts.front());
    const auto index = parts.size() == 2 ? parse_number<IndexSet::Index>(parts[1]) : std::nullopt;
    if (id > 0U && (index || parts.size() == 1)) return Place{JobId{*id}, index};
    return fail_at("cursor", {.problem = fmt::format("'{:.80}' is not a cursor", text),
                              .fix = "give the last page's \"next\""});
  }
  [[nodiscard]] std::string text() const {
    return std::to_string(number(id)) + (index ? fmt::format("-{}", *index) : "");
  }
};

struct PageIsFull {};

Result<Json> list_jobs(Call& call) {
  const Result<JobFilter> filter = filter_in(call);
  if (!filter) return fail(filter.error());
  cli::JobQuery query{.filter = *filter, .all = call.is_on("all"), .ranges = call.is_on("ranges")};
  if (const auto since = call.text("since")) {
    const Result<Instant> time =
        contains(*since, 'T') ? parse_time(*since) : parse_duration(*since).map([](Duration length) {
          return length == kUnlimited ? Instant{} : os::now() - length;
        });
    if (!time) return fail_at("since", time.error());
    query.since = *time;
  }
  const Result<std::int64_t> limit = call.number("limit", -1, 1, kLargestPage);
  if (!limit) return fail(limit.error());
  const Result<Place> from = call.text("cursor") ? Place::parse(*call.text("cursor")) : Place{};
  if (!from) return fail(from.error());
  query.after = from->index ? JobId{number(from->id) - 1} : from->id;

  // Sent as they come: an array may have millions of tasks.
  Connection& out = call.connection;
  out.begin_stream(kJsonType);
  out.write(R"({"jobs":[)");
  std::int64_t count = 0;
  Place last;
  Json next;
  try {
    const Result<> listed = cli::each_job(call.client, query, [&](const JobView& view, Instant now) {
      const Job& job = view.job;
      if (job.id == from->id && (!job.array.is_set() || job.array->indices.back() <= from->index)) return;
      if (count == *limit) throw PageIsFull{};
      out.write(count++ == 0 ? "\n" : ",\n");
      out.write(cli::job_json(view, now).text());
      last = Place::of(job, query.ranges);
    });
    if (!listed) return fail(listed.error());
  } catch (const PageIsFull&) {
    next = last.text();
  }
  out.write(*limit > 0 ? fmt::format("\n],\"next\":{}}}\n", next.text()) : "\n]}\n");
  return Json{};
}

// Of an array, the first of its records that has not completed.
Result<Json> show_job(Call& call) {
  const Result<JobRef> ref = job_in(call);
  if (!ref) return fail(ref.error());
  std::optional<std::pair<JobView, Instant>> shown;
  const Result<> listed =
      cli::each_job(call.client, {.filter = {.jobs = {{ref->id, ref->indices}}}, .ranges = true},
                    [&](const JobView& view, Instant now) {
                      if (!shown || shown->first.job.state == State::Completed) shown = {view, now};
                    });
  if (!listed) return fail(listed.error());
  if (!shown) return fail(cli::no_such_job(*ref));
  return cli::job_json(shown->first, shown->second);
}

Result<Json> explain_job(Call& call) {
  return job_in(call).and_then([&](const JobRef& ref) { return cli::why_json(call.client, ref); });
}

Json step_json(const Step& step) {
  const bool is_over = has_ended(step.state);
  const Outcome& outcome = step.outcome;
  const Usage& usage = outcome.usage;
  return Json::object({
      {"id", step_id_text(step.key.step)},
      {"name", step_name(step)},
      {"state", state_name(step.state)},
      {"nodes", node_names(step.slots)},
      {"started_at", cli::time_json(step.start)},
      {"ended_at", cli::time_json(outcome.end)},
      {"exit_code", is_over && outcome.exit.signal == 0 ? Json{outcome.exit.code} : Json{}},
      {"exit_signal", is_over && outcome.exit.signal != 0 ? Json{outcome.exit.signal} : Json{}},
      {"cpu_seconds",
       is_over ? Json{std::chrono::duration<double>{usage.user_cpu + usage.system_cpu}.count()} : Json{}},
      {"peak_memory_bytes",
       is_over ? Json{std::max(usage.peak_memory, usage.peak_job_memory).count} : Json{}},
  });
}

Result<Json> list_attempts(Call& call) {
  const Result<JobRef> ref = job_in(call);
  if (!ref) return fail(ref.error());
  Connection& out = call.connection;
  out.begin_stream(kJsonType);
  bool has_any = false;
  const Result<> listed = call.client.each_page(
      wire::ListHistory{
          .filter = {.jobs = {{ref->id, ref->indices}}}, .with_steps = true, .all_attempts = true},
      [&](wire::JobPage& page) {
        for (const JobView& view : page.jobs) {
          Json steps = Json::array();
          for (const Step& step : page.steps) {
            if (step.key.job == view.job.id && step.key.attempt == view.job.attempt)
              steps.push(step_json(step));
          }
          out.write(std::exchange(has_any, true) ? ",\n" : "{\"attempts\":[\n");
          out.write(
              Json::object(
                  {{"attempt", view.job.attempt}, {"job", cli::job_json(view, page.now)}, {"steps", steps}})
                  .text());
        }
      });
  if (!listed) return fail(listed.error());
  if (!has_any) return fail(cli::no_such_job(*ref));
  out.write("\n]}\n");
  return Json{};
}

Result<Json> show_script(Call& call) {
  return job_in(call)
      .and_then([&](const JobRef& ref) { return cli::find_records(call.client, ref); })
      .and_then([&](const wire::JobPage& page) {
        const Job& job = page.jobs.front().job;
        return call.client.call(wire::FetchTexts{job.id}).map([&](const wire::JobTexts& texts) {
          std::vector<std::string> environment = split_list(texts.environment, '\0');
          return Json::object({{"script", texts.script},
                               {"arguments", job.program->arguments},
                               {"environment", environment}});
        });
      });
}

Result<Json> show_log(Call& call) {
  const std::string stream = call.text("stream").value_or("stdout");
  if (stream != "stdout" && stream != "stderr")
    return fail_at("stream", {.problem = fmt::format("'{:.80}' is not a stream", stream),
                              .fix = "use stdout or stderr"});
  const Result<std::int64_t> offset = call.number("offset", 0, -INT64_MAX, INT64_MAX);
  const Result<std::int64_t> limit = call.number("limit", kMostLogBytes, 4, kMostLogBytes);
  if (!offset || !limit) return fail((offset ? limit : offset).error());
  const Result<Job> job =
      job_in(call).and_then([&](const JobRef& ref) { return cli::job_with_output(call.client, ref); });
  if (!job) return fail(job.error());
  // Operators may change where a job writes, and so could read any file of its owner's.
  if (job->user->uid != call.caller.user.uid && !call.caller.is_superuser)
    return fail(Fault::Denied, fmt::format("only {} and root may read this job's output", job->user->name));
  if (call.caller.token->scope != TokenScope::Full)
    return fail(Fault::Denied, "a read-only token does not read output",
                "use one that was made without --read-only");

  const slurm::Stream wanted = stream == "stdout" ? slurm::Stream::Output : slurm::Stream::Error;
  const std::string path = slurm::batch_file(*job, wanted);
  // It outlasts the job if it could not be moved into place.
  const std::string spool = pbs::spool_file(*job, wanted);
  const Result<Actor> owner = actor_for(call.client, *job->user);
  if (!owner) return fail(owner.error());
  Result<FilePart> part = read_as(*owner, spool.empty() ? path : spool, *offset, *limit);
  if (!part && !spool.empty()) part = read_as(*owner, path, *offset, *limit);
  if (!part && part.error().fault == Fault::Invalid) call.status = 404;
  if (!part) return fail(part.error());
  const std::int64_t next = part->offset + static_cast<std::int64_t>(part->bytes.size());
  return Json::object({{"path", path},
                       {"size", part->size},
                       {"offset", part->offset},
                       {"next_offset", next},
                       {"text", part->bytes},
                       {"finished", has_ended(job->state) && next >= part->size}});
}

Result<Json> await_job(Call& call) {
  const Result<JobRef> ref = job_in(call);
  if (!ref) return fail(ref.error());
  const Result<Duration> timeout = call.length("timeout", std::chrono::minutes{1});
  if (!timeout) return fail(timeout.error());
  if (*timeout > kLongestWait)
    return fail_at("timeout", {.problem = "it is over an hour", .fix = "ask again after each hour"});
  if (auto sent = call.client.send(wire::AwaitJob{*ref}); !sent) return fail(sent.error());
  // A job that has ended gets the moment that it takes to say so.
  constexpr Duration kSlice = std::chrono::seconds{1};
  const Duration deadline = os::monotonic_now() + std::max(*timeout, kSlice);
  while (!cli::await_answer(call.client, std::min(deadline, os::monotonic_now() + kSlice))) {
    if (call.connection.client_has_gone()) throw ClientGone{};
    if (os::monotonic_now() >= deadline)
      return Json::object({{"ended", false}, {"total", nullptr}, {"failed", nullptr}, {"job", nullptr}});
  }
  return call.client.receive<wire::Ending>().map([](const wire::Ending& ending) {
    return Json::object({{"ended", true},
                         {"total", ending.total},
                         {"failed", ending.failed},
                         {"job", cli::job_json({.job = ending.worst}, os::now())}});
  });
}

}  // namespace

std::vector<Route> job_routes() {
  std::vector<Field> listing = filter_fields();
  listing.insert(listing.end(),
                 {{"all", "boolean", "Also the jobs that have ended."},
                  {"since", "string", "Also those that ended this recently, such as 2h, or since this time."},
                  {"ranges", "boolean", "Keep an array's tasks that have not started as one entry."},
                  {"limit", "integer", "The most jobs in the answer, which then has \"next\"."},
                  {"cursor", "string", "The \"next\" of the page before."}});
  return {
      {"GET", "/jobs", "listJobs", "List jobs, as `gangway jobs --json` does", list_jobs, "Jobs", listing},
      {"GET", "/jobs/{job}", "getJob", "One job or task; of an array, the first part that has not completed",
       show_job, "Job"},
      {"GET", "/jobs/{job}/why", "explainJob", "Why it waits, as `gangway why --json` says", explain_job,
       "Why"},
      {"GET", "/jobs/{job}/attempts", "listAttempts", "Each of its runs, with their steps", list_attempts,
       "Attempts"},
      {"GET", "/jobs/{job}/script", "getScript", "Its script and environment; for its owner and operators",
       show_script, "Script"},
      {"GET",
       "/jobs/{job}/logs",
       "getLogs",
       "A part of its output; for its owner and root",
       show_log,
       "Log",
       {{"stream", "string", "stdout (the default) or stderr."},
        {"offset", "integer", "In bytes; a negative one counts from the end."},
        {"limit", "integer", "The most bytes, up to 1 MiB."}}},
      {"GET",
       "/jobs/{job}/wait",
       "awaitJob",
       "Answer when it has ended, or after the timeout",
       await_job,
       "Ending",
       {{"timeout", "string", "Such as 90s; a minute unless given, and an hour at most."}}},
  };
}

}  // namespace gangway::api
