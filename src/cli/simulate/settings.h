#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"
#include "model/policy.h"
#include "sim/workload.h"

namespace gangway::cli {

struct SimulateSettings {
  std::string log;
  bool from_history = false;
  std::string preset;
  std::string config;
  std::string compare;
  // Zero is not given.
  std::uint32_t processors = 0;
  std::uint32_t nodes = 0;
  std::uint32_t cpus = 0;
  std::uint32_t memory_mib = 0;
  std::uint32_t gpus = 0;
  std::string node_list;
  bool has_no_nodes = false;
  std::uint32_t load = 0;
  std::uint32_t seeds = 1;
  std::string starts;
  std::string html;
  bool json = false;
  bool help = false;
};

struct SimulateInput {
  sim::Workload workload;
  // For a cluster's history, its own; otherwise the defaults.
  Policy policy;
};

// The jobs, and the machine as the options or else the log describe it.
Result<SimulateInput> read_input(const SimulateSettings& settings);

}  // namespace gangway::cli
