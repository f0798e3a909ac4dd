#pragma once

// What the simulation reads in the messages that it carries.

#include <optional>
#include <string>
#include <string_view>

#include "faults/network.h"
#include "model/node_orders.h"

namespace gangway::faults {

// "12.0.batch": job, attempt and step.
std::string label(const StepKey& key);
// For the trace.
std::string describe(const Socket& to, std::string_view message);
// Orders and exits are said to be safe to repeat, so each of those comes twice.
std::string with_repeats(const Socket& from, std::string_view frames);
std::optional<NodeReport> report_in(const Socket& to, std::string_view message);

}  // namespace gangway::faults
