#pragma once

// Which of the node's devices a job is kept from, and how its programs are told of their own.

#include <string>
#include <vector>

#include "agent/node_layout.h"
#include "base/environment_block.h"
#include "model/attempt.h"
#include "wire/keeper_messages.h"

namespace gangway::agent {

// Those of the node's that the slot does not hold. No other device is ever hidden.
std::vector<DeviceNumber> devices_to_hide(const NodeLayout& layout, const Slot& of_job);
// Of those of their files that exist, in order.
std::vector<DeviceNumber> numbers_of(const std::vector<Device>& devices);

// CUDA_VISIBLE_DEVICES and its kin, for the GPUs with these numbers. Libraries count only the GPUs that they
// can open, which are `reachable`; empty is all. Returns the list as the maker's library is given it.
std::string show_gpus(Variables& out, const NodeLayout& layout, const IndexSet& gpus,
                      const IndexSet& reachable);

// GANGWAY_FPGA_FILES and the like, for devices that the site has listed.
void show_listed_devices(Variables& out, const NodeLayout& layout, const Slot& slot);

}  // namespace gangway::agent
