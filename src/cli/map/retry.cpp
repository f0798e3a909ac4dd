#include "model/retry.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/spoken.h"
#include "cli/common/terminal.h"
#include "cli/map/commands.h"
#include "cli/map/find_map.h"
#include "cli/map/run.h"
#include "cli/native/resubmission.h"
#include "cli/slurm/srun_run.h"
#include "os/files.h"

namespace gangway::cli::map {
namespace {

constexpr std::string_view kCommand = "gangway retry";

void say(std::string_view text) { print_error(fmt::format("{}: {}", kCommand, text)); }

// Tasks that ran in somebody's batch job keep to its terms when they get a job of their own.
void inherit_terms(Request& request, const Job& job) {
  if (request.partitions.empty()) request.partitions = job.request->partitions;
  if (request.account.empty()) request.account = job.request->account;
  if (request.priority_class.empty()) request.priority_class = job.request->priority_class;
  if (!request.time_limit) request.time_limit = job.request->time_limit;
  std::string& constraint = request.groups.front().constraint;
  if (constraint.empty() && !job.request->groups.empty()) constraint = job.request->groups.front().constraint;
}

// The plan's paths are from where the map was started, and these are from here.
Result<> add_options(Plan& plan, const std::vector<TypedOption>& options) {
  const Result<std::string> here = os::current_directory();
  if (!here) return fail(here.error());
  for (TypedOption option : options) {
    if (option.name == "chdir" || (option.name == "joblog" && !option.value.empty() && option.value != "-")) {
      const bool has_sign = option.name == "joblog" && option.value.starts_with('+');
      option.value = os::absolute_path(option.value.substr(has_sign ? 1 : 0), *here);
    }
    plan.options.push_back(std::move(option));
  }
  return {};
}

Result<int> retry_map(const FoundMap& map, const Typed& typed, bool dry_run) {
  Record record;
  Result<Plan> plan = record.open(map.record, true);
  if (!plan) return fail(plan.error());
  Result<Settings> settings = add_options(*plan, typed.options).and_then([&] { return settings_of(*plan); });
  if (!settings) return fail(settings.error());
  if (!map.job.program->record.find(kMapKey)) inherit_terms(settings->job.spec.request, map.job);
  Backlog backlog{record, nullptr};
  if (auto read = backlog.leave_out_ended(true); !read) return fail(read.error());
  if (dry_run) return print_backlog(*plan, record, backlog).map([] { return 0; });
  if (backlog.total() == 0 && backlog.is_whole()) {
    say(fmt::format("all of map {} has completed", map.label));
    return 0;
  }
  // What was changed for this retry holds for the next too.
  if (auto kept = record.replace_plan(*plan); !kept) return fail(kept.error());
  return run_tasks(*settings, *plan, record, backlog, true);
}

Result<> change_job(submit::Settings& job, const std::vector<TypedOption>& options) {
  Settings settings;
  settings.job = std::move(job);
  for (const TypedOption& option : options) {
    if (!is_job_option(option.name) && option.name != "script" && !option.name.starts_with("dry"))
      return fail(Fault::Invalid, fmt::format("--{} is for maps, and this is a batch job", option.name),
                  "leave it out");
    if (option.name == "name")
      return fail(Fault::Invalid, "a retry keeps its job's name, by which the next finds it",
                  "leave out --name");
    Group& group = settings.job.spec.request.groups.front();
    if (option.name == "mem") group.memory_per_cpu = group.memory_per_gpu = group.per_task.memory = {};
    if (option.name == "gpus") group.per_task.devices = group.per_node.devices = {};
  }
  const Result<> applied = apply_options(options, settings);
  job = std::move(settings.job);
  std::string& work_dir = job.spec.program.work_dir;
  work_dir = os::absolute_path(work_dir, os::current_directory().value_or("/"));
  return applied;
}

Result<int> retry_batch_job(Client& client, const JobRef& ref, const Job& named, const Typed& typed,
                            bool dry_run) {
  Result<wire::Submit> call = resubmission(client, ref);
  if (!call && call.error().fault == Fault::JobEnded) {
    say(call.error().text());
    return 0;
  }
  if (!call) return fail(call.error());
  submit::Settings job{.spec = std::move(call->command.spec)};
  if (auto changed = change_job(job, typed.options); !changed) return fail(changed.error());
  const IndexSet indices = job.spec.array_indices;
  call->command = {.spec = std::move(job.spec), .dry_run = dry_run};
  call->environment = job.variables.over(call->environment);
  const Result<Admitted> admitted = client.call(std::move(*call));
  if (!admitted) return fail(admitted.error());
  if (dry_run) {
    print_line(to_string(JobRef{submission_id(named), indices}));
    return 0;
  }
  if (!indices.empty()) {
    advise(kCommand,
           fmt::format("job {} runs {} again: {:.200}", number(admitted->id),
                       counted(static_cast<std::int64_t>(indices.size()), "task"), indices.to_string()));
  }
  print_line(std::to_string(number(admitted->id)));
  return 0;
}

Result<int> retry(int argc, char** argv) {
  const Result<Typed> typed = scan_retry(argc, argv);
  if (!typed) return fail(typed.error());
  Settings asked;
  if (auto applied = apply_options(typed->options, asked); !applied) return fail(applied.error());
  if (asked.help) {
    print(retry_help());
    return 0;
  }
  const Result<JobRef> ref = one_job_in(typed->operands);
  if (!ref) return fail(ref.error());
  Client client;
  const Result<Job> job = find_own_job(client, *ref);
  if (!job) {
    const bool is_of_map =
        !ref->indices.empty() &&
        find_own_job(client, {ref->id})
            .map([](const Job& whole) { return whole.program->record.find(kMapKey).has_value(); })
            .value_or(false);
    if (!is_of_map) return fail(job.error());
    return fail(Fault::Invalid, "a map's tasks are retried together",
                fmt::format("write gangway retry {}", number(ref->id)));
  }
  const bool is_script = asked.reruns_script || (job->array.is_set() && !ref->step);
  const auto maps = is_script ? std::vector<FoundMap>{} : maps_in(client, *ref, *job);
  if (!maps) return fail(maps.error());
  if (maps->empty() && ref->step)
    return fail(Fault::UnknownStep, fmt::format("{} is not a map", to_string(*ref)), "name a whole job");
  if (maps->empty()) return retry_batch_job(client, *ref, *job, *typed, asked.dry_run);

  int worst = 0;
  for (const FoundMap& map : *maps) {
    const Result<int> status = retry_map(map, *typed, asked.dry_run);
    if (!status || *status > 128) return status;
    worst = std::max(worst, *status);
  }
  if (job->kind == JobKind::Batch && !ref->step && has_ended(job->state) && job->state != State::Completed)
    say(fmt::format("the rest of job {0}'s script was not run; `gangway retry --script {0}` runs all of it",
                    to_string(*ref)));
  return worst;
}

}  // namespace

int retry_main(int argc, char** argv) {
  fill_closed_streams();
  const Result<int> status = retry(argc, argv);
  if (status) return *status;
  exit_status(kCommand, fail(status.error()));
  return kOwnFailure;
}

}  // namespace gangway::cli::map
