#pragma once

#include <span>
#include <string>

#include "sim/figures.h"

namespace gangway::sim {

// One page that fetches nothing: the table of figures, and plots of the waits and the load.
std::string html_report(const std::string& title, const std::string& summary, const Workload& workload,
                        std::span<const Trial> trials);

}  // namespace gangway::sim
