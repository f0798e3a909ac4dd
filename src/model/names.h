#pragma once

// Gangway's own words for steps and partitions. Scripts read them.

#include <array>
#include <string>
#include <string_view>

#include "base/ids.h"
#include "model/policy.h"

namespace gangway {

// "0" or "batch".
inline std::string step_id_text(StepId step) {
  return step == kBatchStep ? "batch" : std::to_string(number(step));
}

// As JSON has it.
constexpr std::string_view partition_state_name(PartitionState state) {
  constexpr std::array<std::string_view, 4> kNames{"up", "down", "draining", "inactive"};
  return kNames.at(number(state));
}

}  // namespace gangway
