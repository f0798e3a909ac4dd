#pragma once

// A job runs whole in one cluster, so each way to run it becomes one for each cluster.

#include <string>
#include <vector>

#include "sched/situation.h"

namespace gangway::sched {

// The most wanted first: those that meet the job's own preference, then the cheapest, then as the site lists
// the clusters. With a single cluster they stay as they are.
Result<std::vector<Way>> ways_in_clusters(const Situation& state, const Shape& shape, std::vector<Way> ways);
// The first group, with every node that it has in any of the shape's ways.
GroupDemand first_group_anywhere(const Shape& shape);
// Why no way of the shape uses that kind's cluster; empty if one does.
std::string why_cluster_is_out(const Situation& state, const Shape& shape, const NodeKind& kind);
// As in Attempt::cluster.
std::string cluster_of_node(const Situation& state, const std::string& node);

}  // namespace gangway::sched
