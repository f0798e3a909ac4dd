#pragma once

#include <map>
#include <string>
#include <vector>

#include "cluster/cluster.h"

namespace gangway::controller {

// The core takes its store for the whole truth: it launches again a step that a node has not heard of, and
// kills one that it has not heard of itself. A store from a backup has missed what came after, so nodes'
// reports are first brought in line with it.
class RestoredSteps {
 public:
  explicit RestoredSteps(const Snapshot& snapshot);

  // A step that ran when the backup was made, and has been forgotten since, is reported lost. Steps that
  // began after it are left out, and so run on unwatched. Returns how many those are.
  std::size_t amend(NodeReport& report, const Cluster& cluster);

 private:
  [[nodiscard]] bool is_unknown(JobId id, std::uint32_t attempt, const Cluster& cluster) const;
  [[nodiscard]] bool is_unknown(const StepKey& key, const Cluster& cluster) const;

  Restoration restoration_;
  // By node, until it has reported.
  std::map<std::string, std::vector<StepKey>> from_backup_;
};

}  // namespace gangway::controller
