"""`gangway up --store`, and `gangway store`."""

import json
import re
import signal
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from conftest import BIN, eventually, is_alive
from ports import free_port
from postgres import new_server
from test_durability import ONE_NODE, drain, history, marks, open_gate, start_gated, submit_until


@pytest.fixture(scope="module")
def server():
    with new_server() as started:
        yield started


@pytest.fixture
def url(server, request):
    return server.new_database(re.sub(r"\W", "_", request.node.name)[-60:].strip("_"))


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    return "sqlite" if request.param == "sqlite" else request.getfixturevalue("url")


def refusal(done):
    assert done.returncode == 1 and not done.stdout, done
    return done.stderr


def status(cluster):
    return json.loads(cluster.out("gangway", "store", "status", "--json"))


def run_to_end(cluster, *options):
    job = cluster.sbatch(*options, "--wrap", "echo $SLURM_JOB_ID >>marks")
    assert cluster.finish(job) == "COMPLETED"
    return job


def test_the_commands_link_no_database():
    assert "libpq" not in subprocess.run(["ldd", BIN / "gangway"], capture_output=True, text=True).stdout
    assert b"PQconnect" not in (BIN / "gangway").read_bytes()


def test_no_job_inherits_the_url_of_the_store(cluster):
    given = ("env", "GANGWAY_STORE=postgresql://gangway:secret@db/gangway", "KEPT=yes")
    for command in (["srun"], ["gangway", "submit", "--follow", "--"]):
        seen = cluster.out(*given, *command, "env")
        assert "KEPT=yes" in seen and "secret" not in seen


def test_one_controller_on_postgres_outlives_kills_and_restarts_of_the_server(make_cluster, server, url):
    cluster, stop = make_cluster(*ONE_NODE, "--store", url), threading.Event()

    def await_more_jobs():
        before = len(marks(cluster))
        eventually(lambda: len(marks(cluster)) > before + 10, "more jobs run")

    with ThreadPoolExecutor() as pool:
        submitters = [pool.submit(submit_until, cluster, stop, seed) for seed in range(2)]
        try:
            for mode in ("fast", "immediate"):
                await_more_jobs()
                cluster.kill("controller")
                cluster.up()
                await_more_jobs()
                server.stop(mode)
                cluster.out("squeue")
                server.start()
            await_more_jobs()
        finally:
            stop.set()
        tasks = [task for submitter in submitters for task in submitter.result()]
    drain(cluster)
    assert history(cluster) == {label: ["FAILED|3:0" if code else "COMPLETED|0:0"] for label, _, code in tasks}
    assert Counter(marks(cluster)) == Counter(sign + token for _, token, _ in tasks for sign in "+-")
    assert not (cluster.dir / "state/store.db").exists()
    assert status(cluster)["epoch"] == 3


def test_up_never_leaves_jobs_behind_or_starts_a_second_leader(make_cluster, server, url):
    def up(cluster, *options):
        return cluster.run("gangway", "up", cluster.dir, *options)

    shared, plain = make_cluster(*ONE_NODE, "--store", url), make_cluster(*ONE_NODE)
    job = run_to_end(shared)
    assert "gangway store migrate" in refusal(up(plain, "--store", url))
    assert "gangway store backup" in refusal(up(shared, "--store", "sqlite"))
    assert "another controller leads" in refusal(up(make_cluster(start=False), "--store", url))
    missing = url.replace("gangway@/", "gangway:secret@/no_")
    words = refusal(up(make_cluster(start=False), "--store", missing))
    assert "does not exist" in words and "secret" not in words

    shared.down()
    assert "holds no store" in refusal(up(shared, "--store", server.new_database("slip")))
    shared.up()
    assert history(shared) == {job: ["COMPLETED|0:0"]}
    shared.down()
    subprocess.run(["psql", "-Xq", url, "-c", "UPDATE gangway.format SET version = 99"], check=True)
    assert "the store has format 99" in refusal(up(shared))


def test_a_migration_under_running_jobs_keeps_everything(make_cluster, url):
    cluster = make_cluster(*ONE_NODE)
    cluster.out("sacctmgr", "-i", "add", "account", "lab")
    run_to_end(cluster)
    running, _ = start_gated(cluster, then="exit 7")
    waiting = cluster.sbatch(f"--dependency=afternotok:{running}", "--wrap", "echo after >>marks")

    def records():
        return history(cluster, fields="JobName,State,Submit,Start"), cluster.out("sacctmgr", "-P", "show", "account")

    before = records()
    assert "the controller is running" in refusal(cluster.run("gangway", "store", "migrate", url))

    cluster.kill("controller", signal.SIGTERM)
    assert "3 jobs, 2 of them unfinished" in cluster.out("gangway", "store", "migrate", url)
    cluster.up()
    assert status(cluster)["store"].startswith("postgresql://")
    assert records() == before
    open_gate(cluster)
    assert cluster.finish(waiting) == "COMPLETED"
    assert history(cluster)[running] == ["FAILED|7:0"]
    assert len(marks(cluster)) == 3
    assert run_to_end(cluster) == "4"


def test_a_new_controller_may_be_the_first_to_start_after_a_migration(make_cluster, url):
    def init(host, name, *options):
        address = f"127.0.0.1:{free_port()}"
        done = host.run("gangway", "init", "--login", "--name", name, "--address", address, *options)
        assert done.returncode == 0, done.stderr
        return "hosts call only those that they know" in done.stderr

    old, new = make_cluster(start=False), make_cluster(start=False)
    assert not init(old, "old", "--cluster", "twin")
    old.down()
    old.out("gangway", "store", "migrate", url)
    assert init(new, "new", "--store", url)
    assert "cluster_name: twin" in (new.dir / "gangway.yaml").read_text()
    # Its agent has never heard of the leader.
    old.up()
    hosts = json.loads(old.out("gangway", "node", "hosts", "--json"))["hosts"]
    assert sorted(host["name"] for host in hosts) == ["new", "old"]


def test_a_restore_runs_nothing_twice_and_kills_nothing(make_cluster, server, store):
    cluster = make_cluster(*ONE_NODE, "--store", store)
    ended_before = run_to_end(cluster)
    still_running, still_pid = start_gated(cluster)
    ends_after, ending_pid = start_gated(cluster)
    starts_after = cluster.sbatch("--hold", "--wrap", "echo $$ >>marks; exec sleep 120")
    assert "4 jobs, 3 of them unfinished" in cluster.out("gangway", "store", "backup", "my backup")

    cluster.out("scancel", ends_after)
    cluster.finish(ends_after)
    cluster.out("scontrol", "release", starts_after)
    started_pid = int(eventually(lambda: marks(cluster)[3:], "the released job runs")[0])
    _, unknown_pid = start_gated(cluster)
    assert not is_alive(ending_pid)
    assert "the controller is running" in refusal(cluster.run("gangway", "store", "restore", "my backup"))
    cluster.kill("controller")
    elsewhere = []
    if store != "sqlite":
        assert "already holds" in refusal(cluster.run("gangway", "store", "restore", "my backup"))
        elsewhere = ["--store", server.new_database("restored")]
    assert "Held: 3 jobs" in cluster.out("gangway", "store", "restore", "my backup", *elsewhere)
    cluster.up()

    # The node has obeyed all earlier orders by the time that this has run.
    assert run_to_end(cluster) == "1000005"
    assert history(cluster) == {
        ended_before: ["COMPLETED|0:0"],
        still_running: ["RUNNING|0:0"],
        ends_after: ["NODE_FAIL|0:0", "PENDING|0:0"],
        starts_after: ["PENDING|0:0"],
    }
    assert all(map(is_alive, (still_pid, started_pid, unknown_pid)))
    open_gate(cluster)
    assert cluster.finish(still_running) == "COMPLETED"
    assert len(marks(cluster)) == 6
    cluster.out("scontrol", "release", ends_after)
    assert cluster.finish(ends_after) == "COMPLETED"


def test_backups_and_prunings_under_load_harm_no_job_and_no_total(make_cluster, store):
    cluster, stop = make_cluster(*ONE_NODE, "--store", store, config="keep_ended: 0s\n"), threading.Event()

    def submit():
        count = 0
        while not stop.is_set():
            # The same script each time, so that it is submitted again while it is being pruned.
            cluster.out("sbatch", "-o", "/dev/null", "--wrap", "echo ran >>marks")
            count += 1
        return count

    with ThreadPoolExecutor() as pool:
        submitter = pool.submit(submit)
        try:
            for number in range(4):
                cluster.out("gangway", "store", "backup", f"backup{number}")
                cluster.out("gangway", "store", "prune", "--older-than", "0s")
        finally:
            stop.set()
    drain(cluster)
    assert len(marks(cluster)) == submitter.result() > 0

    last = cluster.sbatch("-c", 8, "--wrap", "sleep 0.3")
    cluster.finish(last)

    def usage():
        return cluster.out("sshare", "-anP", "-o", "RawUsage").split()

    before = usage()
    assert int(before[0]) > 0
    assert "would delete" in cluster.out("gangway", "store", "prune", "--older-than=0s", "--dry-run")
    assert history(cluster)
    cluster.out("gangway", "store", "prune", "--older-than=0s")
    cluster.kill("controller")
    cluster.up()
    assert (history(cluster), status(cluster)["jobs"], usage()) == ({}, 0, before)
    assert int(run_to_end(cluster)) == int(last) + 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "name status, backup"),
        (["backup"], "backup needs a FILE"),
        (["backup", "missing/file"], "cannot write"),
        (["backup", "file", "--json"], "backup does not take --json"),
        (["prune"], "prune needs an age"),
        (["prune", "--older-than", "30"], "ambiguous without a unit"),
        (["prune", "--older-than", "1m"], "less than keep_ended"),
        (["migrate", "mysql://db"], "not one of PostgreSQL's"),
        (["status", "elsewhere"], "there is no store in"),
    ],
)
def test_a_slip_is_named(idle_cluster, words, cause):
    assert cause in refusal(idle_cluster.run("gangway", "store", *words))


@pytest.fixture(scope="module")
def idle_cluster(make_module_cluster):
    return make_module_cluster(*ONE_NODE)


@pytest.mark.parametrize(
    "dump", sorted(Path(__file__).parent.glob("stores/postgres/*.sql")), ids=lambda path: path.stem
)
def test_a_database_of_each_released_format_opens_whole(make_cluster, url, dump):
    subprocess.run(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", url, "-f", dump], check=True)
    cluster = make_cluster(*ONE_NODE, "--store", url)
    assert history(cluster)["1"] == ["FAILED|3:0"] and len(history(cluster)) == 5
    assert json.loads(cluster.out("gangway", "usage", "--in", "all", "--json"))["total"]["started"] == 3
    assert "submit job 5" in cluster.out("gangway", "audit")
    assert cluster.sbatch("--hold", "--wrap", "true") == "6"
