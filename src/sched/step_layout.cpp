#include "sched/step_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>

#include "base/host_list.h"
#include "model/slot_sum.h"
#include "sched/explain.h"
#include "sched/placement.h"

namespace gangway::sched {
namespace {

// What is free for steps in the job's part of one node.
struct StepRoom {
  Room room;
  IndexSet cpu_ids;
  std::vector<DeviceIds> device_ids;
};
using Rooms = std::vector<StepRoom>;

struct Demand : GroupAsk {
  using GroupAsk::GroupAsk;
  std::vector<bool> is_allowed;
};

// The numbers that the job's slot has for one of its models. They are dealt to the models in order.
IndexSet ids_of_model(const Slot& of_job, const Hardware& hardware, std::size_t model) {
  const DeviceCount& device = hardware.devices[model];
  const auto ids = std::ranges::find(of_job.device_ids, device.kind, &DeviceIds::kind);
  if (ids == of_job.device_ids.end()) return {};
  const auto first = static_cast<std::uint64_t>(hardware.first_id[model]);
  return ids->ids.first(first + static_cast<std::uint64_t>(device.count.whole())) - ids->ids.first(first);
}

// With the lowest free CPU and device numbers.
Slot make_slot(const Slot& of_job, const StepRoom& free, std::uint32_t tasks, Grant grant) {
  const Hardware& hardware = *free.room.hardware;
  // Steps do not divide a device among themselves.
  if (std::exchange(grant.fraction.thousandths, 0) > 0) ++grant.whole[grant.fraction.model];
  Slot slot{.node = of_job.node,
            .tasks = tasks,
            .resources = grant.resources(hardware),
            .cpu_ids = free.cpu_ids.first(static_cast<std::uint64_t>(Quantity{grant.cpus}.whole()))};
  for (std::size_t model = 0; model < hardware.devices.size(); ++model) {
    const std::string& kind = hardware.devices[model].kind;
    const auto unused = std::ranges::find(free.device_ids, kind, &DeviceIds::kind);
    if (grant.whole[model] == 0 || unused == free.device_ids.end()) continue;
    auto ids = std::ranges::find(slot.device_ids, kind, &DeviceIds::kind);
    if (ids == slot.device_ids.end()) ids = slot.device_ids.insert(ids, {kind, {}});
    ids->ids = ids->ids | (ids_of_model(of_job, hardware, model) & unused->ids)
                              .first(static_cast<std::uint64_t>(grant.whole[model]));
  }
  return slot;
}

// The job's nodes, each with all that the job holds there.
class Allocation {
 public:
  explicit Allocation(const Attempt& attempt) {
    for (const Slot& slot : attempt.slots) {
      if (slots_.empty() || slots_.back().node != slot.node) {
        ids_.emplace(slot.node, NodeId{static_cast<std::uint32_t>(slots_.size())});
        slots_.push_back(slot);
      } else {
        add_to_slot(slots_.back(), slot);
      }
    }
    for (const Slot& slot : slots_) {
      const Hardware& hardware = hardware_.emplace_back(slot.resources);
      rooms_.push_back({Room::of(hardware, static_cast<std::int64_t>(slot.resources.memory.count)),
                        slot.cpu_ids, slot.device_ids});
    }
  }

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(slots_.size()); }
  [[nodiscard]] const Slot& slot(NodeId node) const { return slots_[number(node)]; }
  [[nodiscard]] const Rooms& rooms() const { return rooms_; }

  [[nodiscard]] Result<NodeId> find(const std::string& node) const {
    if (const auto found = ids_.find(node); found != ids_.end()) return found->second;
    return fail(Fault::Unsatisfiable, fmt::format("node '{}' is not one of the job's", node),
                fmt::format("choose from {}", fold_host_list(node_names(slots_))));
  }

 private:
  std::vector<Slot> slots_;
  std::deque<Hardware> hardware_;
  Rooms rooms_;
  std::map<std::string, NodeId> ids_;
};

bool names_devices(const Group& group) {
  return !group.per_task.devices.empty() || !group.per_node.devices.empty() || !group.total.devices.empty() ||
         group.tasks_per_gpu > 0;
}

// Steps share their job's memory, so it never keeps one waiting.
Group shape_within(const StepSpec& spec, std::uint32_t job_nodes) {
  Group shape = spec.shape;
  shape.per_task.memory = shape.per_node.memory = shape.memory_per_cpu = shape.memory_per_gpu = {};
  shape.all_memory = false;
  shape.sharing = Sharing::Shared;
  if (shape.nodes.min == 0 && shape.nodes.max == 0 && shape.required_nodes.empty()) {
    const bool packs = shape.tasks.min > 0 && shape.tasks_per_node > 0;
    if (!packs) shape.nodes = {shape.tasks.min > 0 ? 1 : job_nodes, job_nodes};
  }
  return shape;
}

Result<Demand> demand_within(const StepSpec& spec, const Group& shape, const Allocation& allocation) {
  std::vector<NodeId> required;
  for (const std::string& name : shape.required_nodes) {
    const auto node = allocation.find(name);
    if (!node) return fail(node.error());
    required.push_back(*node);
  }
  Demand demand{Ask{shape, {}, {}}, std::move(required), 0};
  for (std::uint32_t index = 0; index < allocation.size(); ++index)
    demand.is_allowed.push_back(index >= spec.relative_node);
  for (const std::string& name : shape.excluded_nodes) {
    if (const auto node = allocation.find(name)) demand.is_allowed[number(*node)] = false;
  }
  return demand;
}

Rooms rooms_left(const StepSpec& spec, const Allocation& allocation,
                 const std::vector<const Step*>& running) {
  Rooms rooms = allocation.rooms();
  if (spec.overlap) return rooms;
  for (const Step* step : running) {
    if (step->key.step == kBatchStep || step->spec->overlap) continue;
    for (const Slot& slot : step->slots) {
      if (slot.released) continue;
      StepRoom& free = rooms[number(allocation.find(slot.node).value())];
      const bool holds_devices = names_devices(step->spec->shape);
      Grant held = holds_devices ? Grant::of(slot, *free.room.hardware, {})
                                 : Grant{.cpus = slot.resources.cpus.thousandths};
      held.memory = 0;
      free.room.take(held);
      free.cpu_ids = free.cpu_ids - slot.cpu_ids;
      for (DeviceIds& unused : free.device_ids) {
        const auto taken = std::ranges::find(slot.device_ids, unused.kind, &DeviceIds::kind);
        if (holds_devices && taken != slot.device_ids.end()) unused.ids = unused.ids - taken->ids;
      }
      if (!spec.exact) free.room.cpus = 0;
    }
  }
  return rooms;
}

// Hands out `turn` ranks at a time to each node in a circle, up to its limit.
std::vector<IndexSet> deal_in_turns(const std::vector<std::uint32_t>& limits, std::uint32_t tasks,
                                    std::uint32_t turn) {
  std::vector<IndexSet> ranks(limits.size());
  std::vector<std::uint32_t> left = limits;
  for (std::uint32_t rank = 0, node = 0; rank < tasks;
       node = (node + 1) % static_cast<std::uint32_t>(limits.size())) {
    for (std::uint32_t i = 0; i < turn && left[node] > 0 && rank < tasks; ++i, --left[node])
      ranks[node].insert(rank++);
  }
  return ranks;
}

std::vector<IndexSet> deal_ranks(const StepSpec& spec, const Demand& demand, const Rooms& rooms,
                                 const std::vector<Placed>& placed) {
  std::uint32_t tasks = 0;
  std::vector<std::uint32_t> limits;
  for (const Placed& one : placed) {
    tasks += one.tasks;
    limits.push_back(one.tasks);
  }
  // Planes may fill a node past its even share, unless devices were counted out by that share.
  if (spec.distribution == Distribution::Plane && !names_devices(spec.shape)) {
    const std::uint32_t most = demand.extent.most_tasks_per_node;
    for (std::size_t i = 0; i < placed.size(); ++i)
      limits[i] = most_tasks(demand.ask, rooms[number(placed[i].node)].room, {}, most);
  }
  if (spec.distribution == Distribution::Plane)
    return deal_in_turns(limits, tasks, std::max(spec.plane_size, 1U));
  return deal_in_turns(limits, tasks, spec.distribution == Distribution::Cyclic ? 1 : tasks);
}

using RanksByNode = std::map<NodeId, IndexSet>;

Result<RanksByNode> listed_ranks(const StepSpec& spec, const Allocation& allocation) {
  RanksByNode ranks;
  for (std::uint32_t rank = 0; rank < spec.node_of_rank.size(); ++rank) {
    const auto node = allocation.find(spec.node_of_rank[rank]);
    if (!node) return fail(node.error());
    ranks[*node].insert(rank);
  }
  if (ranks.empty()) return fail(Fault::Invalid, "the step lists no node for its tasks", "name one for each");
  return ranks;
}

// A slot as the step holds it: wider than its tasks need, unless it asked for less.
Slot as_held(Slot slot, const StepSpec& spec, const Slot& of_job) {
  if (!spec.exact) {
    slot.resources.cpus = of_job.resources.cpus;
    slot.cpu_ids = of_job.cpu_ids;
  }
  if (!spec.no_devices && !names_devices(spec.shape)) {
    slot.resources.devices = of_job.resources.devices;
    slot.device_ids = of_job.device_ids;
  }
  const Bytes asked{spec.shape.per_node.memory.count +
                    spec.shape.memory_per_cpu.count *
                        static_cast<std::uint64_t>(slot.resources.cpus.whole())};
  const Bytes whole = of_job.resources.memory;
  slot.resources.memory = asked.count == 0 || (whole.count > 0 && asked > whole) ? whole : asked;
  return slot;
}

std::optional<StepLayout> lay_out(const StepSpec& spec, const Demand& demand, const Allocation& allocation,
                                  const Rooms& rooms, RanksByNode ranks) {
  std::map<NodeId, Slot> slots;
  if (ranks.empty()) {
    Chooser chooser;
    chooser.begin(demand);
    for (std::uint32_t index = 0; index < allocation.size(); ++index) {
      if (demand.is_allowed[index]) chooser.consider(NodeId{index}, rooms[index].room, 0);
    }
    std::vector<Placed> placed;
    if (!chooser.choose(nullptr, placed)) return std::nullopt;
    std::vector<IndexSet> dealt = deal_ranks(spec, demand, rooms, placed);
    for (std::size_t i = 0; i < dealt.size(); ++i) {
      const NodeId node = placed[i].node;
      if (!dealt[i].empty()) ranks[node] = std::move(dealt[i]);
      slots[node] = make_slot(allocation.slot(node), rooms[number(node)], placed[i].tasks, placed[i].grant);
    }
  }
  StepLayout layout;
  for (auto& [node, here] : ranks) {
    const auto tasks = static_cast<std::uint32_t>(here.size());
    Slot& slot = slots[node];
    if (slot.tasks != tasks) {
      const auto granted = fit(demand.ask, rooms[number(node)].room, {.tasks = tasks});
      if (!granted) return std::nullopt;
      slot = make_slot(allocation.slot(node), rooms[number(node)], tasks, *granted);
    }
    layout.slots.push_back(as_held(std::move(slot), spec, allocation.slot(node)));
    layout.ranks.push_back(std::move(here));
  }
  return layout;
}

Result<> check_memory(const StepSpec& spec, const Attempt& attempt) {
  Bytes most;
  for (const Slot& slot : attempt.slots) most = std::max(most, slot.resources.memory);
  const Bytes wanted = std::max(spec.shape.per_node.memory, spec.shape.memory_per_cpu);
  if (most.count == 0 || wanted <= most) return {};
  return fail(
      Fault::TooMuchMemoryPerNode,
      fmt::format("the step needs {} MiB on one node, and its job has {} MiB", wanted.mib(), most.mib()),
      "ask for less, or give the job more");
}

}  // namespace

Result<StepLayout> lay_out_step(const StepSpec& spec, const Attempt& attempt,
                                const std::vector<const Step*>& running) {
  if (auto enough = check_memory(spec, attempt); !enough) return fail(enough.error());
  const Allocation allocation{attempt};
  std::uint32_t usable_nodes = allocation.size() - std::min(spec.relative_node, allocation.size() - 1);
  for (const std::string& name : spec.shape.excluded_nodes) {
    if (usable_nodes > 1 && allocation.find(name)) --usable_nodes;
  }
  const Group shape = shape_within(spec, usable_nodes);
  const auto demand = demand_within(spec, shape, allocation);
  if (!demand) return fail(demand.error());
  const auto listed =
      spec.distribution == Distribution::Listed ? listed_ranks(spec, allocation) : RanksByNode{};
  if (!listed) return fail(listed.error());

  if (auto layout = lay_out(spec, *demand, allocation, rooms_left(spec, allocation, running), *listed)) {
    return std::move(*layout);
  }
  if (lay_out(spec, *demand, allocation, allocation.rooms(), *listed)) {
    return fail(Fault::Busy, "other steps of the job hold what this one needs",
                "let steps overlap, or have each take exactly what it uses");
  }
  std::vector<NamedRoom> rooms;
  rooms.reserve(allocation.size());
  for (std::uint32_t index = 0; index < allocation.size(); ++index)
    rooms.push_back({NodeId{index}, allocation.slot(NodeId{index}).node, allocation.rooms()[index].room,
                     demand->is_allowed[index]});
  return fail(explain_misfit(*demand, rooms, "the job")
                  .value_or(Error{.fault = Fault::TooManyCpus,
                                  .problem = "it lists more tasks for a node than the job has room for there",
                                  .fix = "list fewer"}));
}

}  // namespace gangway::sched
