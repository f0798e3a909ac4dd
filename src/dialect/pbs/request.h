#pragma once

// Between PBS's chunks and the core's groups and slots.

#include <string>
#include <vector>

#include "dialect/pbs/resources.h"
#include "model/commands.h"

namespace gangway::pbs {

// Then `request_of` needs the cluster with its nodes, since only they tell what such a resource is.
bool names_site_resource(const ResourceList& list, const Layout& layout);

// The groups, pools and times. There is a group for each kind of chunk, or one for all if they are packed.
Checked<Request> request_of(const ResourceList& list, const Layout& layout, const ClusterView& cluster);

// What PBS settles for where the nodes could never hold the request as it is, the nearest first: chunks that
// span the sets of group=, and unlike chunks that share the one node which is theirs alone.
std::vector<std::vector<Group>> looser_groups(const std::vector<Group>& groups);

// As typed or, for a job that came another way, as its groups would be typed.
Layout layout_of(const Job& job);

// So many chunks of a job that has started, on one node.
struct Share {
  std::string node;
  Chunk chunk;
};
// In the order of the chunks, so the script's node comes first.
std::vector<Share> shares_of(const Job& job);

}  // namespace gangway::pbs
