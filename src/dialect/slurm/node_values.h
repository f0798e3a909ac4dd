#pragma once

// The facts about a node that sinfo and scontrol both show, as Slurm works them out.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dialect/slurm/display.h"
#include "model/node.h"

namespace gangway::slurm {

// Slurm gives a node one base state and some flags.
struct NodeState {
  // In the order that sinfo sorts them.
  enum class Base : std::uint8_t { Down, Idle, Allocated, Mixed };
  Base base = Base::Idle;
  bool drain = false;
  bool completing = false;
  bool not_responding = false;
  bool reserved = false;
  bool maintenance = false;
  bool powered_down = false;
  bool powering_up = false;
  bool powering_down = false;

  [[nodiscard]] bool busy() const { return base == Base::Allocated || base == Base::Mixed || completing; }
  [[nodiscard]] bool draining() const { return drain && busy(); }
  [[nodiscard]] bool drained() const { return drain && !busy(); }
};

NodeState node_state(const NodeView& node);
// "MIXED", "DRAIN": the base state, then each flag.
std::vector<std::string> node_state_words(NodeState state);
// "MIXED+DRAIN", as scontrol writes it.
std::string node_state_with_flags(NodeState state);
// "draining" and "drng", as sinfo writes them; a node that does not respond gets a "*".
std::string node_state_text(NodeState state);
std::string node_state_code(NodeState state);

std::uint32_t node_cpus(const NodeView& node);
std::uint32_t allocated_cpus(const NodeView& node);
// None on a node that takes no jobs.
std::uint32_t idle_cpus(const NodeView& node);
std::uint32_t cores_per_socket(const NodeView& node);
// "0.25".
std::string load_text(std::uint32_t hundredths);
// "gpu:2"; empty if it has no devices.
std::string gres_text(const NodeView& node);
// "gpu:0", for each that it has.
std::string gres_used_text(const NodeView& node);
// Empty for a node in service.
std::string node_reason_text(const NodeView& node);

}  // namespace gangway::slurm
