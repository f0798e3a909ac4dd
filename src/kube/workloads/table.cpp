#include "kube/workloads/table.h"

#include <algorithm>
#include <array>
#include <cassert>

#include "base/text.h"

namespace gangway::kube {
namespace {

using End = Workload::End;
using Words = std::initializer_list<std::string_view>;

bool has_condition(JsonView status, std::string_view type) {
  return std::ranges::any_of(status["conditions"].items(), [type](JsonView condition) {
    return condition["type"].text() == type && condition["status"].text() == "True";
  });
}

End end_by_condition(JsonView object, std::string_view success) {
  if (has_condition(object["status"], success)) return End::Succeeded;
  return has_condition(object["status"], "Failed") ? End::Failed : End::NotYet;
}

End end_of_job(JsonView object) { return end_by_condition(object, "Complete"); }
End end_of_kubeflow(JsonView object) { return end_by_condition(object, "Succeeded"); }

End end_of_ray_job(JsonView object) {
  const JsonView status = object["status"];
  const std::string_view state = status["jobDeploymentStatus"].text();
  if (state == "Complete")
    return contains(Words{"FAILED", "STOPPED"}, status["jobStatus"].text()) ? End::Failed : End::Succeeded;
  return contains(Words{"Failed", "ValidationFailed"}, state) ? End::Failed : End::NotYet;
}

End end_of_spark(JsonView object) {
  const std::string_view state = object.at("status.applicationState.state").text();
  // The operator submits such an application again, and says FAILED once it gives up.
  const bool is_retried = object.at("spec.restartPolicy.type").text("Never") != "Never";
  if (state == "COMPLETED") return End::Succeeded;
  return state == "FAILED" || (state == "SUBMISSION_FAILED" && !is_retried) ? End::Failed : End::NotYet;
}

bool counts_pods(JsonView part) { return part["active"].integer().value_or(0) > 0; }
bool any_counts_pods(JsonView list) { return std::ranges::any_of(list.items(), counts_pods); }

bool kubeflow_is_active(JsonView status) {
  return std::ranges::any_of(status["replicaStatuses"].members(),
                             [](const auto& role) { return counts_pods(role.second); });
}

constexpr std::array kRows{
    WorkloadRow{.kind = {"batch", {"v1"}, "Job", "jobs"},
                .roles = job_roles,
                .end = end_of_job,
                .is_active = counts_pods,
                .locked_by = "startTime"},
    WorkloadRow{.kind = {"jobset.x-k8s.io", {"v1alpha2"}, "JobSet", "jobsets"},
                .roles = job_set_roles,
                .end = [](JsonView object) { return end_by_condition(object, "Completed"); },
                .is_active = [](JsonView status) { return any_counts_pods(status["replicatedJobsStatus"]); }},
    WorkloadRow{
        .kind = {"kubeflow.org", {"v1"}, "PyTorchJob", "pytorchjobs"},
        .controls = "spec.runPolicy",
        .roles = [](JsonView object,
                    const TemplateFinder&) { return kubeflow_roles(object, "spec.pytorchReplicaSpecs"); },
        .end = end_of_kubeflow,
        .is_active = kubeflow_is_active},
    WorkloadRow{.kind = {"kubeflow.org", {"v1"}, "TFJob", "tfjobs"},
                .controls = "spec.runPolicy",
                .roles = [](JsonView object,
                            const TemplateFinder&) { return kubeflow_roles(object, "spec.tfReplicaSpecs"); },
                .end = end_of_kubeflow,
                .is_active = kubeflow_is_active},
    WorkloadRow{.kind = {"kubeflow.org", {"v2beta1", "v1"}, "MPIJob", "mpijobs"},
                .controls = "spec.runPolicy",
                .roles = [](JsonView object,
                            const TemplateFinder&) { return kubeflow_roles(object, "spec.mpiReplicaSpecs"); },
                .end = end_of_kubeflow,
                .is_active = kubeflow_is_active},
    WorkloadRow{.kind = {"trainer.kubeflow.org", {"v1alpha1"}, "TrainJob", "trainjobs"},
                .roles = train_job_roles,
                .end = end_of_job,
                .is_active = [](JsonView status) { return any_counts_pods(status["jobsStatus"]); }},
    WorkloadRow{.kind = {"ray.io", {"v1"}, "RayCluster", "rayclusters"},
                .roles = ray_cluster_roles,
                .end = [](JsonView) { return End::NotYet; },
                .is_active =
                    [](JsonView status) {
                      return status["state"].text() == "ready" ||
                             has_condition(status, "RayClusterSuspending");
                    }},
    WorkloadRow{.kind = {"ray.io", {"v1"}, "RayJob", "rayjobs"},
                .roles = ray_job_roles,
                .end = end_of_ray_job,
                .is_active =
                    [](JsonView status) {
                      return contains(Words{"Initializing", "Waiting", "Running", "Suspending", "Retrying"},
                                      status["jobDeploymentStatus"].text());
                    }},
    WorkloadRow{.kind = {"sparkoperator.k8s.io", {"v1beta2"}, "SparkApplication", "sparkapplications"},
                .roles = spark_roles,
                .end = end_of_spark,
                .is_active =
                    [](JsonView status) {
                      return contains(Words{"SUBMITTED", "RUNNING", "SUSPENDING", "SUCCEEDING", "FAILING"},
                                      status.at("applicationState.state").text());
                    }},
};

}  // namespace

std::span<const WorkloadRow> workload_rows() { return kRows; }

const WorkloadRow& row_of(const Kind& kind) {
  const auto* row = std::ranges::find(kRows, &kind, [](const WorkloadRow& each) { return &each.kind; });
  assert(row != kRows.end());
  return *row;
}

}  // namespace gangway::kube
