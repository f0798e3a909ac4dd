"""Two replicas of `gangway kube` on one PostgreSQL store."""

import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from conftest import ROOT, Gangway, eventually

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


def ids(replica):
    return {job["name"]: job["id"] for job in json.loads(replica.run("gangway", "jobs", "--json").stdout)["jobs"]}


def await_standby(replica, leader):
    words = f"{leader.dir} leads"
    eventually(lambda: words in replica.run("gangway", "jobs", ok=False).stderr, "it names the leader")


@pytest.mark.gangway(start=False)
def test_a_replica_takes_over_from_one_that_freezes_or_is_killed(scratch, url, plane, case, gangway):
    gangway.start("--store", url)
    second = Gangway(scratch, plane.kubeconfig)
    second.env["GANGWAY_STORE"] = url
    with second.log.open("ab") as log:
        second.process = subprocess.Popen(gangway.command[:2], env=second.env, stderr=log, start_new_session=True)
    try:
        await_standby(second, gangway)
        case.nodes(1, {"cpu": 3})
        case.submit("first", 1, {"cpu": 1})
        case.await_bound("first", 1)
        known = ids(gangway)

        gangway.process.send_signal(signal.SIGSTOP)
        try:
            case.submit("second", 1, {"cpu": 1})
            case.await_bound("second", 1)
        finally:
            gangway.process.send_signal(signal.SIGCONT)
        await_standby(gangway, second)
        assert known.items() < ids(second).items()
        known = ids(second)

        second.kill()
        case.submit("third", 2, {"cpu": 1})
        case.await_bound("third", 1)
        eventually(lambda: len(ids(gangway)) == 4, "each pod is one job")
        assert known.items() < ids(gangway).items()
        assert len(case.live("third")) == 1
    finally:
        second.kill()
        print(second.output())
