#pragma once

#include "base/hash.h"
#include "model/request.h"

namespace gangway {

// Of the members in which groups most often differ.
inline std::size_t hash_of(const std::vector<Group>& groups) {
  Hash hash;
  for (const Group& group : groups) {
    hash.add(group.tasks.min).add(group.nodes.min).add(group.tasks_per_node).add(group.memory_per_cpu.mib());
    for (const Resources* resources : {&group.per_task, &group.per_node, &group.total}) {
      hash.add(resources->cpus.thousandths).add(resources->memory.mib());
      for (const DeviceCount& device : resources->devices) hash.add(device.count.thousandths);
    }
    hash.add(group.constraint).add(group.filter);
    for (const std::string& name : group.required_nodes) hash.add(name);
  }
  return hash.value;
}

}  // namespace gangway
