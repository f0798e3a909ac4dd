#include "cluster/pods.h"

#include <algorithm>

#include "base/host_list.h"
#include "cluster/admission.h"
#include "cluster/attempts.h"
#include "cluster/nodes.h"
#include "cluster/waiting.h"
#include "model/run_record.h"

namespace gangway::cluster {

void set_pod_node(ClusterState& state, Node node, bool is_ready) {
  const auto [entry, is_new] = state.nodes.try_emplace(node.spec.name);
  NodeRecord& record = entry->second;
  if (!is_new && !record.takes_pods) return;
  record.node = std::move(node);
  record.takes_pods = true;
  record.connected = is_ready;
  state.hosts_changed = true;
}

void remove_pod_node(ClusterState& state, const std::string& name) {
  const auto found = state.nodes.find(name);
  if (found == state.nodes.end() || !found->second.takes_pods) return;
  state.nodes.erase(found);
  state.hosts_changed = true;
}

void set_load(ClusterState& state, const std::string& name, Resources load) {
  const auto found = state.nodes.find(name);
  if (found == state.nodes.end() || !found->second.takes_pods || found->second.load == load) return;
  found->second.load = std::move(load);
  ++state.node_edits;
  if (!state.hosts_changed) state.scheduler.set_load(name, found->second.load);
}

JobId add_pods(ClusterState& state, const User& user, const JobSpec& spec) {
  Job job{.id = state.jobs.issue_id(),
          .kind = JobKind::Pods,
          .holds = {.by_platform = true},
          .name = spec.name,
          .submitted = state.now,
          .not_before = spec.not_before};
  state.jobs.set_parts(job, user, spec);
  state.jobs.set_terms(
      job, {.partitions = {std::ranges::find_if(state.policy.partitions, &Partition::is_default)->name}});
  return add_job(state, std::move(job)).job.id;
}

Result<> revise_pods(ClusterState& state, Record& record, const Request& request, bool is_held) {
  Job revised = record.job;
  revised.request = request;
  // So that it is checked as a new job is.
  revised.terms = {};
  Headcount& headcount = state.jobs.headcount();
  headcount.count(record.job, -1);
  // A name from Kubernetes must not pass for an operator's.
  Result<> admitted = admit(state, {.user = *revised.user, .compute_node = "kubernetes"}, revised);
  headcount.count(record.job, 1);
  if (!admitted) revised = record.job;
  revised.holds.by_platform = is_held || !admitted;
  if (!revised.request.shares_with(record.job.request) || !revised.terms.shares_with(record.job.terms) ||
      revised.holds.by_platform != record.job.holds.by_platform)
    change_job(state, record, [&](Job& job) { job = std::move(revised); });
  return admitted;
}

void seat_pods(ClusterState& state, Record& record, std::vector<Slot> slots, const std::string& partition) {
  const Job& job = record.job;
  sync_hosts(state);
  std::ranges::stable_sort(slots, host_name_less, &Slot::node);
  if (job.state == State::Pending) {
    const std::int64_t billing = state.scheduler.billing_of(job, partition, slots);
    change_job(state, record, [](Job& adopted) { adopted.holds = {}; });
    return start_job(state, {.job = job.id,
                             .partition = partition,
                             .slots = std::move(slots),
                             .time_limit = job.terms->time_limit,
                             .billing = billing});
  }
  const auto is_same = [](const Slot& a, const Slot& b) {
    return std::tie(a.node, a.tasks, a.resources, a.released) ==
           std::tie(b.node, b.tasks, b.resources, b.released);
  };
  if (std::ranges::equal(slots, job.run->slots, is_same)) return finish_pods(state, record);
  state.scheduler.lift(job);
  state.jobs.edit(record, [&](Job& seated) {
    end_stretch(seated, state.now);
    seated.run.edit([&](Attempt& run) { run.slots = std::move(slots); });
  });
  state.scheduler.put_back(job);
  finish_pods(state, record);
}

}  // namespace gangway::cluster
