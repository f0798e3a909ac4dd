#include <algorithm>

#include "base/host_list.h"
#include "cli/common/job_list.h"
#include "cli/common/step_usage.h"
#include "cli/native/job_choice.h"
#include "cli/native/job_words.h"
#include "dashboard/answers.h"
#include "dialect/slurm/file_pattern.h"
#include "dialect/slurm/job_values.h"
#include "model/names.h"
#include "model/task_total.h"

namespace gangway::dashboard {
namespace {

constexpr std::size_t kMostListed = 100;

Json usage_json(const Usage& usage) {
  return Json::object({{"cpu", milliseconds(usage.user_cpu + usage.system_cpu)},
                       {"memory", std::max(usage.peak_memory, usage.peak_job_memory).count},
                       {"gpu", milliseconds(usage.gpu_time)},
                       {"gpuMemory", usage.peak_gpu_memory.count}});
}

// The store has what ended steps used, and only the nodes know of the rest.
std::optional<Usage> usage_so_far(Client& client, const Job& job) {
  constexpr std::size_t kMostNodesAsked = 64;
  const Result<wire::LocatedSteps> located = client.call(wire::LocateSteps{job.id});
  if (!located) return std::nullopt;
  Usage usage = job.run->usage;
  std::size_t asked = 0;
  for (const StartedStep& step : located->steps) {
    if ((asked += step.step.slots.size()) > kMostNodesAsked) return std::nullopt;
    const cli::Measurement measured = cli::measure_step(step, std::chrono::seconds{2});
    if (!measured.left_out.empty()) return std::nullopt;
    usage += measured.usage;
  }
  return usage;
}

Json attempt_json(const Job& job) {
  return Json::object({{"state", state_name(job.state)},
                       {"started", milliseconds(job.run->start)},
                       {"ended", milliseconds(job.outcome->end)},
                       {"nodes", fold_host_list(node_names(job.run->slots))},
                       {"backfilled", job.run->is_backfill},
                       {"note", cli::ending_text(job)}});
}

Json step_json(const Step& step) {
  return Json::object({{"id", step_id_text(step.key.step)},
                       {"name", step_name(step)},
                       {"state", state_name(step.state)},
                       {"started", milliseconds(step.start)},
                       {"ended", milliseconds(step.outcome.end)},
                       {"nodes", fold_host_list(node_names(step.slots))},
                       {"exit", step.outcome.exit.shell_code()}});
}

Json facts_json(const Job& job) {
  const bool has_files = job.kind == JobKind::Batch && (!job.array.is_set() || job.array->is_task);
  const auto file = [&](slurm::Stream stream) { return has_files ? slurm::batch_file(job, stream) : ""; };
  Bytes node_memory;
  for (const Slot& slot : job.run->slots) node_memory = std::max(node_memory, slot.resources.memory);
  return Json::object({{"submitted", milliseconds(job.submitted)},
                       {"held", job.holds.any()},
                       {"batch", job.kind == JobKind::Batch},
                       {"array", job.array.is_set() ? std::to_string(number(job.array->array)) : ""},
                       {"nodeCount", slurm::node_count(job)},
                       {"nodeMemory", node_memory.count},
                       {"priorityClass", slurm::qos_text(job)},
                       {"reservation", job.request->reservation},
                       {"dependencies", slurm::dependency_text(*job.dependencies)},
                       {"command", job.program->submit_line},
                       {"directory", job.program->work_dir},
                       {"comment", job.program->comment},
                       {"stdout", file(slurm::Stream::Output)},
                       {"stderr", file(slurm::Stream::Error)}});
}

// An array may have millions of tasks, so they are counted as they come, and a few of each state are kept.
struct Records {
  struct OfState {
    std::uint64_t tasks = 0;
    std::vector<Json> rows;
  };
  std::map<State, OfState> by_state;
  // One that waits, if any does.
  std::optional<JobView> shown;
};

Result<Records> read_records(Client& client, const JobRef& ref, const std::vector<JobView>& waiting) {
  Records records;
  const Result<> read =
      client.each_page(wire::ListHistory{.filter = {.jobs = {ref}}}, [&](wire::JobPage& page) {
        for (const JobView& stored : page.jobs) {
          Records::OfState& alike = records.by_state[stored.job.state];
          alike.tasks += task_total(stored.job);
          if (alike.rows.size() >= kMostListed) continue;
          const auto live =
              std::ranges::find(waiting, stored.job.id, [](const JobView& one) { return one.job.id; });
          const JobView& view = live != waiting.end() && live->job.state == stored.job.state ? *live : stored;
          alike.rows.push_back(job_row(Listed{view}, page.now));
          if (!records.shown || stored.job.state == State::Pending) records.shown = view;
        }
      });
  if (!read) return fail(read.error());
  return records;
}

Json tasks_json(const Records& records) {
  Json states = Json::array();
  for (const auto& [state, alike] : records.by_state)
    states.push(Json::object({{"state", state_name(state)}, {"count", alike.tasks}, {"rows", alike.rows}}));
  return states;
}

}  // namespace

Result<Json> one_job(Source& source, const Question& question) {
  Client& client = source.client();
  Result<JobRef> ref = parse_job_ref(parameter(question, "id"));
  if (!ref) return fail(Fault::UnknownJob, ref.error().text());
  ref->step.reset();
  // Only the queue knows why a job waits.
  auto waiting = cli::fetch_jobs(
      client, wire::ListJobs{.filter = {.jobs = {*ref}, .states = {State::Pending, State::Running}}});
  if (!waiting) return fail(waiting.error());
  std::erase_if(waiting->jobs, [](const JobView& view) { return view.reason == WaitReason::None; });
  const Result<Records> records = read_records(client, *ref, waiting->jobs);
  if (!records) return fail(records.error());
  if (!records->shown) return fail(cli::no_such_job(*ref));

  const Job& job = records->shown->job;
  const bool is_array = job.array.is_set() && ref->indices.size() != 1;
  Json attempts = Json::array();
  Json steps = Json::array();
  std::optional<Usage> usage;
  if (!is_array) {
    const auto past = cli::fetch_jobs(
        client, wire::ListHistory{.filter = {.jobs = {*ref}}, .with_steps = true, .all_attempts = true});
    if (!past) return fail(past.error());
    for (const JobView& attempt : past->jobs) attempts.push(attempt_json(attempt.job));
    std::size_t listed = 0;
    for (const Step& step : past->steps) {
      if (step.key.attempt == job.attempt && listed++ < kMostListed) steps.push(step_json(step));
    }
    if (has_ended(job.state) && job.run.is_set()) usage = job.outcome->usage;
    if (holds_resources(job.state) && (question.is_operator || job.user->name == question.user))
      usage = usage_so_far(client, job);
  }
  return Json::object({{"now", milliseconds(waiting->now)},
                       {"job", job_row(Listed{*records->shown}, waiting->now)},
                       {"facts", facts_json(job)},
                       {"attempts", attempts},
                       {"steps", steps},
                       {"usage", usage ? usage_json(*usage) : Json{}},
                       {"tasks", is_array ? tasks_json(*records) : Json{}}});
}

}  // namespace gangway::dashboard
