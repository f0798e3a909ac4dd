#include "sched/explain.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/spoken.h"

namespace gangway::sched {
namespace {

using Kind = Refusal::Kind;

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
    const bool is_one = refusal.wanted == Quantity::of(1).thousandths;
    return error(Fault::TooManyCpusPerNode, spoken_thousandths(refusal.wanted) + (is_one ? " CPU" : " CPUs"),
                 spoken_thousandths(refusal.free));
  }
  if (refusal.kind == Kind::Memory) {
    return error(Fault::TooMuchMemoryPerNode, mib(refusal.wanted) + " of memory", mib(refusal.free));
  }
  return error(Fault::Unsatisfiable,
               fmt::format("{} of {}", spoken_thousandths(refusal.wanted), device_name(*refusal.device)),
               spoken_thousandths(refusal.free));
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

std::optional<Error> explain_misfit(const GroupAsk& demand, const std::vector<NamedRoom>& rooms,
                                    const std::string& where) {
  const Extent& extent = demand.extent;
  const auto error = [](Fault fault, std::string problem, std::string fix) {
    return Error{.fault = fault, .problem = std::move(problem), .fix = std::move(fix)};
  };
  // The least that the request itself puts on a node, whatever its count of nodes makes of it.
  const Portion least{extent.tasks == 0 ? extent.least.tasks : 1, std::min(extent.devices, 1U)};
  Chooser chooser;
  chooser.begin(demand);
  std::optional<Refusal> closest;
  std::vector<std::uint32_t> tasks;
  std::vector<std::uint32_t> devices;
  for (const NamedRoom& one : rooms) {
    const bool is_required = std::ranges::binary_search(demand.required, one.node);
    if (is_required && !one.is_allowed) {
      return error(Fault::Unsatisfiable,
                   fmt::format("node {} is not in {} or does not meet the constraint", one.name, where),
                   "name another node");
    }
    if (!one.is_allowed) continue;
    chooser.consider(one.node, one.room, 0);
    if (const auto fits = fit(demand.ask, one.room, least); fits) {
      tasks.push_back(most_tasks(demand.ask, one.room, least, extent.most_tasks_per_node));
      devices.push_back(most_devices(demand.ask, one.room, least, extent.devices));
    } else if (is_required) {
      return too_large_for_any_node(fits.error(), fmt::format("those required ({})", one.name));
    } else if (!closest || is_closer(fits.error(), *closest)) {
      closest = fits.error();
    }
  }
  if (std::vector<Placed> placed; chooser.choose(nullptr, placed)) return std::nullopt;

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
  const std::string nodes = counted(std::min<std::int64_t>(std::ssize(tasks), extent.max_nodes), "node");
  if (const std::uint64_t most = sum_of_largest(devices, extent.max_nodes); most < extent.devices) {
    return error(Fault::Unsatisfiable,
                 fmt::format("it needs {} of {}, and {} of {} can give it {}", extent.devices,
                             device_name(demand.ask.group->total.devices.front()), nodes, where, most),
                 "ask for fewer, or allow more nodes");
  }
  const bool has_too_few_nodes =
      tasks.size() > extent.max_nodes && sum_of_largest(tasks, tasks.size()) >= extent.tasks;
  return error(
      has_too_few_nodes ? Fault::Unsatisfiable : Fault::TooManyCpus,
      fmt::format("it has {} of {} each, and {} of {} can hold {} with all that they ask for",
                  counted(extent.tasks, "task"), counted(cpus_per_task(*demand.ask.group).whole(), "CPU"),
                  nodes, where, sum_of_largest(tasks, extent.max_nodes)),
      "ask for fewer or smaller tasks, or allow more nodes");
}

}  // namespace gangway::sched
