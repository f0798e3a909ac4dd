#include "cluster/queries.h"

#include <algorithm>
#include <unordered_set>

#include "base/host_list.h"
#include "cluster/nodes.h"
#include "cluster/prospects.h"
#include "cluster/user_waits.h"
#include "cluster/waiting.h"
#include "model/member_clusters.h"
#include "model/task_total.h"
#include "sched/diagnosis.h"

namespace gangway::cluster {

std::vector<const Record*> records_named(const ClusterState& state, const JobRef& ref) {
  std::vector<const Record*> records;
  const Array* array = state.jobs.find_array(ref.id);
  if (array == nullptr) {
    const Record* record = state.jobs.find(ref.id);
    if (record != nullptr && ref.indices.empty()) records.push_back(record);
    return records;
  }
  for (const JobId id : array->ranges) {
    if (const Record* range = state.jobs.find(id); refers_to(ref, range->job)) records.push_back(range);
  }
  const bool whole = ref.indices.empty();
  const auto end = whole ? array->tasks.end() : array->tasks.upper_bound(ref.indices.back());
  for (auto task = array->tasks.lower_bound(whole ? 0 : ref.indices.front()); task != end; ++task) {
    if (whole || ref.indices.contains(task->first)) records.push_back(state.jobs.find(task->second));
  }
  return records;
}

Error why_unknown(const ClusterState& state, const JobRef& ref) {
  const Array* array = state.jobs.find_array(ref.id);
  const bool is_in_memory = array != nullptr || state.jobs.find(ref.id) != nullptr;
  const bool existed = is_in_memory ? array != nullptr && !(array->indices & ref.indices).empty()
                                    : ref.id != JobId{} && ref.id < state.jobs.next_id();
  if (existed) return {.fault = Fault::JobEnded, .problem = "it has ended"};
  return {.fault = Fault::UnknownJob, .problem = "there is no such job"};
}

std::vector<JobId> select(const ClusterState& state, const JobFilter& filter) {
  std::vector<JobId> ids;
  const auto consider = [&](const Job& job) {
    if ((!filter.states.empty() || !has_ended(job.state)) && matches_attributes(filter, job))
      ids.push_back(job.id);
  };
  if (!filter.jobs.empty()) {
    for (const JobRef& ref : filter.jobs) {
      for (const Record* record : records_named(state, ref)) consider(record->job);
    }
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    return ids;
  }
  state.jobs.for_each([&](const Record& record) { consider(record.job); });
  return ids;
}

JobView view(ClusterState& state, const Record& record, ViewDetail detail) {
  const Job& job = record.job;
  JobView view{.job = job, .priority = job.run.is_set() ? job.run->priority : job.fixed_priority};
  if (job.holds.any()) view.priority = 0;
  if (const std::vector<std::string> nodes = nodes_awaiting_user(state, job); !nodes.empty()) {
    view.reason = WaitReason::UserLookup;
    view.nodes_in_question = fold_host_list(nodes);
  }
  if (job.state != State::Pending) return view;
  view.reason = reason_outside_line(record, state.now);
  if (view.reason == WaitReason::BeginTime) view.expected_start = job.not_before;
  if (record.queueing != Queueing::InLine) {
    if (!job.holds.any()) view.priority = sched::priority_on_entering(state.scheduler.state(), job);
    return view;
  }
  sched::diagnose(state.scheduler.state(), record.ticket, view, detail.priority_parts);
  add_prospect(state, record, view);
  const Estimate* estimate = detail.estimates ? estimate_of(state, job.id) : nullptr;
  // A promise that rests on limits is the latest start.
  if (estimate != nullptr && (view.expected_start == Instant{} || view.reason == WaitReason::Reservation ||
                              estimate->start < view.expected_start)) {
    view.expected_start = std::max(estimate->start, state.now);
    if (view.reason != WaitReason::NodesUnavailable)
      view.nodes_in_question = fold_host_list(node_names(estimate->slots));
  }
  return view;
}

std::optional<Progress> progress(const ClusterState& state, const JobRef& ref) {
  if (const Array* array = state.jobs.find_array(ref.id)) {
    if (ref.indices.empty()) return Progress{array->unfinished.size(), array->failed.size()};
    if ((array->indices & ref.indices).empty()) return std::nullopt;
    return Progress{(array->unfinished & ref.indices).size(), (array->failed & ref.indices).size()};
  }
  const Record* record = state.jobs.find(ref.id);
  if (record == nullptr || !ref.indices.empty()) return std::nullopt;
  const Job& job = record->job;
  const std::uint64_t tasks = task_total(job);
  if (!has_ended(job.state)) return Progress{.unfinished = tasks};
  return Progress{.failed = job.state == State::Completed ? 0 : tasks};
}

ClusterView describe(const ClusterState& state) {
  ClusterView cluster{.policy = state.policy,
                      .next_job = state.jobs.next_id(),
                      .revision = state.additions.revision,
                      .pools_in_use = sched::pools_in_use(state.scheduler.state())};
  std::erase_if(cluster.policy.reservations,
                [&](const Reservation& one) { return !window_at(one, state.now, state.policy.zone); });
  auto traits = traits_by_node(state.policy);
  // Maintenance comes last, since it shows in place of any other.
  std::unordered_map<std::string_view, std::string_view> reserved;
  for (const bool is_maintenance : {false, true}) {
    for (const Reservation& one : cluster.policy.reservations) {
      if (one.is_maintenance != is_maintenance ||
          window_at(one, state.now, state.policy.zone)->start > state.now)
        continue;
      for (const std::string& name : one.nodes) reserved[name] = one.name;
      if (!one.nodes.empty()) continue;
      for (const auto& [name, record] : state.nodes) reserved[name] = one.name;
    }
  }
  std::vector<std::unordered_set<std::string_view>> members;
  members.reserve(state.policy.partitions.size());
  for (const Partition& partition : state.policy.partitions)
    members.emplace_back(partition.nodes.begin(), partition.nodes.end());

  const ClusterMap clusters{state.policy};
  for (const auto& [name, record] : state.nodes) {
    if (record.is_pod()) continue;
    clusters.add_traits(name, record.takes_pods, traits[name]);
    const std::vector<JobId> jobs = state.scheduler.jobs_on(name);
    NodeView& node =
        cluster.nodes.emplace_back(NodeView{.node = record.node,
                                            .connected = record.connected,
                                            .labels = std::move(traits[name].labels),
                                            .allocated = sched::allocated_on(state.scheduler.state(), name),
                                            .jobs = static_cast<std::uint32_t>(jobs.size()),
                                            .last_busy = state.scheduler.last_busy(name),
                                            .priority = traits[name].priority,
                                            .reservation = std::string{reserved[name]}});
    node.cluster = traits[name].cluster;
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (state.policy.partitions[i].routes.empty() && (members[i].empty() || members[i].contains(name)))
        node.partitions.push_back(state.policy.partitions[i].name);
    }
    node.has_completing_job =
        !state.nodes.at(name).strays.empty() || std::ranges::any_of(jobs, [&](JobId id) {
          return state.jobs.find(id)->job.state == State::Completing;
        });
  }
  std::ranges::sort(cluster.nodes, [](const NodeView& a, const NodeView& b) {
    return host_name_less(a.node.spec.name, b.node.spec.name);
  });
  return cluster;
}

}  // namespace gangway::cluster
