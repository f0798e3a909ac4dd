#include "cluster/node_demand.h"

#include <algorithm>
#include <deque>
#include <numeric>

#include "base/host_list.h"
#include "cluster/machines.h"
#include "sched/diagnosis.h"
#include "sched/planner.h"

namespace gangway::cluster {
namespace {

// What is beyond these is left for a later turn.
constexpr std::size_t kMostDemandClasses = 20'000;
constexpr std::int64_t kDemandBudget = 100'000;
// What it costs to copy a node, a running job or a class.
constexpr std::int64_t kDemandCopyCost = 3;
constexpr std::int32_t kPriorityOfOffNodes = -1'000'000'000;

// Nodes that are off come after all others, the cheapest group first. Nobody is displaced where a new node
// would do.
Policy policy_with_supply(Policy policy, const NodeSupply& supply) {
  std::vector<std::size_t> places(supply.off.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, {}, [&](std::size_t place) { return policy.elastic.groups[place].cost; });
  std::int32_t priority = kPriorityOfOffNodes;
  for (const std::size_t place : places)
    policy.nodes.push_back({.names = supply.off[place], .priority = priority--});
  policy.preemption.enabled = false;
  return policy;
}

class DemandTrial {
 public:
  DemandTrial(ClusterState& state, const NodeSupply& supply)
      : state_{state},
        real_{state.scheduler.state()},
        scheduler_{state.scheduler.empty_copy(policy_with_supply(state.policy, supply))},
        used_{supply.used} {
    for (const std::string& name : supply.starting) scheduler_.set_usable(name, true);
    for (const std::vector<std::string>& names : supply.off) {
      for (const std::string& name : names) scheduler_.set_usable(name, true);
    }
    for (const sched::End& end : real_.timeline.ends()) scheduler_.occupy(*end.holding->job);
    gather_classes();
  }

  NodeDemand run() && {
    std::int64_t budget = kDemandBudget;
    while (auto decision = scheduler_.next(budget)) {
      auto* start = std::get_if<sched::Start>(&*decision);
      if (start == nullptr) break;
      budget -= static_cast<std::int64_t>(start->slots.size());
      consider(*start);
    }
    serve_overtaken_gangs();
    for (const Queue& queue : queues_) note_leftover(queue);
    for (auto& [id, names] : awaited_) {
      std::ranges::sort(names, host_name_less);
      names.erase(std::unique(names.begin(), names.end()), names.end());
      demand_.prospects.of_job[id].nodes = fold_host_list(names);
    }
    demand_.work = kDemandBudget - budget +
                   kDemandCopyCost * static_cast<std::int64_t>(state_.nodes.size() +
                                                               real_.timeline.ends().size() + queues_.size());
    return std::move(demand_);
  }

 private:
  // A class of the real line. One of its jobs at a time stands in the copy's.
  struct Queue {
    const sched::JobClass* jobs = nullptr;
    std::set<sched::JobClass::Turn>::const_iterator next;
    // The narrowest that its jobs would take, since they start as soon as so many nodes have joined.
    Shared<Request> request;
    const Job* head = nullptr;
    std::optional<sched::Ticket> ticket;
    std::uint64_t tasks_left = 0;
  };

  static Shared<Request> narrowest_request(const sched::JobClass& jobs) {
    Shared<Request> request = jobs.first().request;
    const std::vector<sched::Way>& ways = jobs.seats.front().shape->ways;
    for (std::size_t place = 0; !ways.empty() && place < request->groups.size(); ++place) {
      const auto asked = request->groups[place].nodes;
      if (asked.min == 0 || asked.max <= asked.min || place >= ways.back().groups.size()) continue;
      const std::uint32_t enough = std::clamp(ways.back().groups[place].fewest_nodes, asked.min, asked.max);
      request.edit([&](Request& own) { own.groups[place].nodes.max = enough; });
    }
    return request;
  }

  // Held and dependent jobs are not in the line, nor are the classes that a limit has refused.
  void gather_classes() {
    std::unordered_set<const sched::JobClass*> seen;
    for (const sched::Lane* lane : real_.line.lanes()) {
      for (const sched::Lane::Row& row : lane->rows) {
        for (const sched::Entry& entry : row.shape->entries) {
          const sched::JobClass* jobs = entry.seat->owner;
          if (queues_.size() == kMostDemandClasses) return;
          if (!seen.insert(jobs).second) continue;
          enqueue_next(queues_.emplace_back(Queue{jobs, jobs->jobs.begin(), narrowest_request(*jobs)}));
        }
      }
    }
  }

  // How many of a record's tasks could start now.
  std::uint64_t startable_tasks(const Job& job) {
    if (const sched::Plan* plan = sched::plan_of(real_, job.id); plan != nullptr && plan->is_claim) return 0;
    if (!job.array.is_set()) return 1;
    const std::uint64_t tasks = job.array->indices.size();
    if (job.array->throttle == 0) return tasks;
    // Each of the array's other records in the line has a place under the throttle too.
    const Array& array = *state_.jobs.find_array(job.array->array);
    const std::uint32_t taken = array.running + array.in_line - 1;
    return std::min<std::uint64_t>(tasks, job.array->throttle - std::min(taken, job.array->throttle));
  }

  void enqueue_next(Queue& queue) {
    while (queue.next != queue.jobs->jobs.end()) {
      const Job& job = *(queue.next++)->job;
      queue.tasks_left = startable_tasks(job);
      if (queue.tasks_left == 0) continue;
      queue.head = &job;
      if (!queue.request.shares_with(job.request)) {
        copies_.push_back(job);
        copies_.back().request = queue.request;
        queue.head = &copies_.back();
      }
      queue.ticket = scheduler_.enqueue(*queue.head, queue.jobs->is_patient);
      by_head_[job.id] = &queue;
      return;
    }
  }

  void dequeue(Queue& queue) { scheduler_.dequeue(*std::exchange(queue.ticket, std::nullopt)); }

  [[nodiscard]] const Node& node_named(const std::string& name) const { return state_.nodes.at(name).node; }

  [[nodiscard]] bool is_still_off(const Node& node) const {
    return node.machine.is_elastic() && node.machine.phase == MachinePhase::Off &&
           !demand_.wanted.contains(node.spec.name);
  }

  // The nodes, and those that are never stopped to make room for them.
  [[nodiscard]] Outlay beside_minimums(const std::vector<std::string>& names) const {
    Outlay outlay;
    std::unordered_map<std::string_view, std::uint32_t> taken;
    for (const std::string& name : names) {
      const GroupMachine& machine = node_named(name).machine;
      if (!machine.is_elastic()) continue;
      outlay.add(machine.cost);
      ++taken[machine.group];
    }
    for (const NodeGroup& group : state_.policy.elastic.groups) {
      const std::uint32_t more = group.min_nodes - std::min(group.min_nodes, taken[group.name]);
      outlay.nodes += more;
      outlay.cost += group.cost * more;
    }
    return outlay;
  }

  // Why the job may not have those of the nodes that are off.
  std::optional<Prospect> objection(const Queue& queue, const std::vector<std::string>& names) {
    const Job& job = *queue.head;
    const Elastic& rules = state_.policy.elastic;
    Outlay together = used_;
    for (const std::string& name : names) {
      const Node& node = node_named(name);
      if (is_still_off(node)) together.add(node.machine.cost);
    }
    if (together.nodes == used_.nodes) return std::nullopt;
    if (const auto cap = beside_minimums(names).cap_passed(rules))
      return Prospect{.kind = *cap, .is_hopeless = true};
    if (const Instant due = after(job.eligible, rules.start_after); due > state_.now) {
      demand_.wake = std::min(demand_.wake, due);
      return Prospect{.kind = Prospect::Kind::TooEarly};
    }
    const auto cap = together.cap_passed(rules);
    if (!cap) {
      return demand_.lacks_room_under_cap ? std::optional{Prospect{.kind = Prospect::Kind::BehindCapped}}
                                          : std::nullopt;
    }
    if (!std::exchange(demand_.lacks_room_under_cap, true)) {
      demand_.spared.insert(names.begin(), names.end());
      if (!fits_nodes_that_are_on(queue)) demand_.shut_out = &state_.jobs.find(job.id)->job;
      demand_.with_shut_out = together;
    }
    return Prospect{.kind = *cap};
  }

  void claim(const Job& job, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      const Node& node = node_named(name);
      const GroupMachine& machine = node.machine;
      if (!machine.is_elastic()) continue;
      if (is_still_off(node)) used_.add(machine.cost);
      demand_.wanted.insert(name);
      if (!machine.is_absent()) continue;
      awaited_[job.id].push_back(name);
      const Instant begun = machine.phase == MachinePhase::Off ? state_.now : machine.since;
      Instant& ready = demand_.prospects.of_job[job.id].ready;
      ready = std::max(ready, after(begun, group_of(state_, node)->boot_time));
    }
  }

  void refuse(Queue& queue, Prospect why) {
    demand_.prospects.of_class.emplace(queue.jobs->first().id, std::move(why));
    dequeue(queue);
  }

  // Larger nodes may fit under a cap that the cheapest ones pass.
  void try_fewer_nodes(Queue& queue, std::uint32_t refused) {
    if (queue.request->groups.size() != 1) return;
    const std::uint32_t least = std::max(queue.request->groups.front().nodes.min, 1U);
    if (refused <= least) return;
    const std::uint32_t most = std::max(least, refused - 1 - refused / 8);
    queue.request.edit([&](Request& request) { request.groups.front().nodes = {least, most}; });
    Job& narrower = copies_.emplace_back(*queue.head);
    narrower.request = queue.request;
    queue.head = &narrower;
    queue.ticket = scheduler_.enqueue(narrower, queue.jobs->is_patient);
  }

  void consider(sched::Start& start) {
    Queue& queue = *by_head_.at(start.job);
    const Job& job = *queue.head;
    std::vector<std::string> names;
    names.reserve(start.slots.size());
    for (const Slot& slot : start.slots) names.push_back(slot.machine());
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    if (auto why = objection(queue, names)) {
      const bool is_hopeless = why->is_hopeless;
      refuse(queue, std::move(*why));
      if (is_hopeless) try_fewer_nodes(queue, static_cast<std::uint32_t>(names.size()));
      return;
    }
    claim(job, names);
    demand_.prospects.of_class.erase(queue.jobs->first().id);

    Job& task = copies_.emplace_back(job);
    task.id = JobId{++last_id_};
    task.array = {};
    task.state = State::Running;
    task.predicted = start.predicted;
    task.run = Attempt{.partition = std::move(start.partition),
                       .start = state_.now,
                       .slots = std::move(start.slots),
                       .billing = start.billing};
    if (start.time_limit != task.terms->time_limit)
      task.terms.edit([&](Terms& terms) { terms.time_limit = start.time_limit; });
    if (--queue.tasks_left == 0) {
      // The next goes in first, so that the class stays.
      const sched::Ticket done = *std::exchange(queue.ticket, std::nullopt);
      enqueue_next(queue);
      scheduler_.dequeue(done);
    }
    scheduler_.occupy(task);
  }

  bool fits_nodes_that_are_on(const Queue& queue) {
    return std::ranges::any_of(queue.jobs->seats, [&](const sched::Seat& seat) {
      return sched::fits_usable_nodes(real_, *seat.shape);
    });
  }

  // A gang that needs both busy nodes and some that are off has nothing reserved, so later jobs could keep
  // the busy ones for ever. Once one has got ahead, the rest are started and kept.
  void serve_overtaken_gangs() {
    sched::Situation& copy = scheduler_.state();
    if (scheduler_.has_work()) return;
    sched::work_out_plans(copy);
    for (const sched::Plan* plan : copy.confirmed) {
      const Queue& queue = *by_head_.at(plan->job->id);
      const bool needs_more = !fits_nodes_that_are_on(queue);
      bool is_overtaken = false;
      std::vector<std::string> names;
      for (const sched::Placed& part : plan->parts) {
        if (copy.nodes.is_pool(part.node)) continue;
        const std::string& name = copy.nodes.name(part.node);
        for (const JobId id : state_.scheduler.jobs_on(name))
          is_overtaken = is_overtaken || state_.jobs.find(id)->job.run->start > plan->job->eligible;
        if (needs_more || !node_named(name).machine.is_absent()) names.push_back(name);
      }
      std::ranges::sort(names);
      names.erase(std::unique(names.begin(), names.end()), names.end());
      if (is_overtaken && !objection(queue, names)) claim(*plan->job, names);
    }
  }

  // The real scheduler would only say that its nodes are down.
  void note_leftover(const Queue& queue) {
    if (!queue.ticket || fits_nodes_that_are_on(queue)) return;
    JobView view;
    sched::diagnose(scheduler_.state(), *queue.ticket, view, false);
    if (view.reason == WaitReason::NodesUnavailable) return;
    demand_.prospects.of_class.emplace(
        queue.jobs->first().id,
        Prospect{.kind = view.reason == WaitReason::Limit ? Prospect::Kind::Limited : Prospect::Kind::Behind,
                 .limit = view.limit});
  }

  ClusterState& state_;
  sched::Situation& real_;
  std::deque<Job> copies_;
  std::deque<Queue> queues_;
  sched::Scheduler scheduler_;
  std::unordered_map<JobId, Queue*> by_head_;
  std::unordered_map<JobId, std::vector<std::string>> awaited_;
  Outlay used_;
  NodeDemand demand_;
  std::uint64_t last_id_ = number(state_.jobs.next_id());
};

}  // namespace

std::optional<Prospect::Kind> Outlay::cap_passed(const Elastic& caps) const {
  if (caps.max_nodes && nodes > *caps.max_nodes) return Prospect::Kind::OverNodeCap;
  if (caps.max_cost && cost > *caps.max_cost) return Prospect::Kind::OverCostCap;
  return std::nullopt;
}

NodeDemand work_out_demand(ClusterState& state, const NodeSupply& supply) {
  return DemandTrial{state, supply}.run();
}

}  // namespace gangway::cluster
