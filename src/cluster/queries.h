#pragma once

// Reading the state.

#include <optional>
#include <vector>

#include "cluster/state.h"
#include "model/commands.h"

namespace gangway::cluster {

// The records in memory that the reference names, in no order.
std::vector<const Record*> records_named(const ClusterState& state, const JobRef& ref);
// For a reference that names none.
Error why_unknown(const ClusterState& state, const JobRef& ref);
std::vector<JobId> select(const ClusterState& state, const JobFilter& filter);
JobView view(ClusterState& state, const Record& record, ViewDetail detail);
std::optional<Progress> progress(const ClusterState& state, const JobRef& ref);
ClusterView describe(const ClusterState& state);

}  // namespace gangway::cluster
