#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/slurm/scontrol_records.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/file_pattern.h"
#include "dialect/slurm/job_values.h"
#include "dialect/slurm/policy_values.h"
#include "dialect/slurm/shown_exit.h"
#include "model/names.h"

namespace gangway::cli::scontrol {
namespace {

using slurm::duration_text;
using slurm::or_null;
using slurm::recorded;
using slurm::timestamp_text;

std::string_view recorded_or(const Job& job, std::string_view option, std::string_view otherwise) {
  return recorded(job, option).empty() ? otherwise : recorded(job, option);
}

int has_flag(const Job& job, std::string_view option) { return job.program->record.find(option) ? 1 : 0; }

void add_unless_empty(Record& record, std::string_view key, std::string_view value,
                      std::string_view end = {}) {
  if (!value.empty()) record.push_back(fmt::format("{}={}{}", key, value, end));
}

std::string name_and_number(std::string_view name, std::optional<std::uint32_t> id) {
  return id ? fmt::format("{}({})", name, *id) : std::string{name};
}

std::string identity_line(const Job& job) {
  std::string line = fmt::format("JobId={} ", number(job.id));
  if (job.array.is_set()) {
    const IndexSet& indices = job.array->indices;
    line += fmt::format("ArrayJobId={} ArrayTaskId={} ", number(job.array->array),
                        indices.size() == 1 ? indices.to_string() : slurm::array_task_text(job));
    if (job.array->throttle > 0) line += fmt::format("ArrayTaskThrottle={} ", job.array->throttle);
  }
  return line + "JobName=" + job.name;
}

void add_standing(Record& record, const JobView& view, bool details) {
  const Job& job = view.job;
  std::string reason = slurm::reason_text(view);
  std::ranges::replace(reason, ' ', '_');
  const std::string_view wckey = recorded(job, "wckey");
  record.push_back(identity_line(job));
  record.push_back(
      fmt::format("UserId={} GroupId={} MCS_label={}", name_and_number(job.user->name, job.user->uid),
                  name_and_number(job.user->group, job.user->gid), recorded_or(job, "mcs-label", "N/A")));
  record.push_back(fmt::format("Priority={} Nice={} Account={} QOS={}{}{}", view.priority, job.request->nice,
                               or_null(job.terms->account), slurm::qos_text(job),
                               wckey.empty() ? "" : " WCKey=", wckey));
  record.push_back(fmt::format("JobState={} Reason={} Dependency={}", slurm::state_text(job.state), reason,
                               or_null(slurm::dependency_text(*job.dependencies))));
  // Slurm shows its default for jobs that no requeue applies to.
  const bool may_requeue = job.kind != JobKind::Batch || job.rules->may_requeue.value_or(true);
  record.push_back(fmt::format("Requeue={:d} Restarts={} BatchFlag={:d} Reboot=0 ExitCode={}", may_requeue,
                               restart_count(job), job.kind == JobKind::Batch,
                               slurm::exit_text(slurm::shown_exit(job))));
  if (details) record.push_back("DerivedExitCode=" + slurm::exit_text(job.outcome->worst_step_exit));
}

void add_times(Record& record, const JobView& view, Instant now) {
  const Job& job = view.job;
  const Duration used = slurm::time_used(job, now);
  const std::string eligible = timestamp_text(slurm::eligible_time(job));
  const bool suspended = job.state == State::Suspended;
  record.push_back(fmt::format("RunTime={} TimeLimit={} TimeMin={}", duration_text(used),
                               duration_text(job.terms->time_limit),
                               job.request->min_time ? duration_text(*job.request->min_time) : "N/A"));
  record.push_back(fmt::format("SubmitTime={} EligibleTime={}", timestamp_text(job.submitted), eligible));
  record.push_back("AccrueTime=" + eligible);
  record.push_back(fmt::format("StartTime={} EndTime={} Deadline={}", timestamp_text(slurm::start_time(view)),
                               timestamp_text(slurm::end_time(view)),
                               timestamp_text(job.rules->deadline, "N/A")));
  if (job.run->displacement) record.push_back("PreemptTime=" + timestamp_text(job.run->displacement->due));
  record.push_back(fmt::format("SuspendTime={} SecsPreSuspend={} LastSchedEval={} Scheduler={}",
                               timestamp_text(job.run->suspended_since, "None"),
                               suspended ? std::chrono::floor<std::chrono::seconds>(used).count() : 0,
                               timestamp_text(job.run.is_set() ? job.run->start : job.submitted),
                               job.run->is_backfill ? "Backfill" : "Main"));
}

void add_placement(Record& record, const JobView& view) {
  const Job& job = view.job;
  const Group& group = slurm::first_group(job);
  const bool planned = job.state == State::Pending && view.reason != WaitReason::NodesUnavailable &&
                       !view.nodes_in_question.empty();
  record.push_back(fmt::format("Partition={} AllocNode:Sid={}:0", slurm::partition_text(job),
                               or_null(job.program->submit_host)));
  record.push_back(fmt::format("ReqNodeList={} ExcNodeList={}", or_null(fold_host_list(group.required_nodes)),
                               or_null(fold_host_list(group.excluded_nodes))));
  record.push_back("NodeList=" + slurm::node_list_text(job) +
                   (planned ? " SchedNodeList=" + view.nodes_in_question : ""));
  add_unless_empty(record, "BatchHost", slurm::batch_host(job));
}

std::string held_devices_text(const Slot& slot) {
  std::vector<std::string> parts;
  for (const DeviceCount& device : slot.resources.devices) {
    const auto ids = std::ranges::find(slot.device_ids, device.kind, &DeviceIds::kind);
    parts.push_back(slurm::devices_text({device}));
    if (ids != slot.device_ids.end()) parts.back() += fmt::format("(IDX:{})", ids->ids.to_string());
  }
  return join(parts, ",");
}

// Neighbours that hold the same share a line.
void add_slots(Record& record, const std::vector<Slot>& slots) {
  const auto holdings = [](const Slot& slot) {
    return fmt::format("CPU_IDs={} Mem={} GRES={}", slot.cpu_ids.to_string(), slot.resources.memory.mib(),
                       held_devices_text(slot));
  };
  record.push_back("JOB_GRES=" + or_null(slurm::devices_text(total_resources(slots).devices)));
  for (auto slot = slots.begin(); slot != slots.end();) {
    const std::string held = holdings(*slot);
    std::vector<std::string> nodes;
    for (; slot != slots.end() && holdings(*slot) == held; ++slot) nodes.push_back(slot->node);
    record.push_back(fmt::format("  Nodes={} {}", fold_host_list(nodes), held));
  }
}

std::string node_count_text(const Job& job) {
  const std::uint32_t most = slurm::first_group(job).nodes.max;
  if (job.run.is_set() || most == 0) return std::to_string(slurm::node_count(job));
  return fmt::format("{}-{}", slurm::node_count(job), most);
}

void add_size(Record& record, const Job& job, bool details) {
  const Group& group = slurm::first_group(job);
  const slurm::MinMemory memory = slurm::min_memory(job);
  record.push_back(fmt::format("NumNodes={} NumCPUs={} NumTasks={} CPUs/Task={} ReqB:S:C:T=0:0:{}:{}",
                               node_count_text(job), slurm::cpu_count(job), slurm::task_count(job),
                               slurm::task_cpus(job), recorded_or(job, "cores-per-socket", "*"),
                               recorded_or(job, "threads-per-core", "*")));
  record.push_back("TRES=" + slurm::tres_text(slurm::current_tres(job)));
  record.push_back(fmt::format("Socks/Node={} NtasksPerN:B:S:C={}:0:{}:{} CoreSpec={}",
                               recorded_or(job, "sockets-per-node", "*"), group.tasks_per_node,
                               recorded_or(job, "ntasks-per-socket", "*"),
                               recorded_or(job, "ntasks-per-core", "*"), recorded_or(job, "core-spec", "*")));
  if (details && job.run.is_set()) add_slots(record, job.run->slots);
  record.push_back(fmt::format("MinCPUsNode={} MinMemory{}={} MinTmpDiskNode={}",
                               slurm::min_cpus_per_node(job), memory.per_cpu ? "CPU" : "Node",
                               slurm::memory_text(memory.amount), recorded_or(job, "tmp", "0")));
  record.push_back(fmt::format("Features={} DelayBoot=00:00:00", or_null(group.constraint)));
  add_unless_empty(record, "Prefer", group.preference);
  add_unless_empty(record, "Clusters", join(group.clusters, ","));
  add_unless_empty(record, "Reservation", job.request->reservation);
  record.push_back(fmt::format("OverSubscribe={} Contiguous={} Licenses={} Network={}",
                               slurm::oversubscribe_text(job), has_flag(job, "contiguous"),
                               or_null(slurm::licenses_text(job)), or_null(recorded(job, "network"))));
}

void add_program(Record& record, const Job& job) {
  record.push_back("Command=" + or_null(slurm::command_text(job)));
  record.push_back("WorkDir=" + job.program->work_dir);
  add_unless_empty(record, "SystemComment", slurm::system_comment(job), " ");
  add_unless_empty(record, "Comment", job.program->comment, " ");
  add_unless_empty(record, "Extra", recorded(job, "extra"), " ");
  if (job.kind != JobKind::Batch) return;
  record.push_back("StdErr=" + slurm::batch_file(job, slurm::Stream::Error));
  record.push_back("StdIn=" + slurm::batch_file(job, slurm::Stream::Input));
  record.push_back("StdOut=" + slurm::batch_file(job, slurm::Stream::Output));
}

// In Slurm's order, with ALL spelled out.
std::string mail_types_text(std::string_view typed) {
  constexpr std::string_view kAll = "INVALID_DEPEND,BEGIN,END,FAIL,REQUEUE,STAGE_OUT";
  constexpr std::string_view kOthers = "TIME_LIMIT,TIME_LIMIT_90,TIME_LIMIT_80,TIME_LIMIT_50,ARRAY_TASKS";
  const std::vector<std::string> asked = split_list(upper_case(typed));
  std::vector<std::string> types;
  for (const std::string_view type : split(kAll, ',')) {
    if (contains(asked, type) || contains(asked, "ALL")) types.emplace_back(type);
  }
  for (const std::string_view type : split(kOthers, ',')) {
    if (contains(asked, type)) types.emplace_back(type);
  }
  return join(types, ",");
}

void add_rarities(Record& record, const Job& job) {
  record.emplace_back("Power=");
  // The misspelling and the missing blank are Slurm's.
  const std::string flags =
      fmt::format("{}{}", job.rules->cancel_if_dependency_fails ? "KillOInInvalidDependent=Yes" : "",
                  slurm::first_group(job).spread ? "SpreadJob=Yes" : "");
  if (!flags.empty()) record.push_back(flags);
  add_unless_empty(record, "CpusPerTres", slurm::cpus_per_tres_text(job));
  add_unless_empty(record, "MemPerTres", slurm::memory_per_tres_text(job));
  add_unless_empty(record, "TresPerJob", slurm::tres_per_job_text(job));
  add_unless_empty(record, "TresPerNode", slurm::tres_per_node_text(job));
  add_unless_empty(record, "TresPerTask", slurm::tres_per_task_text(job));
  if (const std::string types = mail_types_text(recorded(job, "mail-type")); !types.empty()) {
    record.push_back(
        fmt::format("MailUser={} MailType={}", recorded_or(job, "mail-user", job.user->name), types));
  }
  if (const std::uint32_t tasks = slurm::first_group(job).tasks_per_gpu; tasks > 0) {
    record.push_back(fmt::format("NtasksPerTRES:{}", tasks));
  }
  add_unless_empty(record, "Container", recorded(job, "container"));
}

std::string_view distribution_text(Distribution distribution) {
  switch (distribution) {
    case Distribution::Block: break;
    case Distribution::Cyclic: return "Cyclic";
    case Distribution::Plane: return "Plane";
    case Distribution::Listed: return "Arbitrary";
  }
  return "Block";
}

}  // namespace

Record job_record(const JobView& view, Instant now, bool details) {
  Record record;
  add_standing(record, view, details);
  add_times(record, view, now);
  add_placement(record, view);
  add_size(record, view.job, details);
  add_program(record, view.job);
  add_rarities(record, view.job);
  record.emplace_back();
  return record;
}

Record step_record(const Job& job, const Step& step) {
  const bool is_batch = step.key.step == kBatchStep;
  const std::vector<std::string> nodes = node_names(step.slots);
  // Slurm counts no resources for the script.
  const slurm::Tres tres{.resources = is_batch ? Resources{} : total_resources(step.slots),
                         .nodes = static_cast<std::uint32_t>(nodes.size()),
                         .billing = false};
  Record record{
      fmt::format("StepId={}.{} UserId={} StartTime={} TimeLimit={}", slurm::job_id_text(job),
                  step_id_text(step.key.step), job.user->uid.value_or(0), timestamp_text(step.start),
                  duration_text(step.spec->time_limit.value_or(kUnlimited))),
      fmt::format("State={} Partition={} NodeList={}",
                  slurm::state_text(job.state == State::Suspended ? job.state : step.state),
                  slurm::partition_text(job), fold_host_list(nodes)),
      fmt::format("Nodes={} CPUs={} Tasks={} Name={} Network=(null)", nodes.size(),
                  tres.resources.cpus.whole(), is_batch ? 1 : total_tasks(step.slots), step_name(step)),
      "TRES=" + or_null(is_batch ? "" : slurm::sorted_tres_text(tres)),
      "ResvPorts=(null)",
      is_batch ? "CPUFreqReq=Default"
               : fmt::format("CPUFreqReq=Default Dist={}", distribution_text(step.spec->distribution)),
      fmt::format("SrunHost:Pid={}:0", or_null(step.spec->program.submit_host)),
  };
  const Group& shape = step.spec->shape;
  add_unless_empty(record, "TresPerStep", slurm::devices_text(shape.total.devices, "gres:"));
  add_unless_empty(record, "TresPerNode", slurm::devices_text(shape.per_node.devices, "gres:"));
  add_unless_empty(record, "TresPerTask", slurm::devices_text(shape.per_task.devices, "gres:"));
  return record;
}

}  // namespace gangway::cli::scontrol
