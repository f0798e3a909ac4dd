#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "sched/placement.h"

namespace gangway::sched {

struct NamedRoom {
  NodeId node{};
  std::string_view name;
  // With nothing taken.
  Room room;
  bool is_allowed = true;
};

// Why a group cannot be placed on these rooms: the resource, the amount asked for and the most there is.
// Empty if it can. `where` names the rooms, as in "partition batch".
std::optional<Error> explain_misfit(const GroupAsk& demand, const std::vector<NamedRoom>& rooms,
                                    const std::string& where);

}  // namespace gangway::sched
