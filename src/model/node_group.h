#pragma once

// Nodes whose machines Gangway starts and stops through the site's commands.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/resources.h"

namespace gangway {

// In millionths of whatever the site pays in.
using HourlyCost = std::int64_t;
inline constexpr double kCostUnits = 1e6;

struct NodeGroup {
  std::string name;
  // Single names, and so the most that it can have at once.
  std::vector<std::string> nodes;
  // The least that each has.
  Resources capacity;
  std::vector<std::string> labels;
  HourlyCost cost = 0;
  // So many are kept on, with or without jobs.
  std::uint32_t min_nodes = 0;
  // A program and its arguments.
  std::vector<std::string> start;
  std::vector<std::string> stop;
  // Until the agent must have reported.
  Duration start_timeout = std::chrono::minutes{10};
  Duration stop_timeout = std::chrono::minutes{5};
  Duration idle_timeout = std::chrono::minutes{10};
  // The pause after a first failure.
  Duration backoff = std::chrono::minutes{1};
  // How long a start usually takes, for estimates and the simulator.
  Duration boot_time = std::chrono::minutes{2};
};

struct Elastic {
  std::vector<NodeGroup> groups;
  // Over all groups.
  std::optional<std::uint32_t> max_nodes;
  std::optional<HourlyCost> max_cost;
  // No node is started for a job that has waited less.
  Duration start_after{};
};

// The machine behind a node of a group. It is stored before a command runs, and has all that is needed to
// stop the machine, whatever becomes of the group.
struct GroupMachine {
  enum class Phase : std::uint8_t {
    Off,
    Starting,
    On,
    // Its provider is taking it back.
    Interrupted,
    Stopping,
  };

  // Empty for a node that the site runs itself.
  std::string group;
  Phase phase = Phase::Off;
  // Of the phase.
  Instant since;
  // Names this start.
  Instant begun;
  // A command may be running until then, so no other may begin.
  Instant busy_until;
  std::vector<std::string> stop;
  Duration stop_timeout{};
  HourlyCost cost = 0;
  // Of its last start or stop, in plain words; how many in a row; and when the next try may come.
  std::string failure;
  std::uint32_t failures = 0;
  Instant failed_at;
  Instant retry_at;

  [[nodiscard]] bool is_elastic() const { return !group.empty(); }
  // No agent is expected, so silence means nothing.
  [[nodiscard]] bool is_absent() const {
    return is_elastic() && phase != Phase::On && phase != Phase::Interrupted;
  }
};

struct MachineOrder {
  std::string node;
  std::string group;
  bool is_start = false;
  // As GroupMachine has them.
  Instant begun;
  Instant busy_until;
  std::vector<std::string> command;
};

}  // namespace gangway
