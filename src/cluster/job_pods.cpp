#include "cluster/job_pods.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "cluster/attempts.h"
#include "cluster/hooks.h"
#include "cluster/nodes.h"

namespace gangway::cluster {
namespace {

IndexSet next_ids(std::size_t count, IndexSet::Index& next) {
  if (count == 0) return {};
  const IndexSet::Index first = std::exchange(next, next + static_cast<IndexSet::Index>(count));
  return IndexSet::range(first, next - 1);
}

// No name comes back, so a certificate that has one is void once its pod has gone.
std::string pod_name(const ClusterState& state, const Job& job, std::uint32_t index) {
  std::string name = job.attempt == 0 ? fmt::format("job{}-{}", number(job.id), index)
                                      : fmt::format("job{}r{}-{}", number(job.id), job.attempt, index);
  while (state.nodes.contains(name)) name.insert(0, "x");
  return name;
}

}  // namespace

void give_pods(ClusterState& state, const Job& job, std::vector<Slot>& slots) {
  std::uint32_t made = 0;
  const Slot* previous = nullptr;
  // By kind of device, with CPUs under "".
  std::map<std::string, IndexSet::Index> next;
  for (Slot& slot : slots) {
    if (!state.nodes.at(slot.node).takes_pods) continue;
    slot.host = slot.node;
    if (previous != nullptr && previous->host == slot.host) {
      slot.node = previous->node;
    } else {
      slot.node = pod_name(state, job, made++);
      state.nodes[slot.node].node = {.spec = {.name = slot.node}, .pod_of = job.id};
      state.unsaved_nodes.insert(slot.node);
      next.clear();
    }
    slot.cpu_ids = next_ids(slot.cpu_ids.size(), next[""]);
    std::erase_if(slot.device_ids, [](const DeviceIds& held) { return held.kind != kGpu; });
    for (DeviceIds& held : slot.device_ids) held.ids = next_ids(held.ids.size(), next[held.kind]);
    previous = &slot;
  }
}

bool has_pods_left(const ClusterState& state, const Job& job) {
  return std::ranges::any_of(job.run->slots, [&](const Slot& slot) {
    return !slot.host.empty() && state.nodes.contains(slot.node);
  });
}

void lose_pod(ClusterState& state, const std::string& name, const PodEnd& end) {
  NodeRecord& pod = state.nodes.at(name);
  Record& record = *state.jobs.find(pod.node.pod_of);
  const Job& job = record.job;
  const std::string detail = fmt::format("pod {} {:.500}", name, end.cause);
  if (job.state != State::Completing && job.run->is_preparing) {
    state.pod_failures[submission_id(job)] = detail;
    call_off_start(state, record, detail, count_prolog_failure(state, record));
  } else if (end.is_out_of_memory) {
    stop_job(state, record, {.state = State::OutOfMemory, .exit = {.signal = SIGKILL}, .detail = detail});
  }
  abandon(state, pod, detail);
  remove_node(state, name);
  wind_down(state, record);
}

}  // namespace gangway::cluster
