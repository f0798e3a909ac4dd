"""`gangway up` and `down`, and the installed tree."""

import os
import shutil
import socket
import subprocess

import pytest

from conftest import BIN, BUILD, ROOT, eventually, is_alive

DAEMONS = ["controller", "agent-n1", "keeper-n1"]
# Ends by itself if a test fails before it opens the gate.
GATED = "echo started >>marks; for i in $(seq 600); do [ -e go ] && exit; sleep 0.05; done; exit 1"


def sizes(cluster):
    return cluster.out("sinfo", "-hN", "-o", "%N %P %c %m %t").splitlines()


def start_gated(cluster, *options):
    job = cluster.sbatch(*options, "--wrap", GATED)
    eventually((cluster.work / "marks").exists, "the job runs")
    return job


def open_gate(cluster, job):
    (cluster.work / "go").touch()
    return cluster.finish(job)


def in_plain_shell(cluster, script, *arguments):
    """With nothing of the cluster in its environment."""
    variables = ["PATH=/usr/bin:/bin", f"HOME={cluster.work.parent}"]
    return cluster.out("env", "-i", *variables, "sh", "-ec", script, "sh", *arguments)


def processes_of(cluster):
    listing = subprocess.run(["ps", "-eww", "-o", "args"], capture_output=True, text=True, check=True).stdout
    return [line for line in listing.splitlines() if str(cluster.dir) in line]


def test_with_no_options_one_node_has_this_machines_name_and_size(make_cluster):
    cluster = make_cluster(start=False)
    cluster.dir = cluster.dir.parent / ".local/state/gangway"
    script = """exports=$("$1" up); eval "$exports"
        command -v sbatch; echo "$GANGWAY_SOCKET"; sinfo -hN -o '%N %P %c %t'"""
    assert in_plain_shell(cluster, script, BIN / "gangway").splitlines() == [
        f"{BIN.resolve()}/sbatch",
        f"{cluster.dir}/run/gangway.sock",
        f"{socket.gethostname().split('.')[0]} batch* {len(os.sched_getaffinity(0))} idle",
    ]
    in_plain_shell(cluster, '"$1" down', BIN / "gangway")
    assert not processes_of(cluster)


def test_it_prints_only_exports_and_the_nodes_are_ready_with_the_sizes_given(make_cluster):
    cluster = make_cluster(start=False)
    printed = cluster.up("--nodes", 3, "--cpus", 512, "--mem", 9_000_000, "--gpus", 2)
    assert [line.split("=")[0] for line in printed.splitlines()] == ["export PATH", "export GANGWAY_SOCKET"]
    assert sizes(cluster) == [f"n{n} batch* 512 9000000 idle" for n in (1, 2, 3)]
    assert cluster.out("sinfo", "-h", "-o", "%G") == "gpu:2"
    assert all(is_alive(cluster.pid(daemon)) for daemon in ["controller", "agent-n1", "agent-n2", "agent-n3"])


@pytest.mark.parametrize("name", ["a b/it's $HOME `here` \"é\"", "/".join(["long" * 25] * 4)], ids=["odd", "long"])
def test_any_directory_will_do(make_cluster, name):
    cluster = make_cluster(start=False)
    cluster.dir = cluster.work / name
    script = """exports=$("$1" up "$2"); eval "$exports"
        sbatch -QW -o out --wrap 'srun printenv GANGWAY_SOCKET' >/dev/null; cat out; srun echo hello"""
    assert in_plain_shell(cluster, script, BIN / "gangway", name) == f"{cluster.dir}/run/gangway.sock\nhello"


def test_a_second_up_changes_nothing(cluster):
    pids = list(map(cluster.pid, DAEMONS))
    cluster.up()
    cluster.up("--nodes", 1, "--cpus", 8)
    assert list(map(cluster.pid, DAEMONS)) == pids


@pytest.mark.parametrize("killed", [["controller"], ["agent-n1"], ["controller", "agent-n1"]], ids="+".join)
def test_up_after_a_kill_starts_only_what_is_missing_and_the_job_runs_on(cluster, killed):
    job = start_gated(cluster)
    before = {daemon: cluster.pid(daemon) for daemon in DAEMONS}
    # With no wait in between, `up` may meet them while they die.
    cluster.out("sh", "-c", f"kill -9 {' '.join(str(before[daemon]) for daemon in killed)}; gangway up")
    assert [daemon for daemon in DAEMONS if cluster.pid(daemon) != before[daemon]] == killed
    assert sizes(cluster) == ["n1 batch* 8 16000 mix"]
    assert open_gate(cluster, job) == "COMPLETED"
    assert (cluster.work / "marks").read_text() == "started\n"


@pytest.mark.parametrize("killed", [["keeper-n1"], DAEMONS], ids="+".join)
def test_up_after_the_keeper_is_killed_runs_jobs(cluster, killed):
    cluster.out("sh", "-c", f"kill -9 {' '.join(str(cluster.pid(daemon)) for daemon in killed)}; gangway up")
    assert cluster.out("srun", "echo", "hello") == "hello"


def test_ups_at_once_make_one_cluster(make_cluster):
    cluster = make_cluster(start=False)
    ups = [cluster.start("gangway", "up", "--nodes", 2) for _ in range(6)]
    results = {(*up.communicate(timeout=60), up.returncode) for up in ups}
    assert results == {(cluster.up() + "\n", "", 0)}
    assert len(processes_of(cluster)) == 5
    assert cluster.out("srun", "-N2", "echo", "hello") == "hello\nhello"


def test_down_stops_everything_and_keeps_the_state(cluster):
    ended = cluster.sbatch("--wrap", "exit 3")
    cluster.finish(ended)
    held = cluster.sbatch("--hold", "--wrap", "true")
    running = cluster.sbatch("--wrap", "echo $$ >>pids; [ -e go ] || exec sleep 60")
    pids = cluster.work / "pids"
    task = int(eventually(lambda: pids.exists() and pids.read_text(), "the job runs"))

    cluster.down()
    assert not processes_of(cluster)
    assert not is_alive(task)
    assert not list(cluster.dir.glob("run/*.pid"))
    refused = cluster.run("squeue", timeout=10)
    assert refused.returncode == 1
    cluster.down()

    (cluster.work / "go").touch()
    cluster.up()
    assert (cluster.state(ended), cluster.state(held)) == ("FAILED", "PENDING")
    assert cluster.finish(running) == "COMPLETED"
    assert len(pids.read_text().split()) == 2
    assert sizes(cluster) == ["n1 batch* 8 16000 idle"]
    assert int(cluster.sbatch("--wrap", "true")) > int(running)


def test_new_options_reshape_the_cluster_but_spare_running_jobs(make_cluster):
    cluster = make_cluster("--nodes", 2, "--cpus", 2, "--mem", 1000)
    job = start_gated(cluster, "-w", "n2")
    refused = cluster.run("gangway", "up", "--nodes", 1)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "would remove n2, which has jobs" in refused.stderr
    cluster.up("--nodes", 3, "--cpus", 4)
    assert sizes(cluster) == ["n1 batch* 4 1000 idle", "n2 batch* 4 1000 mix", "n3 batch* 4 1000 idle"]
    assert open_gate(cluster, job) == "COMPLETED"
    cluster.up("--nodes", 1)
    assert sizes(cluster) == ["n1 batch* 4 1000 idle"]


def test_an_ordinary_user_runs_a_cluster_of_their_own(make_cluster, other_user):
    cluster = make_cluster("--nodes", 1, user=other_user)
    assert cluster.out("srun", "id", "-un") == other_user
    cluster.kill("controller")
    cluster.up()
    assert cluster.finish(cluster.sbatch("--wrap", "true")) == "COMPLETED"
    refused = cluster.run("gangway", "up", user="root")
    assert refused.returncode == 1
    assert "belongs to user" in refused.stderr


def test_roots_cluster_runs_a_users_job_as_that_user_who_cannot_stop_it(make_cluster, other_user):
    cluster = make_cluster(start=False)
    cluster.dir.mkdir(mode=0o700)  # as mktemp -d leaves it
    cluster.up("--nodes", 1, umask=0o077)
    cluster.out("sbatch", "--wait", "-o", "out", "--wrap", "id -un", user=other_user)
    assert (cluster.work / "out").read_text() == f"{other_user}\n"
    assert cluster.run("gangway", "down", user=other_user).returncode == 1
    assert is_alive(cluster.pid("controller"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["up", "--nodes", "0"], "--nodes: '0' is not a number of nodes"),
        (["up", "--mem", "lots"], "--mem: 'lots' is not a number of megabytes"),
        (["up", "--cores", "4"], "--cores"),
        (["up", "my", "cluster"], "'cluster' is a second directory"),
        (["up", "--config", "missing.yaml"], "cannot open missing.yaml"),
        (["up", "--config", "bad.yaml"], "bad.yaml:2: 'kill_grase' is not a key here; did you mean 'kill_grace'?"),
        (["up", "bad.yaml"], "bad.yaml"),
        (["down"], "there is no cluster in"),
    ],
)
def test_a_mistake_is_named_and_starts_nothing(make_cluster, arguments, message):
    cluster = make_cluster(start=False)
    (cluster.work / "bad.yaml").write_text("backfill: no\nkill_grase: 5s\n")
    refused = cluster.run("gangway", *arguments)
    assert (refused.returncode != 0, refused.stdout) == (True, "")
    assert message in refused.stderr
    assert not cluster.dir.exists()


def test_the_configuration_is_remembered_and_a_later_fault_is_named(make_cluster):
    cluster = make_cluster("--nodes", 4, config=(ROOT / "examples/gangway.yaml").read_text())
    cluster.down()
    cluster.up()
    listed = cluster.out("sinfo", "-h", "-o", "%P %N %l").splitlines()
    assert listed == ["batch* n[1-4] 12:00:00", "long n[3-4] 7-00:00:00", "debug n[1-4] 15:00"]
    cluster.down()
    (cluster.dir / "gangway.yaml").write_text("\nbackfill: maybe\n")
    refused = cluster.run("gangway", "up")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "site.yaml:2: backfill: 'maybe' is neither true nor false" in refused.stderr
    assert not processes_of(cluster)


def test_an_installed_tree_runs_jobs_wherever_it_is_moved(make_cluster):
    cluster = make_cluster(start=False)
    cluster.out(shutil.which("cmake"), "--install", BUILD, "--prefix", cluster.work / "staged")
    prefix = (cluster.work / "staged").rename(cluster.work / "opt dir")
    assert sorted(path.name for path in (prefix / "bin").iterdir()) == ["gangway", "gangwayd"]
    script = """exports=$("$1/bin/gangway" up "$2" --nodes 2 --cpus 2); eval "$exports"; command -v sbatch
        sbatch --wait "$1/share/doc/gangway/examples/hello.sh" >/dev/null; tail -n 1 hello-*.out"""
    printed = in_plain_shell(cluster, script, prefix, cluster.dir)
    assert printed == f"{prefix}/libexec/gangway/sbatch\ntask 3 runs on n2"
    assert all(line.startswith(str(prefix)) for line in processes_of(cluster))
