#pragma once

#include <memory>

#include "net/certificates.h"
#include "os/cluster_directory.h"

namespace gangway::agent {

// Lets `srun` on a controller's host that has no agent reach its tasks. It has a thread of its own, so that
// their output does not hold up the controller.
class StreamRelay {
 public:
  static Result<std::unique_ptr<StreamRelay>> start(const os::ClusterDirectory& directory,
                                                    net::Credentials credentials);
  virtual ~StreamRelay() = default;
};

}  // namespace gangway::agent
