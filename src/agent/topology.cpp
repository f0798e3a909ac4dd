#include "agent/topology.h"

#include <hwloc.h>

#include <memory>

#include "os/descriptor.h"

namespace gangway::agent {
namespace {

std::uint32_t number_of(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_obj_t thread,
                        std::uint32_t otherwise) {
  const hwloc_obj* above = hwloc_get_ancestor_obj_by_type(topology, type, thread);
  return above != nullptr ? above->logical_index : otherwise;
}

}  // namespace

Result<Topology> find_topology() {
  hwloc_topology_t loaded = nullptr;
  if (hwloc_topology_init(&loaded) != 0) return os::system_failure("cannot start hwloc");
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner{loaded, hwloc_topology_destroy};
  // It would run on each CPU in turn, to learn nothing that is needed here.
  hwloc_topology_set_components(loaded, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  if (hwloc_topology_load(loaded) != 0) return os::system_failure("hwloc cannot read the machine's layout");

  Topology topology{.is_this_machine = hwloc_topology_is_thissystem(loaded) != 0};
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> allowed{hwloc_bitmap_alloc(),
                                                                          hwloc_bitmap_free};
  if (hwloc_get_cpubind(loaded, allowed.get(), HWLOC_CPUBIND_THREAD) != 0) hwloc_bitmap_fill(allowed.get());
  for (hwloc_obj_t thread = nullptr;
       (thread = hwloc_get_next_obj_by_type(loaded, HWLOC_OBJ_PU, thread)) != nullptr;) {
    if (hwloc_bitmap_isset(allowed.get(), thread->os_index) == 0) continue;
    topology.threads.push_back(
        {.id = thread->os_index,
         .domain = static_cast<std::uint32_t>(std::max(hwloc_bitmap_first(thread->nodeset), 0)),
         .core = number_of(loaded, HWLOC_OBJ_CORE, thread, thread->logical_index),
         .socket = number_of(loaded, HWLOC_OBJ_PACKAGE, thread, 0)});
  }
  for (hwloc_obj_t domain = nullptr;
       (domain = hwloc_get_next_obj_by_type(loaded, HWLOC_OBJ_NUMANODE, domain)) != nullptr;) {
    topology.memory_domains.insert(domain->os_index);
    topology.memory.count += domain->attr->numanode.local_memory;
  }
  if (topology.threads.empty()) return fail(Fault::System, "hwloc finds no CPU that the agent may use");
  return topology;
}

Topology imagined_topology(std::uint32_t cpus, Bytes memory) {
  Topology topology{.memory_domains = {0}, .memory = memory, .is_this_machine = false};
  for (std::uint32_t cpu = 0; cpu < cpus; ++cpu) topology.threads.push_back({.id = cpu, .core = cpu});
  return topology;
}

}  // namespace gangway::agent
