#include "kube/scheduling/pod.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/api/timestamps.h"
#include "kube/queues/queues.h"
#include "kube/workloads/workload.h"
#include "model/member_clusters.h"

namespace gangway::kube {
namespace {

constexpr std::string_view kRequiredTopology = "kueue.x-k8s.io/podset-required-topology";

Phase phase_named(std::string_view name) {
  if (name == "Running") return Phase::Running;
  if (name == "Succeeded") return Phase::Succeeded;
  return name == "Failed" ? Phase::Failed : Phase::Pending;
}

std::vector<std::string> claims_of(JsonView pod) {
  std::vector<std::string> claims;
  const JsonView metadata = pod["metadata"];
  for (const JsonView volume : pod["spec"]["volumes"].items()) {
    if (const JsonView claim = volume["persistentVolumeClaim"]) claims.push_back(claim["claimName"].string());
    if (volume["ephemeral"] && metadata["uid"])
      claims.push_back(metadata["name"].string() + '-' + volume["name"].string());
  }
  return claims;
}

}  // namespace

Labels scheduling_annotations(JsonView metadata) {
  constexpr std::array<std::string_view, 5> kPrefixes{"gangway/", "kueue.x-k8s.io/", "volcano.sh/",
                                                      "scheduling.", "yunikorn.apache.org/"};
  Labels annotations;
  for (const auto& [key, value] : metadata["annotations"].members()) {
    if (std::ranges::any_of(kPrefixes, [&key](std::string_view prefix) { return key.starts_with(prefix); }))
      annotations.emplace(key, value.text());
  }
  return annotations;
}

Instant creation_time(JsonView metadata) {
  return parse_timestamp(metadata["creationTimestamp"].text()).value_or(Instant{});
}

PodSpec PodSpec::parse(JsonView pod, const std::string& name_space) {
  const JsonView spec = pod["spec"];
  PodSpec parsed{.name_space = name_space,
                 .labels = pod["metadata"]["labels"].labels(),
                 .annotations = scheduling_annotations(pod["metadata"]),
                 .scheduler = spec["schedulerName"].string("default-scheduler"),
                 .claims = claims_of(pod),
                 .priority = spec["priority"].integer(),
                 .priority_class = spec["priorityClassName"].string(),
                 .never_preempts = spec["preemptionPolicy"].text() == "Never",
                 .deadline_seconds = spec["activeDeadlineSeconds"].integer()};
  auto needs = needs_of_pod(spec);
  auto constraints = Constraints::parse(spec, name_space, parsed.labels);
  parsed.needs = needs ? std::move(*needs) : Needs{{std::string{kPodCount}, 1}};
  if (constraints) parsed.constraints = std::move(*constraints);
  if (!needs || !constraints) {
    parsed.fault =
        fmt::format("A pod cannot be read: {}.", (needs ? constraints.error() : needs.error()).text());
  } else if (!spec["resourceClaims"].items().empty()) {
    parsed.fault = "Gangway cannot evaluate spec.resourceClaims; leave such pods to the default scheduler.";
  } else if (spec["schedulingGroup"]) {
    parsed.fault =
        "Gangway cannot evaluate spec.schedulingGroup; use a PodGroup of Volcano or scheduler-plugins.";
  } else if (parsed.annotations.contains(kRequiredTopology)) {
    parsed.fault = fmt::format("Gangway cannot evaluate {}; use a required podAffinity on that label.",
                               kRequiredTopology);
  }
  return parsed;
}

PodFacts PodFacts::parse(JsonView pod, const std::string& cluster) {
  const JsonView metadata = pod["metadata"];
  const JsonView status = pod["status"];
  PodFacts facts{.object = ObjectRef::of(kPod, pod, cluster),
                 .spec = PodSpec::parse(pod, metadata["namespace"].string()),
                 .version = metadata["resourceVersion"].string(),
                 .created = creation_time(metadata),
                 .node = node_in_worker(cluster, pod["spec"]["nodeName"].text()),
                 .phase = phase_named(status["phase"].text()),
                 .is_leaving = metadata["deletionTimestamp"].is_text(),
                 .has_owner = metadata["ownerReferences"].is_list(),
                 .has_kueue_finalizer = contains(metadata["finalizers"].strings(), kKueueFinalizer)};
  facts.spec.cluster = cluster;
  for (const JsonView gate : pod["spec"]["schedulingGates"].items()) {
    std::string name = gate["name"].string();
    (name == kPlacementGate || name == kKueueGate ? facts.own_gates.emplace_back() : facts.other_gate) =
        std::move(name);
  }
  for (const JsonView condition : status["conditions"].items()) {
    const bool holds = condition["status"].text() == "True";
    if (condition["type"].text() == "Ready") facts.is_ready = holds;
    if (condition["type"].text() != "PodScheduled" || holds) continue;
    facts.complaint = condition["message"].string();
    facts.is_unschedulable = condition["reason"].text() == "Unschedulable";
  }
  for (const JsonView container : status["containerStatuses"].items()) {
    const std::int64_t code = container["state"]["terminated"]["exitCode"].integer().value_or(0);
    facts.exit_code = std::max(facts.exit_code, static_cast<std::uint32_t>(code));
  }
  // A resize that the kubelet has yet to carry out frees nothing.
  if (pod["spec"]["initContainers"].items().empty()) {
    Needs granted;
    for (const JsonView container : status["containerStatuses"].items())
      add_to(granted, parse_needs(container["resources"]["requests"]).value_or(Needs{}));
    for (const auto& [resource, count] : granted)
      facts.spec.needs[resource] = std::max(facts.spec.needs[resource], count);
  }
  if (!facts.node.empty()) {
    // Of a bound pod, only what it forbids others still matters.
    facts.spec.constraints.tolerations = std::vector<Toleration>{};
  } else if (facts.spec.labels.contains(kQueueLabel) ||
             facts.spec.annotations.contains(kWorkloadAnnotation)) {
    facts.tolerations = pod["spec"]["tolerations"];
  }
  return facts;
}

}  // namespace gangway::kube
