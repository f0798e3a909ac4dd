#pragma once

#include <string>
#include <string_view>

#include "kube/api/json.h"
#include "model/job.h"

// The objects that give one node of a batch job a pod.
namespace gangway::kube {

// On such a pod and its Secret: the job's number.
inline constexpr std::string_view kBatchJobLabel = "gangway/batch-job";
// On the pod: what `attempt_mark` says.
inline constexpr std::string_view kAttemptAnnotation = "gangway/attempt";
inline constexpr const char* kCredentialsVariable = "GANGWAY_POD_CREDENTIALS";

// Tells its pods from those of the same names that a lost store has left.
std::string attempt_mark(const Job& job);
// Of a PodTemplate's `template`: a sentence if no job can have a pod of it, and else nothing.
std::string fault_in_template(JsonView pod);
// For the slots whose node is `name`.
Json agent_pod(JsonView pod_template, const Job& job, const std::string& name, const std::string& controller);
Json agent_secret(const Job& job, const std::string& name, const std::string& credentials);

}  // namespace gangway::kube
