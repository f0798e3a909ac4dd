"""The queues of Kueue, Volcano and YuniKorn, through a running `gangway kube`."""

import json

import pytest

import cases
from cases import GPU, KUEUE_BETA2, KUEUE_QUEUE, VOLCANO, Marks, expect_held, kueue_flavor, kueue_job, kueue_queue


def kueue_pods(queue, priority=None):
    return Marks(labels={KUEUE_QUEUE: queue} | ({"kueue.x-k8s.io/priority-class": priority} if priority else {}))


def workload_priority(case, value):
    case.create(KUEUE_BETA2, "WorkloadPriorityClass", f"{case.id}-{value}", value=value)
    return f"{case.id}-{value}"


def is_active(case, queue):
    return {one["type"]: one["status"] for one in case.status(queue).get("conditions", [])}.get("Active")


def await_reason(case, pod, words):
    case.until(f"the pod says {words!r}",
               lambda: any(words in one.get("message", "") for one in case.status(pod).get("conditions", [])))


def test_flavors_are_tried_in_order(case):
    (reserved,) = case.nodes(1, {GPU: 8}, pool="reserved")
    (spot,) = case.nodes(1, {GPU: 8}, pool="spot")
    flavors = [kueue_flavor(case, "spot"), kueue_flavor(case, "reserved")]
    queue = kueue_queue(case, "team", {flavor: {"nominalQuota": 4} for flavor in flavors})
    for job, node in (("first", spot), ("second", reserved)):
        kueue_job(case, job, "team", 1, 3)
        case.await_bound(job, 1)
        assert case.placed(job) == [node]
    kueue_job(case, "third", "team", 1, 2)
    expect_held(case, "third", "each flavor has one GPU of quota left")
    usage = [{"name": flavor, "resources": [{"name": GPU, "total": "3", "borrowed": "0"}]} for flavor in flavors]
    case.until("the usage is shown", lambda: case.status(queue).get("flavorsUsage") == usage)
    case.finish("second")
    case.await_bound("third", 1)
    assert case.placed("third") == [reserved]


def test_a_lending_limit_keeps_quota_for_its_owner(case):
    case.nodes(2, {GPU: 8})
    flavor = kueue_flavor(case)
    kueue_queue(case, "lender", {flavor: {"nominalQuota": 6, "lendingLimit": 2}}, cohortName=case.id)
    kueue_queue(case, "borrower", {flavor: {"nominalQuota": 1}}, cohortName=case.id)
    case.submit("borrowed", 5, {GPU: 1}, kueue_pods("borrower"))
    case.expect_placed("1 is its own and 2 are lent", borrowed=3)
    case.submit("own", 5, {GPU: 1}, kueue_pods("lender"))
    case.expect_placed("the default is never to reclaim", own=4, borrowed=3)
    assert not case.evicted("borrowed")


def test_reclaim_is_by_flavor(case):
    case.nodes(1, {GPU: 8}, pool="a")
    case.nodes(1, {GPU: 8}, pool="b")
    a, b = kueue_flavor(case, "a"), kueue_flavor(case, "b")
    kueue_queue(case, "owner", {a: {"nominalQuota": 2}, b: {"nominalQuota": 0}}, cohortName=case.id,
                preemption={"reclaimWithinCohort": "Any"})
    kueue_queue(case, "other", {a: {"nominalQuota": 0}, b: {"nominalQuota": 2}}, cohortName=case.id)
    case.submit("elsewhere", 1, {GPU: 2}, kueue_pods("owner"), pool="b")
    case.submit("borrowed", 1, {GPU: 2}, kueue_pods("other"), pool="a")
    case.expect_placed("each borrows the other's flavor", elsewhere=1, borrowed=1)
    case.submit("own", 1, {GPU: 2}, kueue_pods("owner"), pool="a")
    case.await_bound("own", 1)
    assert (case.evicted("borrowed"), case.evicted("elsewhere")) == (1, 0)


def test_borrowing_preempts_only_borrowers(case):
    case.nodes(1, {GPU: 8})
    flavor, high = kueue_flavor(case), workload_priority(case, 100)
    kueue_queue(case, "bold", {flavor: {"nominalQuota": 0}}, cohortName=case.id,
                preemption={"reclaimWithinCohort": "Any", "borrowWithinCohort": {"policy": "LowerPriority"}})
    kueue_queue(case, "meek", {flavor: {"nominalQuota": 1}}, cohortName=case.id)
    kueue_queue(case, "idle", {flavor: {"nominalQuota": 1}}, cohortName=case.id)
    case.submit("low", 2, {GPU: 1}, kueue_pods("meek"))
    case.await_bound("low", 2)
    case.submit("high", 2, {GPU: 1}, kueue_pods("bold", high))
    case.expect_placed("only one of the low pods had borrowed", high=1)
    assert case.evicted("low") == 1


def test_strict_fifo_lets_no_job_pass(case):
    case.nodes(1, {GPU: 8})
    queue = kueue_queue(case, "team", {kueue_flavor(case): {"nominalQuota": 4}}, queueingStrategy="StrictFIFO")
    kueue_job(case, "running", "team", 1, 2)
    case.await_bound("running", 1)
    kueue_job(case, "head", "team", 1, 6)
    expect_held(case, "head", "it is larger than the quota")
    kueue_job(case, "small", "team", 1, 1)
    expect_held(case, "small", "the head of the queue waits")
    case.merge(queue, {"spec": {"queueingStrategy": "BestEffortFIFO"}})
    case.await_bound("small", 1)


def test_stop_policies_hold_and_drain(case):
    case.nodes(1, {GPU: 8})
    queue = kueue_queue(case, "team", {kueue_flavor(case): {"nominalQuota": 8}})
    kueue_job(case, "early", "team", 1, 1)
    case.await_bound("early", 1)
    case.merge(queue, {"spec": {"stopPolicy": "Hold"}})
    case.until("the queue is not active", lambda: is_active(case, queue) == "False")
    kueue_job(case, "late", "team", 1, 1)
    expect_held(case, "late", "the queue is stopped")
    assert case.live("early")
    local = case.path(KUEUE_BETA2, "LocalQueue", "team")
    case.merge(local, {"spec": {"stopPolicy": "HoldAndDrain"}})
    case.until("the running Job is suspended", lambda: case.suspended("early")[-1] and not case.live("early"))
    for path in (queue, local):
        case.merge(path, {"spec": {"stopPolicy": "None"}})
    case.await_bound("early", 1)
    case.await_bound("late", 1)
    case.until("the LocalQueue counts both", lambda: case.status(local).get("admittedWorkloads") == 2)


def test_a_queue_preempts_its_own_only_if_told_to(case):
    case.nodes(1, {GPU: 8})
    high = workload_priority(case, 100)
    queue = kueue_queue(case, "team", {kueue_flavor(case): {"nominalQuota": 4}})
    kueue_job(case, "low", "team", 1, 4)
    case.await_bound("low", 1)
    case.submit("high", 1, {GPU: 4}, kueue_pods("team", high))
    case.expect_placed("the default is Never", high=0)
    case.merge(queue, {"spec": {"preemption": {"withinClusterQueue": "LowerPriority"}}})
    case.await_bound("high", 1)
    case.until("the low Job is suspended", lambda: case.suspended("low")[-1])


def test_a_malformed_update_keeps_the_quota(case):
    case.nodes(1, {GPU: 8})
    queue = kueue_queue(case, "team", {kueue_flavor(case): {"nominalQuota": 2}})
    case.until("the queue is active", lambda: is_active(case, queue) == "True")
    groups = case.get(queue)["spec"]["resourceGroups"]
    quota = groups[0]["flavors"][0]["resources"][0]
    quota["nominalQuota"] = "plenty"
    case.merge(queue, {"spec": {"resourceGroups": groups}})
    case.await_event(f"{case.id}-team", "InvalidField", "nominalQuota: 'plenty'", namespace="default")
    case.submit("work", 4, {GPU: 1}, kueue_pods("team"))
    case.expect_placed("the last good quota is 2", work=2)
    quota["nominalQuota"] = 3
    case.merge(queue, {"spec": {"resourceGroups": groups, "flavorFungibility": {"whenCanBorrow": "TryNextFlavor"}}})
    case.expect_placed("the quota is now 3", work=3)
    case.await_event(f"{case.id}-team", "FieldWithoutEffect", "whenCanBorrow", namespace="default")


def test_quota_is_still_counted_after_a_restart(case, gangway):
    case.nodes(1, {GPU: 8})
    kueue_queue(case, "team", {kueue_flavor(case): {"nominalQuota": 3}})
    kueue_job(case, "job", "team", 1, 1)
    case.await_bound("job", 1)
    case.submit("work", 4, {GPU: 1}, kueue_pods("team"))
    case.await_bound("work", 2)
    gangway.kill()
    gangway.start()
    case.expect_placed("the quota is used up", job=1, work=2)
    case.finish("job")
    case.expect_placed("one GPU is free", work=3)


def volcano_queue(case, name, **spec):
    return case.create(VOLCANO, "Queue", f"{case.id}-{name}", spec=spec)


def volcano_job(case, name, queue, pods, **spec):
    marks = cases.volcano_gang(case, name, pods, queue=f"{case.id}-{queue}", **spec)
    return case.submit(name, pods, {GPU: 2}, marks)


def test_volcano_capability_and_state(case):
    case.nodes(2, {GPU: 8})
    queue = volcano_queue(case, "team", capability={GPU: 6})
    volcano_job(case, "first", "team", 2)
    case.await_bound("first", 2)
    volcano_job(case, "huge", "team", 1, minResources={GPU: 8})
    waiting = volcano_job(case, "second", "team", 2)
    case.expect_placed("4 + 4 GPUs pass the capability", second=0, huge=0)
    assert case.status(cases.volcano_gang_path(case, "huge")).get("phase", "Pending") == "Pending"
    case.until("the status is current", lambda: [case.status(queue).get(key) for key in (
        "state", "running", "inqueue", "pending")] == ["Open", 1, 1, 1])
    assert case.status(queue)["allocated"][GPU] == "4"
    case.merge(queue + "/status", {"status": {"state": "Closed"}})
    await_reason(case, waiting[0], "is closed")
    case.finish("first")
    case.expect_placed("the queue is closed", second=0)
    case.merge(queue + "/status", {"status": {"state": "Open"}})
    case.await_bound("second", 2)


def test_volcano_reclaims_what_is_deserved(case):
    case.nodes(1, {GPU: 8})
    volcano_queue(case, "owner", deserved={GPU: 4})
    greedy = volcano_queue(case, "greedy", deserved={GPU: 4}, reclaimable=False)
    for name in ("one", "two"):
        volcano_job(case, name, "greedy", 2)
        case.await_bound(name, 2)
    volcano_job(case, "own", "owner", 2)
    case.expect_placed("the other queue is not reclaimable", own=0)
    case.merge(greedy, {"spec": {"reclaimable": True}})
    case.await_bound("own", 2)
    assert sorted([case.evicted("one"), case.evicted("two")]) == [0, 2]


def test_volcano_keeps_a_guarantee_idle(case):
    case.nodes(1, {case.slot: 4})
    volcano_queue(case, "owner", guarantee={"resource": {case.slot: 3}})
    case.settle()
    case.submit("plain", 2, {case.slot: 1})
    case.expect_placed("three of four are kept", plain=1)
    case.submit("own", 3, {case.slot: 1}, cases.volcano_gang(case, "own", 3, queue=f"{case.id}-owner"))
    case.await_bound("own", 3)


def queues_file(*queues, **partition):
    """JSON is YAML."""
    root = {"name": "root", "submitacl": "*", "queues": queues}
    return {"queues.yaml": json.dumps({"partitions": [{"name": "default", "queues": [root], **partition}]})}


def configure_yunikorn(case, data):
    path = case.create("v1", "ConfigMap", "yunikorn-configs", namespace=cases.yunikorn_namespace(case), data=data)
    case.settle()
    return path


def test_yunikorn_rules_and_reload(case):
    def file(cores):
        return queues_file(
            {"name": "tenants", "parent": True, "childtemplate": {"resources": {"max": {"vcore": cores}}}},
            placementrules=[{"name": "tag", "value": "namespace", "create": True, "filter": {"groups": ["staff"]},
                             "parent": {"name": "fixed", "value": "root.tenants"}}])

    case.nodes(1, {})
    config = configure_yunikorn(case, file(2))
    (guest,) = case.submit("guest", 1, {"cpu": 1}, cases.yunikorn_user(case, "guest", "root.tenants", "guests"))
    case.submit("staff", 5, {"cpu": 1}, cases.yunikorn_user(case, "staff", "ignored", "staff"))
    case.expect_placed("the template gives 2 cores, to staff alone", staff=2, guest=0)
    await_reason(case, guest, "rules give it no queue")
    case.merge(config, {"data": file("many")})
    case.await_event("yunikorn-configs", "InvalidField", "max.vcore: 'many'", namespace="yunikorn")
    case.expect_placed("the last good file holds", staff=2, guest=0)
    case.merge(config, {"data": file(3)})
    case.expect_placed("the template gives 3 cores", staff=3, guest=0)
    case.api.call("DELETE", config)
    case.expect_placed("all may run", staff=5, guest=1)


def test_yunikorn_limits(case):
    case.nodes(1, {})
    configure_yunikorn(case, queues_file({"name": "few", "maxapplications": 1}, {"name": "shared", "limits": [
        {"groups": ["staff"], "maxresources": {"vcore": 2}}, {"users": ["*"], "maxresources": {"vcore": 3}}]}))
    case.submit("first", 2, {"cpu": 1}, cases.yunikorn_user(case, "first", "few", "staff"))
    case.await_bound("first", 2)
    case.submit("second", 2, {"cpu": 1}, cases.yunikorn_user(case, "second", "few", "staff"))
    case.submit("staff", 3, {"cpu": 1}, cases.yunikorn_user(case, "staff", "shared", "staff"))
    case.expect_placed("one application at a time, and 2 cores for the group", second=0, staff=2)
    case.finish("first")
    case.await_bound("second", 2)


def test_yunikorn_takes_back_a_guarantee(case):
    case.nodes(1, {"cpu": 4})
    configure_yunikorn(case, queues_file(*({"name": name, "resources": {"guaranteed": {"vcore": 2}}} for name in "ab")))
    case.submit("greedy", 4, {"cpu": 1}, cases.yunikorn_user(case, "greedy", "a", "staff"))
    case.await_bound("greedy", 4)
    case.submit("owed", 3, {"cpu": 1}, cases.yunikorn_user(case, "owed", "b", "staff"))
    case.expect_placed("each is guaranteed 2 cores", owed=2)
    assert case.evicted("greedy") == 2


def test_kueues_finalizer_does_not_keep_a_preempted_pod(case):
    case.nodes(1, {GPU: 1})
    kueue_queue(case, "team", {kueue_flavor(case): {"nominalQuota": 1}},
                preemption={"withinClusterQueue": "LowerPriority"})
    (path,) = case.submit("low", 1, {GPU: 1}, kueue_pods("team"))
    case.api.patch(path, {"metadata": {"finalizers": ["kueue.x-k8s.io/managed"]}})
    case.await_bound("low", 1)
    case.submit("high", 1, {GPU: 1}, kueue_pods("team", workload_priority(case, 100)))
    case.await_bound("high", 1)
    assert not case.get(path)


def test_kueues_label_for_the_longest_run_is_the_time_limit(case):
    case.nodes(1, {GPU: 1})
    kueue_queue(case, "team", {kueue_flavor(case): {"nominalQuota": 1}})
    case.create("batch/v1", "Job", "slow", labels={KUEUE_QUEUE: "team", "kueue.x-k8s.io/max-exec-time-seconds": "1"},
                spec={"suspend": True, "template": case.template({GPU: 1})})
    case.await_event("slow", "Stopped", "time limit")


@pytest.mark.parametrize("source", ["LimitRange", "RuntimeClass"])
def test_what_the_server_adds_to_pods_counts_at_admission(case, source):
    case.nodes(1, {"cpu": 3, GPU: 2})
    case.create(KUEUE_BETA2, "LocalQueue", "team", spec={})
    template = case.template({GPU: 1})
    if source == "LimitRange":
        case.create("v1", source, "usual", spec={"limits": [{"type": "Container", "default": {"cpu": "2"}}]})
    else:
        case.create("node.k8s.io/v1", source, case.id, handler="none", overhead={"podFixed": {"cpu": "2"}})
        template["spec"]["runtimeClassName"] = case.id
    case.settle()
    case.create("batch/v1", "Job", "pair", labels={KUEUE_QUEUE: "team"},
                spec={"suspend": True, "parallelism": 2, "template": template})
    expect_held(case, "pair", "its pods will ask for 2 CPUs each")
    case.nodes(1, {"cpu": 3, GPU: 2})
    case.await_bound("pair", 2)


@pytest.mark.gangway("--namespaces", "example.com/moved=yes")
def test_the_old_schedulers_queues_keep_their_status(case):
    case.api.patch(f"/api/v1/namespaces/{case.id}", {"metadata": {"labels": {"example.com/moved": "yes"}}})
    flavor = kueue_flavor(case)
    spare = case.create(KUEUE_BETA2, "ClusterQueue", f"{case.id}-spare", spec={})
    local = case.create(KUEUE_BETA2, "LocalQueue", case.id, namespace="default",
                        spec={"clusterQueue": f"{case.id}-shared"})
    case.create(VOLCANO, "PodGroup", case.id, namespace="default", spec={"queue": case.id})
    case.settle()
    volcanos = case.create(VOLCANO, "Queue", case.id, spec={})
    shared, own = (kueue_queue(case, name, {flavor: {"nominalQuota": 1}}) for name in ("shared", "own"))
    case.until("the moved queue has a status", lambda: is_active(case, own) == "True")
    case.settle()
    assert [case.status(path) for path in (spare, local, volcanos, shared)] == [{}] * 4


def test_yunikorn_follows_a_namespaces_quota(case):
    def annotate(quota):
        case.api.patch(f"/api/v1/namespaces/{case.id}",
                       {"metadata": {"annotations": {"yunikorn.apache.org/namespace.quota": quota}}})

    case.nodes(1, {})
    annotate("2 CPUs")
    case.settle()
    first, *_ = case.submit("pod", 4, {"cpu": 1}, Marks("yunikorn"))
    await_reason(case, first, "namespace.quota: it is not JSON")
    annotate('{"cpu": "2"}')
    case.expect_placed("the quota is 2 CPUs", pod=2)
    annotate('{"cpu": "3"}')
    case.expect_placed("it has been raised", pod=3)


def test_yunikorn_puts_an_applications_pods_where_its_first_went(case):
    case.nodes(1, {})
    case.example("yunikorn-queues.yaml", cases.yunikorn_namespace(case))
    case.settle()
    marks = cases.yunikorn_user(case, "spark", "root.tenants.group-a", "group-a")
    case.submit("driver", 1, {"cpu": 1}, marks)
    case.submit("executor", 4, {"cpu": 1}, Marks("yunikorn", {"applicationId": marks.labels["applicationId"]}))
    case.expect_placed("the driver's queue has 4 CPUs", driver=1, executor=3)


def test_yunikorn_puts_a_namespaces_queue_below_the_parent_that_it_names(case):
    case.nodes(1, {})
    case.api.patch(f"/api/v1/namespaces/{case.id}",
                   {"metadata": {"annotations": {"yunikorn.apache.org/parentqueue": "root.labs"}}})
    rule = {"name": "tag", "value": "namespace", "create": True,
            "parent": {"name": "tag", "value": "namespace.parentqueue"}}
    labs = {"name": "labs", "parent": True, "submitacl": "*", "resources": {"max": {"vcore": 1}}}
    config = {"partitions": [{"name": "default", "placementrules": [rule], "queues": [labs]}]}
    case.create("v1", "ConfigMap", "yunikorn-configs", namespace=cases.yunikorn_namespace(case),
                data={"queues.yaml": json.dumps(config)})
    case.settle()
    case.submit("pod", 2, {"cpu": 1}, Marks("yunikorn"))
    case.expect_placed("the parent has 1 CPU", pod=1)


def test_volcano_divides_the_cluster_by_weight(case):
    case.nodes(1, {GPU: 8})
    marks = {}
    for name, weight in (("light", 1), ("heavy", 3)):
        case.create(VOLCANO, "Queue", f"{case.id}-{name}", spec={"weight": weight})
        marks[name] = Marks("volcano", annotations={"scheduling.volcano.sh/queue-name": f"{case.id}-{name}"})
    case.submit("light", 8, {GPU: 1}, marks["light"])
    case.await_bound("light", 8)
    case.submit("heavy", 8, {GPU: 1}, marks["heavy"])
    case.expect_placed("three quarters are the heavy queue's", heavy=6)
    assert len(case.live("light")) == 2
