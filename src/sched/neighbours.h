#pragma once

#include <span>
#include <vector>

#include "sched/demand.h"
#include "sched/outlook.h"

namespace gangway::sched {

// Places pods one at a time, each on the fullest node that has room and that the pods before it leave open to
// it. Appends them in node order.
bool place_among_neighbours(const Way& way, std::span<const NodeId> nodes, const Outlook& outlook,
                            std::vector<Placed>& placed);

}  // namespace gangway::sched
