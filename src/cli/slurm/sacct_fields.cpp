#include "cli/slurm/sacct_fields.h"

#include <fmt/core.h>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/slurm/listing_format.h"
#include "dialect/slurm/job_values.h"
#include "dialect/slurm/policy_values.h"
#include "model/member_clusters.h"
#include "model/names.h"

namespace gangway::cli {
namespace {

using namespace slurm;
using slurm::Account;
using Row = const HistoryRow&;
using std::to_string;

std::string seconds_text(Duration length) {
  return to_string(std::chrono::floor<std::chrono::seconds>(length).count());
}

std::string id_text(std::optional<std::uint32_t> id) { return id ? to_string(*id) : ""; }

template <Literal kOption>
std::string as_typed(Row row) {
  return std::string{recorded(row.job, kOption.view())};
}

template <Stream kStream>
std::string stream_text(Row row) {
  return stream_path(row.job, kStream, row.options.expand_patterns);
}

std::string with_step(std::string id, Row row) {
  return row.step != nullptr ? id + '.' + step_id_text(row.step->key.step) : std::move(id);
}

// Granted; nothing for a job that has not started.
Tres granted(Row row) {
  if (row.step == nullptr) return allocated_tres(row.job);
  const std::vector<Slot> slots = step_slots(row.job, *row.step);
  return {.resources = total_resources(slots),
          .nodes = static_cast<std::uint32_t>(slots.size()),
          .billing = false};
}

Tres asked(Row row) { return row.step != nullptr ? granted(row) : requested_tres(row.job); }
Tres present(Row row) { return row.job.run.is_set() ? granted(row) : asked(row); }
std::int64_t cpus(Row row) { return present(row).resources.cpus.whole(); }
std::string cpus_text(Row row) { return to_string(cpus(row)); }

std::string granted_text(Row row) {
  const Tres tres = granted(row);
  std::string text = sorted_tres_text(tres, row.options.units);
  // A step's memory is spelled out even when there is none.
  const std::size_t node = text.rfind("node=");
  if (row.step != nullptr && tres.resources.memory.count == 0 && node != std::string::npos) {
    text.insert(node, "mem=0,");
  }
  return text;
}

std::string node_list(Row row) {
  const std::vector<Slot>& slots = row.step != nullptr ? row.step->slots : row.job.run->slots;
  return slots.empty() ? "None assigned" : fold_host_list(node_names(slots));
}

template <std::string (*kText)(Duration)>
std::string limit_text(Row row) {
  const Duration limit = row.job.terms->time_limit;
  if (limit != kUnlimited) return kText(limit);
  return row.job.run.is_set() || row.job.request->time_limit ? "UNLIMITED" : "Partition_Limit";
}

std::string minutes_text(Duration length) {
  return to_string(std::chrono::ceil<std::chrono::minutes>(length).count());
}

Duration waited(Row row) {
  const Account& account = row.account;
  if (account.eligible == Instant{}) return {};
  const Instant until = account.start == Instant{} ? row.now : account.start;
  return std::max(whole_seconds_between(account.eligible, until), Duration{});
}
Duration cpu_wait(Row row) { return waited(row) * asked(row).resources.cpus.whole(); }
Duration elapsed(Row row) { return row.account.elapsed; }
Duration cpu_time(Row row) { return row.account.elapsed * cpus(row); }

template <Duration (*kLength)(Row)>
std::string clock(Row row) {
  return duration_text(kLength(row));
}

template <Duration (*kLength)(Row)>
std::string in_seconds(Row row) {
  return seconds_text(kLength(row));
}

std::string derived_exit(Row row) {
  const bool has_own_exit = row.account.state == State::Completed || row.account.state == State::Failed;
  return exit_text(has_own_exit ? row.job.outcome->worst_step_exit : ExitStatus{});
}

std::string frequency(Row row) {
  return row.step != nullptr && row.step->key.step == kBatchStep ? "0" : "Unknown";
}

std::string submit_line(Row row) {
  return row.step != nullptr ? row.step->spec->program.submit_line : row.job.program->submit_line;
}

// A step's usage is known once it has ended, as sums over its tasks and the peak of its largest process. The
// least, the most and whose they were follow from those only where there is a single task.
const Usage& usage(Row row) { return row.step != nullptr ? row.step->outcome.usage : row.job.outcome->usage; }
std::uint32_t tasks(Row row) { return std::max(step_task_count(*row.step), 1U); }
Duration cpu_used(Row row) { return usage(row).user_cpu + usage(row).system_cpu; }

template <std::string (*kText)(Row)>
std::string measured(Row row) {
  return has_ended(row.step->state) && !row.step->outcome.could_not_start ? kText(row) : "";
}

template <std::string (*kText)(Row)>
std::string if_one_task(Row row) {
  return tasks(row) == 1 ? measured<kText>(row) : "";
}

template <std::string (*kText)(Row)>
std::string if_one_node(Row row) {
  return row.step->slots.size() == 1 ? measured<kText>(row) : "";
}

template <Bytes Usage::* kMoved>
std::string disk_per_task(Row row) {
  const double mib = static_cast<double>((usage(row).*kMoved).count) / tasks(row) / (1U << 20U);
  if (mib > 0 && mib < 1) return fmt::format("{:.2f}M", mib);
  return scaled_text(mib, Unit::M, row.options.units);
}

std::string cpu_per_task(Row row) { return duration_text(cpu_used(row) / tasks(row)); }

std::string size_text(Bytes size, Row row) {
  return scaled_text(static_cast<double>(size.count >> 10U), Unit::K, row.options.units);
}

std::string peak_memory(Row row) { return size_text(usage(row).peak_memory, row); }

std::string peak_job_memory(Row row) {
  const Bytes peak = usage(row).peak_job_memory;
  return peak.count == 0 ? "" : size_text(peak, row);
}

// Each GPU that was always busy counts 100.
std::string gpu_use(Row row, std::uint32_t parts) {
  const Usage& used = usage(row);
  if (used.peak_gpu_memory.count == 0 && used.gpu_time == Duration{}) return {};
  const Duration length = std::max(row.step->outcome.end - row.step->start, Duration{1});
  return fmt::format(",gres/gpumem={},gres/gpuutil={}", size_text(used.peak_gpu_memory, row),
                     used.gpu_time * 100 / parts / length);
}

template <bool kPerTask>
std::string usage_in(Row row) {
  const std::uint32_t parts = kPerTask ? tasks(row) : 1;
  return fmt::format("cpu={},fs/disk={}{}{}", duration_text(cpu_used(row) / parts),
                     usage(row).read.count / parts, gpu_use(row, parts),
                     tasks(row) == 1 ? ",mem=" + peak_memory(row) : "");
}

template <bool kPerTask>
std::string usage_out(Row row) {
  return fmt::format("fs/disk={}", usage(row).written.count / (kPerTask ? tasks(row) : 1));
}

std::string most_usage_in(Row row) {
  return tasks(row) == 1 ? usage_in<false>(row) : "mem=" + peak_memory(row);
}
std::string usage_in_node(Row row) { return fmt::format("cpu={0},fs/disk={0},mem={0}", node_list(row)); }
std::string usage_out_node(Row row) { return "fs/disk=" + node_list(row); }

constexpr auto kOnlyNode = if_one_node<node_list>;
constexpr auto kOnlyTask = if_one_task<always<"0", HistoryRow>>;
constexpr auto kInTask = if_one_task<always<"cpu=0,fs/disk=0,mem=0", HistoryRow>>;
constexpr auto kOutTask = if_one_task<always<"fs/disk=0", HistoryRow>>;
constexpr Scope kBoth = Scope::Both;
constexpr Scope kJob = Scope::Job;
constexpr Scope kStep = Scope::Step;
using enum Excess;

// An abbreviation means the first field that it fits, so those of releases after 22.05 come last.
constexpr auto kFields = std::to_array<HistoryField>({
    {"Account", 10, kBoth, [](Row r) { return r.job.terms->account; }},
    {"AdminComment", 15, kJob, as_typed<"admin-comment">},
    {"AllocCPUS", 10, kBoth, cpus_text, Kept},
    {"AllocNodes", 10, kBoth, [](Row r) { return to_string(granted(r).nodes); }},
    {"AllocTRES", 10, kBoth, granted_text},
    {"AssocID", 7, kBoth, always<"0">},
    {"AveCPU", 10, kStep, measured<cpu_per_task>},
    {"AveCPUFreq", 10, kStep, always<"0">},
    {"AveDiskRead", 14, kStep, measured<disk_per_task<&Usage::read>>},
    {"AveDiskWrite", 14, kStep, measured<disk_per_task<&Usage::written>>},
    {"AvePages", 10},
    {"AveRSS", 10, kStep, if_one_task<peak_memory>},
    {"AveVMSize", 10},
    {"BlockID", 16},
    {"Cluster", 10, kBoth, [](Row r) { return cluster_of_job(r.job, r.cluster.name()); }},
    {"Comment", 14, kJob, [](Row r) { return r.job.program->comment; }},
    {"Constraints", 19, kJob, [](Row r) { return first_group(r.job).constraint; }},
    {"ConsumedEnergy", 14, kBoth, always<"0">},
    {"ConsumedEnergyRaw", 17, kBoth, always<"0">},
    {"Container", 19, kJob, as_typed<"container">},
    {"CPUTime", 10, kBoth, clock<cpu_time>, Kept},
    {"CPUTimeRAW", 10, kBoth, in_seconds<cpu_time>, Kept},
    {"DBIndex", -10, kBoth, [](Row r) { return to_string(number(r.job.id)); }, Kept},
    {"DerivedExitCode", 15, kJob, derived_exit},
    {"Elapsed", 10, kBoth, clock<elapsed>, Kept},
    {"ElapsedRaw", 10, kBoth, in_seconds<elapsed>, Kept},
    {"Eligible", 19, kBoth, [](Row r) { return timestamp_text(r.account.eligible); }, Cut},
    {"End", 19, kBoth, [](Row r) { return timestamp_text(r.account.end); }, Cut},
    {"ExitCode", 8, kBoth, [](Row r) { return exit_text(r.account.exit); }},
    {"Flags", 19},
    {"GID", 6, kJob, [](Row r) { return id_text(r.job.user->gid); }, Kept},
    {"Group", 9, kJob, [](Row r) { return r.job.user->group; }},
    {"JobID", -12, kBoth, [](Row r) { return with_step(job_id_text(r.job), r); }},
    {"JobIDRaw", -12, kBoth, [](Row r) { return with_step(to_string(number(r.job.id)), r); }},
    {"JobName", 10, kBoth,
     [](Row r) { return r.step != nullptr ? std::string{step_name(*r.step)} : r.job.name; }},
    {"Layout", 9, kStep, [](Row r) { return std::string{layout_text(*r.step)}; }},
    {"MaxDiskRead", 12, kStep, if_one_task<disk_per_task<&Usage::read>>},
    {"MaxDiskReadNode", 15, kStep, kOnlyNode},
    {"MaxDiskReadTask", 15, kStep, kOnlyTask},
    {"MaxDiskWrite", 12, kStep, if_one_task<disk_per_task<&Usage::written>>},
    {"MaxDiskWriteNode", 16, kStep, kOnlyNode},
    {"MaxDiskWriteTask", 16, kStep, kOnlyTask},
    {"MaxPages", 8},
    {"MaxPagesNode", 12},
    {"MaxPagesTask", 14},
    {"MaxRSS", 10, kStep, measured<peak_memory>},
    {"MaxRSSNode", 10, kStep, kOnlyNode},
    {"MaxRSSTask", 10, kStep, kOnlyTask},
    {"MaxVMSize", 10},
    {"MaxVMSizeNode", 14},
    {"MaxVMSizeTask", 14},
    {"McsLabel", 12},
    {"MinCPU", 10, kStep, if_one_task<cpu_per_task>},
    {"MinCPUNode", 10, kStep, kOnlyNode},
    {"MinCPUTask", 10, kStep, kOnlyTask},
    {"NCPUS", 10, kBoth, cpus_text, Kept},
    {"NNodes", 8, kBoth, [](Row r) { return to_string(present(r).nodes); }},
    {"NodeList", 15, kBoth, node_list},
    {"NTasks", 8, kStep, [](Row r) { return to_string(step_task_count(*r.step)); }, Kept},
    {"Partition", 10, kJob, [](Row r) { return partition_text(r.job); }},
    {"Priority", 10, kJob, [](Row r) { return to_string(r.priority); }, Kept},
    {"QOS", 10, kJob, [](Row r) { return std::string{qos_text(r.job)}; }},
    {"QOSRAW", 6, kJob, always<"1">},
    {"Reason", 22, kJob, [](Row r) { return std::string{wait_reason_text(recorded_reason(r.job, r.now))}; }},
    {"ReqCPUFreq", 10, kBoth, frequency},
    {"ReqCPUFreqGov", 13, kBoth, frequency},
    {"ReqCPUFreqMax", 13, kBoth, frequency},
    {"ReqCPUFreqMin", 13, kBoth, frequency},
    {"ReqCPUS", 8, kBoth, [](Row r) { return to_string(asked(r).resources.cpus.whole()); }, Kept},
    {"ReqMem", 10, kJob, [](Row r) { return memory_text(asked(r).resources.memory, r.options.units); }},
    {"ReqNodes", 8, kBoth, [](Row r) { return to_string(asked(r).nodes); }},
    {"ReqTRES", 10, kJob, [](Row r) { return sorted_tres_text(asked(r), r.options.units); }},
    {"Reservation", 20, kJob, [](Row r) { return r.job.request->reservation; }},
    {"ReservationId", 8},
    {"Reserved", 10, kJob, clock<waited>, Kept},
    {"ResvCPU", 10, kJob, clock<cpu_wait>, Kept},
    {"ResvCPURAW", 10, kJob, in_seconds<cpu_wait>, Kept},
    {"Start", 19, kBoth, [](Row r) { return timestamp_text(r.account.start); }, Cut},
    {"State", 10, kBoth, [](Row r) { return account_state_text(r.account); }},
    {"Submit", 19, kBoth,
     [](Row r) { return timestamp_text(r.step != nullptr ? r.step->start : r.job.submitted); }, Cut},
    {"SubmitLine", 20, kBoth, submit_line},
    {"Suspended", 10, kBoth, [](Row r) { return duration_text(r.account.suspended); }, Kept},
    {"SystemComment", 15, kBoth,
     [](Row r) { return r.step != nullptr ? r.step->outcome.detail : system_comment(r.job); }},
    {"SystemCPU", 10, kBoth, [](Row r) { return cpu_time_text(usage(r).system_cpu); }},
    {"Timelimit", 10, kJob, limit_text<duration_text>},
    {"TimelimitRaw", 10, kJob, limit_text<minutes_text>},
    {"TotalCPU", 10, kBoth, [](Row r) { return cpu_time_text(cpu_used(r)); }},
    {"TRESUsageInAve", 14, kStep, measured<usage_in<true>>},
    {"TRESUsageInMax", 14, kStep, measured<most_usage_in>},
    {"TRESUsageInMaxNode", 18, kStep, if_one_node<usage_in_node>},
    {"TRESUsageInMaxTask", 18, kStep, kInTask},
    {"TRESUsageInMin", 14, kStep, if_one_task<usage_in<false>>},
    {"TRESUsageInMinNode", 18, kStep, if_one_node<usage_in_node>},
    {"TRESUsageInMinTask", 18, kStep, kInTask},
    {"TRESUsageInTot", 14, kStep, measured<usage_in<false>>},
    {"TRESUsageOutAve", 15, kStep, measured<usage_out<true>>},
    {"TRESUsageOutMax", 15, kStep, if_one_task<usage_out<false>>},
    {"TRESUsageOutMaxNode", 19, kStep, if_one_node<usage_out_node>},
    {"TRESUsageOutMaxTask", 19, kStep, kOutTask},
    {"TRESUsageOutMin", 15, kStep, if_one_task<usage_out<false>>},
    {"TRESUsageOutMinNode", 19, kStep, if_one_node<usage_out_node>},
    {"TRESUsageOutMinTask", 19, kStep, kOutTask},
    {"TRESUsageOutTot", 15, kStep, measured<usage_out<false>>},
    {"UID", 6, kJob, [](Row r) { return id_text(r.job.user->uid); }, Kept},
    {"User", 9, kJob, [](Row r) { return r.job.user->name; }},
    {"UserCPU", 10, kBoth, [](Row r) { return cpu_time_text(usage(r).user_cpu); }},
    {"WCKey", 10, kJob, as_typed<"wckey">},
    {"WCKeyID", 10, kJob, always<"0">},
    {"WorkDir", 20, kJob, [](Row r) { return r.job.program->work_dir; }},

    {"Extra", 14, kJob, as_typed<"extra">},
    {"FailedNode", 10},
    {"Licenses", 10, kJob, [](Row r) { return licenses_text(r.job); }},
    {"Planned", 10, kJob, clock<waited>, Kept},
    {"PlannedCPU", 10, kJob, clock<cpu_wait>, Kept},
    {"PlannedCPURAW", 10, kJob, in_seconds<cpu_wait>, Kept},
    {"QOSREQ", 10, kJob, [](Row r) { return r.job.request->priority_class; }},
    {"ReqReservation", 20, kJob, [](Row r) { return r.job.request->reservation; }},
    {"Restarts", 8, kJob, [](Row r) { return to_string(restart_count(r.job)); }, Kept},
    {"SegmentSize", 11},
    {"SLUID", 14},
    {"StdErr", 20, kJob, stream_text<Stream::Error>},
    {"StdIn", 20, kJob, stream_text<Stream::Input>},
    {"StdOut", 20, kJob, stream_text<Stream::Output>},

    // Gangway's own.
    {"PeakJobMemory", 13, kBoth, peak_job_memory},
});

}  // namespace

std::span<const HistoryField> history_fields() { return kFields; }

}  // namespace gangway::cli
