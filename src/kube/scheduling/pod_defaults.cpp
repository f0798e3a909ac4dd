#include "kube/scheduling/pod_defaults.h"

#include "kube/workloads/documents.h"

namespace gangway::kube {
namespace {

void add_default_requests(Json& pod, JsonView defaults) {
  for (const std::string_view list : {"initContainers", "containers"}) {
    Json containers;
    for (const JsonView written : pod["spec"][list].items()) {
      Json container = written;
      for (const auto& [resource, amount] : defaults.members()) {
        if (!written.at("resources.requests")[resource] && !written.at("resources.limits")[resource])
          container.set({"resources", "requests", resource}, amount);
      }
      containers.append({}, std::move(container));
    }
    pod.set({"spec", list}, std::move(containers));
  }
}

void add_runtime_class(Json& pod, JsonView runtime) {
  pod.set({"spec", "overhead"}, runtime.at("overhead.podFixed"));
  for (const auto& [key, value] : runtime.at("scheduling.nodeSelector").members())
    pod.set({"spec", "nodeSelector", key}, value);
  pod.set({"spec", "tolerations"}, joined(pod["spec"]["tolerations"], runtime.at("scheduling.tolerations")));
}

}  // namespace

Json with_defaults(const World& world, Json pod, const std::string& name_space) {
  const std::string prefix = name_space + '/';
  for (auto range = world.templates.lower_bound({&kLimitRange, prefix});
       range != world.templates.end() && range->first.first == &kLimitRange &&
       range->first.second.starts_with(prefix);
       ++range) {
    for (const JsonView limit : range->second["spec"]["limits"].items()) {
      if (limit["type"].text() == "Container") add_default_requests(pod, limit["defaultRequest"]);
    }
  }
  const auto runtime = world.templates.find({&kRuntimeClass, pod["spec"]["runtimeClassName"].string()});
  if (runtime != world.templates.end()) add_runtime_class(pod, runtime->second.view());
  return pod;
}

}  // namespace gangway::kube
