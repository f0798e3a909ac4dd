"""How gangs end, what room is kept for them, and what they are told."""

import pytest

from cases import (
    GPU,
    HOST,
    VOLCANO_BATCH,
    Marks,
    coscheduling_gang,
    task_group,
    volcano_gang,
    volcano_gang_path,
    volcano_task,
    yunikorn_gang,
)
from conftest import REQUIRED, condition_of, eventually, history, noted


def delete_as_a_kubelet_would(case, pod, phase):
    """The containers get a signal, and the pod has its last phase before it goes."""
    eventually(lambda: pod.phase == "Running")
    case.api.patch(pod.path, {"metadata": {"finalizers": ["example.com/slow"]}})
    case.api.call("DELETE", pod.path)
    case.set_phase([pod], phase)
    case.catch_up()
    case.merge(pod.path, {"metadata": {"finalizers": None}})


def test_a_gang_has_not_succeeded_while_a_member_beyond_its_minimum_runs(case):
    case.nodes(1, {})
    case.submit("report", 1, {}, noted(after="prepare"))
    case.submit("prepare", 2, {}, coscheduling_gang(case, "prepare", 1))
    case.await_bound("prepare", 2)
    case.finish("prepare", 1)
    case.expect_placed("one pod still runs", report=0)
    case.finish("prepare")
    case.await_bound("report", 1)


def test_a_gangs_success_outlives_a_restart(case, gangway):
    case.nodes(1, {})
    case.submit("prepare", 2, {}, coscheduling_gang(case, "prepare", 2))
    case.await_bound("prepare", 2)
    case.finish("prepare")
    eventually(lambda: history(gangway, "prepare") == [f"{case.id}|COMPLETED|0"])
    gangway.kill()
    gangway.start()
    case.submit("report", 1, {}, noted(after="prepare"))
    case.await_bound("report", 1)


def test_a_deleted_pod_that_exits_cleanly_has_not_succeeded(case, gangway):
    case.nodes(1, {})
    case.submit("prepare", 1, {})
    case.await_bound("prepare", 1)
    (pod,) = case.pods("prepare")
    case.submit("report", 1, {}, noted(after=pod.name))
    delete_as_a_kubelet_would(case, pod, "Succeeded")
    case.expect_placed("it was deleted", report=0)
    eventually(lambda: "CANCELLED" in " ".join(history(gangway, pod.name)))


def test_workers_that_are_cleared_away_do_not_fail_their_gang(case, gangway):
    case.nodes(1, {})
    marks = volcano_gang(case, "mpi", 2)
    case.submit("launcher", 1, {}, marks)
    case.submit("worker", 1, {}, marks)
    case.finish("launcher")
    case.await_bound("worker", 1)
    delete_as_a_kubelet_would(case, *case.pods("worker"), "Failed")
    eventually(lambda: history(gangway, "mpi") == [f"{case.id}|COMPLETED|0"])


def test_a_pod_comes_after_a_volcano_job_when_that_is_completed(case):
    case.nodes(1, {})
    case.submit("report", 1, {}, noted(after="mpi"))
    case.create(VOLCANO_BATCH, "Job", "mpi", spec={"tasks": [
        volcano_task(case, "master", 1, {}, policies=[{"event": "TaskCompleted", "action": "CompleteJob"}]),
        volcano_task(case, "worker", 1, {})]})
    case.expect_placed("the Job runs", mpi=2, report=0)
    case.finish("mpi-master")
    case.await_bound("report", 1)


def test_room_for_executors_is_kept_on_other_nodes_than_the_drivers(case):
    case.nodes(1, {"cpu": 2}, pool="drivers")
    taint = {"key": "example.com/gpus", "effect": "NoSchedule"}
    case.nodes(1, {GPU: 2}, taints=[taint])
    marks = volcano_gang(case, "spark", 1, minResources={GPU: "2", "cpu": "3"})
    case.submit("driver", 1, {"cpu": 1}, marks, pool="drivers")
    case.await_bound("driver", 1)
    case.submit("thief", 1, {GPU: 1}, tolerations=[case.toleration, taint])
    case.submit("executor", 2, {"cpu": 1, GPU: 1}, marks, tolerations=[case.toleration, taint])
    case.expect_placed("the GPUs were kept for the executors", executor=2, thief=0)


@pytest.mark.parametrize("style", ["Hard", "Soft"])
def test_task_groups_that_find_no_room_in_time(case, style):
    case.nodes(1, {GPU: 1})
    marks = yunikorn_gang(case, "gang", "workers", [task_group(case, "workers", 2, {GPU: 1})])
    marks.annotations["yunikorn.apache.org/schedulingPolicyParameters"] = (
        f"placeholderTimeoutInSeconds=2 gangSchedulingStyle={style}")
    paths = case.submit("gang", 2, {GPU: 1}, marks)
    if style == "Hard":
        eventually(lambda: all(case.status(path).get("reason") == "ResourceReservationTimeout" for path in paths))
        assert {case.status(path)["phase"] for path in paths} == {"Failed"}
    case.expect_placed("only soft gangs go singly", gang=int(style == "Soft"))


def test_a_pod_group_says_why_it_waits_and_which_fields_have_no_effect(case):
    case.nodes(1, {GPU: 1})
    case.submit("gang", 2, {GPU: 1}, volcano_gang(case, "gang", 2, networkTopology={"mode": "hard"}))
    path = volcano_gang_path(case, "gang")
    case.await_event("gang", "FieldWithoutEffect", "spec.networkTopology")
    assert "waits" in eventually(lambda: condition_of(case, path, "Unschedulable"))["message"]
    case.nodes(1, {GPU: 1})
    eventually(lambda: [one["type"] for one in case.status(path).get("conditions", [])] == ["Scheduled"])


def test_a_volcano_pod_that_is_not_preemptable_stays(case):
    case.nodes(1, {GPU: 2})
    high = case.priority_class(100)
    case.submit("free", 1, {GPU: 1}, Marks("volcano"))
    case.submit("kept", 1, {GPU: 1}, Marks("volcano", annotations={"volcano.sh/preemptable": "false"}))
    case.await_bound("kept", 1)
    case.submit("urgent", 2, {GPU: 1}, Marks("volcano"), priorityClassName=high)
    case.expect_placed("one pod has opted out", urgent=1)
    assert (case.evicted("free"), case.evicted("kept")) == (1, 0)


def test_a_large_member_leaves_a_choosy_one_its_only_node(case):
    (ssd,) = case.nodes(1, {"cpu": 4}, labels={"disk": "ssd"})
    case.nodes(1, {"cpu": 8})
    marks = coscheduling_gang(case, "gang", 2)
    case.submit("large", 1, {"cpu": 4}, marks)
    case.submit("choosy", 1, {"cpu": 2}, marks, nodeSelector={"disk": "ssd"})
    case.expect_placed("each has a node", large=1, choosy=1)
    assert case.placed("choosy") == [ssd]


def test_workers_that_must_be_near_their_leader_are_placed_after_it(case):
    case.nodes(2, {GPU: 2})
    marks = coscheduling_gang(case, "gang", 3)
    term = {"labelSelector": {"matchLabels": {"role": "leader"}}, "topologyKey": HOST}
    case.submit("worker", 2, {GPU: 1}, marks, affinity={"podAffinity": {REQUIRED: [term]}})
    case.submit("leader", 1, {}, Marks(marks.scheduler, {**marks.labels, "role": "leader"}))
    case.expect_placed("they fit one node", worker=2, leader=1)
    assert case.placed("worker") == case.placed("leader") * 2
