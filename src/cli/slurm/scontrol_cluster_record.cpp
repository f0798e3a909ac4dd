#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/slurm/scontrol_records.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/job_values.h"
#include "dialect/slurm/node_values.h"
#include "dialect/slurm/policy_values.h"
#include "os/tcp_socket.h"

namespace gangway::cli::scontrol {
namespace {

using slurm::or_null;
using slurm::timestamp_text;

constexpr std::string_view kSlurmRelease = "22.05.8";

std::string reason_line(const NodeView& view) {
  const Node& node = view.node;
  std::string line = "Reason=" + slurm::node_reason_text(view);
  if (node.reason_time == Instant{}) return line;
  return fmt::format("{} [{}@{}]", line, node.reason_user.empty() ? "gangway" : node.reason_user,
                     timestamp_text(node.reason_time));
}

// A joined node's streams are at NAME@HOST:PORT.
std::string node_address(const NodeSpec& spec) {
  const std::string_view streams = spec.stream_address;
  const auto endpoint = os::Endpoint::parse(streams.substr(streams.rfind('@') + 1), os::kAgentPort);
  return endpoint ? endpoint->host : spec.host_name;
}

std::string seconds_text(Duration length) {
  return fmt::format("{} sec", std::chrono::ceil<std::chrono::seconds>(length).count());
}

std::string device_kinds_text(const std::vector<NodeView>& nodes, std::string_view prefix) {
  std::vector<std::string> kinds;
  for (const NodeView& view : nodes) {
    for (const DeviceCount& device : view.node.spec.capacity.devices) {
      std::string kind = std::string{prefix} + device.kind;
      if (!contains(kinds, kind)) kinds.push_back(std::move(kind));
    }
  }
  return join(kinds, ",");
}

}  // namespace

Record node_record(const NodeView& view, bool details) {
  const NodeSpec& spec = view.node.spec;
  const std::string features = or_null(join(view.labels, ","));
  Record record{
      fmt::format("NodeName={} Arch={} CoresPerSocket={} ", spec.name, spec.architecture,
                  slurm::cores_per_socket(view)),
      fmt::format("CPUAlloc={0} CPUEfctv={1} CPUTot={1} CPULoad={2}", slurm::allocated_cpus(view),
                  slurm::node_cpus(view), view.connected ? slurm::load_text(view.load_hundredths) : "N/A"),
      "AvailableFeatures=" + features,
      "ActiveFeatures=" + features,
      "Gres=" + or_null(slurm::gres_text(view)),
  };
  if (details) record.insert(record.end(), {"GresDrain=N/A", "GresUsed=" + slurm::gres_used_text(view)});
  record.insert(
      record.end(),
      {
          fmt::format("NodeAddr={} NodeHostName={} Version={}", node_address(spec), spec.host_name,
                      kSlurmRelease),
          fmt::format("OS={} ", spec.operating_system),
          fmt::format("RealMemory={} AllocMem={} FreeMem={} Sockets={} Boards=1", spec.capacity.memory.mib(),
                      view.allocated.memory.mib(),
                      view.connected ? std::to_string(view.free_memory.mib()) : "N/A", spec.sockets),
          fmt::format("State={} ThreadsPerCore={} TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A",
                      slurm::node_state_with_flags(slurm::node_state(view)), spec.threads_per_core),
      });
  if (!view.partitions.empty()) record.push_back(fmt::format("Partitions={} ", join(view.partitions, ",")));
  record.insert(record.end(),
                {
                    fmt::format("BootTime={} SlurmdStartTime={}", timestamp_text(spec.booted, "None"),
                                timestamp_text(spec.agent_started, "None")),
                    "LastBusyTime=" + timestamp_text(std::max(view.last_busy, spec.agent_started)),
                    "CfgTRES=" + slurm::tres_text({.resources = spec.capacity}),
                    "AllocTRES=" + slurm::tres_text({.resources = view.allocated, .billing = false}),
                    "CapWatts=n/a",
                    "CurrentWatts=0 AveWatts=0",
                    "ExtSensorsJoules=n/s ExtSensorsWatts=0 ExtSensorsTemp=n/s",
                });
  if (!slurm::node_reason_text(view).empty()) record.push_back(reason_line(view));
  if (!view.node.comment.empty()) record.push_back("Comment=" + view.node.comment);
  return record;
}

Record partition_record(const Partition& partition, const ClusterView& cluster) {
  std::vector<std::string> names;
  slurm::Tres tres;
  for (const NodeView& view : cluster.nodes) {
    if (!contains(view.partitions, partition.name)) continue;
    names.push_back(view.node.spec.name);
    tres.resources += view.node.spec.capacity;
    ++tres.nodes;
  }
  const std::uint64_t memory_per_cpu = partition.default_memory_per_cpu.mib();
  const Preemption& preemption = cluster.policy.preemption;
  const auto or_all = [](const std::vector<std::string>& list) {
    return list.empty() ? "ALL" : join(list, ",");
  };
  std::int64_t least_nodes = 0;
  for (const Amount& least : partition.narrowest_job) {
    if (least.resource == kNodes && !least.is_share) least_nodes = Quantity{least.count}.whole();
  }
  Record record{
      "PartitionName=" + partition.name,
      fmt::format("AllowGroups={} AllowAccounts={} AllowQos={}", or_all(slurm::groups_in(partition.users)),
                  or_all(partition.accounts), or_all(partition.priority_classes)),
      fmt::format("AllocNodes=ALL Default={} QoS=N/A", partition.is_default ? "YES" : "NO"),
      fmt::format("DefaultTime={} DisableRootJobs=NO ExclusiveUser={} GraceTime={} Hidden=NO",
                  partition.default_time ? slurm::duration_text(*partition.default_time) : "NONE",
                  partition.sharing == Sharing::SameUser ? "YES" : "NO",
                  preemption.enabled ? preemption.grace / std::chrono::seconds{1} : 0),
      fmt::format("MaxNodes={} MaxTime={} MinNodes={} LLN=NO MaxCPUsPerNode=UNLIMITED",
                  partition.max_nodes > 0 ? std::to_string(partition.max_nodes) : "UNLIMITED",
                  slurm::duration_text(partition.max_time), least_nodes),
      "Nodes=" + or_null(fold_host_list(names)),
      fmt::format("PriorityJobFactor=1 PriorityTier={} RootOnly=NO ReqResv=NO OverSubscribe={}",
                  slurm::priority_tier(partition),
                  partition.sharing == Sharing::Exclusive ? "EXCLUSIVE" : "NO"),
      fmt::format("OverTimeLimit=NONE PreemptMode={}",
                  slurm::preempt_mode_text(cluster.policy, partition.when_preempted)),
      fmt::format("State={} TotalCPUs={} TotalNodes={} SelectTypeParameters=NONE",
                  slurm::partition_state_text(partition.state), tres.resources.cpus.whole(), names.size()),
      "JobDefaults=(null)",
      (memory_per_cpu > 0 ? fmt::format("DefMemPerCPU={}", memory_per_cpu) : "DefMemPerNode=UNLIMITED") +
          " MaxMemPerNode=UNLIMITED",
      "TRES=" + or_null(slurm::tres_text(tres)),
  };
  const std::vector<Rate>& rates = partition.billing.empty() ? cluster.policy.billing : partition.billing;
  if (rates != default_billing())
    record.push_back("TRESBillingWeights=" + slurm::billing_weights_text(rates, cluster.policy.pools));
  // Slurm has neither.
  if (const auto users = slurm::users_in(partition.users); !users.empty())
    record.push_back("AllowUsers=" + join(users, ","));
  if (!partition.routes.empty()) record.push_back("Routes=" + join(partition.routes, ","));
  return record;
}

// Only the keys that mean something here, each with the value that would make Slurm act as Gangway does.
std::vector<std::string> config_lines(const wire::ClusterInfo& info) {
  const Policy& policy = info.cluster.policy;
  const Execution& site = policy.execution;
  const std::string devices = device_kinds_text(info.cluster.nodes, "gres/");
  const std::vector<std::pair<std::string_view, std::string>> settings{
      {"AccountingStorageEnforce", policy.accounts.empty() ? "none" : "associations,limits,qos,safe"},
      {"AccountingStorageTRES", "cpu,mem,node,billing" + (devices.empty() ? "" : ',' + devices)},
      {"AccountingStorageType", "accounting_storage/slurmdbd"},
      {"AccountingStoreFlags", "job_comment,job_env,job_script"},
      {"BOOT_TIME", timestamp_text(info.controller_started)},
      {"ClusterName", policy.cluster_name},
      {"DefMemPerNode", "UNLIMITED"},
      {"DependencyParameters", "(null)"},
      {"DisableRootJobs", "No"},
      {"EnforcePartLimits", "ANY"},
      {"Epilog", or_null(site.hooks.epilog)},
      {"FirstJobId", "1"},
      {"GANGWAY_VERSION", info.controller_version},
      {"GresTypes", or_null(device_kinds_text(info.cluster.nodes, ""))},
      {"HealthCheckInterval", seconds_text(site.health.interval)},
      {"HealthCheckProgram", or_null(site.health.script)},
      {"JobFileAppend", "0"},
      {"JobRequeue", policy.requeue_by_default ? "1" : "0"},
      {"KillOnBadExit", "0"},
      {"KillWait", seconds_text(policy.kill_grace)},
      {"Licenses", or_null(slurm::licenses_text(policy.pools))},
      // Slurm's limit is one past the largest index; tools read it as the most tasks too.
      {"MaxArraySize", std::to_string(policy.max_array_tasks)},
      {"MaxMemPerNode", "UNLIMITED"},
      {"MinJobAge", seconds_text(policy.keep_ended)},
      {"MpiDefault", "pmix"},
      {"NEXT_JOB_ID", std::to_string(number(info.cluster.next_job))},
      {"OverTimeLimit", "0 min"},
      {"PreemptMode", std::string{slurm::preempt_mode_text(policy, std::nullopt)}},
      {"PreemptType", policy.preemption.enabled ? "preempt/partition_prio" : "preempt/none"},
      {"PriorityDecayHalfLife", slurm::duration_text(policy.scheduling.half_life)},
      {"PriorityType", "priority/multifactor"},
      {"PrivateData", "none"},
      {"Prolog", or_null(site.hooks.prolog)},
      {"PrologFlags", "Alloc"},
      {"RebootProgram", or_null(site.roll.command)},
      {"ReturnToService", "1"},
      {"SchedulerParameters", "(null)"},
      {"SchedulerType", policy.backfill ? "sched/backfill" : "sched/builtin"},
      {"SelectType", "select/cons_tres"},
      {"SelectTypeParameters", site.cpu == CpuUnit::Core ? "CR_CORE_MEMORY" : "CR_CPU_MEMORY"},
      {"SlurmUser", fmt::format("{}({})", info.controller_user.name, info.controller_user.uid.value_or(0))},
      {"SlurmctldHost[0]", info.controller_host},
      {"SlurmdTimeout", seconds_text(policy.node_timeout)},
      {"SLURM_CONF", info.config_path},
      {"SLURM_VERSION", std::string{kSlurmRelease}},
      {"TaskEpilog", or_null(site.hooks.task_epilog)},
      {"TaskProlog", or_null(site.hooks.task_prolog)},
      {"TmpFS", site.confinement.tmp_dir},
      {"TopologyPlugin", "topology/none"},
      {"WaitTime", "0 sec"},
  };
  std::vector<std::string> lines{"Configuration data as of " + timestamp_text(info.now)};
  for (const auto& [key, value] : settings) lines.push_back(fmt::format("{:<23} = {}", key, value));
  lines.emplace_back();
  lines.push_back(fmt::format("Slurmctld(primary) at {} is UP", info.controller_host));
  return lines;
}

}  // namespace gangway::cli::scontrol
