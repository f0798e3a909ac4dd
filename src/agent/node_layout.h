#pragma once

// What the numbers in a job's slot stand for on this node.

#include <map>
#include <string>
#include <vector>

#include "agent/agent.h"
#include "agent/devices.h"
#include "agent/topology.h"
#include "model/execution.h"

namespace gangway::agent {

struct NodeLayout {
  // Each is one thread, or the threads of one core.
  std::vector<slurm::Threads> cpus;
  IndexSet memory_domains;
  Bytes memory;
  // By kind, and then by number. Those of one model are neighbours.
  std::map<std::string, std::vector<Device>, std::less<>> devices;
  // GPUs that the node has and does not offer.
  std::vector<Device> withheld;
  // Why the CPUs, or the devices, are only believed in, so that no job can be kept to them. Empty if real.
  std::string why_cpus_are_believed;
  std::string why_devices_are_believed;
};

Result<NodeLayout> lay_out_node(const Options& options, const NodeRules& rules, Topology topology,
                                std::vector<Device> gpus);

}  // namespace gangway::agent
