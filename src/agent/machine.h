#pragma once

#include <functional>
#include <memory>
#include <string>

#include "agent/agent.h"
#include "model/execution.h"
#include "net/loop.h"
#include "wire/agent_messages.h"
#include "wire/keeper_messages.h"

namespace gangway::agent {

struct NodeLayout;

// The node's hardware.
class Machine {
 public:
  Machine(net::Loop& loop, Options options);
  ~Machine();

  // The keeper adds GPUs' use to its steps', so that it outlives an agent.
  void send_samples_to(std::function<void(const wire::ToKeeper&)> keeper);
  // First on each connection to a keeper.
  void keeper_found(const wire::Inventory& inventory);
  // Looks at the hardware by the site's rules, which stand until the next call. The agent fills in the
  // stream address.
  Result<NodeSpec> describe(const NodeRules& rules);
  // What is wrong with a GPU; empty if nothing is. A driver that hangs holds it up once, for some seconds.
  std::string check_gpus();

  [[nodiscard]] const std::vector<Stray>& strays() const;
  void tell_of_strays(std::function<void()> on_change);
  // Looks anew, if the job has devices here. The fault is empty unless a stray holds one of those.
  void check_devices(const LaunchStep& order, std::function<void(const std::string& fault)> then);

  void step_began(const LaunchStep& order);
  void step_ended(const StepExited& exit);

  // As last described.
  [[nodiscard]] const NodeLayout& layout() const;
  // What the keeper's cgroups cannot do.
  [[nodiscard]] const wire::Unenforced& keeper_lacks() const;

 private:
  struct Inner;
  std::unique_ptr<Inner> inner_;
};

wire::Heartbeat measure_machine();

}  // namespace gangway::agent
