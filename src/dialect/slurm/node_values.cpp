#include "dialect/slurm/node_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gangway::slurm {
namespace {

struct StateName {
  std::string_view name;
  std::string_view code;
};

// In the order of NodeState::Base.
constexpr auto kBaseNames =
    std::to_array<StateName>({{"down", "down"}, {"idle", "idle"}, {"allocated", "alloc"}, {"mixed", "mix"}});

StateName names_of(NodeState state) {
  if (state.maintenance && !state.drain && state.base == NodeState::Base::Idle) return {"maint", "maint"};
  if (state.draining()) return {"draining", "drng"};
  if (state.drained()) return {"drained", "drain"};
  if (state.completing && state.base == NodeState::Base::Allocated) return {"allocated+", "alloc+"};
  if (state.completing && state.base != NodeState::Base::Down) return {"completing", "comp"};
  if (state.reserved && state.base == NodeState::Base::Idle) return {"reserved", "resv"};
  return kBaseNames.at(number(state.base));
}

std::string with_suffix(std::string_view name, NodeState state) {
  if (state.maintenance && name != "maint") return std::string{name} + "$";
  const char* suffix = state.powering_up      ? "#"
                       : state.powering_down  ? "%"
                       : state.powered_down   ? "~"
                       : state.not_responding ? "*"
                                              : "";
  return std::string{name} + suffix;
}

}  // namespace

NodeState node_state(const NodeView& node) {
  using enum NodeState::Base;
  using Phase = GroupMachine::Phase;
  const GroupMachine& machine = node.node.machine;
  NodeState state{.drain = node.node.drained || machine.phase == Phase::Interrupted,
                  .completing = node.has_completing_job,
                  .not_responding = !node.connected && !machine.is_absent(),
                  .reserved = !node.reservation.empty(),
                  .maintenance = node.in_maintenance,
                  .powered_down = machine.is_elastic() && machine.phase == Phase::Off,
                  .powering_up = machine.phase == Phase::Starting,
                  .powering_down = machine.phase == Phase::Stopping};
  if (allocated_cpus(node) > 0) state.base = allocated_cpus(node) >= node_cpus(node) ? Allocated : Mixed;
  if (node.node.down || node.node.lost) state.base = Down;
  return state;
}

std::vector<std::string> node_state_words(NodeState state) {
  std::vector<std::string> words{upper_case(kBaseNames.at(number(state.base)).name)};
  if (state.completing) words.emplace_back("COMPLETING");
  if (state.drain) words.emplace_back("DRAIN");
  if (state.maintenance) words.emplace_back("MAINTENANCE");
  if (state.reserved) words.emplace_back("RESERVED");
  if (state.powered_down) words.emplace_back("POWERED_DOWN");
  if (state.powering_up) words.emplace_back("POWERING_UP");
  if (state.powering_down) words.emplace_back("POWERING_DOWN");
  if (state.not_responding) words.emplace_back("NOT_RESPONDING");
  return words;
}

std::string node_state_with_flags(NodeState state) { return join(node_state_words(state), "+"); }

std::string node_state_text(NodeState state) { return with_suffix(names_of(state).name, state); }

std::string node_state_code(NodeState state) { return with_suffix(names_of(state).code, state); }

std::uint32_t node_cpus(const NodeView& node) {
  return static_cast<std::uint32_t>(node.node.spec.capacity.cpus.whole());
}

std::uint32_t allocated_cpus(const NodeView& node) {
  return static_cast<std::uint32_t>(node.allocated.cpus.whole());
}

std::uint32_t idle_cpus(const NodeView& node) {
  const bool takes_jobs = !node.node.drained && !node.node.down && !node.node.lost;
  return takes_jobs ? node_cpus(node) - std::min(allocated_cpus(node), node_cpus(node)) : 0;
}

std::uint32_t cores_per_socket(const NodeView& node) {
  const NodeSpec& spec = node.node.spec;
  return std::max(node_cpus(node) / std::max(spec.sockets * spec.threads_per_core, 1U), 1U);
}

std::string load_text(std::uint32_t hundredths) {
  return fmt::format("{}.{:02}", hundredths / 100, hundredths % 100);
}

std::string gres_text(const NodeView& node) { return devices_text(node.node.spec.capacity.devices); }

std::string gres_used_text(const NodeView& node) {
  std::vector<DeviceCount> used = node.node.spec.capacity.devices;
  for (DeviceCount& device : used) {
    device.count = {};
    for (const DeviceCount& taken : node.allocated.devices) {
      if (taken.kind == device.kind && taken.model == device.model) device.count = taken.count;
    }
  }
  return devices_text(used);
}

std::string node_reason_text(const NodeView& node) {
  if (node.node.reason.empty() && node.node.machine.phase == GroupMachine::Phase::Interrupted)
    return "Its provider is taking it back";
  return node.node.reason.empty() && node.node.lost ? "Not responding" : node.node.reason;
}

}  // namespace gangway::slurm
