#include "cluster/scaling.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/spoken.h"
#include "cluster/machines.h"
#include "cluster/node_demand.h"
#include "cluster/node_health.h"
#include "cluster/nodes.h"

namespace gangway::cluster {
namespace {

constexpr Duration kLeastScalingRest = std::chrono::seconds{1};
// Of NodeDemand::work, each about a microsecond: turns take no more than a few percent of the time.
constexpr std::int64_t kWorkPerMillisecondOfRest = 40;

std::uint64_t scaling_edits(const ClusterState& state) { return state.jobs.edits() + state.node_edits; }

bool takes_jobs(const Node& node) { return !node.drained && !node.down && !node.lost; }

class ScalingTurn {
 public:
  explicit ScalingTurn(ClusterState& state) : state_{state}, groups_(state.policy.elastic.groups.size()) {
    for (const std::string& name : state.scaling.nodes) {
      const auto found = state.nodes.find(name);
      if (found != state.nodes.end() && found->second.node.machine.is_elastic())
        records_.push_back(&found->second);
    }
  }

  void run() {
    for (NodeRecord* record : records_) give_up_on_faults(*record);
    for (const NodeRecord* record : records_) count(*record);
    for (NodeRecord* record : records_) keep_minimum(*record);

    NodeDemand demand = is_worth_asking() ? work_out_demand(state_, supply()) : NodeDemand{};
    for (NodeRecord* record : records_) {
      if (demand.wanted.contains(record->node.spec.name) && record->node.machine.phase == MachinePhase::Off)
        start(*record);
    }
    // The last first, so that a group's minimum keeps its first names.
    std::for_each(records_.rbegin(), records_.rend(),
                  [&](NodeRecord* record) { stop_if_spare(*record, demand); });
    for (NodeRecord* record : records_) {
      const GroupMachine& machine = record->node.machine;
      if (machine.phase != MachinePhase::Stopping) continue;
      if (machine.busy_until <= state_.now) order_stop(state_, *record);
      wake_at(machine.busy_until);
    }
    finish(std::move(demand));
  }

 private:
  struct Tally {
    // Starting or on, and fit for jobs.
    std::uint32_t live = 0;
    Instant paused_until;
  };

  Tally& tally_of(const NodeGroup& group) {
    return groups_[static_cast<std::size_t>(&group - state_.policy.elastic.groups.data())];
  }

  void wake_at(Instant moment) {
    if (moment > state_.now) wake_ = std::min(wake_, moment);
  }

  [[nodiscard]] bool is_empty(const NodeRecord& record) const {
    return record.launches.empty() && state_.scheduler.jobs_on(record.node.spec.name).empty();
  }

  void give_up_on_faults(NodeRecord& record) {
    const Node& node = record.node;
    const MachinePhase phase = node.machine.phase;
    if (phase == MachinePhase::Off || phase == MachinePhase::Stopping) return;
    const NodeGroup* group = group_of(state_, node);
    if (group == nullptr && !node.drained) drain_for(state_, record, "It has been taken out of its group");
    if (group == nullptr || node.down || node.lost || phase == MachinePhase::Interrupted) {
      if (is_empty(record)) begin_stop(state_, record);
    } else if (phase == MachinePhase::Starting) {
      const Instant due = after(node.machine.since, group->start_timeout);
      if (due <= state_.now)
        fail_start(state_, record, fmt::format("it did not join within {}", spoken(group->start_timeout)));
      wake_at(due);
    }
  }

  void count(const NodeRecord& record) {
    const GroupMachine& machine = record.node.machine;
    if (machine.phase != MachinePhase::Off) used_.add(machine.cost);
    last_failure_ = std::max(last_failure_, machine.failed_at);
    const NodeGroup* group = group_of(state_, record.node);
    if (group == nullptr) return;
    Tally& tally = tally_of(*group);
    tally.paused_until = std::max(tally.paused_until, machine.retry_at);
    wake_at(machine.retry_at);
    if (is_live(record.node)) ++tally.live;
  }

  static bool is_live(const Node& node) {
    return (node.machine.phase == MachinePhase::Starting || node.machine.phase == MachinePhase::On) &&
           takes_jobs(node);
  }

  // Null unless the node could be started now, caps aside.
  const NodeGroup* startable_in(const Node& node) {
    if (node.machine.phase != MachinePhase::Off || !takes_jobs(node)) return nullptr;
    const NodeGroup* group = group_of(state_, node);
    return group != nullptr && tally_of(*group).paused_until <= state_.now ? group : nullptr;
  }

  void start(NodeRecord& record) {
    const NodeGroup& group = *group_of(state_, record.node);
    start_machine(state_, record, group);
    used_.add(group.cost);
    ++tally_of(group).live;
    wake_at(record.node.machine.busy_until);
  }

  void keep_minimum(NodeRecord& record) {
    const NodeGroup* group = startable_in(record.node);
    if (group == nullptr || tally_of(*group).live >= group->min_nodes) return;
    Outlay more = used_;
    more.add(group->cost);
    if (!more.cap_passed(state_.policy.elastic)) start(record);
  }

  // Not while every node that there can be is at work.
  [[nodiscard]] bool is_worth_asking() const {
    return state_.jobs.waiting_records() > 0 &&
           std::ranges::any_of(records_, [&](const NodeRecord* record) { return is_empty(*record); });
  }

  NodeSupply supply() {
    NodeSupply supply{.used = used_};
    supply.off.resize(groups_.size());
    for (const NodeRecord* record : records_) {
      const Node& node = record->node;
      if (const NodeGroup* group = startable_in(node))
        supply.off[static_cast<std::size_t>(&tally_of(*group) - groups_.data())].push_back(node.spec.name);
      if (node.machine.phase == MachinePhase::Starting && takes_jobs(node))
        supply.starting.push_back(node.spec.name);
    }
    return supply;
  }

  void stop_if_spare(NodeRecord& record, const NodeDemand& demand) {
    const Node& node = record.node;
    const GroupMachine& machine = node.machine;
    const NodeGroup* group = group_of(state_, node);
    const bool is_on = machine.phase == MachinePhase::On;
    if (group == nullptr || (!is_on && machine.phase != MachinePhase::Starting) || !is_empty(record) ||
        demand.wanted.contains(node.spec.name) ||
        (is_live(node) && tally_of(*group).live <= group->min_nodes))
      return;
    const Instant last_busy = state_.scheduler.last_busy(node.spec.name);
    const bool was_never_used = last_busy <= machine.since;
    // What is left of a gang whose other nodes did not come.
    const bool is_left_over = was_never_used && last_failure_ >= machine.begun;
    const bool is_in_the_way = demand.lacks_room_under_cap && !demand.spared.contains(node.spec.name);
    if (!is_left_over && !is_in_the_way) {
      const Instant due = is_on ? after(std::max(last_busy, machine.since), group->idle_timeout) : kNever;
      if (due > state_.now) return wake_at(due);
    }
    if (is_live(node)) --tally_of(*group).live;
    if (was_never_used && node.drained && node.reason_user.empty())
      return fail_start(state_, record, std::string{node.reason});
    begin_stop(state_, record);
  }

  void finish(NodeDemand demand) {
    Scaling& scaling = state_.scaling;
    wake_at(demand.wake);
    scaling.absent = 0;
    scaling.has_failures = false;
    for (const NodeRecord* record : records_) {
      scaling.absent += record->node.machine.is_absent() ? 1 : 0;
      scaling.has_failures = scaling.has_failures || record->node.machine.failures > 0;
    }
    scaling.prospects = std::move(demand.prospects);
    scaling.is_stale = false;
    scaling.edits = scaling_edits(state_);
    scaling.last_turn = state_.now;
    scaling.rest_until =
        state_.now + std::max(kLeastScalingRest, Duration{demand.work / kWorkPerMillisecondOfRest});
    scaling.wake = wake_;
  }

  ClusterState& state_;
  std::vector<NodeRecord*> records_;
  std::vector<Tally> groups_;
  Outlay used_;
  Instant last_failure_;
  Instant wake_ = kNever;
};

}  // namespace

Instant next_scaling_turn(const ClusterState& state) {
  const Scaling& scaling = state.scaling;
  if (scaling.nodes.empty()) return kNever;
  // The clock has been set back.
  if (state.now < scaling.last_turn) return state.now;
  if (scaling.is_stale || scaling.edits != scaling_edits(state))
    return std::max(scaling.rest_until, state.now);
  return std::max(scaling.rest_until, scaling.wake);
}

void scale(ClusterState& state) {
  sync_hosts(state);
  ScalingTurn{state}.run();
}

}  // namespace gangway::cluster
