#pragma once

#include <span>
#include <string>
#include <vector>

#include "kube/workloads/documents.h"
#include "kube/workloads/workload.h"

namespace gangway::kube {

inline constexpr Kind kTrainingRuntime{
    "trainer.kubeflow.org", {"v1alpha1"}, "TrainingRuntime", "trainingruntimes"};
inline constexpr Kind kClusterTrainingRuntime{
    "trainer.kubeflow.org", {"v1alpha1"}, "ClusterTrainingRuntime", "clustertrainingruntimes"};

// A pod set, and where its operator takes it from.
struct Role {
  PodSet set;
  // Of its pod template, from the top of the object. Empty where another object has that.
  Path place;
  // To write there first, if the operator has a template of its own for when there is none.
  Json stand_in;
};
using Roles = std::vector<Role>;

// All that differs from one kind of workload to the next. Paths have dots between their keys.
struct WorkloadRow {
  Kind kind;
  // The object with `suspend`, `managedBy` and `activeDeadlineSeconds`.
  std::string_view controls = "spec";
  Result<Roles> (*roles)(JsonView object, const TemplateFinder& find) = nullptr;
  Workload::End (*end)(JsonView object) = nullptr;
  bool (*is_active)(JsonView status) = nullptr;
  // Its templates cannot be changed while this field of its status is set.
  std::string_view locked_by;
};

std::span<const WorkloadRow> workload_rows();
const WorkloadRow& row_of(const Kind& kind);

// `place` is that of the object with a key for each role.
Result<Roles> kubeflow_roles(JsonView object, std::string_view place);
Result<Roles> job_roles(JsonView object, const TemplateFinder& find);
Result<Roles> job_set_roles(JsonView object, const TemplateFinder& find);
Result<Roles> train_job_roles(JsonView object, const TemplateFinder& find);
Result<Roles> ray_cluster_roles(JsonView object, const TemplateFinder& find);
Result<Roles> ray_job_roles(JsonView object, const TemplateFinder& find);
Result<Roles> spark_roles(JsonView object, const TemplateFinder& find);

// A count of pods, from 0. An error's place is `place`.
Result<std::uint32_t> count_at(JsonView root, const Path& place, std::uint32_t otherwise);

}  // namespace gangway::kube
