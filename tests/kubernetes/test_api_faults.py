"""Gangway rides out what goes wrong with the API server and its own credentials."""

import base64
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

import cases
from conftest import eventually, new_control_plane
from proxy import Proxy

pytestmark = pytest.mark.gangway(start=False)


def use(gangway, cluster, user):
    path = gangway.work / "kubeconfig"
    path.write_text(f"""current-context: test
contexts:
- name: test
  context: {{cluster: one, user: me}}
clusters:
- name: one
  cluster: {json.dumps(cluster)}
users:
- name: me
  user: {json.dumps(user)}
""")
    gangway.env["KUBECONFIG"] = str(path)


def direct(plane):
    return {"server": plane.api.url.geturl(), "certificate-authority": str(plane.dir / "ca.crt")}


def await_log(gangway, words):
    eventually(lambda: words in gangway.output(), f"the log says {words!r}")


@pytest.fixture
def proxy(plane, gangway):
    certificate, key = (base64.b64encode((plane.dir / name).read_bytes()).decode() for name in ("ca.crt", "server.key"))
    with Proxy(plane) as started:
        use(gangway, {"server": started.url, "certificate-authority-data": certificate},
            {"client-certificate-data": certificate, "client-key-data": key})
        yield started
        started.shutdown()


def test_overload_is_waited_out(case, gangway, proxy):
    asked = {}

    def refuse_once(request):
        times = asked.setdefault((request.command, request.path), [])
        times.append(time.monotonic())
        if len(times) == 1 and "/pods" in request.path:
            request.answer(429, b"Too many requests, please try again later.", Retry_After=1)
            return True

    proxy.meddle = refuse_once
    gangway.start()
    case.nodes(1, {})
    case.submit("gang", 3, {"cpu": 1}, cases.coscheduling_gang(case, "gang", 3))
    case.await_bound("gang", 3)
    waits = [times[1] - times[0] for (_, path), times in list(asked.items()) if path.endswith("/binding")]
    assert len(waits) == 3 and min(waits) >= 1


@pytest.mark.parametrize("fault", ["lost-answer", 500, 503])
def test_a_binding_is_tried_again(case, gangway, proxy, fault):
    tried = set()

    def spoil_once(request):
        if not request.path.endswith("/binding") or request.path in tried:
            return False
        tried.add(request.path)
        if fault == "lost-answer":
            request.ask().read()
            request.close_connection = True
        else:
            request.answer(fault)
        return True

    proxy.meddle = spoil_once
    gangway.start()
    case.nodes(1, {"cpu": 4})
    case.submit("gang", 3, {"cpu": 1}, cases.coscheduling_gang(case, "gang", 3))
    case.await_bound("gang", 3)
    case.submit("late", 1, {"cpu": 2})
    case.expect_placed("the gang still holds its room", late=0)
    assert len(tried) >= 3 and not case.evicted("gang")


@pytest.mark.parametrize("form", ["event", "status"])
def test_an_expired_watch_lists_again(case, gangway, proxy, form):
    gangway.start()
    case.nodes(1, {"cpu": 1})
    (first,) = case.submit("first", 1, {"cpu": 1})
    case.await_bound("first", 1)

    def away(request):
        request.answer(503)
        return True

    def expire(request):
        if not request.path.startswith("/api/v1/pods?watch"):
            return False
        proxy.meddle = lambda request: paths.append(request.path)
        # A young server still has every version, so it cannot be brought to say this itself.
        event = {"type": "ERROR", "object": {"kind": "Status", "reason": "Expired", "code": 410}}
        request.answer(*((410,) if form == "status" else (200, json.dumps(event).encode() + b"\n")))
        return True

    paths = []
    proxy.meddle = away
    proxy.cut_watches()
    await_log(gangway, "cannot use the API server")
    case.api.call("DELETE", first, {"gracePeriodSeconds": 0})
    second = case.template({"cpu": 1})
    second["metadata"]["name"] = first.rpartition("/")[2]
    case.apply({"apiVersion": "v1", "kind": "Pod", **second})
    proxy.meddle = expire
    case.until("the new pod of that name has the old one's room", lambda: len(case.placed("first")) == 2)
    assert any(path.startswith("/api/v1/pods?limit") for path in paths)


def test_lists_come_in_pages(case, gangway, proxy):
    def shorten(request):
        if request.path.startswith("/api/v1/nodes?limit"):
            request.path = re.sub(r"limit=\d+", "limit=2", request.path)

    proxy.meddle = shorten
    case.nodes(5, {"cpu": 1})
    gangway.start()
    case.submit("each", 5, {"cpu": 1})
    case.await_bound("each", 5)


def test_a_server_with_another_name_is_refused(plane, gangway):
    use(gangway, direct(plane) | {"tls-server-name": "api.example"}, {"token": "unused"})
    gangway.start()
    await_log(gangway, "its certificate is refused: hostname mismatch")


def test_missing_rights_are_named_and_a_new_token_is_read(plane, case, gangway):
    def issue_token(account):
        case.create("v1", "ServiceAccount", account)
        (gangway.work / "token").write_text(case.kubectl("create", "token", account).stdout)

    issue_token("old")
    use(gangway, direct(plane), {"tokenFile": "token"})
    gangway.start()
    rule = '{apiGroups: [""], resources: [pods], verbs: [list, watch]}'
    await_log(gangway, rule)
    case.create("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", case.id,
                roleRef={"kind": "ClusterRole", "name": "cluster-admin"},
                subjects=[{"kind": "Group", "name": f"system:serviceaccounts:{case.id}"}])
    case.catch_up()
    assert gangway.output().count(rule) == 1

    # The server remembers a good token for some seconds.
    old = (gangway.work / "token").read_text().strip()
    case.api.call("DELETE", case.path("v1", "ServiceAccount", "old"))
    client = cases.Api(plane.kubeconfig)
    client.headers = {"Authorization": f"Bearer {old}"}
    eventually(lambda: not client.call("GET", "/api", tolerate=[401]), "the token has expired")
    case.nodes(1, {})
    case.submit("late", 1, {})
    await_log(gangway, "it refuses the token")
    issue_token("new")
    case.await_bound("late", 1)


def test_crds_come_and_go_and_the_server_restarts(gangway):
    def is_bound(name):
        return plane.api.call("GET", f"{pods}/{name}")["spec"].get("nodeName")

    def submit(name):
        plane.api.call("POST", pods, {"metadata": {"name": name}, "spec": {
            "schedulerName": "gangway", "containers": [cases.container("main", {"cpu": 1})]}})

    def run_volcano_job(name):
        paths = [plane.define(cases.VOLCANO_BATCH, "Job"), plane.define(cases.VOLCANO, "PodGroup")]
        plane.api.call("POST", cases.collection(cases.VOLCANO_BATCH, "Job", "default"), {
            "apiVersion": cases.VOLCANO_BATCH, "kind": "Job", "metadata": {"name": name}, "spec": {"tasks": [
                {"name": "a", "replicas": 1, "template": {"spec": {"containers": [cases.container("main", {})]}}}]}})
        eventually(lambda: plane.api.call("GET", f"{pods}/{name}-a-0", tolerate=[404]) and is_bound(f"{name}-a-0"),
                   f"the pod of {name} is bound")
        return paths

    pods = cases.collection("v1", "Pod", "default")
    with new_control_plane("--nodes", "1") as plane:
        gangway.env["KUBECONFIG"] = str(plane.kubeconfig)
        gangway.start()
        submit("before")
        eventually(lambda: is_bound("before"), "a pod is bound without any CRD")
        for definition in run_volcano_job("first"):
            plane.api.call("DELETE", definition)
            eventually(lambda path=definition: not plane.api.call("GET", path, tolerate=[404]), "the CRD has gone")
        run_volcano_job("second")

        pid = plane.pid("kube-apiserver")
        command = Path(f"/proc/{pid}/cmdline").read_text().split("\0")[:-1]
        os.kill(pid, signal.SIGKILL)
        await_log(gangway, "cannot use the API server")
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
            try:
                eventually(lambda: plane.kubectl("get", "--raw", "/readyz", ok=False).returncode == 0, "it is back")
                submit("after")
                eventually(lambda: is_bound("after"), "a pod is bound after the restart")
                run_volcano_job("third")
                assert "deletionTimestamp" not in plane.api.call("GET", f"{pods}/second-a-0")["metadata"]
            finally:
                server.kill()
