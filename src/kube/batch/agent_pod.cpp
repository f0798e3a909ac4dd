#include "kube/batch/agent_pod.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/scheduling/pod.h"
#include "model/member_clusters.h"

namespace gangway::kube {
namespace {

constexpr std::string_view kVolumeName = "gangway-agent";
constexpr std::string_view kAgentDirectory = "/run/gangway";
constexpr std::string_view kSecretKey = "credentials";
// Beyond the job's memory, for the agent and the keeper.
constexpr std::int64_t kOwnBytes = std::int64_t{64} << 20U;

// The first container is the job's.
Json with_first_container(JsonView pod, Json container) {
  Json changed = pod;
  changed.set({"spec", "containers"}, Json::list({std::move(container)}));
  const std::vector<JsonView> containers = pod["spec"]["containers"].items();
  for (std::size_t place = 1; place < containers.size(); ++place)
    changed.append({"spec", "containers"}, containers[place]);
  return changed;
}

JsonView first_container(JsonView pod) {
  const std::vector<JsonView> containers = pod["spec"]["containers"].items();
  return containers.empty() ? JsonView{} : containers.front();
}

Json resources_for(const Resources& held) {
  Json resources = Json::object();
  const auto set = [&](std::string_view part, const std::string& resource, std::int64_t count) {
    resources.set({part, resource}, quantity_text(resource, count));
  };
  set("requests", "cpu", held.cpus.thousandths);
  if (const auto bytes = static_cast<std::int64_t>(held.memory.count); bytes != 0) {
    set("requests", "memory", bytes);
    set("limits", "memory", bytes + kOwnBytes);
  }
  for (const DeviceCount& device : held.devices) {
    // A job that has a node alone holds these too, but they are no container's to ask for.
    if (device.kind == kPodCount) continue;
    const std::string resource = resource_named(device);
    set("limits", resource, from_amount(resource, device.count.thousandths));
  }
  return resources;
}

Json agent_container(JsonView given, const Job& job, const std::string& name, const Resources& held,
                     const std::string& controller) {
  Json container = given;
  if (given["command"].items().empty()) container.set({"command"}, Json::list({"gangwayd"}));
  // Any port, since pods on the host's network share its ports.
  container.set({"args"},
                Json::list({"pod", fmt::format("{}/node", kAgentDirectory), "controller=" + controller,
                            "port=0", fmt::format("cpus={}", held.cpus.whole()),
                            fmt::format("gpus={}", held.devices_of(kGpu).whole())}));
  container.set({"resources"}, resources_for(held));
  container.set({"securityContext", "runAsUser"}, job.user->uid.value());
  container.set({"securityContext", "runAsGroup"}, job.user->gid.value());
  container.set({"terminationMessagePolicy"}, "FallbackToLogsOnError");
  container.append({"volumeMounts"}, Json::object({{"name", kVolumeName}, {"mountPath", kAgentDirectory}}));
  const Json from_secret =
      Json::object({{"secretKeyRef", Json::object({{"name", name}, {"key", kSecretKey}})}});
  container.append({"env"}, Json::object({{"name", kCredentialsVariable}, {"valueFrom", from_secret}}));
  return container;
}

}  // namespace

std::string attempt_mark(const Job& job) {
  return fmt::format("{}.{}.{}", number(job.id), job.attempt, job.run->start.time_since_epoch().count());
}

std::string fault_in_template(JsonView pod) {
  Json first = first_container(pod);
  first.erase({"resources"});
  const PodSpec spec = PodSpec::parse(with_first_container(pod, std::move(first)).view(), "");
  if (!spec.fault.empty()) return spec.fault;
  if (spec.needs.size() > 1)
    return "Only the job asks for resources; remove those of the pod and of all containers but the first.";
  if (!spec.constraints.neighbours.empty() || !spec.constraints.ports.empty())
    return "Required pod affinities, spread constraints and host ports are not honoured here; remove them.";
  if (pod["spec"]["schedulingGates"]) return "Its pods are made on their nodes; remove spec.schedulingGates.";
  return {};
}

Json agent_pod(JsonView pod_template, const Job& job, const std::string& name,
               const std::string& controller) {
  std::vector<Slot> slots = job.run->slots;
  std::erase_if(slots, [&](const Slot& slot) { return slot.node != name; });
  Json pod = with_first_container(pod_template, agent_container(first_container(pod_template), job, name,
                                                                total_resources(slots), controller));
  pod.set({"apiVersion"}, "v1");
  pod.set({"kind"}, "Pod");
  pod.set({"metadata", "name"}, name);
  pod.set({"metadata", "labels", kBatchJobLabel}, std::to_string(number(job.id)));
  pod.set({"metadata", "annotations", kAttemptAnnotation}, attempt_mark(job));
  pod.set({"spec", "nodeName"}, name_within_worker(slots.front().host));
  pod.set({"spec", "hostname"}, name);
  pod.set({"spec", "restartPolicy"}, "Never");
  pod.append({"spec", "volumes"}, Json::object({{"name", kVolumeName}, {"emptyDir", Json::object()}}));
  return pod;
}

Json agent_secret(const Job& job, const std::string& name, const std::string& credentials) {
  const Labels labels{{std::string{kBatchJobLabel}, std::to_string(number(job.id))}};
  return Json::object({{"apiVersion", "v1"},
                       {"kind", "Secret"},
                       {"metadata", Json::object({{"name", name}, {"labels", labels}})},
                       {"stringData", Json::object({{kSecretKey, credentials}})}});
}

}  // namespace gangway::kube
