#pragma once

#include <string>

#include "agent/agent.h"
#include "model/execution.h"
#include "net/loop.h"
#include "wire/agent_messages.h"
#include "wire/keeper_messages.h"

namespace gangway::agent {

// The node's hardware.
class Machine {
 public:
  Machine(net::Loop& loop, Options options);

  // First on each connection to a keeper.
  void keeper_found(const wire::Inventory& inventory);
  // Looks at the hardware by the site's rules, which stand until the next call. The agent fills in the
  // stream address.
  Result<NodeSpec> describe(const NodeRules& rules);
  // What is wrong with a GPU; empty if nothing is. It is called before each job, so it must be quick.
  std::string check_gpus();

  void step_began(const LaunchStep& order);
  // Adds what was measured of the step's GPUs.
  void step_ended(StepExited& exit);

 private:
  Options options_;
  Instant started_;
};

wire::Heartbeat measure_machine();

}  // namespace gangway::agent
