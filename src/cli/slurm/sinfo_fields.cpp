#include "cli/slurm/sinfo_fields.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "dialect/slurm/node_values.h"
#include "dialect/slurm/policy_values.h"

namespace gangway::cli {
namespace {

using namespace slurm;
using Row = const NodeRow&;
using View = const NodeView&;
using Count = std::uint64_t (*)(View);
using std::to_string;

// It speaks for all in the fields that split rows.
View first(Row row) {
  static const NodeView kNone;
  return row.nodes.empty() ? kNone : *row.nodes.front();
}

std::uint64_t cpus(View node) { return node_cpus(node); }
std::uint64_t sockets(View node) { return node.node.spec.sockets; }
std::uint64_t cores(View node) { return cores_per_socket(node); }
std::uint64_t threads(View node) { return node.node.spec.threads_per_core; }
std::uint64_t memory(View node) { return node.node.spec.capacity.memory.mib(); }
std::uint64_t free_memory(View node) { return node.free_memory.mib(); }
std::uint64_t load(View node) { return node.load_hundredths; }
std::uint64_t weight(View /*node*/) { return 1; }

std::pair<std::uint64_t, std::uint64_t> extremes(Row row, Count count) {
  if (row.nodes.empty()) return {};
  const auto [least, most] = std::ranges::minmax(row.nodes, {}, [&](auto* node) { return count(*node); });
  return {count(*least), count(*most)};
}

std::string cluster_name(Row row) {
  const Result<wire::ClusterInfo>& info = row.cluster->info();
  if (row.nodes.empty() || !info || info->cluster.policy.clusters.empty()) return "N/A";
  return first(row).cluster.empty() ? row.cluster->name() : first(row).cluster;
}

// "8", or "8+" if some have more.
template <Count kCount>
std::string at_least(Row row) {
  const auto [least, most] = extremes(row, kCount);
  return to_string(least) + (least == most ? "" : "+");
}

// Of what a node's heartbeats tell, which is not known while there are none.
std::string reported_range(Row row, Count count, std::string (*text)(std::uint64_t)) {
  NodeRow responding = row;
  const bool some_are_silent =
      std::erase_if(responding.nodes, [](auto* node) { return !node->connected; }) > 0;
  if (some_are_silent && responding.nodes.empty()) return "N/A";
  const auto [least, most] = extremes(responding, count);
  if (some_are_silent) return text(least) + "-N/A";
  return least == most ? text(least) : text(least) + '-' + text(most);
}

std::string free_memory_range(Row row) {
  return reported_range(row, free_memory, [](std::uint64_t mib) { return to_string(mib); });
}

std::string load_range(Row row) {
  return reported_range(row, load,
                        [](std::uint64_t count) { return load_text(static_cast<std::uint32_t>(count)); });
}

template <Count kCount>
void by_least(Row row, SortKey& key) {
  key.add_number(static_cast<std::int64_t>(extremes(row, kCount).first));
}

std::string shape(Row row) {
  return at_least<sockets>(row) + ':' + at_least<cores>(row) + ':' + at_least<threads>(row);
}

struct Tally {
  std::uint64_t allocated = 0;
  std::uint64_t idle = 0;
  std::uint64_t total = 0;

  [[nodiscard]] std::string brief() const { return fmt::format("{}/{}", allocated, idle); }
  [[nodiscard]] std::string whole() const {
    return fmt::format("{}/{}/{}", brief(), total - allocated - idle, total);
  }
};

Tally node_tally(Row row) {
  Tally tally{.total = row.nodes.size()};
  for (const NodeView* node : row.nodes) {
    const NodeState state = node_state(*node);
    if (state.base == NodeState::Base::Down) continue;
    tally.allocated += state.busy() ? 1 : 0;
    tally.idle += state.busy() || state.drain ? 0 : 1;
  }
  return tally;
}

Tally cpu_tally(Row row) {
  Tally tally;
  for (const NodeView* node : row.nodes) {
    tally.allocated += allocated_cpus(*node);
    tally.idle += idle_cpus(*node);
    tally.total += std::max(node_cpus(*node), allocated_cpus(*node));
  }
  return tally;
}

std::string tier(Row row) { return std::to_string(slurm::priority_tier(*row.partition)); }

std::string preempt_mode(Row row) {
  const Result<wire::ClusterInfo>& info = row.cluster->info();
  return info ? std::string{slurm::preempt_mode_text(info->cluster.policy, row.partition->when_preempted)}
              : "";
}

// sinfo calls no draining node mixed, though scontrol does.
NodeState listed_state(Row row) {
  NodeState state = node_state(first(row));
  if (state.drain && state.base == NodeState::Base::Mixed) state.base = NodeState::Base::Allocated;
  return state;
}

template <std::string (*kText)(NodeState)>
std::string state(Row row) {
  return row.nodes.empty() ? "n/a" : lower_case(kText(listed_state(row)));
}

void by_state(Row row, SortKey& key) {
  if (row.nodes.empty()) return key.add_number(-1);
  const NodeState state = listed_state(row);
  for (const bool flag : {state.powering_down, state.powering_up, state.powered_down, state.not_responding,
                          state.completing, state.drain})
    key.add_number(flag ? 1 : 0);
  key.add_number(number(state.base));
}

void by_first_node(Row row, SortKey& key) { key.add_numbered_text(first(row).node.spec.name); }

std::string host(Row row) { return first(row).node.spec.host_name; }
std::string labels(Row row) { return or_null(join(first(row).labels, ",")); }

std::string version(Row row) { return row.nodes.empty() ? "N/A" : first(row).node.spec.agent_version; }

std::string reason(Row row) {
  const std::string text = node_reason_text(first(row));
  return text.empty() ? "none" : text;
}

// The controller itself gives a node up for lost.
std::string reason_user(Row row) {
  const Node& node = first(row).node;
  if (node_reason_text(first(row)).empty()) return "Unknown";
  return node.reason_user.empty() ? row.cluster->info()->controller_user.name : node.reason_user;
}

std::string reason_user_and_id(Row row) {
  const std::string name = reason_user(row);
  const auto uid = node_reason_text(first(row)).empty() ? std::nullopt : row.cluster->uid_of(name);
  return uid ? fmt::format("{}({})", name, *uid) : name;
}

Instant reason_time(Row row) {
  return node_reason_text(first(row)).empty() ? Instant{} : first(row).node.reason_time;
}

std::string availability(Row row) { return lower_case(partition_state_text(row.partition->state)); }

std::string limit_text(Duration limit) {
  return limit == kUnlimited ? "infinite" : short_duration_text(limit);
}

std::string default_time(Row row) {
  return row.partition->default_time ? limit_text(*row.partition->default_time) : "n/a";
}

std::string job_size(Row row) {
  const std::uint32_t most = row.partition->max_nodes;
  if (most == 1) return "1";
  return "1-" + (most == 0 ? "infinite" : scaled_text(most, Unit::None, row.units));
}

void by_partition(Row row, SortKey& key) { key.add_text(row.partition->name); }

using enum Splits;

constexpr auto kFields = std::to_array<NodeField>({
    {{"AllocMem", 0, "ALLOCMEM"}, Always, [](Row r) { return to_string(first(r).allocated.memory.mib()); }},
    {{"AllocNodes", 'S', "ALLOCNODES"}, Never, always<"all">},
    {{"Available", 'a', "AVAIL"}, Always, availability},
    {{"Cluster", 'V', "CLUSTER"}, Always, cluster_name},
    {{"Comment", 0, "COMMENT"}, Always, [](Row r) { return or_null(first(r).node.comment); }},
    {{"Cores", 'Y', "CORES"}, IfExact, at_least<cores>},
    {{"CPUs", 'c', "CPUS"}, IfExact, at_least<cpus>},
    {{"CPUsLoad", 'O', "CPU_LOAD"}, IfExact, load_range, by_least<load>},
    {{"CPUsState", 'C', "CPUS(A/I/O/T)"}, Never, [](Row r) { return cpu_tally(r).whole(); }},
    {{"DefaultTime", 'L', "DEFAULTTIME"},
     Always,
     default_time,
     [](Row r, SortKey& key) { key.add_number(r.partition->default_time.value_or(kUnlimited).count()); }},
    {{"Disk", 'd', "TMP_DISK"}, Never, always<"0">},
    {{"Extra", 0, "EXTRA"}, Never, always<"(null)">},
    {{"Features", 'f', "AVAIL_FEATURES"}, Always, labels},
    {{"features_act", 'b', "ACTIVE_FEATURES"}, Always, labels},
    {{"FreeMem", 'e', "FREE_MEM"}, IfExact, free_memory_range, by_least<free_memory>},
    {{"Gres", 'G', "GRES"}, Always, [](Row r) { return or_null(gres_text(first(r))); }},
    {{"GresUsed", 0, "GRES_USED"}, Always, [](Row r) { return or_null(gres_used_text(first(r))); }},
    {{"Groups", 'g', "GROUPS"}, Never, always<"all">},
    {{"MaxCPUsPerNode", 'B', "MAX_CPUS_PER_NODE"}, Never, always<"UNLIMITED">},
    {{"Memory", 'm', "MEMORY"}, IfExact, at_least<memory>},
    {{"NodeAddr", 'o', "NODE_ADDR"}, Always, host},
    {{"NodeAI", 'A', "NODES(A/I)"}, Never, [](Row r) { return node_tally(r).brief(); }},
    {{"NodeAIOT", 'F', "NODES(A/I/O/T)"}, Never, [](Row r) { return node_tally(r).whole(); }},
    {{"NodeHost", 'n', "HOSTNAMES"}, Always, host},
    {{"NodeList", 'N', "NODELIST"}, Never, node_list, by_first_node},
    {{"Nodes", 'D', "NODES"}, Never, [](Row r) { return to_string(r.nodes.size()); }},
    {{"OverSubscribe", 'h', "OVERSUBSCRIBE"},
     Always,
     [](Row r) -> std::string { return r.partition->sharing == Sharing::Exclusive ? "EXCLUSIVE" : "NO"; }},
    {{"Partition", 'P', "PARTITION"}, Always, partition_label, by_partition},
    {{"PartitionName", 'R', "PARTITION"}, Always, [](Row r) { return r.partition->name; }, by_partition},
    {{"Port", 0, "PORT"}, Never, always<"0">},
    {{"PreemptMode", 'M', "PREEMPT_MODE"}, Always, preempt_mode},
    {{"Priority", 0, "PRIO_TIER"}, Always, tier},
    {{"PriorityJobFactor", 'I', "PRIO_JOB_FACTOR"}, Never, always<"1">},
    {{"PriorityTier", 'p', "PRIO_TIER"}, Always, tier},
    {{"Reason", 'E', "REASON"}, Always, reason},
    {{"Reservation", 'i', "RESERVATION"}, Always, [](Row r) { return first(r).reservation; }},
    {{"Root", 'r', "ROOT"}, Never, always<"no">},
    {{"Size", 's', "JOB_SIZE"}, Always, job_size},
    {{"SocketCoreThread", 'z', "S:C:T"}, IfExact, shape},
    {{"Sockets", 'X', "SOCKETS"}, IfExact, at_least<sockets>},
    {{"StateCompact", 't', "STATE"}, Always, state<node_state_code>, by_state},
    {{"StateComplete", 0, "STATECOMPLETE"}, Always, state<node_state_with_flags>, by_state},
    {{"StateLong", 'T', "STATE"}, Always, state<node_state_text>, by_state},
    {{"Threads", 'Z', "THREADS"}, IfExact, at_least<threads>},
    {{"Time", 'l', "TIMELIMIT"},
     Always,
     [](Row r) { return limit_text(r.partition->max_time); },
     [](Row r, SortKey& key) { key.add_number(r.partition->max_time.count()); }},
    {{"TimeStamp", 'H', "TIMESTAMP"},
     Always,
     [](Row r) { return timestamp_text(reason_time(r)); },
     [](Row r, SortKey& key) { key.add_number(epoch_seconds(reason_time(r))); }},
    {{"User", 'u', "USER"}, Always, reason_user},
    {{"UserLong", 'U', "USER"}, Always, reason_user_and_id},
    {{"Version", 'v', "VERSION"}, Always, version},
    {{"Weight", 'w', "WEIGHT"}, Never, at_least<weight>},
});

}  // namespace

std::span<const NodeField> node_fields() { return kFields; }

std::string partition_label(const NodeRow& row) {
  return row.partition->name + (row.partition->is_default ? "*" : "");
}

std::string node_list(const NodeRow& row) {
  std::vector<std::string> names;
  names.reserve(row.nodes.size());
  for (const NodeView* node : row.nodes) names.push_back(node->node.spec.name);
  return fold_host_list(names);
}

}  // namespace gangway::cli
