#pragma once

#include <memory>
#include <set>
#include <string>

#include "base/result.h"
#include "kube/options.h"
#include "net/loop.h"

namespace gangway::kube {

// The HTTPS server that the API server asks about new objects, until it is destroyed. It has a thread of its
// own, so that a long scheduling pass delays nobody's `kubectl apply`.
class Webhook {
 public:
  // Null if the options ask for none. GET /healthz succeeds for as long as `loop` turns.
  static Result<std::unique_ptr<Webhook>> start(net::Loop& loop, const Options& options);
  virtual ~Webhook() = default;

  // See Mutation.
  virtual void set_dispatching_queues(std::set<std::string> queues) = 0;
};

}  // namespace gangway::kube
