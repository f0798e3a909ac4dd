#pragma once

#include <functional>
#include <memory>
#include <string>

#include "model/outbox.h"
#include "model/policy.h"
#include "net/loop.h"

namespace gangway::controller {

class DurableCluster;
class Membership;

// One more source of nodes and jobs, which lives as long as the controller does.
class Edge {
 public:
  virtual ~Edge() = default;
  // Before they are stored. It must not edit the cluster from here.
  virtual void on_changes(const Changes& changes) = 0;
  // Adds what it owns to the file's.
  virtual void extend(Policy& policy) const = 0;
  // True until it has learnt of its nodes and partitions. A job would be refused for lack of them, so its
  // client is made to ask again.
  [[nodiscard]] virtual bool is_warming_up() const { return false; }
};

// How a controller differs from the plain one.
struct Variant {
  // Empty is the directory's.
  std::string config_path;
  Policy defaults;
  std::function<Result<std::unique_ptr<Edge>>(net::Loop&, DurableCluster&, const Membership&)> make_edge;
  // What it serves while another controller leads. That ends when the result is destroyed.
  std::function<Result<std::shared_ptr<void>>(net::Loop&)> serve_on_standby;
  // Where other hosts reach it, if not where it listens.
  std::string address;
};

}  // namespace gangway::controller
