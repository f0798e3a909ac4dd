#include "model/request.h"

#include <algorithm>

namespace gangway {
namespace {

Resources times(Resources resources, std::uint32_t factor) {
  resources.cpus.thousandths *= factor;
  resources.memory.count *= factor;
  for (DeviceCount& device : resources.devices) device.count.thousandths *= factor;
  return resources;
}

}  // namespace

bool names_memory(const Group& group) {
  return !group.filter.empty() || group.all_memory || group.per_node.memory.count > 0 ||
         group.per_task.memory.count > 0 || group.memory_per_cpu.count > 0 || group.memory_per_gpu.count > 0;
}

Quantity cpus_per_task(const Group& group) {
  return group.per_task.cpus.thousandths > 0 || !group.filter.empty() ? group.per_task.cpus : Quantity::of(1);
}

LeastSize least_size(const Group& group, Bytes default_memory_per_cpu) {
  LeastSize size;
  size.nodes = std::max({group.nodes.min, static_cast<std::uint32_t>(group.required_nodes.size()), 1U});
  if (group.tasks.min > 0 && group.tasks_per_node > 0) {
    size.nodes = std::max(size.nodes, (group.tasks.min - 1) / group.tasks_per_node + 1);
  }
  size.resources = times(group.per_node, size.nodes);
  size.resources += group.total;
  const auto gpus_besides_tasks = static_cast<std::uint32_t>(size.resources.devices_of(kGpu).whole());
  size.tasks = group.tasks.min > 0 ? group.tasks.min
                                   : std::max(size.nodes * std::max(group.tasks_per_node, 1U),
                                              gpus_besides_tasks * group.tasks_per_gpu);

  const Quantity least_cpus = size.resources.cpus;
  size.resources += times(group.per_task, size.tasks);
  const std::int64_t gpus = size.resources.devices_of(kGpu).whole();
  const Quantity task_cpus{cpus_per_task(group).thousandths * (group.overcommit ? size.nodes : size.tasks)};
  size.resources.cpus = std::max({least_cpus, task_cpus, Quantity::of(gpus * group.cpus_per_gpu)});

  const Bytes per_cpu = names_memory(group) ? group.memory_per_cpu : default_memory_per_cpu;
  size.resources.memory.count += per_cpu.count * static_cast<std::uint64_t>(size.resources.cpus.whole()) +
                                 group.memory_per_gpu.count * static_cast<std::uint64_t>(gpus);
  return size;
}

LeastSize least_size(const Request& request, const Terms& terms) {
  LeastSize total;
  for (const Group& group : request.groups) {
    const LeastSize size = least_size(group, terms.default_memory_per_cpu);
    total.nodes += size.nodes;
    total.tasks += size.tasks;
    total.resources += size.resources;
  }
  return total;
}

}  // namespace gangway
