"""Two controllers on one PostgreSQL store, and faults under a stream of submissions and running jobs.

`pytest -rP` shows how long each fault held submissions up.
"""

import json
import os
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from conftest import eventually, is_alive
from network import ALICE, new_network
from postgres import new_server
from test_durability import AWAIT_GATE, drain, marks, submit_until

PATIENCE = 90
LONG_WAIT = "; ".join(5 * [AWAIT_GATE])


class Site:
    """The controllers `a` and `b`, each also a compute node, the compute node `n1`, `login` and the database's host."""

    def __init__(self, network, server, database):
        self.network, self.server, self.database = network, server, database
        self.a, self.b, self.n1, self.login = map(network.host, ["a", "b", "n1", "login"])
        url = f"postgresql://gangway:secret@{database.address}/postgres"
        sizes = ("--cpus", 8, "--mem", 8000)
        line = self.a.out("gangway", "init", "--store", url, "--name", "a", "--cluster", "twin", *sizes)
        # Before there is a second controller, of which they must then be told.
        assert self.n1.join(line).returncode == 0
        assert self.login.join(self.a.out("gangway", "node", "invite", "--login")).returncode == 0
        self.b.out("gangway", "init", "--store", url, "--name", "b", *sizes)
        self.settle()

    def states(self):
        """By the first that can say."""
        done = next(filter(lambda run: run.returncode == 0, map(self._status, (self.a, self.b))), None)
        rows = json.loads(done.stdout)["controllers"] if done else []
        return {host: row["state"] for row in rows for host in (self.a, self.b) if row["place"].endswith(str(host.dir))}

    @staticmethod
    def _status(host):
        return host.run("gangway", "store", "status", "--json")

    def next_id(self):
        return int(json.loads(self._status(self.a).stdout)["next_id"])

    def settle(self):
        """Waits until one leads, one stands by and all nodes are back. Returns the two."""

        def roles():
            states = self.states()
            if sorted(states.values()) != ["leader", "standby"]:
                return None
            leader, standby = sorted(states, key=states.get)
            known = [(host.dir / "state/controllers") for host in (self.a, self.b, self.n1, self.login)]
            is_told = all(path.exists() and len(path.read_text().split()) == 2 for path in known)
            return is_told and (standby.dir / "run/standby.pid").exists() and (leader, standby)

        pair = eventually(roles, "one controller leads and one stands by", PATIENCE)
        eventually(
            lambda: all(row["state"] == "connected" for row in self.login.hosts().values()), "all are back", PATIENCE
        )
        return pair


@pytest.fixture(scope="module")
def site():
    with new_network() as network:
        database = network.host("database")
        inside = ["nsenter", f"--net=/run/netns/{database.namespace}"]
        with new_server(f"listen_addresses={database.address}", prefix=inside) as server:
            yield Site(network, server, database)


def attempts(host, ids):
    """As {job: ["STATE|CODE", ...]}. The stream has no bound, and an argument has, so it asks for some at a time."""
    found = {}
    for start in range(0, len(ids), 5000):
        some, rows = ",".join(map(str, ids[start : start + 5000])), {}
        for line in host.out("sacct", "-nPXD", "-j", some, "-o", "JobID,State,ExitCode").splitlines():
            job, _, rest = line.partition("|")
            rows.setdefault(job, []).append(rest)
        found |= rows
    return found


@contextmanager
def under_load(site, seed):
    """Every host submits meanwhile, and at the end each job that was acknowledged has run once."""
    login, stop = site.login, threading.Event()
    for name in ("marks", "go"):
        (login.work / name).unlink(missing_ok=True)
    first_id = site.next_id()
    lasting = [
        login.start("sbatch", "--parsable", "--wait", "-w", node, "--wrap", f"echo {node} >>marks; {LONG_WAIT}")
        for node in ("a", "b", "n1")
    ]
    eventually(lambda: len(marks(login)) == len(lasting), "the long jobs run", PATIENCE)
    with ThreadPoolExecutor(3) as pool:
        hosts = (site.a, site.b, login)
        submitters = [pool.submit(submit_until, host, stop, 10 * seed + n) for n, host in enumerate(hosts)]
        try:
            eventually(lambda: len(marks(login)) > 20, "the stream runs", PATIENCE)
            yield
        finally:
            stop.set()
            (login.work / "go").touch()
        tasks = [task for submitter in submitters for task in submitter.result()]
    site.settle()
    drain(login, PATIENCE)

    expected = {label: ["FAILED|3:0" if code else "COMPLETED|0:0"] for label, _, code in tasks}
    assert len(expected) == len(tasks)
    for waiter in lasting:
        expected[waiter.communicate(timeout=PATIENCE)[0].strip()] = ["COMPLETED|0:0"]
        assert waiter.returncode == 0
    assert attempts(login, range(first_id, site.next_id())) == expected
    assert Counter(marks(login)) == Counter(["a", "b", "n1", *(sign + token for _, token, _ in tasks for sign in "+-")])


def await_service(*hosts):
    """A change from each host is acknowledged, and the stream's jobs run."""
    start = time.monotonic()
    for host in hosts:
        host.out("scontrol", "update", "NodeName=n1", "Comment=seen", timeout=PATIENCE)
    print(f"changes were held up for {time.monotonic() - start:.2f} s")
    before = len(marks(hosts[0]))
    eventually(lambda: len(marks(hosts[0])) > before + 10, "jobs run again", PATIENCE)


def test_a_second_controller_has_the_firsts_settings_and_serves_its_host(site):
    _, standby = site.settle()
    assert "cluster_name: twin" in (site.b.dir / "gangway.yaml").read_text()
    # Which a compute node would refuse, since she has no job on it.
    assert standby.out("srun", "-w", "n1", "id", "-un", user=ALICE) == ALICE
    assert standby.run("gangway", "node", "drain", "n1", "--reason", "test", user=ALICE).returncode == 1
    assert "GANGWAY_SOCKET" in standby.up()
    for host in (site.a, site.b):
        assert (host.dir / "state/store.url").stat().st_mode & 0o777 == 0o600
        shown = host.out("gangway", "store", "status") + "".join(log.read_text() for log in host.dir.glob("log/*"))
        assert "secret" not in shown


def test_a_restore_is_refused_while_another_controller_leads(site):
    leader, standby = site.settle()
    standby.out("gangway", "store", "backup", "backup")
    standby.kill("controller", signal.SIGTERM)
    try:
        done = standby.run("gangway", "store", "restore", "backup", "--store", "sqlite")
        assert done.returncode == 1 and f"{leader.dir} leads this store" in done.stderr
    finally:
        standby.up()


def test_the_leader_is_killed_and_then_its_successor(site):
    with under_load(site, 1):
        for _ in range(2):
            leader, standby = site.settle()
            leader.kill("controller")
            await_service(site.login, leader, standby)
            assert site.states()[standby] == "leader"
            checks = json.loads(site.login.run("gangway", "doctor", "--json").stdout)["checks"]
            assert any(standby.address in check["text"] for check in checks if check["verdict"] == "ok")
            leader.up()


def test_the_leader_is_frozen_and_thawed(site):
    with under_load(site, 2):
        leader, standby = site.settle()
        pid = leader.pid("controller")
        os.kill(pid, signal.SIGSTOP)
        try:
            await_service(site.login, leader, standby)
        finally:
            os.kill(pid, signal.SIGCONT)
        site.settle()
        assert is_alive(pid) and "steps down" in (leader.dir / "log/controller.log").read_text()
        await_service(site.login)


def test_the_leaders_host_is_cut_off(site):
    with under_load(site, 3):
        leader, standby = site.settle()
        with leader.cut_off():
            await_service(site.login, standby)
        await_service(leader)


def test_the_leader_is_cut_off_from_the_database_alone(site):
    with under_load(site, 4):
        leader, standby = site.settle()
        chain = f"chain input {{ type filter hook input priority 0; ip saddr {leader.address} drop; }}"
        site.database.out("nft", "-f", "-", input=f"table inet cut {{\n{chain}\n}}\n")
        try:
            await_service(site.login, leader, standby)
        finally:
            site.database.out("nft", "delete", "table", "inet", "cut")


def test_the_database_restarts_crashes_and_stays_away(site):
    with under_load(site, 5):
        for mode in ("fast", "immediate"):
            site.server.stop(mode)
            site.server.start()
            await_service(site.login, site.a, site.b)
        leader, _ = site.settle()
        log = leader.dir / "log/controller.log"
        before = log.read_text().count("steps down")
        site.server.stop()
        try:
            eventually(lambda: log.read_text().count("steps down") > before, "the leader steps down", PATIENCE)
        finally:
            site.server.start()
        await_service(site.login, site.a, site.b)
