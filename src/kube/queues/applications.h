#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "kube/queues/queues.h"

namespace gangway::kube {

// YuniKorn's limits on applications. The core's limit on jobs cannot stand in for them: a Spark driver and
// its executors are one application and many jobs, and would wait for one another.
class Applications {
 public:
  struct Cap {
    // Such as "the queue root.a".
    std::string holder;
    std::uint32_t most = 0;
  };

  // Returns the obstacle, if there is one.
  std::string let_in(const std::string& application, const std::vector<Cap>& caps, bool is_running);
  // Returns whether one that was refused may now be let in.
  bool keep_only(const std::vector<QueuedJob>& jobs);

 private:
  struct Places {
    std::set<std::string> taken;
    bool has_refused = false;
  };

  std::map<std::string, Places> by_holder_;
};

}  // namespace gangway::kube
