#pragma once

#include <map>
#include <string>

#include "kube/clusters/link.h"

namespace gangway::kube {

// Keeps a link to each worker cluster that gangway.yaml or a MultiKueueCluster names.
class Fleet {
 public:
  Fleet(net::Loop& loop, World& world, BatchPods& batch, Client& managing);

  MultiKueueClusters& objects() { return objects_; }
  // Of the managing cluster.
  void namespace_changed(JsonView object);
  // Before the units are reviewed, once the managing cluster has been listed.
  void review();
  // For a short time after the start. Without it, jobs would go to the cluster that answers first.
  [[nodiscard]] bool is_gathering() const;
  void extend(Policy& policy) const;

 private:
  [[nodiscard]] std::map<std::string, Source> sources() const;
  [[nodiscard]] Activity activity_of(const std::string& name) const;
  void tick();
  void tick_later();
  [[nodiscard]] Duration interval() const;
  [[nodiscard]] std::map<std::string, std::string> troubles() const;

  net::Loop& loop_;
  World& world_;
  BatchPods& batch_;
  MultiKueueClusters objects_;
  Identities identities_;
  std::map<std::string, Link> links_;
  // As the core's policy has them, for every link.
  std::map<std::string, std::string> troubles_;
  net::Timer timer_;
  bool is_ticking_ = false;
  // On the monotonic clock; empty before the first review.
  std::optional<Duration> gathers_until_;
};

}  // namespace gangway::kube
