#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "kube/objects/amounts.h"
#include "kube/workloads/documents.h"
#include "kube/workloads/workload.h"

namespace gangway::kube {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using End = Workload::End;

constexpr std::string_view kTemplate = R"({"spec": {"nodeSelector": {"disk": "ssd"},
  "tolerations": [{"key": "own", "operator": "Exists"}], "schedulingGates": [{"name": "own"}],
  "containers": [{"name": "node", "image": "ray", "resources": {"limits": {"cpu": "2"}}}]}})";

// With a pod template in place of each POD.
Json parsed(std::string text) {
  for (std::size_t at = 0; (at = text.find("POD")) != std::string::npos;) text.replace(at, 3, kTemplate);
  return Json::parse(text).value();
}

// An object, and the API server's part in changing it.
struct Stored {
  const Kind* kind = nullptr;
  Json object;
  Json runtime = parsed(R"({"spec": {"mlPolicy": {"numNodes": 2}, "template": {"spec": {"replicatedJobs": [
    {"name": "fetch", "template": {"spec": {"template": POD}}},
    {"name": "node", "template": {"metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}},
                                  "spec": {"template": POD}}}]}}}})");

  Stored(std::string_view name, const std::string& spec)
      : object{parsed(R"({"metadata": {"name": "w", "namespace": "n", "uid": "u1", "resourceVersion": "7",
                          "labels": {"kueue.x-k8s.io/queue-name": "q"}}, "spec": )" +
                      spec + "}")} {
    for (const Kind* each : workload_kinds()) kind = each->name == name ? each : kind;
  }

  [[nodiscard]] TemplateFinder finder() const {
    return [this](const Kind& wanted, const std::string& key) {
      return key == (wanted.name == "TrainingRuntime" ? "n/local" : "torch") ? runtime.view() : JsonView{};
    };
  }
  [[nodiscard]] Workload read() const { return read_workload(*kind, object.view(), finder()).value(); }
  [[nodiscard]] std::string error() const {
    const auto workload = read_workload(*kind, object.view(), finder());
    return workload ? "" : workload.error().text();
  }
  // Such as "main: 2 x 500m 1Gi".
  [[nodiscard]] std::vector<std::string> sets() const {
    std::vector<std::string> lines;
    for (const PodSet& set : read().sets) {
      Needs needs = needs_of_pod(set.pod["spec"]).value();
      lines.push_back(fmt::format("{}: {} x {} {}", set.name, set.count, quantity_text("cpu", needs["cpu"]),
                                  quantity_text("memory", needs["memory"])));
    }
    return lines;
  }

  Stored& change(const std::string& patch) {
    object = merged(object.view(), parsed(patch).view());
    return *this;
  }
  void take(const Call& call) {
    EXPECT_EQ(call.verb, Verb::MergePatch);
    EXPECT_EQ(call.body["metadata"]["resourceVersion"].text(), "7");
    EXPECT_EQ(call.part == "status", static_cast<bool>(call.body["status"]));
    object = merged(object.view(), call.body.view());
  }
  void admit() {
    const Steering steering{
        .node_selector = {{"disk", "ssd"}, {"example.com/pool", "a"}},
        .tolerations = parsed(R"([{"key": "own", "operator": "Exists"}, {"key": "spot", "value": "yes"}])"),
        .gate = true};
    take(admission(*kind, object.view(), finder(), "flavor", {read().sets.size(), steering}));
  }
  void suspend() { take(suspension(*kind, object.view())); }
  void restore() { take(restoration(*kind, object.view())); }
};

Stored job() { return {"Job", R"({"suspend": true, "parallelism": 3, "completions": 5, "template": POD})"}; }
Stored train_job() { return {"TrainJob", R"({"suspend": true, "runtimeRef": {"name": "torch"}})"}; }
Stored spark() {
  return {"SparkApplication", R"({"suspend": true, "type": "Scala", "driver": {"cores": 1},
                                  "executor": {"instances": 3, "cores": 2, "memory": "8g", "template": POD}})"};
}
Stored job_set() {
  return {"JobSet",
          R"({"suspend": true, "replicatedJobs": [{"name": "a", "template": {"spec": {"template": POD}}},
    {"name": "b", "replicas": 2, "template": {"spec": {"parallelism": 4, "completions": 3, "template": POD}}}]})"};
}
Stored kubeflow(std::string_view kind, const std::string& prefix) {
  return {kind,
          R"({"runPolicy": {"suspend": true, "activeDeadlineSeconds": 60}, ")" + prefix +
              R"(ReplicaSpecs": {"Worker": {"replicas": 4, "template": POD}, "Chief": {"template": POD}}})"};
}
Stored ray_cluster() {
  return {"RayCluster", R"({"suspend": true, "headGroupSpec": {"template": POD}, "workerGroupSpecs": [
    {"groupName": "head", "replicas": 2, "numOfHosts": 4, "template": POD},
    {"groupName": "few", "minReplicas": 1, "template": POD}]})"};
}
Stored ray_job() {
  return {"RayJob", R"({"suspend": true, "shutdownAfterJobFinishes": true,
                        "rayClusterSpec": {"headGroupSpec": {"template": POD}}})"};
}

TEST(Workloads, EveryKindIsAdmittedAndThenRestoredToWhatItWas) {
  const std::vector<Stored> all{job(),
                                job_set(),
                                kubeflow("PyTorchJob", "pytorch"),
                                kubeflow("TFJob", "tf"),
                                kubeflow("MPIJob", "mpi"),
                                train_job(),
                                ray_cluster(),
                                ray_job(),
                                spark()};
  ASSERT_EQ(all.size(), workload_kinds().size());
  for (const Stored& before : all) {
    SCOPED_TRACE(before.kind->name);
    EXPECT_TRUE(is_queued(before.object.view()));
    EXPECT_EQ(before.read().admitted_to, std::nullopt);
    Stored stored = before;
    stored.admit();
    EXPECT_FALSE(stored.read().is_suspended);
    EXPECT_EQ(stored.read().admitted_to, "flavor");
    const std::vector<PodSet> sets = before.read().sets;
    for (std::size_t index = 0; index < sets.size(); ++index) {
      EXPECT_EQ(stored.read().sets.at(index).pod.view(), sets[index].pod.view());
      EXPECT_THAT(stored.object.serialize(), HasSubstr(R"("gangway/pod-set":")" + sets[index].name + '"'));
    }
    stored.suspend();
    EXPECT_TRUE(stored.read().is_suspended);
    stored.restore();
    EXPECT_EQ(stored.read().admitted_to, std::nullopt);
    EXPECT_EQ(stored.object["spec"], before.object["spec"]) << stored.object.serialize();
  }
}

TEST(Workloads, AdmissionAddsOnlyWhatTheTemplateLacks) {
  Stored stored = job();
  stored.admit();
  const Json wanted = merged(parsed("POD").view(), parsed(R"({
    "metadata": {"annotations": {"gangway/workload": "u1", "gangway/pod-set": "main"}},
    "spec": {"nodeSelector": {"example.com/pool": "a"},
             "tolerations": [{"key": "own", "operator": "Exists"}, {"key": "spot", "value": "yes"}],
             "schedulingGates": [{"name": "own"}, {"name": "gangway/placement"}]}})")
                                                       .view());
  EXPECT_EQ(stored.object["spec"]["template"], wanted.view()) << stored.object.serialize();
}

TEST(Workloads, AJobLosesItsStartTimeBeforeItsTemplateIsRestored) {
  Stored stored = job();
  stored.admit();
  stored.change(R"({"status": {"startTime": "2026-01-01T00:00:00Z", "active": 1}})").suspend();
  EXPECT_TRUE(stored.read().is_active);
  stored.change(R"({"status": {"active": 0}})").restore();
  EXPECT_FALSE(stored.object["status"]["startTime"]);
  EXPECT_EQ(stored.read().admitted_to, "flavor");
  stored.restore();
  EXPECT_EQ(stored.read().admitted_to, std::nullopt);

  Stored ran_unadmitted = job().change(R"({"status": {"startTime": "2026-01-01T00:00:00Z"}})");
  EXPECT_EQ(ran_unadmitted.read().admitted_to, "");
  ran_unadmitted.restore();
  EXPECT_EQ(ran_unadmitted.read().admitted_to, std::nullopt);
}

TEST(Workloads, RestoringKeepsWhatOthersChangedMeanwhile) {
  Stored stored = ray_cluster();
  stored.admit();
  const Path group = Path::of("spec.workerGroupSpecs.1");
  stored.object = replaced(stored.object.view(), group / "replicas", 9);
  stored.object = replaced(stored.object.view(), group / "template.spec.nodeSelector.rack", "r1");
  stored.restore();
  EXPECT_EQ(stored.read().sets.at(2).count, 9U);
  EXPECT_EQ(part_at(stored.object.view(), group / "template.spec.nodeSelector").labels(),
            (Labels{{"disk", "ssd"}, {"rack", "r1"}}));
}

TEST(Workloads, ACopyOfAnAdmittedObjectStartsAfresh) {
  Stored stored = job();
  stored.admit();
  stored.change(R"({"metadata": {"uid": "u2"}, "spec": {"suspend": true}})");
  EXPECT_EQ(stored.read().admitted_to, std::nullopt);
  EXPECT_EQ(stored.read().sets.at(0).pod.view(), parsed("POD").view());
  stored.admit();
  EXPECT_EQ(stored.object["spec"].at("template.spec.schedulingGates").items().size(), 2U);
  EXPECT_THAT(stored.object.serialize(), testing::Not(HasSubstr("u1")));
}

TEST(Workloads, ChildrenAndThoseOfAnotherClusterAreNotQueued) {
  const auto queued = [](const std::string& patch) { return is_queued(job().change(patch).object.view()); };
  EXPECT_FALSE(queued(R"({"metadata": {"labels": null}})"));
  EXPECT_TRUE(queued(R"({"spec": {"managedBy": "kueue.x-k8s.io/multikueue"}})"));
  EXPECT_FALSE(
      queued(R"({"metadata": {"ownerReferences": [{"apiVersion": "ray.io/v1", "kind": "RayJob"}]}})"));
  EXPECT_TRUE(
      queued(R"({"metadata": {"ownerReferences": [{"apiVersion": "batch/v1", "kind": "CronJob"}]}})"));
}

TEST(Workloads, CountsFallAsJobsSucceed) {
  EXPECT_THAT(job().sets(), ElementsAre("main: 3 x 2 0"));
  EXPECT_THAT(job().change(R"({"status": {"succeeded": 4}})").sets(), ElementsAre("main: 1 x 2 0"));
  EXPECT_THAT(job().change(R"({"spec": {"completions": null}})").sets(), ElementsAre("main: 3 x 2 0"));
  EXPECT_THAT(job_set().sets(), ElementsAre("a: 1 x 2 0", "b: 6 x 2 0"));
  EXPECT_THAT(
      job_set().change(R"({"status": {"replicatedJobsStatus": [{"name": "b", "succeeded": 1}]}})").sets(),
      ElementsAre("a: 1 x 2 0", "b: 3 x 2 0"));
}

TEST(Workloads, KubeflowHasASetForEachRole) {
  EXPECT_THAT(kubeflow("TFJob", "tf").sets(), ElementsAre("chief: 1 x 2 0", "worker: 4 x 2 0"));
  EXPECT_EQ(kubeflow("TFJob", "tf").read().deadline_seconds, 60);
}

TEST(Workloads, RayCountsHostsItsSubmitterAndItsSidecars) {
  EXPECT_THAT(ray_cluster().sets(),
              ElementsAre("head: 1 x 2 0", "group-head: 8 x 2 0", "group-few: 1 x 2 0"));
  EXPECT_EQ(ray_cluster().change(R"({"spec": {"enableInTreeAutoscaling": true}})").sets()[0],
            "head: 1 x 2500m 512Mi");
  EXPECT_THAT(ray_job().sets(), ElementsAre("head: 1 x 2 0", "submitter: 1 x 500m 200Mi"));
  EXPECT_THAT(ray_job().change(R"({"spec": {"submissionMode": "HTTPMode"}})").sets(),
              ElementsAre("head: 1 x 2 0"));
  EXPECT_THAT(ray_job().change(R"({"spec": {"submissionMode": "SidecarMode"}})").sets(),
              ElementsAre("head: 1 x 2500m 200Mi"));
}

TEST(Workloads, ATrainJobOverridesItsRuntime) {
  EXPECT_THAT(train_job().sets(), ElementsAre("fetch: 1 x 2 0", "node: 2 x 2 0"));
  Stored stored = train_job().change(R"({"spec": {"runtimeRef": {"kind": "TrainingRuntime", "name": "local"},
    "trainer": {"numNodes": 5, "resourcesPerNode": {"requests": {"cpu": 8, "memory": "1Gi"}}},
    "runtimePatches": [{"manager": "me", "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": [
      {"name": "node", "template": {"spec": {"template": {"spec": {"tolerations": [{"key": "mine"}]}}}}}]}}}}]}})");
  EXPECT_THAT(stored.sets(), ElementsAre("fetch: 1 x 2 0", "node: 5 x 8 1Gi"));
  stored.admit();
  const Path tolerations = Path::of(
      "spec.runtimePatches.1.trainingRuntimeSpec.template.spec.replicatedJobs.1.template.spec.template.spec."
      "tolerations");
  EXPECT_EQ(part_at(stored.object.view(), tolerations).serialize(),
            R"([{"key":"mine"},{"key":"own","operator":"Exists"},{"key":"spot","value":"yes"}])");
  stored.runtime.set({"spec", "mlPolicy", "mpi", "runLauncherAsNode"}, true);
  EXPECT_EQ(stored.sets().at(1), "node: 4 x 8 1Gi");
}

TEST(Workloads, SparkAddsItsOverheadToItsMemory) {
  EXPECT_THAT(spark().sets(), ElementsAre("driver: 1 x 1 1408Mi", "executor: 3 x 2 9011Mi"));
  const auto executors = [](const std::string& spec) {
    return spark().change(R"({"spec": )" + spec + "}").sets().at(1);
  };
  EXPECT_EQ(executors(R"({"type": "Python"})"), "executor: 3 x 2 11468Mi");
  EXPECT_EQ(executors(R"({"memoryOverheadFactor": "0.5"})"), "executor: 3 x 2 12Gi");
  EXPECT_EQ(executors(R"({"executor": {"memory": "512", "memoryOverhead": "1GB", "coreRequest": "250m"}})"),
            "executor: 3 x 250m 1536Mi");
  EXPECT_EQ(executors(R"({"executor": {"instances": null, "memory": null}, "sparkConf": {
    "spark.executor.instances": "7", "spark.executor.memory": "640m", "spark.executor.cores": "9",
    "spark.memory.offHeap.enabled": "true", "spark.memory.offHeap.size": "1073741824"}})"),
            "executor: 7 x 2 2Gi");
  EXPECT_EQ(executors(R"({"dynamicAllocation": {"enabled": true, "minExecutors": 5}})"),
            "executor: 5 x 2 9011Mi");
}

TEST(Workloads, SparkPassesItsSettingsToItsPods) {
  const Json pod = spark()
                       .change(R"({"spec": {"batchScheduler": "volcano", "nodeSelector": {"zone": "a"},
                                   "executor": {"gpu": {"name": "nvidia.com/gpu", "quantity": 2}}}})")
                       .read()
                       .sets.at(1)
                       .pod;
  EXPECT_EQ(pod["spec"]["schedulerName"].text(), "volcano");
  EXPECT_EQ(pod["spec"]["nodeSelector"].labels(), (Labels{{"disk", "ssd"}, {"zone", "a"}}));
  EXPECT_EQ(needs_of_pod(pod["spec"]).value().at("nvidia.com/gpu"), 2);
}

TEST(Workloads, EachKindEndsInItsOwnWords) {
  const auto end = [](Stored stored, const std::string& status) {
    return stored.change(R"({"status": )" + status + "}").read().end;
  };
  EXPECT_EQ(end(job(), R"({"conditions": [{"type": "Complete", "status": "False"}]})"), End::NotYet);
  EXPECT_EQ(end(job(), R"({"conditions": [{"type": "Failed", "status": "True"}]})"), End::Failed);
  EXPECT_EQ(end(job_set(), R"({"conditions": [{"type": "Completed", "status": "True"}]})"), End::Succeeded);
  EXPECT_EQ(end(ray_job(), R"({"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"})"),
            End::Succeeded);
  EXPECT_EQ(end(ray_job(), R"({"jobDeploymentStatus": "Complete", "jobStatus": "FAILED"})"), End::Failed);
  const std::string unsubmitted = R"({"applicationState": {"state": "SUBMISSION_FAILED"}})";
  EXPECT_EQ(end(spark(), unsubmitted), End::Failed);
  EXPECT_EQ(end(spark().change(R"({"spec": {"restartPolicy": {"type": "OnFailure"}}})"), unsubmitted),
            End::NotYet);
}

TEST(Workloads, AnErrorNamesTheField) {
  const auto error = [](Stored stored, const std::string& spec) {
    return stored.change(R"({"spec": )" + spec + "}").error();
  };
  EXPECT_THAT(error(kubeflow("TFJob", "tf"), R"({"tfReplicaSpecs": {"Worker": {"replicas": "4"}}})"),
              HasSubstr(R"(spec.tfReplicaSpecs.Worker.replicas: "4" is not a count)"));
  EXPECT_THAT(error(job_set(), R"({"replicatedJobs": [{"name": "a"}]})"),
              HasSubstr("spec.replicatedJobs[0].template.spec.template.spec.containers: there are none"));
  EXPECT_THAT(error(job(), R"({"parallelism": 4000000000, "completions": null})"), HasSubstr("too many"));
  EXPECT_THAT(
      error(job(),
            R"({"template": {"spec": {"containers": [{"resources": {"limits": {"memory": "1GB"}}}]}}})"),
      HasSubstr("spec.template: memory: '1GB' is not a quantity"));
  EXPECT_THAT(error(spark(), R"({"executor": {"memory": "2Gi"}})"),
              HasSubstr("spec.executor.memory: '2Gi' is not"));
  EXPECT_THAT(error(train_job(), R"({"runtimeRef": {"name": "jax"}})"),
              HasSubstr("spec.runtimeRef.name: there is no ClusterTrainingRuntime 'jax'"));
  EXPECT_THAT(error(ray_job(), R"({"shutdownAfterJobFinishes": false})"),
              HasSubstr("spec.shutdownAfterJobFinishes"));
}

}  // namespace
}  // namespace gangway::kube
