#include "cluster/scaling.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/spoken.h"
#include "cluster/machines.h"
#include "cluster/node_demand.h"
#include "cluster/node_health.h"
#include "cluster/nodes.h"
#include "sched/fitting.h"

namespace gangway::cluster {
namespace {

constexpr Duration kLeastScalingRest = std::chrono::seconds{1};
// Of NodeDemand::work, each about a microsecond: turns take no more than a few percent of the time.
constexpr std::int64_t kWorkPerMillisecondOfRest = 40;
constexpr std::uint32_t kMostBackoffDoublings = 5;
constexpr std::string_view kMakingRoom = "It is stopped after its jobs, to make room under a cap for job ";

std::uint64_t scaling_edits(const ClusterState& state) { return state.jobs.edits() + state.node_edits; }

bool takes_jobs(const Node& node) { return !node.drained && !node.down && !node.lost; }

bool is_making_room(const Node& node) {
  return node.drained && node.reason_user.empty() && node.reason.starts_with(kMakingRoom);
}

// By a health check, a prolog or the like, so soon that the next machine would probably fare no better.
bool is_drained_from_birth(const Node& node, const NodeGroup& group) {
  return node.machine.phase == MachinePhase::On && node.drained && node.reason_user.empty() &&
         !node.reason.empty() && !is_making_room(node) &&
         node.reason_time <= after(node.machine.begun, group.start_timeout);
}

bool could_take_part(const sched::Situation& scheduler, const std::string& name,
                     const sched::JobClass& jobs) {
  const sched::Room room = scheduler.nodes.idle_room(*scheduler.nodes.find(name));
  const auto fits = [&](const sched::GroupDemand& group) {
    return sched::fit(group.ask, room, group.extent.least).has_value();
  };
  return std::ranges::any_of(jobs.seats, [&](const sched::Seat& seat) {
    return std::ranges::any_of(seat.shape->ways,
                               [&](const sched::Way& way) { return std::ranges::any_of(way.groups, fits); });
  });
}

std::string hardware_words(const NodeSpec& spec) {
  std::string words =
      fmt::format("{} with {} to a core, {}M of memory", counted(spec.capacity.cpus.whole(), "CPU"),
                  spec.threads_per_core, spec.capacity.memory.mib());
  for (const DeviceCount& device : spec.capacity.devices)
    words += fmt::format(", {}{}{}:{}", device.kind, device.model.empty() ? "" : ":", device.model,
                         device.count.whole());
  return words;
}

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
    give_up_on_misfits();
    for (const NodeRecord* record : records_) count(*record);
    back_off();
    for (NodeRecord* record : records_) keep_minimum(*record);

    NodeDemand demand = is_worth_asking() ? work_out_demand(state_, supply()) : NodeDemand{};
    for (NodeRecord* record : records_) {
      if (demand.wanted.contains(record->node.spec.name) && record->node.machine.phase == MachinePhase::Off)
        start(*record);
    }
    make_room(demand);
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
    // In a row.
    std::uint32_t failures = 0;
    Instant last_failure;
    bool is_starting = false;
    // Of the latest machine that has had a job.
    Instant last_good_start;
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

  [[nodiscard]] bool was_never_used(const NodeRecord& record) const {
    return is_empty(record) && state_.scheduler.last_busy(record.node.spec.name) <= record.node.machine.since;
  }

  void give_up_on_faults(NodeRecord& record) {
    const Node& node = record.node;
    const MachinePhase phase = node.machine.phase;
    if (phase == MachinePhase::Off || phase == MachinePhase::Stopping) return;
    const NodeGroup* group = group_of(state_, node);
    if (group == nullptr && !node.drained) drain_for(state_, record, "It has been taken out of its group");
    if (group != nullptr && node.lost && !node.down && was_never_used(record)) {
      fail_start(state_, record, "it went silent before its first job");
    } else if (group == nullptr || node.down || node.lost || phase == MachinePhase::Interrupted) {
      if (is_empty(record)) begin_stop(state_, record);
    } else if (phase == MachinePhase::Starting) {
      const Instant due = after(node.machine.since, group->start_timeout);
      if (due <= state_.now)
        fail_start(state_, record, fmt::format("it did not join within {}", spoken(group->start_timeout)));
      wake_at(due);
    } else if (is_drained_from_birth(node, *group) && is_empty(record)) {
      // A check may pass yet, as when a mount comes late.
      const Instant due = after(node.machine.begun, group->start_timeout);
      if (!node.drained_by_check || due <= state_.now) fail_start(state_, record, std::string{node.reason});
      wake_at(due);
    }
  }

  // A machine may have all that its group promises and still not suit the jobs that it was started for. Left
  // idle, it would be followed by every other node of the group, and then by itself.
  void give_up_on_misfits() {
    // Each with a job that it cannot take, unless there is one that it can.
    std::unordered_map<std::string, const Job*> newcomers;
    for (const NodeRecord* record : records_) {
      const Node& node = record->node;
      if (node.machine.phase == MachinePhase::On && node.machine.since >= state_.scaling.last_turn &&
          was_never_used(*record))
        newcomers.emplace(node.spec.name, nullptr);
    }
    if (newcomers.empty()) return;
    for (const auto& [id, prospect] : state_.scaling.prospects.of_job) {
      const Record* waiting = state_.jobs.find(id);
      if (waiting == nullptr || waiting->queueing != Queueing::InLine) continue;
      for (const std::string& name : expand_host_list(prospect.nodes).value_or(std::vector<std::string>{})) {
        const auto found = newcomers.find(name);
        if (found == newcomers.end()) continue;
        found->second = &waiting->job;
        if (could_take_part(state_.scheduler.state(), name, *waiting->ticket.job_class))
          newcomers.erase(found);
      }
    }
    for (const auto& [name, job] : newcomers) {
      if (job == nullptr) continue;
      NodeRecord& record = state_.nodes.at(name);
      fail_start(
          state_, record,
          fmt::format("it cannot take job {}, having {}", job_label(*job), hardware_words(record.node.spec)));
    }
  }

  // Gives new failures their pauses. The count begins anew only when a whole round has come up and been of
  // use: a group that gives a gang all but one node must go on backing off.
  void back_off() {
    const std::vector<Tally> before = groups_;
    for (NodeRecord* record : records_) {
      const NodeGroup* group = group_of(state_, record->node);
      if (group == nullptr) continue;
      GroupMachine& machine = record->node.machine;
      Tally& tally = tally_of(*group);
      const Tally& was = before[static_cast<std::size_t>(&tally - groups_.data())];
      if (machine.failed_at > machine.retry_at) {
        // Starts that fail together count once.
        machine.failures =
            was.failures > 0 && was.paused_until > machine.begun ? was.failures : was.failures + 1;
        machine.retry_at =
            after(machine.failed_at,
                  group->backoff * (1U << std::min(machine.failures - 1, kMostBackoffDoublings)));
        tally.paused_until = std::max(tally.paused_until, machine.retry_at);
        wake_at(machine.retry_at);
        node_changed(state_, *record);
      } else if (machine.failures > 0 && !was.is_starting && was.last_good_start > was.last_failure) {
        machine.failures = 0;
        node_changed(state_, *record);
      }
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
    tally.failures = std::max(tally.failures, machine.failures);
    tally.last_failure = std::max(tally.last_failure, machine.failed_at);
    tally.is_starting = tally.is_starting || machine.phase == MachinePhase::Starting;
    if (is_live(record.node) || is_awaited(record)) ++tally.live;
    if (machine.phase == MachinePhase::On && takes_jobs(record.node) && !was_never_used(record))
      tally.last_good_start = std::max(tally.last_good_start, machine.begun);
  }

  static bool is_live(const Node& node) {
    return (node.machine.phase == MachinePhase::Starting || node.machine.phase == MachinePhase::On) &&
           takes_jobs(node);
  }

  // It takes no jobs yet, but either soon will or will be given up, so none is started in its place. After a
  // restart of the controller that is every node.
  [[nodiscard]] bool is_awaited(const NodeRecord& record) const {
    const Node& node = record.node;
    if (is_live(node)) return !record.connected;
    const NodeGroup* group = group_of(state_, node);
    return group != nullptr && node.drained_by_check && !node.down && !node.lost &&
           is_drained_from_birth(node, *group);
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
      if (is_awaited(*record)) supply.starting.push_back(node.spec.name);
    }
    return supply;
  }

  [[nodiscard]] bool has_been_overtaken(const Job& job, const std::string& reason) const {
    return std::ranges::any_of(records_, [&](const NodeRecord* record) {
      const Node& node = record->node;
      if (node.machine.phase != MachinePhase::On) return false;
      return node.reason == reason ||
             std::ranges::any_of(state_.scheduler.jobs_on(node.spec.name), [&](JobId id) {
               return state_.jobs.find(id)->job.run->start > job.eligible;
             });
    });
  }

  // The fewest busy nodes whose stop would let the job in, of those that fall idle first.
  std::unordered_set<const NodeRecord*> nodes_in_the_way(const NodeDemand& demand) {
    const sched::Situation& scheduler = state_.scheduler.state();
    Outlay left = demand.with_shut_out;
    const auto leave = [&](const GroupMachine& machine) {
      --left.nodes;
      left.cost -= machine.cost;
    };
    std::vector<std::pair<Instant, const NodeRecord*>> by_end;
    std::unordered_map<const NodeGroup*, std::uint32_t> staying;
    for (const NodeRecord* record : records_) {
      const Node& node = record->node;
      const NodeGroup* group = group_of(state_, node);
      if (node.machine.phase == MachinePhase::Off) continue;
      if (group == nullptr || (!is_live(node) && !is_making_room(node))) {
        leave(node.machine);
        continue;
      }
      ++staying[group];
      if (demand.spared.contains(node.spec.name)) continue;
      Instant end;
      for (const auto& occupant : scheduler.timeline.occupants(*scheduler.nodes.find(node.spec.name)))
        end = std::max(end, occupant.end);
      by_end.emplace_back(is_making_room(node) ? Instant{} : end, record);
    }
    std::ranges::stable_sort(by_end, {}, [](const auto& one) { return one.first; });
    std::unordered_set<const NodeRecord*> chosen;
    for (const auto& [end, record] : by_end) {
      const auto cap = left.cap_passed(state_.policy.elastic);
      if (!cap) break;
      const GroupMachine& machine = record->node.machine;
      const NodeGroup* group = group_of(state_, record->node);
      if (staying[group] <= group->min_nodes || (cap == Prospect::Kind::OverCostCap && machine.cost == 0))
        continue;
      --staying[group];
      leave(machine);
      if (!is_empty(*record) || is_making_room(record->node)) chosen.insert(record);
    }
    if (left.cap_passed(state_.policy.elastic)) chosen.clear();
    return chosen;
  }

  // The scheduler keeps nothing for a job whose nodes are off, so at a cap later jobs could keep those that
  // are on busy for ever. Once one has got ahead, enough of them are drained.
  void make_room(const NodeDemand& demand) {
    const std::string reason =
        demand.shut_out == nullptr ? "" : fmt::format("{}{}", kMakingRoom, job_label(*demand.shut_out));
    std::unordered_set<const NodeRecord*> chosen;
    if (demand.shut_out != nullptr && has_been_overtaken(*demand.shut_out, reason))
      chosen = nodes_in_the_way(demand);
    for (NodeRecord* record : records_) {
      Node& node = record->node;
      const bool drains = chosen.contains(record);
      if (drains ? node.reason == reason : !is_making_room(node)) continue;
      if (std::exchange(node.drained, drains) != drains && group_of(state_, node) != nullptr) {
        std::uint32_t& live = tally_of(*group_of(state_, node)).live;
        live = drains ? live - 1 : live + 1;
      }
      set_reason(node, drains ? reason : "", {}, drains ? state_.now : Instant{});
      node_changed(state_, *record);
    }
  }

  void stop_if_spare(NodeRecord& record, const NodeDemand& demand) {
    const Node& node = record.node;
    const GroupMachine& machine = node.machine;
    const NodeGroup* group = group_of(state_, node);
    const bool is_on = machine.phase == MachinePhase::On;
    const bool is_counted = is_live(node) || is_awaited(record);
    if (group == nullptr || (!is_on && machine.phase != MachinePhase::Starting) || !is_empty(record) ||
        demand.wanted.contains(node.spec.name) || (is_counted && tally_of(*group).live <= group->min_nodes))
      return;
    const Instant last_busy = state_.scheduler.last_busy(node.spec.name);
    // What is left of a gang whose other nodes did not come.
    const bool is_left_over = was_never_used(record) && last_failure_ >= machine.begun;
    const bool is_in_the_way = demand.lacks_room_under_cap && !demand.spared.contains(node.spec.name);
    if (!is_left_over && !is_in_the_way) {
      const Instant due = is_on ? after(std::max(last_busy, machine.since), group->idle_timeout) : kNever;
      if (due > state_.now) return wake_at(due);
    }
    if (is_counted) --tally_of(*group).live;
    begin_stop(state_, record);
  }

  void finish(NodeDemand demand) {
    Scaling& scaling = state_.scaling;
    wake_at(demand.wake);
    scaling.absent = 0;
    for (const NodeRecord* record : records_) scaling.absent += record->node.machine.is_absent() ? 1 : 0;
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
