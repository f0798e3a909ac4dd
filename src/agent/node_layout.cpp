#include "agent/node_layout.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "model/resources.h"

namespace gangway::agent {
namespace {

std::vector<slurm::Threads> cpus_of(const Topology& topology, CpuUnit unit) {
  std::vector<slurm::Threads> cpus;
  for (const slurm::HardwareThread& thread : topology.threads) {
    if (cpus.empty() || unit == CpuUnit::Thread || cpus.back().front().core != thread.core)
      cpus.emplace_back();
    cpus.back().push_back(thread);
  }
  return cpus;
}

void lay_out_cpus(NodeLayout& layout, const Options& options, CpuUnit unit, Topology topology) {
  layout.cpus = cpus_of(topology, unit);
  const std::size_t found = layout.cpus.size();
  if (options.cpus > found) {
    layout.why_cpus_are_believed = fmt::format("the node claims {} CPUs and has {}", *options.cpus, found);
    topology = imagined_topology(*options.cpus, topology.memory);
    layout.cpus = cpus_of(topology, unit);
  } else if (options.shares_machine) {
    layout.why_cpus_are_believed = "other nodes share this machine's CPUs";
  } else if (!topology.is_this_machine) {
    layout.why_cpus_are_believed = "hwloc was given a layout that is not this machine's";
  }
  layout.cpus.resize(options.cpus.value_or(found));
  layout.memory_domains = std::move(topology.memory_domains);
  layout.memory = options.memory.value_or(Bytes::from_mib(topology.memory.count >> 20U));
}

// The last ones, so that the numbers of running jobs' CPUs stay what they were.
Result<> keep_back(NodeLayout& layout, const NodeRules& rules, std::size_t all_cpus, Bytes all_memory) {
  const auto refuse = [](std::string key, std::string problem) {
    return fail({.place = "nodes[]." + std::move(key), .problem = std::move(problem), .fix = "reserve less"});
  };
  if (rules.reserved_cpus >= all_cpus)
    return refuse("reserved_cpus",
                  fmt::format("{} would leave jobs none of the node's {}", rules.reserved_cpus, all_cpus));
  if (rules.reserved_memory.count != 0 && rules.reserved_memory.mib() >= all_memory.mib()) {
    return refuse("reserved_memory", fmt::format("{} MiB would leave jobs none of the node's {}",
                                                 rules.reserved_memory.mib(), all_memory.mib()));
  }
  layout.memory = std::min(layout.memory, Bytes::from_mib(all_memory.mib() - rules.reserved_memory.mib()));
  std::size_t left = all_cpus - rules.reserved_cpus;
  if (left >= layout.cpus.size()) return {};
  // A job on its other thread would slow a reserved one.
  const auto same_core = [&](const slurm::Threads& cpu) {
    return cpu.front().core == layout.cpus[left].front().core;
  };
  if (const auto first = std::ranges::find_if(layout.cpus, same_core); first != layout.cpus.begin())
    left = static_cast<std::size_t>(first - layout.cpus.begin());
  layout.cpus.resize(left);
  return {};
}

Result<> add_listed(NodeLayout& layout, const DeviceFiles& listed) {
  std::vector<Device>& devices = layout.devices[listed.kind];
  for (const std::string& file : listed.files) {
    struct stat status{};
    if (::stat(file.c_str(), &status) != 0 || (!S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode))) {
      return fail({.place = "nodes[].devices",
                   .problem = fmt::format("the {} '{}' is no device file on this node", listed.kind, file),
                   .fix = "load its driver, or correct the list"});
    }
    // Two entries of `nodes` may both name this node.
    if (std::ranges::any_of(devices, [&](const Device& other) { return other.files.front() == file; }))
      continue;
    devices.push_back({.kind = listed.kind,
                       .model = listed.model,
                       .ordinal = static_cast<std::uint32_t>(devices.size()),
                       .files = {file}});
  }
  return {};
}

void lay_out_gpus(NodeLayout& layout, const Options& options, const std::string& given_model,
                  std::vector<Device> found) {
  std::vector<Device>& gpus = layout.devices[std::string{kGpu}];
  if (gpus.empty()) gpus = std::move(found);
  const std::size_t count = options.gpus.value_or(gpus.size());
  if (count > gpus.size()) {
    layout.why_devices_are_believed = fmt::format("the node claims {} GPUs and has {}", count, gpus.size());
    gpus.clear();
    for (std::uint32_t id = 0; id < count; ++id) gpus.push_back({.kind = std::string{kGpu}, .ordinal = id});
  } else if (count != 0) {
    // A node that offers none has no say over them.
    layout.withheld.assign(gpus.begin() + static_cast<std::ptrdiff_t>(count), gpus.end());
  }
  gpus.resize(count);
  for (Device& gpu : gpus) {
    if (!given_model.empty()) gpu.model = given_model;
    if (!gpu.profile.empty()) gpu.model += '_' + gpu.profile;
  }
}

// Models keep the order of their first devices.
void group_by_model(std::vector<Device>& devices) {
  for (auto next = devices.begin(); next != devices.end();) {
    next = std::stable_partition(next, devices.end(),
                                 [model = next->model](const Device& one) { return one.model == model; });
  }
}

}  // namespace

Result<NodeLayout> lay_out_node(const Options& options, const NodeRules& rules, Topology topology,
                                std::vector<Device> gpus) {
  NodeLayout layout;
  const std::size_t found_cpus = cpus_of(topology, rules.execution.cpu).size();
  const Bytes found_memory = topology.memory;
  lay_out_cpus(layout, options, rules.execution.cpu, std::move(topology));
  if (const Result<> kept = keep_back(layout, rules, std::max(found_cpus, layout.cpus.size()),
                                      std::max(found_memory, layout.memory));
      !kept)
    return fail(kept.error());
  for (const DeviceFiles& listed : rules.devices) {
    if (const Result<> added = add_listed(layout, listed); !added) return fail(added.error());
  }
  lay_out_gpus(layout, options, rules.gpu_model, std::move(gpus));
  std::erase_if(layout.devices, [](const auto& kind) { return kind.second.empty(); });
  for (auto& [kind, devices] : layout.devices) group_by_model(devices);
  return layout;
}

}  // namespace gangway::agent
