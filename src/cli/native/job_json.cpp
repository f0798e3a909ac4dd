#include "cli/native/job_json.h"

#include "cli/native/json_values.h"
#include "dialect/slurm/file_pattern.h"
#include "dialect/slurm/job_values.h"
#include "model/job_filter.h"

namespace gangway::cli {
namespace {

Json file_json(const Job& job, slurm::Stream stream) {
  const bool is_range = job.array.is_set() && !job.array->is_task;
  if (job.kind != JobKind::Batch || is_range) return nullptr;
  return slurm::batch_file(job, stream);
}

}  // namespace

Json seconds_json(Duration length) {
  if (length == kUnlimited) return nullptr;
  return std::chrono::duration<double>{length}.count();
}

Json job_json(const JobView& view, Instant now) {
  const Job& job = view.job;
  const slurm::Tres size = slurm::current_tres(job);
  const bool is_one_task = job.array.is_set() && job.array->indices.size() == 1;
  const bool waits = job.state == State::Pending;
  const bool has_exit = has_ended(job.state) && job.run.is_set();
  const ExitStatus exit = job.outcome->exit;
  return Json::object({
      {"id", is_one_task ? to_string(JobRef{job.array->array, job.array->indices}) : job_label(job)},
      {"name", job.name},
      {"user", job.user->name},
      {"state", state_name(job.state)},
      {"reason", waits || view.reason == WaitReason::UserLookup ? Json{reason_code(view.reason)} : Json{}},
      {"array_id", job.array.is_set() ? Json{std::to_string(number(job.array->array))} : Json{}},
      {"array_index", is_one_task ? Json{job.array->indices.front()} : Json{}},
      {"partition", slurm::partition_text(job)},
      {"account", text_or_null(job.terms->account)},
      {"priority_class", slurm::qos_text(job)},
      {"reservation", text_or_null(job.request->reservation)},
      {"cpus", size.resources.cpus.whole()},
      {"memory_bytes", size.resources.memory.count},
      {"gpus", size.resources.devices_of(kGpu).whole()},
      {"node_count", size.nodes},
      {"nodes", node_names(job.run->slots)},
      {"time_limit_seconds", seconds_json(job.terms->time_limit)},
      {"run_seconds", seconds_json(run_time(job, now))},
      {"submitted_at", time_json(job.submitted)},
      {"expected_start_at", time_json(waits ? view.expected_start : Instant{})},
      {"started_at", time_json(job.run->start)},
      {"ended_at", time_json(job.outcome->end)},
      {"exit_code", has_exit && exit.signal == 0 ? Json{exit.code} : Json{}},
      {"exit_signal", has_exit && exit.signal != 0 ? Json{exit.signal} : Json{}},
      {"detail", text_or_null(job.outcome->detail)},
      {"restarts", restart_count(job)},
      {"retries_left", job.rules->retries - job.retries_used},
      {"comment", text_or_null(job.program->comment)},
      {"work_dir", job.program->work_dir},
      {"stdout", file_json(job, slurm::Stream::Output)},
      {"stderr", file_json(job, slurm::Stream::Error)},
  });
}

}  // namespace gangway::cli
