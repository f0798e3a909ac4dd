#pragma once

#include <functional>
#include <memory>

#include "kube/api/client.h"
#include "net/loop.h"

namespace gangway::kube {

// Runs Volcano's Job: makes its PodGroup, pods and plugins' objects, follows its policies and keeps its
// status. The pods are scheduled like any others of a PodGroup.
class VolcanoJobs {
 public:
  // It watches the Jobs itself, and leaves those alone whose namespace `serves` does not take.
  VolcanoJobs(net::Loop& loop, Client& client, std::function<bool(const std::string& name_space)> serves);
  ~VolcanoJobs();

  // Of every pod in the cluster.
  void pod_changed(JsonView pod);
  void pod_removed(const ObjectRef& pod);
  // Until this is first called, which is once all pods have been told, it changes nothing. It is called again
  // when `serves` may answer differently.
  void review_all();

 private:
  class Inner;
  std::unique_ptr<Inner> inner_;
};

}  // namespace gangway::kube
