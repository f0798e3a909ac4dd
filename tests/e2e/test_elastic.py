"""Nodes on demand, with a provider that starts real agents on this machine."""

import json
import os
import shlex
from contextlib import contextmanager

import pytest

from conftest import eventually
from ports import free_port
from postgres import new_server

UNTIL_GO = "until [ -e go ]; do sleep 0.05; done"
PATIENCE = 120

# A machine is a directory. Files beside it make a node's start fail, hang or come to nothing.
PROVIDER = """
cd "$(dirname "$0")"
machine=$PWD/machines/$GANGWAY_NODE
echo "$1 $GANGWAY_NODE" >>calls
if [ "$1" = stop ]; then
  [ ! -e "stuck-$GANGWAY_NODE" ] || { echo "the cloud is away"; exit 4; }
  [ ! -d "$machine/run" ] || gangway down "$machine"
  rm -rf "$machine"
  exit
fi
mkdir "$machine"
echo "$GANGWAY_TOKEN" >"token-$GANGWAY_NODE"
[ ! -e "fail-$GANGWAY_NODE" ] || { echo "no capacity for $2"; exit 3; }
[ ! -e "mute-$GANGWAY_NODE" ] || exit 0
while [ -e "slow-$GANGWAY_NODE" ]; do sleep 0.05; done
gangway join "$GANGWAY_CONTROLLER" "$GANGWAY_TOKEN" "$machine" --name "$GANGWAY_NODE" --address 127.0.0.1 \\
  --port "$(cat "port-$GANGWAY_NODE")" --cpus 2 --mem 1000
"""


class Site:
    """A controller with no nodes of its own. Group `a` has a1 and a2, and so on."""

    def __init__(self, cluster, *options):
        self.cluster = cluster
        self.work = cluster.work
        self.provider = cluster.script("provider", PROVIDER)
        self.listen = f"127.0.0.1:{free_port()}"
        (self.work / "machines").mkdir()
        cluster.out("gangway", "init", "--login", "--name", "head", "--address", self.listen, *options)

    def configure(self, groups, **rules):
        entries = []
        for name, keys in groups.items():
            for node in f"{name}1", f"{name}2":
                (self.work / f"port-{node}").write_text(str(free_port()))
            entries.append({"name": name, "nodes": f"{name}[1-2]", "cpus": 2, "memory": "1000M", "idle_timeout": "1s",
                            "start": [str(self.provider), "start", "two words; $HOME"],
                            "stop": [str(self.provider), "stop"]} | keys)
        config = {"listen": self.listen, "elastic": {"groups": entries} | rules}
        (self.cluster.dir / "gangway.yaml").write_text(json.dumps(config))
        self.cluster.out("scontrol", "reconfigure")

    def machines(self):
        return sorted(path.name for path in (self.work / "machines").iterdir())

    def calls(self):
        path = self.work / "calls"
        return path.read_text().splitlines() if path.exists() else []

    def states(self):
        nodes = json.loads(self.cluster.out("gangway", "nodes", "--json"))["nodes"]
        return {node["name"]: node["state"] for node in nodes}

    def await_why(self, job, words):
        def told():
            why = json.loads(self.cluster.out("gangway", "why", job, "--json"))
            return words in why["message"] and why

        return eventually(told, f"job {job} says {words!r}", PATIENCE)

    def await_all_off(self):
        eventually(lambda: set(self.states().values()) <= {"off"}, "every node is off", PATIENCE)
        assert self.machines() == []

    def join(self, token, name):
        return self.cluster.run("gangway", "join", self.listen, token, self.work / "intruder", "--name", name,
                                "--port", free_port())


@contextmanager
def new_site(cluster, *options):
    made = Site(cluster, *options)
    try:
        yield made
    finally:
        for path in made.work.glob("slow-*"):
            path.unlink()
        cluster.down()
        for machine in (made.work / "machines").glob("*/run"):
            cluster.run("gangway", "down", machine.parent)


@pytest.fixture
def site(make_cluster):
    with new_site(make_cluster(start=False)) as made:
        yield made


def test_a_gang_gets_nodes_from_zero_and_they_stop_when_idle(site):
    cluster = site.cluster
    site.configure({"a": {"cost_per_hour": 0.0416}})
    assert cluster.out("sinfo", "-ho", "%N %t") == "a[1-2] idle~"
    assert cluster.run("sbatch", "-N3", "--wrap", "true").returncode != 0
    held = cluster.sbatch("--hold", "--wrap", "true")
    (site.work / "slow-a2").touch()
    job = cluster.sbatch("-N2", "--wrap", "srun printenv SLURMD_NODENAME | sort")

    why = site.await_why(job, "Nodes are starting for it: a2.")
    assert why["reason"] == "nodes_starting"
    assert cluster.out("squeue", "-hj", job, "-o", "%r") == "NodesStarting"
    assert cluster.out("sinfo", "-hNo", "%N %t").splitlines() == ["a1 idle", "a2 idle#"]
    (group,) = json.loads(cluster.out("gangway", "node", "groups", "--json"))["groups"]
    assert (group["on"], group["starting"], group["cost_per_hour"]) == (1, 1, 0.0832)

    # A token is for one name and one start, and an ordinary one is not for a group's node.
    first = cluster.text_of("token-a1")
    ordinary = shlex.split(cluster.out("gangway", "node", "invite"))[-1]
    assert "is over" in site.join(first, "a1").stderr
    assert "not its token" in site.join(first, "a2").stderr
    assert "not its token" in site.join(ordinary, "a2").stderr
    assert "not one of this cluster's" in site.join(cluster.text_of("token-a2"), "other").stderr

    (site.work / "slow-a2").unlink()
    assert cluster.finish(job, PATIENCE) == "COMPLETED"
    assert cluster.text_of(f"slurm-{job}.out") == "a1\na2"
    site.await_all_off()
    assert sorted(site.calls()) == ["start a1", "start a2", "stop a1", "stop a2"]

    cluster.out("scontrol", "release", held)
    assert cluster.finish(held, PATIENCE) == "COMPLETED"
    site.await_all_off()


def test_a_failed_start_gives_the_rest_back_and_tries_another_group(site):
    cluster = site.cluster
    keys = {"backoff": "1h", "idle_timeout": "1h"}
    site.configure({"b": keys | {"cost_per_hour": 2}, "a": keys | {"cost_per_hour": 1}})
    (site.work / "fail-a2").touch()
    job = cluster.sbatch("-N2", "-C", "a", "--wrap", "true")
    site.await_why(job, "a2 did not start: the start command failed: exit code 3: no capacity for two words; $HOME")
    site.await_all_off()
    assert "Tried again in" in cluster.out("gangway", "node", "groups", "a")
    assert cluster.out("srun", "printenv", "SLURMD_NODENAME", timeout=PATIENCE) == "b1"


def test_a_node_that_never_joins_or_whose_command_hangs_is_stopped(site):
    site.configure({"a": {"start_timeout": "3s", "backoff": "1h"}})
    (site.work / "mute-a1").touch()
    (site.work / "slow-a2").touch()
    job = site.cluster.sbatch("-N2", "--wrap", "true")
    site.await_why(job, "Group a is tried again")
    site.await_all_off()
    assert {"stop a1", "stop a2"} <= set(site.calls())


def test_an_interruption_requeues_the_job_on_a_new_machine(site):
    cluster = site.cluster
    site.configure({"a": {}})
    job = cluster.sbatch("--wrap", f"echo $SLURMD_NODENAME >ran-${{SLURM_RESTART_COUNT:-0}}; {UNTIL_GO}")
    eventually((site.work / "ran-0").exists, "it runs", PATIENCE)
    a1 = site.work / "machines/a1"
    on_a1 = {"GANGWAY_DIR": str(a1), "GANGWAY_SOCKET": str(a1 / "run/gangway.sock")}
    assert cluster.run("gangway", "node", "interrupt", "a2", env=on_a1).returncode != 0
    cluster.out("gangway", "node", "interrupt", "a1", env=on_a1 if os.geteuid() == 0 else None)
    eventually((site.work / "ran-1").exists, "it runs again", PATIENCE)
    eventually(lambda: "stop a1" in site.calls(), "a1 is stopped", PATIENCE)
    (site.work / "go").touch()
    assert cluster.finish(job, PATIENCE) == "COMPLETED"
    site.await_all_off()


def test_a_controller_that_was_killed_leaks_no_node_even_of_a_removed_group(site):
    cluster = site.cluster
    site.configure({"a": {"idle_timeout": "1h", "backoff": "1s"}, "b": {"start_timeout": "8s", "backoff": "1h"}})
    assert cluster.finish(cluster.sbatch("-C", "a", "--wrap", "true"), PATIENCE) == "COMPLETED"
    (site.work / "stuck-a1").touch()
    (site.work / "slow-b1").touch()
    job = cluster.sbatch("-C", "b", "--wrap", "true")
    eventually(lambda: "b1" in site.machines(), "b1 is being started", PATIENCE)
    cluster.kill("controller")
    cluster.up()
    cluster.out("scancel", job)

    cluster.out("gangway", "node", "down", "a1")
    eventually(lambda: "the cloud is away" in cluster.out("gangway", "nodes"), "the stop has failed", PATIENCE)
    (site.work / "stuck-a1").unlink()
    eventually(lambda: "a1" not in site.machines(), "a1 is stopped at last", PATIENCE)
    site.configure({})
    eventually(lambda: not site.states(), "the nodes are forgotten", PATIENCE)
    assert site.machines() == []
    assert site.calls().count("start b1") == 1


def test_a_machine_that_was_started_after_the_backup_is_stopped_after_a_restore(site):
    cluster = site.cluster
    site.configure({"a": {"idle_timeout": "1h"}})
    cluster.out("gangway", "store", "backup", "backup")
    assert cluster.finish(cluster.sbatch("--wrap", "true"), PATIENCE) == "COMPLETED"
    cluster.kill("controller")
    cluster.out("gangway", "store", "restore", "backup")
    cluster.up()
    eventually(lambda: not site.machines(), "a1 is stopped", PATIENCE)
    site.await_all_off()
    assert site.calls() == ["start a1", "stop a1"]


def test_a_successor_on_postgresql_keeps_the_running_machine_and_stops_the_unfinished_one(make_cluster):
    with new_server() as server, new_site(make_cluster(start=False), "--store", server.url) as site:
        first, second = site.cluster, make_cluster(start=False)
        site.configure({"a": {}, "b": {"start_timeout": "8s", "backoff": "1h"}})
        second.out("gangway", "init", "--login", "--name", "spare", "--address", f"127.0.0.1:{free_port()}",
                   "--store", server.url)
        running = first.sbatch("-C", "a", "--wrap", f"echo >ran; {UNTIL_GO}")
        eventually((site.work / "ran").exists, "it runs", PATIENCE)
        known = site.work / "machines/a1/state/controllers"
        eventually(lambda: known.exists() and len(known.read_text().split()) == 2, "a1 knows both", PATIENCE)
        (site.work / "mute-b1").touch()
        first.sbatch("-C", "b", "--wrap", "true")
        eventually(lambda: "b1" in site.machines(), "b1 is being started", PATIENCE)
        first.kill("controller")

        site.cluster = second
        (site.work / "go").touch()
        assert second.finish(running, PATIENCE) == "COMPLETED"
        site.await_all_off()
        assert sorted(site.calls()) == ["start a1", "start b1", "stop a1", "stop b1"]
        second.down()
