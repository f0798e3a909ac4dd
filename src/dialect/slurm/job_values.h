#pragma once

// The facts about a job that squeue, sacct and scontrol all show, as Slurm works them out. A text is empty
// where there is nothing to show, since each command has its own word for that.

#include <cstdint>
#include <string>
#include <string_view>

#include "dialect/slurm/display.h"
#include "model/job.h"

namespace gangway::slurm {

// The quality of service of a job that names none.
inline constexpr std::string_view kDefaultQos = "normal";

// Slurm's options fill one group.
const Group& first_group(const Job& job);
// An option's value as typed, from Program::record.
std::string_view recorded(const Job& job, std::string_view option);

// "12", "12_3" or "12_[4-9%2]".
std::string job_id_text(const Job& job);
// "3" or "4-9%2".
std::string array_task_text(const Job& job);

// Where it runs or ran, else all that it may run in.
std::string partition_text(const Job& job);
std::string_view qos_text(const Job& job);
std::string_view wait_reason_text(WaitReason reason);
std::vector<std::string_view> wait_reason_names();
// "None", "JobHeldUser", "NonZeroExitCode". A few have spaces, which scontrol turns into underscores.
std::string reason_text(const JobView& view);
// The script's absolute path and its arguments, or srun's program.
std::string command_text(const Job& job);
// "OK", "YES", "NO" or "USER".
std::string_view oversubscribe_text(const Job& job);
// "matlab:2,ansys:1".
std::string licenses_text(const Job& job);
std::string licenses_text(const std::vector<PoolCount>& pools);

// What it was granted once it has started, and the least that it can be granted before then.
std::uint32_t cpu_count(const Job& job);
std::uint32_t task_count(const Job& job);
// The CPUs of the largest node, where given, sharpen the estimate for a job that names no count of nodes.
std::uint32_t node_count(const Job& job, std::uint32_t most_node_cpus = 0);
std::uint32_t task_cpus(const Job& job);
std::uint32_t min_cpus_per_node(const Job& job);
// A host list. While the job is completing, only the nodes that have yet to let go of it.
std::string node_list_text(const Job& job);
// The node of its script.
std::string batch_host(const Job& job);

struct MinMemory {
  Bytes amount;
  bool per_cpu = false;
};
MinMemory min_memory(const Job& job);

Tres requested_tres(const Job& job);
// Empty before it starts.
Tres allocated_tres(const Job& job);
// The allocated ones once it has started, else the requested ones.
Tres current_tres(const Job& job);

// Such as "gres:gpu:2".
std::string tres_per_job_text(const Job& job);
std::string tres_per_node_text(const Job& job);
std::string tres_per_task_text(const Job& job);
std::string cpus_per_tres_text(const Job& job);
std::string memory_per_tres_text(const Job& job);

// These are Instant{} where they are not known.
Instant eligible_time(const Job& job);
// Actual or expected; for a job that ended without running, its end.
Instant start_time(const JobView& view);
// Actual or expected; kNever for a started job with no limit.
Instant end_time(const JobView& view);

// In whole seconds, without suspensions.
Duration time_used(const Job& job, Instant now);
Duration time_left(const Job& job, Instant now);

}  // namespace gangway::slurm
