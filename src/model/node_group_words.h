#pragma once

#include <string>
#include <string_view>

#include "model/node_group.h"

namespace gangway {

// "0.0416", "12".
std::string cost_text(HourlyCost cost);
// As JSON has it.
std::string_view phase_name(GroupMachine::Phase phase);

}  // namespace gangway
