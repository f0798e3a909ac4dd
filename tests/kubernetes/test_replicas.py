"""Two replicas of `gangway kube` on one PostgreSQL store."""

import contextlib
import json
import os
import select
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
from test_batch_pods import Kubelet, await_states, make_template, started_script

from conftest import ROOT, Gangway, eventually
from ports import free_port

pytestmark = pytest.mark.gangway(start=False)

POSTGRES_SERVER = ROOT / "tests/store/postgres-server"


@pytest.fixture
def scratch():
    with tempfile.TemporaryDirectory(prefix="gangway-replica.") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture
def url(scratch):
    try:
        yield subprocess.check_output([POSTGRES_SERVER, "start", scratch / "server"], text=True).strip()
    finally:
        subprocess.run([POSTGRES_SERVER, "stop", scratch / "server", "immediate"], check=True)


@pytest.fixture
def second(scratch, url, plane, gangway):
    """Its commands run in the same folder as the first's."""
    replica = Gangway(scratch, plane.kubeconfig)
    replica.work = gangway.work
    replica.env["PWD"] = str(gangway.work)
    yield replica
    replica.kill()
    print(replica.output())


@pytest.fixture
def kubelet(case, gangway):
    case.nodes(2, {"cpu": 4, "memory": "8Gi"})
    make_template(case)
    running = Kubelet(case, gangway.dir.parent)
    yield running
    running.stop()


class Passage(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as far:
            far.connect(self.server.target)
            ends = {self.request: far, far: self.request}
            while True:
                for end in select.select(list(ends), [], [])[0]:
                    if not (piece := end.recv(65536)):
                        return
                    self.server.is_open.wait()
                    ends[end].sendall(piece)


@pytest.fixture
def wire(scratch, url):
    """Its `url` reaches the same server, while `is_open` is set."""
    with socketserver.ThreadingUnixStreamServer(str(scratch / ".s.PGSQL.5432"), Passage) as server:
        server.daemon_threads = True
        server.target, server.url = str(scratch / "server/.s.PGSQL.5432"), url.removesuffix("/server")
        server.is_open = threading.Event()
        server.is_open.set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.is_open.set()
        server.shutdown()


def ids(replica):
    return {job["name"]: job["id"] for job in json.loads(replica.run("gangway", "jobs", "--json").stdout)["jobs"]}


def await_standby(replica, leader):
    words = f"{leader.dir} leads"
    eventually(lambda: words in replica.run("gangway", "jobs", ok=False).stderr, "it names the leader")


def start_standby(replica, leader, *options):
    with replica.log.open("ab") as log:
        replica.process = subprocess.Popen([*leader.command[:2], *options], env=replica.env, stderr=log,
                                           start_new_session=True)
    await_standby(replica, leader)


def batch_options(case):
    return "--batch-namespace", case.id, "--address", f"127.0.0.1:{free_port()}"


@contextlib.contextmanager
def frozen(replica):
    replica.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        replica.process.send_signal(signal.SIGCONT)


def test_a_replica_takes_over_from_one_that_freezes_or_is_killed(url, case, gangway, second):
    gangway.start("--store", url)
    second.env["GANGWAY_STORE"] = url
    start_standby(second, gangway)
    case.nodes(1, {"cpu": 3})
    case.submit("first", 1, {"cpu": 1})
    case.await_bound("first", 1)
    known = ids(gangway)

    with frozen(gangway):
        case.submit("second", 1, {"cpu": 1})
        case.await_bound("second", 1)
    await_standby(gangway, second)
    assert known.items() < ids(second).items()
    known = ids(second)

    second.kill()
    case.submit("third", 2, {"cpu": 1})
    case.await_bound("third", 1)
    eventually(lambda: len(ids(gangway)) == 4, "each pod is one job")
    assert known.items() < ids(gangway).items()
    assert len(case.live("third")) == 1


def test_the_pods_of_a_job_follow_the_leader(url, case, gangway, second, kubelet):
    gangway.start("--store", url, *batch_options(case))
    start_standby(second, gangway, "--store", url, *batch_options(case))
    job = started_script(gangway, "-N2", "--requeue")
    lists = "*/node/state/controllers"
    eventually(lambda: [len(path.read_text().split()) for path in kubelet.folder.glob(lists)] == [2, 2],
               "both pods know both replicas")
    with frozen(gangway):
        eventually(lambda: second.run("squeue", ok=False).returncode == 0, "the second leads")
        (gangway.work / "go").touch()
        await_states(second, job, "COMPLETED")
    await_standby(gangway, second)
    assert (gangway.work / "runs").read_text() == "ran\n"
    assert len(kubelet.pods()) == 2


def test_a_replaced_leader_leaves_its_successors_pods_alone(scratch, url, wire, case, gangway, second, kubelet):
    # So that it believes that it leads for as long as it is cut off.
    (scratch / "patient.yaml").write_text("leader_timeout: 10m\n")
    gangway.start("--store", wire.url, "--config", scratch / "patient.yaml", *batch_options(case))
    case.catch_up()
    start_standby(second, gangway, "--store", url, *batch_options(case))
    wire.is_open.clear()
    try:
        eventually(lambda: second.run("squeue", ok=False).returncode == 0, "the second leads")
        job = started_script(second, "--requeue")
        assert "is UP" in gangway.run("scontrol", "ping").stdout
        (gangway.work / "go").touch()
        await_states(second, job, "COMPLETED")
    finally:
        wire.is_open.set()
    await_standby(gangway, second)
    assert len(kubelet.pods()) == 1
