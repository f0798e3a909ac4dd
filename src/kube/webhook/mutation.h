#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "kube/api/json.h"

// What the webhook changes. It does no I/O.
namespace gangway::kube {

struct Mutation {
  // Gangway's own.
  std::vector<std::string> scheduler_names;
  // Pods that name none of them are given the first.
  bool routes = false;
  // "namespace/name" of the LocalQueues whose jobs go to worker clusters. May be null.
  std::shared_ptr<const std::set<std::string>> dispatching_queues;

  // The object of an AdmissionReview's request, as it should be stored.
  [[nodiscard]] Json wanted(JsonView request) const;
  // The AdmissionReview that answers `review`. It refuses no object.
  [[nodiscard]] Result<Json> mutate(JsonView review) const;
};

}  // namespace gangway::kube
