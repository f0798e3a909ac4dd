#include "cluster/queries.h"

#include <algorithm>
#include <unordered_set>

#include "base/host_list.h"
#include "cluster/nodes.h"
#include "cluster/waiting.h"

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
  for (const auto& [id, record] : state.jobs.live()) consider(record.job);
  if (std::ranges::any_of(filter.states, has_ended)) {
    const auto live_count = static_cast<std::ptrdiff_t>(ids.size());
    for (const auto& [id, record] : state.jobs.ended()) consider(record.job);
    std::inplace_merge(ids.begin(), ids.begin() + live_count, ids.end());
  }
  return ids;
}

JobView view(const ClusterState& state, const Record& record) {
  JobView view{.job = record.job, .priority = record.job.holds.any() ? 0 : sched::priority_of(record.job)};
  if (record.job.state != State::Pending) return view;
  view.reason = reason_outside_line(record, state.now);
  if (view.reason == WaitReason::BeginTime) view.expected_start = record.job.not_before;
  if (record.queueing == Queueing::InLine) state.scheduler.explain(view, state.now);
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
  const std::uint64_t tasks = job.array.is_set() ? job.array->indices.size() : 1;
  if (!has_ended(job.state)) return Progress{.unfinished = tasks};
  return Progress{.failed = job.state == State::Completed ? 0 : tasks};
}

ClusterView describe(const ClusterState& state) {
  ClusterView cluster{.policy = state.policy, .next_job = state.jobs.next_id()};
  auto labels = labels_by_node(state.policy);
  std::vector<std::unordered_set<std::string_view>> members;
  members.reserve(state.policy.partitions.size());
  for (const Partition& partition : state.policy.partitions)
    members.emplace_back(partition.nodes.begin(), partition.nodes.end());

  std::unordered_map<std::string_view, Resources> allocated;
  state.scheduler.timeline().for_each_slot(
      [&](JobId /*job*/, const Slot& slot) { allocated[slot.node] += slot.resources; });
  for (const auto& [name, record] : state.nodes) {
    NodeView& node =
        cluster.nodes.emplace_back(NodeView{.node = record.node,
                                            .connected = record.connected,
                                            .labels = std::move(labels[name]),
                                            .allocated = std::move(allocated[name]),
                                            .jobs = static_cast<std::uint32_t>(record.jobs.size()),
                                            .last_busy = record.last_busy});
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (members[i].empty() || members[i].contains(name))
        node.partitions.push_back(state.policy.partitions[i].name);
    }
    node.has_completing_job = std::ranges::any_of(
        record.jobs, [&](JobId id) { return state.jobs.find(id)->job.state == State::Completing; });
  }
  std::ranges::sort(cluster.nodes, [](const NodeView& a, const NodeView& b) {
    return host_name_less(a.node.spec.name, b.node.spec.name);
  });
  return cluster;
}

}  // namespace gangway::cluster
