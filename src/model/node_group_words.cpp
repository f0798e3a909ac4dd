#include "model/node_group_words.h"

#include <fmt/core.h>

#include <array>

namespace gangway {

std::string cost_text(HourlyCost cost) {
  return fmt::format("{:.12g}", static_cast<double>(cost) / kCostUnits);
}

std::string_view phase_name(GroupMachine::Phase phase) {
  constexpr std::array kNames{"off", "starting", "on", "interrupted", "stopping"};
  return kNames.at(static_cast<std::size_t>(phase));
}

}  // namespace gangway
