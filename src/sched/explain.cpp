#include "sched/explain.h"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::sched {
namespace {

using Kind = Refusal::Kind;

std::string counted(std::uint64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::string device_name(const DeviceCount& device) {
  return device.model.empty() ? device.kind : fmt::format("{}:{}", device.kind, device.model);
}

Error too_large_for_any_node(const Refusal& refusal, const std::string& where) {
  const auto error = [&](Fault fault, const std::string& wanted, const std::string& most) {
    return Error{.fault = fault,
                 .problem = fmt::format("it needs {} on one node, and the most that a node of {} has is {}",
                                        wanted, where, most),
                 .fix = "ask for less on each node"};
  };
  const auto mib = [](std::int64_t bytes) {
    return fmt::format("{} MiB", Bytes{static_cast<std::uint64_t>(bytes)}.mib());
  };
  if (refusal.kind == Kind::Cpus) {
    return error(Fault::TooManyCpusPerNode,
                 counted(static_cast<std::uint64_t>(Quantity{refusal.wanted}.whole()), "CPU"),
                 std::to_string(Quantity{refusal.free}.whole()));
  }
  if (refusal.kind == Kind::Memory) {
    return error(Fault::TooMuchMemoryPerNode, mib(refusal.wanted) + " of memory", mib(refusal.free));
  }
  return error(Fault::Unsatisfiable, fmt::format("{} of {}", refusal.wanted, device_name(*refusal.device)),
               std::to_string(refusal.free));
}

// Of two refusals, the one from the node that passed more checks, or came closer on the same check.
bool is_closer(const Refusal& a, const Refusal& b) {
  const auto rank = [](const Refusal& r) {
    return std::pair{r.kind == Kind::Devices ? 0 : r.kind == Kind::Cpus ? 1 : 2, r.free};
  };
  return rank(a) > rank(b);
}

std::uint64_t sum_of_largest(std::vector<std::uint32_t> amounts, std::size_t count) {
  std::ranges::sort(amounts, std::greater{});
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < std::min(count, amounts.size()); ++i) sum += amounts[i];
  return sum;
}

}  // namespace

Error explain_misfit(const GroupDemand& demand, const std::vector<Room>& rooms, const std::string& where) {
  const Extent extent = extent_of(demand);
  const auto error = [](Fault fault, std::string problem, std::string fix) {
    return Error{.fault = fault, .problem = std::move(problem), .fix = std::move(fix)};
  };
  for (const NodeId node : demand.required) {
    const Room& room = rooms[number(node)];
    if (!demand.eligible.contains(node)) {
      return error(Fault::Unsatisfiable,
                   fmt::format("node {} is not in {} or does not meet the constraint", room.node, where),
                   "name another node");
    }
    if (const auto fits = fit(demand.ask, room, extent.least); !fits) {
      return too_large_for_any_node(fits.error(), fmt::format("those required ({})", room.node));
    }
  }

  std::optional<Refusal> closest;
  std::vector<std::uint32_t> tasks;
  std::vector<std::uint32_t> devices;
  demand.eligible.for_each_shared_with(demand.eligible, [&](NodeId node) {
    const Room& room = rooms[number(node)];
    if (const auto fits = fit(demand.ask, room, extent.least); fits) {
      tasks.push_back(most_tasks(demand.ask, room, extent.least, extent.most_tasks_per_node));
      devices.push_back(most_devices(demand.ask, room, extent.least, extent.devices));
    } else if (!closest || is_closer(fits.error(), *closest)) {
      closest = fits.error();
    }
    return true;
  });

  if (tasks.empty() && closest) return too_large_for_any_node(*closest, where);
  if (tasks.empty()) {
    return error(Fault::Unsatisfiable, fmt::format("{} has no node that it may use", where),
                 "check the constraint and the excluded nodes");
  }
  if (tasks.size() < extent.min_nodes || (demand.max_nodes > 0 && extent.min_nodes > demand.max_nodes)) {
    const std::size_t most =
        demand.max_nodes > 0 ? std::min<std::size_t>(tasks.size(), demand.max_nodes) : tasks.size();
    return error(
        Fault::TooManyNodes,
        fmt::format("it needs {}, and {} can give it {}", counted(extent.min_nodes, "node"), where, most),
        "ask for fewer nodes");
  }
  if (extent.max_nodes < extent.min_nodes) {
    return error(Fault::Unsatisfiable,
                 fmt::format("it needs {}, but its counts of nodes, tasks and devices allow at most {}",
                             counted(extent.min_nodes, "node"), extent.max_nodes),
                 "give each node at least one task, and one of the devices that are asked for in total");
  }
  const std::string nodes = counted(std::min<std::size_t>(tasks.size(), extent.max_nodes), "node");
  if (const std::uint64_t most = sum_of_largest(devices, extent.max_nodes); most < extent.devices) {
    return error(Fault::Unsatisfiable,
                 fmt::format("it needs {} of {}, and {} of {} can give it {}", extent.devices,
                             device_name(demand.ask.group->total.devices.front()), nodes, where, most),
                 "ask for fewer, or allow more nodes");
  }
  return error(
      Fault::TooManyCpus,
      fmt::format("it has {} of {} each, and {} of {} can hold {} with all that they ask for",
                  counted(extent.tasks, "task"),
                  counted(static_cast<std::uint64_t>(cpus_per_task(*demand.ask.group).whole()), "CPU"), nodes,
                  where, sum_of_largest(tasks, extent.max_nodes)),
      "ask for fewer or smaller tasks, or allow more nodes");
}

}  // namespace gangway::sched
