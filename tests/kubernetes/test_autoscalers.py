"""What cluster autoscalers see: they add nodes for pods that are Unschedulable, and for no others."""

from cases import GPU, KUEUE_QUEUE, Marks, kueue_flavor, kueue_queue
from conftest import condition_of, eventually


def condition(case, pod):
    found = eventually(lambda: condition_of(case, pod))
    return found["status"], found["reason"]


def test_only_a_pod_with_quota_asks_for_a_node(case):
    case.nodes(1, {GPU: 2})
    flavor = kueue_flavor(case)
    for queue, quota in ("small", 2), ("large", 16):
        kueue_queue(case, queue, {flavor: {"nominalQuota": quota}})
    small, large = (Marks(labels={KUEUE_QUEUE: queue}) for queue in ("small", "large"))
    case.submit("first", 1, {GPU: 2}, small)
    case.await_bound("first", 1)

    # The node is full for the narrow ones, and would never hold the wide ones.
    for name, gpus in ("narrow", 2), ("wide", 4):
        (held,) = case.submit(f"held-{name}", 1, {GPU: gpus}, small)
        (free,) = case.submit(f"free-{name}", 1, {GPU: gpus}, large)
        assert condition(case, held) == ("False", "Waiting")
        assert "A limit holds it" in condition_of(case, held)["message"]
        assert condition(case, free) == ("False", "Unschedulable")

    case.nodes(1, {GPU: 8})
    case.await_bound("free-narrow", 1)
    case.await_bound("free-wide", 1)


def test_a_flavor_with_quota_and_no_nodes_asks_for_one_unless_the_pod_rules_it_out(case):
    case.nodes(1, {GPU: 2})
    kueue_queue(case, "team", {kueue_flavor(case, pool): {"nominalQuota": 2} for pool in ("main", "spare")})
    team = Marks(labels={KUEUE_QUEUE: "team"})
    case.submit("first", 1, {GPU: 2}, team)
    case.await_bound("first", 1)

    (tied,) = case.submit("tied", 1, {GPU: 2}, team)
    (free,) = case.submit("free", 1, {GPU: 2}, team, nodeSelector={})
    assert condition(case, tied) == ("False", "Waiting")
    assert condition(case, free) == ("False", "Unschedulable")
    case.nodes(1, {GPU: 2}, pool="spare")
    case.await_bound("free", 1)
