"""What the cases leave out: backfill, volumes, budgets, failures, and Gangway's own commands."""

import json
import shutil

import pytest

from cases import (
    GPU,
    HOST,
    KUEUE_QUEUE,
    ZONE,
    Marks,
    coscheduling_gang,
    kueue_flavor,
    kueue_job,
    kueue_queue,
    volcano_gang,
)
from conftest import REQUIRED, condition_of, eventually, history, noted


def job_named(gangway, name):
    def find():
        jobs = json.loads(gangway.run("gangway", "jobs", "--json").stdout)["jobs"]
        return next((job for job in jobs if job["name"] == name), None)

    return eventually(find, f"{name} is a job")


def name_of(path):
    return path.rsplit("/", 1)[1]


def claim(case, name, **spec):
    return case.create("v1", "PersistentVolumeClaim", name, spec={
        "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, **spec})


def volume(case, name, node, **spec):
    term = {"matchExpressions": [{"key": HOST, "operator": "In", "values": [node]}]}
    case.create("v1", "PersistentVolume", name, spec={
        "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "local": {"path": "/data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}, **spec})


def mounting(name):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]


def test_only_a_pod_that_ends_in_time_is_backfilled_before_a_gang(case, gangway):
    case.nodes(2, {GPU: 8})
    case.submit("first", 1, {GPU: 8}, noted(time_limit="1h"))
    case.await_bound("first", 1)
    case.submit("wide", 2, {GPU: 8}, coscheduling_gang(case, "wide", 2))
    case.settle()
    (endless,) = case.submit("endless", 1, {GPU: 4})
    case.submit("long", 1, {GPU: 4}, noted(time_limit="2h"))
    case.submit("short", 1, {GPU: 4}, noted(time_limit="30m"))
    case.expect_placed("the idle node is promised to the gang", wide=0, endless=0, long=0, short=1)
    case.await_event(name_of(endless), "FailedScheduling", f"kept for job {job_named(gangway, 'wide')['id']}")
    case.finish("short")
    case.finish("first")
    case.await_bound("wide", 2)


def test_commands_show_a_gang_and_why_it_waits(case, gangway):
    case.nodes(1, {"cpu": 4})
    marks = volcano_gang(case, "train", 2)
    (path,) = case.submit("train", 1, {"cpu": 2}, marks)
    job = job_named(gangway, "train")["id"]
    why = json.loads(gangway.run("gangway", "why", job, "--json").stdout)
    assert (why["reason"], why["message"]) == ("kubernetes", "Its gang needs 2 pods, and has 1.")
    assert eventually(lambda: condition_of(case, path))["reason"] == "Waiting"
    case.submit("train", 1, {"cpu": 2}, marks)
    case.await_bound("train", 2)
    assert gangway.run("squeue", "-hj", job, "-o", "%u %T %C").stdout.split() == [case.id, "RUNNING", "4"]
    case.await_event(name_of(path), "Scheduled")
    case.finish("train")
    eventually(lambda: history(gangway, "train") == [f"{case.id}|COMPLETED|4"], "it is accounted for")


def test_a_pod_that_no_node_takes_names_the_cause_and_gets_a_new_node(case):
    case.nodes(1, {}, taints=[{"key": "example.com/private", "effect": "NoSchedule"}])
    (path,) = case.submit("web", 1, {"cpu": 1})
    case.await_event(name_of(path), "FailedScheduling", "1 by the taint example.com/private")
    assert eventually(lambda: condition_of(case, path))["reason"] == "Unschedulable"
    case.nodes(1, {})
    case.await_bound("web", 1)


def test_a_pod_that_asks_for_no_cpu_fits_a_full_node(case):
    case.nodes(1, {"cpu": 2})
    case.submit("idle", 1, {})
    case.await_bound("idle", 1)
    case.submit("busy", 2, {"cpu": 1})
    case.await_bound("busy", 2)
    case.submit("idle", 1, {})
    case.await_bound("idle", 2)


def test_another_pods_anti_affinity_keeps_a_pod_away_until_it_ends(case):
    (node,) = case.nodes(1, {})
    term = {"labelSelector": {"matchLabels": {"role": "noisy"}}, "topologyKey": HOST}
    case.submit("quiet", 1, {}, schedulerName="other", nodeName=node, affinity={"podAntiAffinity": {REQUIRED: [term]}})
    case.submit("noisy", 1, {}, Marks(labels={"role": "noisy"}))
    case.expect_placed("the other scheduler's pod forbids it", noisy=0)
    case.finish("quiet")
    case.await_bound("noisy", 1)


def test_a_gang_that_must_stay_together_finds_the_zone_that_holds_it(case):
    case.nodes(1, {GPU: 4}, labels={ZONE: "small"})
    large = case.nodes(2, {GPU: 8}, labels={ZONE: "large"})
    marks = coscheduling_gang(case, "gang", 3)
    term = {"labelSelector": {"matchLabels": marks.labels}, "topologyKey": ZONE}
    case.submit("gang", 3, {GPU: 4}, marks, affinity={"podAffinity": {REQUIRED: [term]}})
    case.await_bound("gang", 3)
    assert set(case.placed("gang")) == set(large)


@pytest.mark.gangway("--topology", "example.com/rack")
def test_a_gang_goes_into_one_rack(case):
    racks = {node: rack for rack in "abab" + "b" for node in case.nodes(1, {GPU: 8}, labels={"example.com/rack": rack})}
    case.settle()
    case.submit("gang", 3, {GPU: 8}, coscheduling_gang(case, "gang", 3))
    case.await_bound("gang", 3)
    assert {racks[node] for node in case.placed("gang")} == {"b"}


def test_members_beyond_the_minimum_follow_singly(case):
    case.nodes(1, {GPU: 3})
    case.submit("gang", 4, {GPU: 1}, coscheduling_gang(case, "gang", 2))
    case.expect_placed("three fit", gang=3)
    case.finish("gang", 1)
    case.expect_placed("one has ended", gang=4)


def test_a_pod_follows_its_volume_and_waits_for_a_missing_claim(case):
    *_, node = case.nodes(3, {})
    (path,) = case.submit("reader", 1, {}, volumes=mounting("data"))
    case.await_event(name_of(path), "FailedScheduling", "There is no PersistentVolumeClaim data")
    volume(case, case.id, node)
    eventually(lambda: case.status(f"/api/v1/persistentvolumes/{case.id}").get("phase") == "Available")
    claim(case, "data", volumeName=case.id, storageClassName="")
    case.await_bound("reader", 1)
    assert case.placed("reader") == [node]


def test_a_gang_is_bound_only_once_its_volume_has_been_made(case):
    case.nodes(2, {})
    case.create("storage.k8s.io/v1", "StorageClass", case.id, provisioner="example.com/disks",
                volumeBindingMode="WaitForFirstConsumer")
    path = claim(case, "data", storageClassName=case.id)
    marks = coscheduling_gang(case, "gang", 2)
    case.submit("plain", 1, {}, marks)
    case.submit("writer", 1, {}, marks, volumes=mounting("data"))
    selected = "volume.kubernetes.io/selected-node"
    node = eventually(lambda: case.get(path)["metadata"].get("annotations", {}).get(selected))
    case.expect_placed("the volume does not exist", plain=0, writer=0)
    reference = {key: case.get(path)["metadata"][key] for key in ("name", "namespace", "uid")}
    volume(case, case.id, node, storageClassName=case.id, claimRef=reference)
    case.expect_placed("the claim is bound", plain=1, writer=1)
    assert case.placed("writer") == [node]


def test_a_constraint_that_cannot_be_evaluated_holds_the_pod(case):
    case.nodes(1, {})
    (path,) = case.submit("pod", 1, {}, resourceClaims=[{"name": "gpu", "resourceClaimName": "some"}])
    case.await_event(name_of(path), "FailedScheduling", "cannot evaluate spec.resourceClaims")
    case.expect_placed("it has a claim on a device", pod=0)


def test_preemption_spares_what_a_budget_protects_and_obeys_never(case):
    case.nodes(1, {GPU: 8})
    low, high = case.priority_class(10), case.priority_class(1000)
    polite = case.priority_class(2000, preemptionPolicy="Never")
    case.submit("free", 1, {GPU: 4}, priorityClassName=low)
    case.submit("guarded", 1, {GPU: 4}, Marks(labels={"app": "db"}), priorityClassName=low)
    budget = case.create("policy/v1", "PodDisruptionBudget", "db",
                         spec={"minAvailable": 1, "selector": {"matchLabels": {"app": "db"}}})
    case.until("the budget counts its pod", lambda: case.status(budget).get("currentHealthy") == 1)
    (path,) = case.submit("polite", 1, {GPU: 4}, priorityClassName=polite)
    case.expect_placed("it does not preempt", polite=0)
    case.api.call("DELETE", path)
    case.submit("urgent", 2, {GPU: 4}, priorityClassName=high)
    case.expect_placed("only one pod may be evicted", urgent=1)
    assert (case.evicted("free"), case.evicted("guarded")) == (1, 0)
    case.await_event(case.pods("free")[0].name, "Preempted", "displaced by job")
    case.api.call("DELETE", budget)
    case.await_bound("urgent", 2)


@pytest.mark.parametrize("pods", [1, 2], ids=["one-large", "two-small"])
def test_victims_keep_to_a_budget_together(case, pods):
    case.nodes(1, {GPU: 8})
    middle, high = case.priority_class(10), case.priority_class(1000)
    case.submit("guarded", 2, {GPU: 4}, Marks(labels={"app": "db"}))
    budget = case.create("policy/v1", "PodDisruptionBudget", "db",
                         spec={"minAvailable": 1, "selector": {"matchLabels": {"app": "db"}}})
    case.until("the budget allows one eviction", lambda: case.status(budget).get("disruptionsAllowed") == 1)
    case.nodes(1, {GPU: 8})
    case.settle()
    case.submit("dearer", 1, {GPU: 8}, priorityClassName=middle)
    case.await_bound("dearer", 1)
    case.submit("urgent", pods, {GPU: 8 // pods}, priorityClassName=high)
    case.expect_placed("the job with no budget makes room", urgent=pods)
    assert case.evicted("dearer") == 1 and case.evicted("guarded") < pods


def test_the_lowest_priority_is_preempted_first_however_large(case):
    case.nodes(1, {"cpu": 33})
    low, middle, high = (case.priority_class(value) for value in (10, 20, 30))
    case.submit("large", 1, {"cpu": 32}, priorityClassName=low)
    case.submit("small", 1, {"cpu": 1}, priorityClassName=middle)
    case.expect_placed("both fit", large=1, small=1)
    case.submit("urgent", 1, {"cpu": 1}, priorityClassName=high)
    case.await_bound("urgent", 1)
    assert (case.evicted("large"), case.evicted("small")) == (1, 0)


def test_a_refused_binding_leaves_no_part_of_the_gang(case):
    case.nodes(1, {})
    group = "admissionregistration.k8s.io/v1"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods/binding"]}
    for plural, spec in (("validatingadmissionpolicies", {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": "!request.name.startsWith('barred-')", "message": "it is barred"}]}),
        ("validatingadmissionpolicybindings", {"policyName": case.id, "validationActions": ["Deny"]})):
        case.api.call("POST", f"/apis/{group}/{plural}", {"metadata": {"name": case.id}, "spec": spec})
        case.litter.append(f"/apis/{group}/{plural}/{case.id}")
    marks = coscheduling_gang(case, "gang", 3)
    (barred,) = case.submit("barred", 1, {}, marks)
    trial = {"metadata": {"name": name_of(barred)}, "target": {"name": "none"}}
    eventually(lambda: not case.api.call("POST", barred + "/binding?dryRun=All", trial, tolerate=[422]))
    case.submit("gang", 2, {}, marks)
    # A deletion may overtake a binding that is under way.
    case.until("the rest is deleted", lambda: [pod.deleted for pod in case.pods("gang")] == [True, True])
    case.await_event(case.pods("gang")[0].name, "Stopped", "it is barred")


def test_a_gang_that_is_not_ready_in_time_gives_its_room_back(case):
    case.keep_pods_pending()
    case.nodes(1, {GPU: 2})
    case.submit("gang", 2, {GPU: 1}, noted(coscheduling_gang(case, "gang", 2), ready_timeout="3s"))
    case.until("its pods are deleted", lambda: case.evicted("gang") == 2)
    case.await_event(case.pods("gang")[0].name, "Stopped", "was not ready within 3 seconds")
    case.submit("next", 1, {GPU: 2})
    case.await_bound("next", 1)


def test_a_pod_is_stopped_at_its_time_limit(case, gangway):
    case.nodes(1, {})
    (path,) = case.submit("slow", 1, {"cpu": 1}, noted(time_limit="1s"))
    eventually(lambda: history(gangway, name_of(path)) == [f"{case.id}|TIMEOUT|1"], "it has timed out")
    eventually(lambda: not case.get(path), "it is deleted")


def test_a_bad_annotation_is_named_and_can_be_mended(case):
    case.nodes(1, {})
    (path,) = case.submit("pod", 1, {}, noted(time_limit="soon"))
    case.await_event(name_of(path), "FailedScheduling", "gangway/time-limit: 'soon'")
    case.api.patch(path, {"metadata": {"annotations": {"gangway/time-limit": "1h"}}})
    case.await_bound("pod", 1)


def test_a_pod_waits_for_the_job_that_it_comes_after(case):
    case.nodes(1, {})
    case.submit("report", 1, {}, noted(after="prepare"))
    case.submit("prepare", 2, {}, coscheduling_gang(case, "prepare", 2))
    case.await_bound("prepare", 2)
    case.finish("prepare", 1)
    case.expect_placed("one pod still runs", report=0)
    case.finish("prepare")
    case.await_bound("report", 1)


def test_cancelling_deletes_pods_and_suspends_a_job_until_it_is_let_go(case, gangway):
    case.nodes(1, {GPU: 2})
    kueue_queue(case, "team", {kueue_flavor(case): {"nominalQuota": 8}})
    kueue_job(case, "train", "team", 2, 1)
    case.await_bound("train", 2)
    (waiting,) = case.submit("waiting", 1, {GPU: 1})
    gangway.run("scancel", job_named(gangway, name_of(waiting))["id"])
    eventually(lambda: not case.get(waiting), "the pod is deleted")
    gangway.run("scancel", job_named(gangway, "train")["id"])
    case.until("its pods are gone", lambda: case.evicted("train") == 2)
    case.expect_placed("it was cancelled", train=2)
    case.merge(case.path("batch/v1", "Job", "train"), {"metadata": {"annotations": {"gangway/stopped": None}}})
    case.await_bound("train", 2)


def test_a_job_with_more_completions_than_pods_keeps_its_room_and_completes(case, gangway):
    case.nodes(1, {GPU: 2})
    kueue_queue(case, "team", {kueue_flavor(case): {"nominalQuota": 8}})
    path = case.create("batch/v1", "Job", "many", labels={KUEUE_QUEUE: "team"}, spec={
        "suspend": True, "parallelism": 2, "completions": 3, "template": case.template({GPU: 1})})
    case.await_bound("many", 2)
    case.submit("other", 1, {GPU: 1})
    case.finish("many", 1)
    case.expect_placed("the third pod has the first one's room", many=3, other=0)
    case.finish("many", 1)
    case.await_bound("other", 1)
    case.finish("many")
    eventually(lambda: history(gangway, "many") == [f"{case.id}|COMPLETED|0"], "it is accounted for")
    case.settle()
    assert "gangway/stopped" not in case.get(path)["metadata"]["annotations"]


@pytest.mark.parametrize("keeps_store", [True, False], ids=["kept", "lost"])
def test_running_jobs_and_their_quota_outlive_a_restart(case, gangway, keeps_store):
    case.nodes(2, {GPU: 8})
    kueue_queue(case, "team", {kueue_flavor(case): {"nominalQuota": 8}})
    kueue_job(case, "first", "team", 2, 4)
    case.await_bound("first", 2)
    kueue_job(case, "second", "team", 2, 4)
    number = job_named(gangway, "second")["id"]
    case.settle()
    gangway.kill()
    if not keeps_store:
        shutil.rmtree(gangway.dir)
    gangway.start()
    case.expect_placed("the first Job still has the quota", first=2, second=0)
    assert not keeps_store or job_named(gangway, "second")["id"] == number
    assert not case.evicted("first")
    case.finish("first")
    case.await_bound("second", 2)


def test_room_that_is_kept_for_executors_outlives_a_restart(case, gangway):
    case.nodes(1, {GPU: 2})
    marks = volcano_gang(case, "spark", 1, minResources={GPU: "2", "cpu": "2"})
    case.submit("driver", 1, {"cpu": 1}, marks)
    case.await_bound("driver", 1)
    gangway.kill()
    case.submit("thief", 1, {GPU: 1})
    gangway.start()
    case.expect_placed("the GPUs are kept", thief=0)
    case.submit("executor", 2, {"cpu": "500m", GPU: 1}, marks)
    case.expect_placed("they were kept for these", executor=2, thief=0)


def test_a_claim_for_one_pod_goes_to_one_pod_at_a_time(case):
    (node,) = case.nodes(1, {})
    volume(case, case.id, node, accessModes=["ReadWriteOncePod"])
    eventually(lambda: case.status(f"/api/v1/persistentvolumes/{case.id}").get("phase") == "Available")
    first, second = case.submit("writer", 2, {}, volumes=mounting("data"))
    claim(case, "data", volumeName=case.id, storageClassName="", accessModes=["ReadWriteOncePod"])
    case.await_event(name_of(second), "FailedScheduling", f"ReadWriteOncePod, and pod {name_of(first)} has it")
    case.expect_placed("the claim is for one pod", writer=1)
    case.finish("writer")
    case.expect_placed("the first has ended", writer=2)
