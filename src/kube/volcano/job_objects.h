#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/volcano/job_spec.h"
#include "kube/volcano/ssh_keys.h"

// The objects that a Volcano Job owns.
namespace gangway::kube::vcjob {

inline constexpr Kind kNetworkPolicy{"networking.k8s.io", {"v1"}, "NetworkPolicy", "networkpolicies"};
inline constexpr std::string_view kTaskMark = "volcano.sh/task-spec";
// On a pod that stands in for an evicted one, so that a policy's timeout outlasts a restart of Gangway.
inline constexpr std::string_view kEvictedAnnotation = "gangway/evicted-at";

// The uid of the Volcano Job that controls an object; empty if none does.
std::string_view controlling_job(JsonView object);

// Each is the call that creates it.
Call pod_group(const Spec& spec);
Call pod(const Spec& spec, const Task& task, int index, std::int64_t version, std::optional<Instant> evicted);
// What the pods need first: claims, and the plugins' objects.
std::vector<Call> supplies(const Spec& spec, const SshKeys& keys);

}  // namespace gangway::kube::vcjob
