#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/shared.h"
#include "model/attempt.h"
#include "model/program.h"
#include "model/request.h"

namespace gangway {

// How a step's ranks are dealt to its nodes.
enum class Distribution : std::uint8_t { Block, Cyclic, Plane, Listed };

struct StepSpec {
  std::string name;
  // Within the job's nodes. With no counts it gets all of them and one task on each.
  Group shape;
  Distribution distribution = Distribution::Block;
  std::uint32_t plane_size = 0;
  // For Listed: the node of each rank.
  std::vector<std::string> node_of_rank;
  // How many of the job's nodes to pass over.
  std::uint32_t relative_node = 0;
  // It neither waits for other steps nor keeps them waiting.
  bool overlap = false;
  // It holds only its tasks' CPUs, not all that the job has on its nodes.
  bool exact = false;
  // It sees none of the job's devices. Otherwise a step that names none sees all, and holds none.
  bool no_devices = false;
  std::optional<Duration> time_limit;
  Program program;
};

// A launch inside an attempt.
struct StepKey {
  JobId job{};
  std::uint32_t attempt = 0;
  StepId step{};

  auto operator<=>(const StepKey&) const = default;
};

struct Step {
  StepKey key;
  // Running, Completing or ended.
  State state = State::Running;
  // Not set for the batch step, which runs the job's program under the name "batch".
  Shared<StepSpec> spec;
  Instant start;
  // A slot is released when its node has reported the exit.
  std::vector<Slot> slots;
  // The ranks on each slot's node. Empty for the batch step.
  std::vector<IndexSet> ranks;
  // Final only once it has ended.
  Outcome outcome;
};

inline std::string_view step_name(const Step& step) {
  return step.key.step == kBatchStep ? std::string_view{"batch"} : step.spec->name;
}

}  // namespace gangway
