#pragma once

#include <string>
#include <string_view>

#include "kube/api/kinds.h"

// A workload's copy on a worker cluster, and the status that comes back from it. It does no I/O.
namespace gangway::kube {

// On a copy: the `cluster_name` of the controller that made it.
inline constexpr std::string_view kOriginLabel = "kueue.x-k8s.io/multikueue-origin";
// On a copy and its pods: the attempt of the job that they were made for.
inline constexpr std::string_view kCopyAnnotation = "gangway/copy";

// The object, made to run on a worker cluster, unless it names a manager or its kind has none.
Json for_dispatch(const Kind& kind, JsonView object);
// Of an object that has been admitted. The worker's own operator runs it, and no queue there holds it.
Json copy_of(const Kind& kind, JsonView object, const std::string& origin, const std::string& mark);
// The status that the object should have: beside that copy, and once it has none.
Json mirrored_status(const Kind& kind, JsonView object, JsonView copy);
Json status_at_rest(const Kind& kind, JsonView object);
bool has_ended(const Kind& kind, JsonView object);

}  // namespace gangway::kube
