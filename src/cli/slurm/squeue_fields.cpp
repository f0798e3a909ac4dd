#include "cli/slurm/squeue_fields.h"

#include <fmt/core.h>

#include "base/host_list.h"
#include "dialect/slurm/job_values.h"
#include "dialect/slurm/shown_exit.h"
#include "model/member_clusters.h"
#include "model/names.h"
#include "os/environment.h"

namespace gangway::cli {
namespace {

using namespace slurm;
using Row = const QueueRow&;
using std::to_string;

std::string or_else(std::string text, std::string_view blank) {
  return text.empty() ? std::string{blank} : std::move(text);
}

std::string id_text(std::optional<std::uint32_t> id) { return id ? to_string(*id) : "N/A"; }

template <Literal kOption, Literal kBlank>
std::string as_typed(Row row) {
  return or_else(std::string{recorded(row.job, kOption.view())}, kBlank.view());
}

template <Literal kOption>
std::string step_as_typed(Row row) {
  return or_null(row.step->spec->program.record.find(kOption.view()).value_or(""));
}

template <std::string (*kText)(const Job&)>
std::string or_not_applicable(Row row) {
  return or_else(kText(row.job), "N/A");
}

template <Instant (*kTime)(Row)>
std::string time_text(Row row) {
  const Instant time = kTime(row);
  return time == kNever ? "NONE" : timestamp_text(time, "N/A");
}

// A time that is not known comes after all others.
template <Instant (*kTime)(Row)>
void by_time(Row row, SortKey& key) {
  const Instant time = kTime(row);
  key.add_number(time == Instant{} || time == kNever ? kUnlimited.count() : epoch_seconds(time));
}

template <Duration (*kLength)(Row)>
std::string length_text(Row row) {
  return short_duration_text(kLength(row));
}

template <Duration (*kLength)(Row)>
void by_length(Row row, SortKey& key) {
  key.add_number(kLength(row).count());
}

template <std::string (*kText)(Row)>
void by_plain_text(Row row, SortKey& key) {
  key.add_text(kText(row));
}

template <Stream kStream>
std::string stream_text(Row row) {
  return or_null(stream_path(row.job, kStream, row.context.expand_patterns));
}

Instant submitted(Row row) { return row.job.submitted; }
Instant eligible(Row row) { return eligible_time(row.job); }
Instant start(Row row) { return row.step != nullptr ? row.step->start : start_time(row.view); }
Instant end(Row row) { return end_time(row.view); }
Instant deadline(Row row) { return row.job.rules->deadline; }
Instant last_pass(Row row) { return row.job.run.is_set() ? row.job.run->start : row.job.submitted; }

Duration limit(Row row) {
  return row.step != nullptr ? row.step->spec->time_limit.value_or(kUnlimited) : row.job.terms->time_limit;
}
Duration used(Row row) {
  return row.step != nullptr ? whole_seconds_between(row.step->start, row.context.now)
                             : time_used(row.job, row.context.now);
}
Duration left(Row row) { return time_left(row.job, row.context.now); }
Duration least_time(Row row) { return row.job.request->min_time.value_or(Duration{}); }

std::string name(Row row) { return row.step != nullptr ? std::string{step_name(*row.step)} : row.job.name; }
std::string user_name(Row row) { return row.job.user->name; }
std::string user_id(Row row) { return id_text(row.job.user->uid); }
std::string partition(Row row) { return partition_text(row.job); }
std::string cluster_name(Row row) { return cluster_of_job(row.job, row.context.cluster.name()); }
std::string raw_id(Row row) { return to_string(number(row.job.id)); }
std::string state_compact(Row row) { return std::string{state_code(row.job.state)}; }
std::string cpus_per_task_text(Row row) { return to_string(task_cpus(row.job)); }
std::string tres(Row row) { return tres_text(current_tres(row.job)); }
std::string cpus(Row row) { return to_string(cpu_count(row.job)); }

// Slurm cuts the label of a long range unless $SLURM_BITSTR_LEN is set.
std::string label(Row row) {
  static const std::size_t kLongest = os::variable("SLURM_BITSTR_LEN") ? std::string::npos : 31;
  std::string text = job_id_text(row.job);
  if (text.size() > kLongest) text.resize(kLongest);
  return text;
}

std::string nodes(Row row) {
  const Group& group = first_group(row.job);
  const bool is_estimate = !row.job.run.is_set() && group.nodes.min == 0 && group.tasks.min > 1;
  return to_string(node_count(row.job, is_estimate ? row.context.cluster.most_node_cpus() : 0));
}

std::string most_nodes(Row row) {
  const std::uint32_t most = first_group(row.job).nodes.max;
  return most > 0 && !row.job.run.is_set() ? to_string(most) : nodes(row);
}

std::string nodes_or_reason(Row row) {
  switch (row.job.state) {
    case State::Pending:
    case State::Failed:
    case State::TimedOut:
    case State::OutOfMemory:
    case State::MissedDeadline: return '(' + reason_text(row.view) + ')';
    default: return node_list_text(row.job);
  }
}

std::string planned_nodes(Row row) {
  return or_null(row.view.reason == WaitReason::NodesUnavailable ? "" : row.view.nodes_in_question);
}

std::string pending_seconds(Row row) {
  const Instant until = row.job.state == State::Pending ? row.context.now : start_time(row.view);
  return to_string(epoch_seconds(until) - epoch_seconds(row.job.submitted));
}

std::string priority_fraction(Row row) { return fmt::format("{:.14f}", row.view.priority / 4294967295.0); }

// Where Slurm's priorities fall with the job's number, Gangway's may be equal.
void by_priority(Row row, SortKey& key) {
  key.add_number(row.view.priority);
  if (!row.job.holds.any()) key.add_number(-static_cast<std::int64_t>(submission_id(row.job)));
}

void by_start(Row row, SortKey& key) {
  by_time<start>(row, key);
  if (start(row) == Instant{}) key.add_number(static_cast<std::int64_t>(submission_id(row.job)));
}

// Unlike other times, an end that is not known comes first.
void by_end(Row row, SortKey& key) {
  key.add_number(end(row) == kNever ? kUnlimited.count() : epoch_seconds(end(row)));
}

void by_nodes(Row row, SortKey& key) {
  key.add_number(row.job.run.is_set() ? 0 : 1);
  key.add_numbered_text(batch_host(row.job));
}

std::string sockets_cores_threads(Row row) {
  return as_typed<"sockets-per-node", "*">(row) + ':' + as_typed<"cores-per-socket", "*">(row) + ':' +
         as_typed<"threads-per-core", "*">(row);
}

std::string gpus_per_socket(Row row) {
  const std::string_view gpus = recorded(row.job, "gpus-per-socket");
  return gpus.empty() ? "N/A" : fmt::format("gres:gpu:{}", gpus);
}

std::string gpu_binding(Row row) {
  const std::string_view binding = recorded(row.job, "gpu-bind");
  return binding.empty() ? "N/A" : fmt::format("gpu:{}", binding);
}

constexpr auto kJobFields = std::to_array<QueueField>({
    {{"Account", 'a', "ACCOUNT"}, [](Row r) { return or_null(r.job.terms->account); }},
    {{"AccrueTime", 0, "ACCRUE_TIME"}, time_text<eligible>, by_time<eligible>},
    {{"admin_comment", 0, "ADMIN_COMMENT"}, as_typed<"admin-comment", "(null)">},
    {{"AllocNodes", 0, "ALLOC_NODES"}, [](Row r) { return r.job.program->submit_host; }},
    {{"AllocSID", 0, "ALLOC_SID"}, always<"0">},
    {{"ArrayJobID", 'F', "ARRAY_JOB_ID"}, [](Row r) { return to_string(number(submission_id(r.job))); }},
    {{"ArrayTaskID", 'K', "ARRAY_TASK_ID"}, or_not_applicable<array_task_text>},
    {{"AssocID", 0, "ASSOC_ID"}, always<"0">},
    {{"BatchFlag", 0, "BATCH_FLAG"}, [](Row r) { return to_string(int{r.job.kind == JobKind::Batch}); }},
    {{"BatchHost", 'B', "EXEC_HOST"}, [](Row r) { return or_else(batch_host(r.job), "n/a"); }},
    {{"BoardsPerNode", 0, "BOARDS_PER_NODE"}, always<"0">},
    {{"BurstBuffer", 0, "BURST_BUFFER"}, always<"(null)">},
    {{"BurstBufferState", 0, "BURST_BUFFER_STATE"}, always<"(null)">},
    {{"Cluster", 0, "CLUSTER"}, cluster_name},
    {{"ClusterFeature", 0, "CLUSTER_FEATURES"}, always<"(null)">},
    {{"Command", 'o', "COMMAND"}, [](Row r) { return or_null(command_text(r.job)); }},
    {{"Comment", 'k', "COMMENT"}, [](Row r) { return or_null(r.job.program->comment); }},
    {{"Container", 0, "CONTAINER"}, as_typed<"container", "(null)">},
    {{"ContainerID", 0, "CONTAINERID"}, always<"(null)">},
    {{"Contiguous", 'O', "CONTIGUOUS"},
     [](Row r) { return to_string(int{r.job.program->record.find("contiguous").has_value()}); }},
    {{"Cores", 'I', "CORES_PER_SOCKET"}, as_typed<"cores-per-socket", "*">},
    {{"CoreSpec", 'X', "CORE_SPEC"}, always<"N/A">},
    {{"cpus-per-task", 0, "CPUS_PER_TASK"}, cpus_per_task_text},
    {{"cpus-per-tres", 0, "CPUS_PER_TRES"}, or_not_applicable<cpus_per_tres_text>},
    {{"CPUsPerTask", 0, "CPUS_PER_TASK"}, cpus_per_task_text},
    {{"CronJob", 0, "CRON_JOB"}, always<"No">},
    {{"Deadline", 0, "DEADLINE"}, time_text<deadline>, by_time<deadline>},
    {{"DelayBoot", 0, "DELAY_BOOT"}, always<"0:00">},
    {{"Dependency", 'E', "DEPENDENCY"}, [](Row r) { return or_null(dependency_text(*r.job.dependencies)); }},
    {{"DerivedEC", 0, "DERIVED_EC"},
     [](Row r) { return to_string(wait_status(r.job.outcome->worst_step_exit)); }},
    {{"EligibleTime", 0, "ELIGIBLE_TIME"}, time_text<eligible>, by_time<eligible>},
    {{"EndTime", 'e', "END_TIME"}, time_text<end>, by_end},
    {{"ExcNodes", 'x', "EXC_NODES"}, [](Row r) { return fold_host_list(first_group(r.job).excluded_nodes); }},
    {{"exit_code", 0, "EXIT_CODE"}, [](Row r) { return to_string(wait_status(slurm::shown_exit(r.job))); }},
    {{"Feature", 'f', "FEATURES"}, [](Row r) { return or_null(first_group(r.job).constraint); }},
    {{"Gres", 0, "TRES_PER_NODE"}, or_not_applicable<tres_per_node_text>},
    {{"GroupID", 'G', "GROUP"}, [](Row r) { return id_text(r.job.user->gid); }},
    {{"GroupName", 'g', "GROUP"}, [](Row r) { return r.job.user->group; }},
    {{"HetJobID", 0, "HET_JOB_ID"}, always<"N/A">},
    {{"HetJobIDSet", 0, "HET_JOB_ID_SET"}, always<"N/A">},
    {{"HetJobOffset", 0, "HET_JOB_OFFSET"}, always<"N/A">},
    {{"JobArrayID", 'i', "JOBID"}, label},
    {{"JobID", 'A', "JOBID"}, raw_id},
    {{"LastSchedEval", 0, "LAST_SCHED_EVAL"}, time_text<last_pass>, by_time<last_pass>},
    {{"Licenses", 'W', "LICENSES"}, [](Row r) { return or_null(licenses_text(r.job)); }},
    {{"MaxCPUs", 0, "MAX_CPUS"}, cpus},
    {{"MaxNodes", 0, "MAX_NODES"}, most_nodes},
    {{"MCSLabel", 0, "MCSLABEL"}, always<"(null)">},
    {{"mem-per-tres", 0, "MEM_PER_TRES"}, or_not_applicable<memory_per_tres_text>},
    {{"MinCpus", 'c', "MIN_CPUS"}, [](Row r) { return to_string(min_cpus_per_node(r.job)); }},
    {{"MinMemory", 'm', "MIN_MEMORY"},
     [](Row r) { return memory_text(min_memory(r.job).amount, r.context.units); },
     [](Row r, SortKey& key) { key.add_number(static_cast<std::int64_t>(min_memory(r.job).amount.mib())); }},
    {{"MinTime", 0, "TIME_MIN"}, length_text<least_time>, by_length<least_time>},
    {{"MinTmpDisk", 'd', "MIN_TMP_DISK"}, always<"0">},
    {{"Name", 'j', "NAME"}, name, by_plain_text<name>},
    {{"Network", 0, "NETWORK"}, as_typed<"network", "(null)">},
    {{"Nice", 'y', "NICE"},
     [](Row r) { return to_string(r.job.request->nice); },
     [](Row r, SortKey& key) { key.add_number(r.job.request->nice); }},
    {{"NodeList", 'N', "NODELIST"}, [](Row r) { return node_list_text(r.job); }, by_nodes},
    {{"NTPerBoard", 0, "NTASKS_PER_BOARD"}, always<"0">},
    {{"NTPerCore", 0, "NTASKS_PER_CORE"}, as_typed<"ntasks-per-core", "N/A">},
    {{"NTPerNode", 0, "NTASKS_PER_NODE"}, [](Row r) { return to_string(first_group(r.job).tasks_per_node); }},
    {{"NTPerSocket", 0, "NTASKS_PER_SOCKET"}, as_typed<"ntasks-per-socket", "N/A">},
    {{"NumCPUs", 'C', "CPUS"}, cpus},
    {{"NumNodes", 'D', "NODES"}, nodes},
    {{"NumTasks", 0, "TASKS"}, [](Row r) { return to_string(task_count(r.job)); }},
    {{"Origin", 0, "ORIGIN"}, always<"NA">},
    {{"OriginRaw", 0, "ORIGIN_RAW"}, always<"NA">},
    {{"OverSubscribe", 'h', "OVER_SUBSCRIBE"}, [](Row r) { return std::string{oversubscribe_text(r.job)}; }},
    {{"PackJobID", 0, "HET_JOB_ID"}, always<"N/A">},
    {{"PackJobIDSet", 0, "HET_JOB_ID_SET"}, always<"N/A">},
    {{"PackJobOffset", 0, "HET_JOB_OFFSET"}, always<"N/A">},
    {{"Partition", 'P', "PARTITION"}, partition, by_plain_text<partition>},
    {{"PendingTime", 0, "PENDING_TIME"}, pending_seconds},
    {{"PreemptTime", 0, "PREEMPT_TIME"},
     [](Row r) { return timestamp_text(r.job.run->displacement.value_or(Displacement{}).due, "N/A"); }},
    {{"Prefer", 0, "PREFER"}, [](Row r) { return or_null(first_group(r.job).preference); }},
    {{"Priority", 'p', "PRIORITY"}, priority_fraction, by_priority},
    {{"PriorityLong", 'Q', "PRIORITY"}, [](Row r) { return to_string(r.view.priority); }, by_priority},
    {{"Profile", 0, "PROFILE"}, always<"NotSet">},
    {{"QOS", 'q', "QOS"}, [](Row r) { return std::string{qos_text(r.job)}; }},
    {{"Reason", 'r', "REASON"}, [](Row r) { return reason_text(r.view); }},
    {{"ReasonList", 'R', "NODELIST(REASON)"}, nodes_or_reason},
    {{"Reboot", 0, "REBOOT"}, always<"0">},
    {{"ReqNodes", 'n', "REQ_NODES"}, [](Row r) { return fold_host_list(first_group(r.job).required_nodes); }},
    {{"ReqSwitch", 0, "REQ_SWITCH"}, always<"0">},
    {{"Requeue", 0, "REQUEUE"},
     [](Row r) { return to_string(int{r.job.rules->may_requeue.value_or(false)}); }},
    {{"Reservation", 'v', "RESERVATION"}, [](Row r) { return or_null(r.job.request->reservation); }},
    {{"ResizeTime", 0, "RESIZE_TIME"}, always<"N/A">},
    {{"RestartCnt", 0, "RESTART_COUNT"}, [](Row r) { return to_string(restart_count(r.job)); }},
    {{"SchedNodes", 'Y', "SCHEDNODES"}, planned_nodes},
    {{"SCT", 'z', "S:C:T"}, sockets_cores_threads},
    {{"SegmentSize", 0, "SEGMENT_SIZE"}, always<"0">},
    {{"SelectJobInfo", 's', ""}, always<"">},
    {{"SiblingsActive", 0, "ACTIVE_SIBLINGS"}, always<"NA">},
    {{"SiblingsActiveRaw", 0, "ACTIVE_SIBLINGS_RAW"}, always<"NA">},
    {{"SiblingsViable", 0, "VIABLE_SIBLINGS"}, always<"NA">},
    {{"SiblingsViableRaw", 0, "VIALBLE_SIBLINGS_RAW"}, always<"NA">},
    {{"Sockets", 'H', "SOCKETS_PER_NODE"}, as_typed<"sockets-per-node", "*">},
    {{"SPerBoard", 0, "SOCKETS_PER_BOARD"}, always<"0">},
    {{"StartTime", 'S', "START_TIME"}, time_text<start>, by_start},
    {{"State", 'T', "STATE"}, [](Row r) { return std::string{state_text(r.job.state)}; }},
    {{"StateCompact", 't', "ST"}, state_compact, by_plain_text<state_compact>},
    {{"STDERR", 0, "STDERR"}, stream_text<Stream::Error>},
    {{"STDIN", 0, "STDIN"}, stream_text<Stream::Input>},
    {{"STDOUT", 0, "STDOUT"}, stream_text<Stream::Output>},
    {{"SubmitTime", 'V', "SUBMIT_TIME"}, time_text<submitted>, by_time<submitted>},
    {{"system_comment", 0, "SYSTEM_COMMENT"}, [](Row r) { return or_null(r.job.outcome->detail); }},
    {{"Threads", 'J', "THREADS_PER_CORE"}, as_typed<"threads-per-core", "*">},
    {{"TimeLeft", 'L', "TIME_LEFT"}, length_text<left>, by_length<left>},
    {{"TimeLimit", 'l', "TIME_LIMIT"}, length_text<limit>, by_length<limit>},
    {{"TimeUsed", 'M', "TIME"}, length_text<used>, by_length<used>},
    {{"tres", 0, "TRES_ALLOC"}, tres},
    {{"tres-alloc", 0, "TRES_ALLOC"}, tres},
    {{"tres-bind", 0, "TRES_BIND"}, gpu_binding},
    {{"tres-freq", 0, "TRES_FREQ"}, always<"N/A">},
    {{"tres-per-job", 0, "TRES_PER_JOB"}, or_not_applicable<tres_per_job_text>},
    {{"tres-per-node", 'b', "TRES_PER_NODE"}, or_not_applicable<tres_per_node_text>},
    {{"tres-per-socket", 0, "TRES_PER_SOCKET"}, gpus_per_socket},
    {{"tres-per-task", 0, "TRES_PER_TASK"}, or_not_applicable<tres_per_task_text>},
    {{"UserID", 'U', "UID"}, user_id},
    {{"UserName", 'u', "USER"}, user_name, by_plain_text<user_name>},
    {{"Wait4Switch", 0, "WAIT4SWITCH"}, always<"0:00">},
    {{"WCKey", 'w', "WCKEY"}, as_typed<"wckey", "(null)">},
    {{"WorkDir", 'Z', "WORK_DIR"}, [](Row r) { return r.job.program->work_dir; }},
});

template <Resources Group::* kScope>
std::string step_devices(Row row) {
  return or_null(devices_text((row.step->spec->shape.*kScope).devices, "gres:"));
}

std::string step_cpus_per_gpu(Row row) {
  const std::uint32_t count = row.step->spec->shape.cpus_per_gpu;
  return count > 0 ? fmt::format("gres:gpu:{}", count) : "(null)";
}

std::string step_memory_per_gpu(Row row) {
  const std::uint64_t mib = row.step->spec->shape.memory_per_gpu.mib();
  return mib > 0 ? fmt::format("gres:gpu:{}", mib) : "(null)";
}

std::string step_tasks(Row row) {
  return to_string(row.step->key.step == kBatchStep ? 1 : total_tasks(row.step->slots));
}

std::string step_cpus(Row row) {
  return to_string(row.step->key.step == kBatchStep ? 0 : total_resources(row.step->slots).cpus.whole());
}

std::string step_frequency(Row row) {
  return row.step->key.step == kBatchStep ? "0-0:0" : "Unknown-Unknown:Unknown";
}

// The headings of the two "tres-per" fields that do not match their names are Slurm's.
constexpr auto kStepFields = std::to_array<QueueField>({
    {{"ArrayJobID", 0, "ARRAY_JOB_ID"}, [](Row r) { return to_string(number(r.job.array->array)); }},
    {{"ArrayTaskID", 0, "ARRAY_TASK_ID"}, or_not_applicable<array_task_text>},
    {{"Cluster", 0, "CLUSTER"}, cluster_name},
    {{"Container", 0, "CONTAINER"}, step_as_typed<"container">},
    {{"ContainerID", 0, "CONTAINER"}, always<"(null)">},
    {{"CPUFreq", 0, "CPU_FREQ"}, step_frequency},
    {{"cpus-per-tres", 0, "CPUS_PER_TRES"}, step_cpus_per_gpu},
    {{"Gres", 0, "TRES_PER_JOB"}, step_devices<&Group::per_node>},
    {{"JobID", 0, "JOB_ID"}, raw_id},
    {{"mem-per-tres", 0, "MEM_PER_TRES"}, step_memory_per_gpu},
    {{"Name", 0, "NAME"}, name, by_plain_text<name>},
    {{"Network", 0, "NETWORK"}, step_as_typed<"network">},
    {{"Nodes", 'N', "NODELIST"}, [](Row r) { return fold_host_list(node_names(r.step->slots)); }},
    {{"NumCPUs", 0, "NUM_CPUS"}, step_cpus},
    {{"NumTasks", 'A', "TASKS"}, step_tasks},
    {{"Partition", 'P', "PARTITION"}, partition, by_plain_text<partition>},
    {{"ResvPort", 0, "RESERVED_PORTS"}, always<"(null)">},
    {{"StartTime", 'S', "START_TIME"}, time_text<start>, by_time<start>},
    {{"StepID", 'i', "STEPID"},
     [](Row r) { return job_id_text(r.job) + '.' + step_id_text(r.step->key.step); }},
    {{"StepName", 'j', "NAME"}, name, by_plain_text<name>},
    {{"StepState", 0, "STATE"}, [](Row r) { return std::string{state_text(r.step->state)}; }},
    {{"TimeLimit", 'l', "TIME_LIMIT"}, length_text<limit>, by_length<limit>},
    {{"TimeUsed", 'M', "TIME"}, length_text<used>, by_length<used>},
    {{"tres-bind", 0, "TRES_BIND"}, always<"(null)">},
    {{"tres-freq", 0, "TRES_FREQ"}, always<"(null)">},
    {{"tres-per-job", 0, "TRES_PER_STEP"}, step_devices<&Group::total>},
    {{"tres-per-node", 'b', "TRES_PER_JOB"}, step_devices<&Group::per_node>},
    {{"tres-per-socket", 0, "TRES_PER_SOCKET"}, always<"(null)">},
    {{"tres-per-step", 0, "TRES_PER_STEP"}, step_devices<&Group::total>},
    {{"tres-per-task", 0, "TRES_PER_TASK"}, step_devices<&Group::per_task>},
    {{"UserID", 'U', "UID"}, user_id},
    {{"UserName", 'u', "USER"}, user_name, by_plain_text<user_name>},
});

}  // namespace

QueueFields job_fields() {
  return {kJobFields,
          "%a|%b|%c|%d|%e|%f|%g|%h|%i|%j|%k|%l|%m|%n|%o|%p|%q|%r|%s|%t|%u|%v|%w|%x|%y|%z|"
          "%A|%B|%C|%D|%E|%F|%G|%H|%I|%J|%K|%L|%M|%N|%O|%P|%Q|%R|%S|%T|%U|%V|%W|%X|%Y|%Z"};
}

QueueFields step_fields() { return {kStepFields, "%b|%i|%j|%l|%u|%A|%M|%N|%P|%S|%U|"}; }

}  // namespace gangway::cli
