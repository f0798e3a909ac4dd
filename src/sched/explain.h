#pragma once

#include <string>

#include "base/result.h"
#include "sched/placement.h"

namespace gangway::sched {

// Why a group cannot be placed on these rooms, in which nothing is taken: the resource, the amount asked for
// and the most there is. `where` names the rooms, as in "partition batch".
Error explain_misfit(const GroupDemand& demand, const std::vector<Room>& rooms, const std::string& where);

}  // namespace gangway::sched
