"""Workloads that can be suspended. Job has its real controller; for the other kinds the test plays the operator."""

import copy
import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

import pytest

import cases
from cases import GPU, KUEUE_QUEUE
from conftest import KUBE_UP, eventually

TRAINER = "trainer.kubeflow.org/v1alpha1"


def pod(gpus=4, scheduler="gangway"):
    """It names no node: the flavor has to supply the selector and the toleration."""
    return {"spec": {"schedulerName": scheduler, "restartPolicy": "Never", "automountServiceAccountToken": False,
                     "containers": [cases.container("node", {GPU: gpus})]}}


def condition(name):
    return {"conditions": [{"type": name, "status": "True"}]}


def job_template(count):
    return {"spec": {"parallelism": count, "completions": count, "template": pod()}}


def ray_spec():
    return {"headGroupSpec": {"template": pod()},
            "workerGroupSpecs": [{"groupName": "gpu", "replicas": 1, "numOfHosts": 2, "template": pod()}]}


def ray_pods(spec):
    return [spec["headGroupSpec"]["template"], *[spec["workerGroupSpecs"][0]["template"]] * 2]


def spark_role(**more):
    return {"schedulerName": "gangway", "gpu": {"name": GPU, "quantity": 4}, "memory": "640m", **more}


def spark_pods(spec):
    made = [spec["driver"]["template"], *[spec["executor"]["template"]] * 2]
    container = cases.container("spark", {GPU: 4, "cpu": 1, "memory": "1Gi"})
    return [{**each, "spec": {**each["spec"], "schedulerName": "gangway", "containers": [container]}} for each in made]


def train_pods(spec):
    (job,) = spec["runtimePatches"][-1]["trainingRuntimeSpec"]["template"]["spec"]["replicatedJobs"]
    patch = job["template"]["spec"]["template"]
    return [{**patch, "spec": {**pod()["spec"], **patch["spec"]}}] * 3


@dataclass
class Operator:
    """Its object asks for three pods of four GPUs."""
    version: str
    kind: str
    spec: dict
    pods: Callable[[dict], list[dict]]
    # None where it ends by being deleted.
    ended: dict | None


def kubeflow(version, kind, key):
    roles = {"Master": {"template": pod()}, "Worker": {"replicas": 2, "template": pod()}}
    return Operator(f"kubeflow.org/{version}", kind, {"runPolicy": {"suspend": True}, key: roles},
                    lambda spec: [spec[key][role]["template"] for role in ("Master", "Worker", "Worker")],
                    condition("Succeeded"))


OPERATORS = [
    kubeflow("v1", "PyTorchJob", "pytorchReplicaSpecs"),
    kubeflow("v1", "TFJob", "tfReplicaSpecs"),
    kubeflow("v2beta1", "MPIJob", "mpiReplicaSpecs"),
    Operator(TRAINER, "TrainJob", {"suspend": True, "runtimeRef": {"kind": "TrainingRuntime", "name": "torch"},
                                   "trainer": {"numNodes": 3}}, train_pods, condition("Complete")),
    Operator("jobset.x-k8s.io/v1alpha2", "JobSet",
             {"suspend": True, "replicatedJobs": [{"name": "all", "template": job_template(3)}]},
             lambda spec: [spec["replicatedJobs"][0]["template"]["spec"]["template"]] * 3, condition("Completed")),
    Operator("ray.io/v1", "RayCluster", {"suspend": True, **ray_spec()}, ray_pods, None),
    Operator("ray.io/v1", "RayJob", {"suspend": True, "shutdownAfterJobFinishes": True, "submissionMode": "HTTPMode",
                                     "rayClusterSpec": ray_spec()},
             lambda spec: ray_pods(spec["rayClusterSpec"]), {"jobDeploymentStatus": "Complete"}),
    Operator("sparkoperator.k8s.io/v1beta2", "SparkApplication",
             {"suspend": True, "type": "Scala", "driver": spark_role(), "executor": spark_role(instances=2)},
             spark_pods, {"applicationState": {"state": "COMPLETED"}}),
]
PYTORCH, SPARK = OPERATORS[0], OPERATORS[-1]


@pytest.fixture(scope="module", autouse=True)
def definitions(plane):
    for operator in OPERATORS:
        plane.define(operator.version, operator.kind)
    plane.define(TRAINER, "TrainingRuntime")


def open_queue(case, gpus, **spec):
    """Two nodes of eight GPUs, behind the LocalQueue "team"."""
    nodes = case.nodes(2, {GPU: 8})
    path = case.create(cases.KUEUE_BETA2, "ClusterQueue", case.id, spec={"namespaceSelector": {}, "resourceGroups": [{
        "coveredResources": [GPU, "cpu", "memory"],
        "flavors": [{"name": cases.kueue_flavor(case), "resources": [
            {"name": name, "nominalQuota": quota} for name, quota in ((GPU, gpus), ("cpu", 99), ("memory", "1Ti"))]}]}],
        **spec})
    case.create(cases.KUEUE_BETA2, "LocalQueue", "team", spec={"clusterQueue": case.id})
    return nodes, path


def submit(case, operator, name, spec=None, **labels):
    return case.create(operator.version, operator.kind, name, labels={KUEUE_QUEUE: "team", **labels},
                       spec=spec or operator.spec)


def is_suspended(case, path):
    spec = case.get(path)["spec"]
    return spec.get("runPolicy", spec)["suspend"]


def await_admission(case, path):
    eventually(lambda: not is_suspended(case, path), f"{path} is admitted")
    return case.get(path)["spec"]


def make_pods(case, group, templates):
    for template in templates:
        metadata = {**template["metadata"], "name": f"{group}-{next(case.serial)}"}
        case.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]})


@pytest.mark.parametrize("operator", OPERATORS, ids=lambda operator: operator.kind)
def test_operators_object_is_held_admitted_and_finished(case, operator):
    open_queue(case, 12)
    trainer = {**job_template(1), "metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}}}
    case.create(TRAINER, "TrainingRuntime", "torch",
                spec={"template": {"spec": {"replicatedJobs": [{"name": "node", "template": trainer}]}}})
    first = submit(case, operator, "first")
    admitted = await_admission(case, first)
    second = submit(case, operator, "second")
    make_pods(case, "first", operator.pods(admitted))
    case.await_bound("first", 3)
    case.settle()
    assert is_suspended(case, second)

    case.finish("first")
    if operator.ended:
        case.merge(first + "/status", {"status": operator.ended})
    else:
        case.api.call("DELETE", first)
    make_pods(case, "second", operator.pods(await_admission(case, second)))
    case.await_bound("second", 3)


def test_spark_keeps_room_for_its_executors_across_a_crash(case, gangway):
    open_queue(case, 12)
    driver, *executors = SPARK.pods(await_admission(case, submit(case, SPARK, "spark")))
    make_pods(case, "driver", [driver])
    case.await_bound("driver", 1)
    gangway.kill()
    case.submit("plain", 3, {GPU: 4})
    gangway.start()
    case.expect_placed("8 of the 12 free GPUs are kept for executors", plain=1)
    make_pods(case, "executor", executors)
    case.await_bound("executor", 2)


def test_preempted_object_is_restored_and_admitted_again(case):
    open_queue(case, 12, preemption={"withinClusterQueue": "LowerPriority"})
    case.create(cases.KUEUE_BETA2, "WorkloadPriorityClass", case.id, value=100)
    low = submit(case, PYTORCH, "low")
    make_pods(case, "low", PYTORCH.pods(await_admission(case, low)))
    case.await_bound("low", 3)
    case.merge(low + "/status", {"status": {"replicaStatuses": {"Worker": {"active": 2}}}})
    high = submit(case, PYTORCH, "high", **{"kueue.x-k8s.io/priority-class": case.id})
    eventually(lambda: is_suspended(case, low), "low is suspended")

    case.api.call("DELETE", cases.collection("v1", "Pod", case.id))
    case.merge(low + "/status", {"status": {"replicaStatuses": None}})
    await_admission(case, high)
    eventually(lambda: case.get(low)["spec"] == PYTORCH.spec, "low is as it was submitted")
    case.api.call("DELETE", high)
    make_pods(case, "again", PYTORCH.pods(await_admission(case, low)))
    case.await_bound("again", 3)


def test_malformed_object_gets_an_event_and_runs_once_mended(case):
    open_queue(case, 12)
    spec = copy.deepcopy(SPARK.spec)
    spec["executor"]["memory"] = "2Gi"
    path = submit(case, SPARK, "typo", spec)
    eventually(lambda: any("spec.executor.memory: '2Gi'" in text for text in case.events("typo")), "an Event says why")
    case.merge(path, {"spec": {"executor": {"memory": "2g"}}})
    await_admission(case, path)


def test_train_job_waits_for_its_runtime(case):
    open_queue(case, 12)
    path = submit(case, OPERATORS[3], "early")
    eventually(lambda: any("there is no TrainingRuntime" in text for text in case.events("early")), "an Event says why")
    case.create(TRAINER, "TrainingRuntime", "torch",
                spec={"template": {"spec": {"replicatedJobs": [{"name": "node", "template": job_template(1)}]}}})
    await_admission(case, path)


@pytest.fixture
def default_scheduler(plane):
    with subprocess.Popen([KUBE_UP, "scheduler", plane.dir], stderr=subprocess.DEVNULL) as process:
        yield
        process.kill()


def test_default_schedulers_job_is_steered_to_the_chosen_nodes(case, default_scheduler):
    """Left to itself, kube-scheduler spreads the two small pods, and no node is left for the large one."""
    open_queue(case, 16)
    for name, count, gpus in (("small", 2, 4), ("large", 1, 8)):
        case.create("batch/v1", "Job", name, labels={KUEUE_QUEUE: "team"}, spec={
            "suspend": True, "parallelism": count, "completions": count, "template": pod(gpus, "default-scheduler")})
        case.await_bound(name, count)
    assert len(set(case.placed("small"))) == 1
    assert "gangway/placement" in json.dumps(case.get(case.path("batch/v1", "Job", "small"))["spec"])
    case.finish("small")
    case.kubectl("wait", "--for=condition=Complete", "job/small", "--timeout=60s")


def impatient_job(case, template, pods):
    case.create(cases.KUEUE_BETA2, "LocalQueue", "team", spec={})
    case.apply({"apiVersion": "batch/v1", "kind": "Job", "metadata": {
        "name": "job", "labels": {KUEUE_QUEUE: "team"}, "annotations": {"gangway/ready-timeout": "8s"}},
        "spec": {"suspend": True, "parallelism": pods, "template": template}})


def test_a_steered_pod_whose_node_is_taken_is_made_again_elsewhere(case):
    nodes = case.nodes(2, {GPU: 1})
    impatient_job(case, case.template({GPU: 1}, schedulerName="someone-else"), 1)
    (pod,) = eventually(lambda: [one for one in case.pods("job") if cases.HOST in one.body["spec"]["nodeSelector"]])
    nodes.remove(taken := pod.body["spec"]["nodeSelector"][cases.HOST])
    case.occupy("thief", taken, {GPU: 1})
    case.api.patch(pod.path + "/status", {"status": {"conditions": [
        {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}})
    case.await_event("job", "Stopped", f"someone-else could not put pod {pod.name} on node {taken}")
    eventually(lambda: any(one.body["spec"]["nodeSelector"].get(cases.HOST) in nodes for one in case.pods("job")))


def test_a_job_whose_pods_do_not_all_get_nodes_gives_its_room_back(case):
    case.nodes(1, {GPU: 2})
    impatient_job(case, case.template({GPU: 1}, schedulingGates=[{"name": "example.com/wait"}]), 2)
    first, second = eventually(lambda: len(case.pods("job")) == 2 and case.pods("job"))
    case.api.patch(first.path, {"spec": {"schedulingGates": None}})
    case.await_event("job", "Stopped", f"pod {second.name} had no node within 8 seconds")
    case.until("the bound pod is gone", lambda: first.deleted)
