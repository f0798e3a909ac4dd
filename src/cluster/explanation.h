#pragma once

#include "cluster/state.h"
#include "model/explanation.h"
#include "model/job_filter.h"

namespace gangway::cluster {

Result<Explanation> explain(ClusterState& state, const JobRef& ref);
Explanation explain_briefly(ClusterState& state, const Record& record);

}  // namespace gangway::cluster
