#pragma once

#include "kube/scheduling/world.h"

// What the API server adds to a pod as it is made, and a template therefore lacks.
namespace gangway::kube {

inline constexpr Kind kLimitRange{"", {"v1"}, "LimitRange", "limitranges"};
inline constexpr Kind kRuntimeClass{"node.k8s.io", {"v1"}, "RuntimeClass", "runtimeclasses"};

// By the objects of those two kinds among World::templates.
Json with_defaults(const World& world, Json pod, const std::string& name_space);

}  // namespace gangway::kube
