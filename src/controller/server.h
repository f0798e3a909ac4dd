#pragma once

#include <memory>

#include "controller/edge.h"
#include "model/policy.h"
#include "net/loop.h"
#include "os/cluster_directory.h"
#include "store/store.h"

namespace gangway::controller {

struct ServerLimits {
  // For connections.
  std::size_t descriptors = 0;
  // Deadlines for clients are three of these.
  Duration sweep_interval = std::chrono::seconds{10};
};

// The controller's parts, put together over a store. It serves while the loop runs; the loop must not run
// again once it is destroyed.
class Server {
 public:
  static Result<std::unique_ptr<Server>> start(net::Loop& loop, const os::ClusterDirectory& directory,
                                               store::Store& store, Policy policy, ServerLimits limits,
                                               const Variant& variant = {});
  virtual ~Server() = default;

  // Reads the configuration again. A bad file is logged, and leaves the old policy.
  virtual void reload() = 0;
  // On a shared store: where agents should look for this controller's successor.
  virtual void name_other_controllers(std::vector<std::string> addresses) = 0;
  // Tells them that they need not look yet.
  virtual void pulse() = 0;
  // Stops the loop once what has been carried out is stored and answered, or cannot be.
  virtual void stop() = 0;
};

}  // namespace gangway::controller
