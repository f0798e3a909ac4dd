"""Nothing acknowledged is lost: crashes, lost replies, a full disk and callers that misbehave."""

import contextlib
import errno
import os
import random
import signal
import socket
import sqlite3
import struct
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from conftest import eventually, is_alive

ONE_NODE = ("--nodes", 1, "--cpus", 8, "--mem", 16000)
# Ends by itself if a test fails before it opens the gate.
AWAIT_GATE = "for i in $(seq 1200); do [ -e go ] && break; sleep 0.05; done"


def history(cluster, *options, fields="State,ExitCode"):
    """Every attempt of every job, as {job: ["STATE|CODE", ...]}."""
    # By id, since sacct otherwise leaves out jobs that were never eligible.
    every_id = ",".join(map(str, range(1, 10_000)))
    attempts = {}
    for line in cluster.out("sacct", "-nPXD", "-j", every_id, "-o", f"JobID,{fields}", *options).splitlines():
        job, _, rest = line.partition("|")
        attempts.setdefault(job, []).append(rest)
    return attempts


def queue(cluster):
    return cluster.out("squeue", "-h", "-o", "%i").split()


def drain(cluster, seconds=60):
    eventually(lambda: not queue(cluster), "the queue is empty", seconds)


def marks(cluster):
    path = cluster.work / "marks"
    return path.read_text().split() if path.exists() else []


def start_gated(cluster, *options, then="true"):
    """Returns the id of a running job, and its pid."""
    before = len(marks(cluster))
    job = cluster.sbatch(*options, "--wrap", f"echo $$ >>marks; {AWAIT_GATE}; {then}")
    eventually(lambda: len(marks(cluster)) > before, "the job runs")
    return job, int(marks(cluster)[-1])


def open_gate(cluster):
    (cluster.work / "go").touch()


def restart_controller(cluster):
    cluster.kill("controller")
    cluster.up()


def answer_of(process):
    out, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    return out.strip()


def open_store(cluster):
    return contextlib.closing(sqlite3.connect(cluster.dir / "state/store.db", isolation_level=None))


def connect(cluster):
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(60)
    connection.connect(cluster.env["GANGWAY_SOCKET"])
    return connection


def read_frame(connection):
    with connection.makefile("rb") as stream:
        header = stream.read(4)
        return header + stream.read(struct.unpack("<I", header)[0])


@contextlib.contextmanager
def intercepted(cluster, *command):
    """Starts a command against a socket of the test's own. Gives the process and the listener."""
    path = cluster.work / "between.sock"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.settimeout(60)
        listener.bind(str(path))
        listener.listen()
        with cluster.start(*command, env={"GANGWAY_SOCKET": str(path)}) as process:
            try:
                yield process, listener
            finally:
                process.kill()
    path.unlink()


def pass_on(cluster, caller):
    """Carries one call to the controller, and returns its reply."""
    with connect(cluster) as controller:
        controller.sendall(read_frame(caller))
        return read_frame(controller)


def up_with_few_descriptors(make_cluster, limit):
    cluster = make_cluster(start=False)
    cluster.out("sh", "-c", f'ulimit -n {limit} && exec "$@"', "sh", "gangway", "up", cluster.dir, *ONE_NODE)
    return cluster


def descriptors(cluster, daemon):
    return len(os.listdir(f"/proc/{cluster.pid(daemon)}/fd"))


def submit_until(cluster, stop, seed):
    """Returns (label, token, exit code) for each job and array task that was acknowledged."""
    chance = random.Random(seed)
    tasks, earlier = [], None
    while not stop.is_set():
        token, code = f"{seed}.{len(tasks)}", chance.choice([0, 0, 3])
        indices = chance.choice([None, None, range(3)])
        options = ["--array=0-2"] if indices else []
        if earlier and chance.random() < 0.3:
            options.append(f"--dependency=afterany:{earlier}")
        mark = f"{token}_$SLURM_ARRAY_TASK_ID"
        body = f"echo +{mark} >>marks; sleep {chance.choice([0, 0, 0.02, 0.2])}; echo -{mark} >>marks; exit {code}"
        earlier = cluster.sbatch("-o", "/dev/null", *options, "--wrap", body)
        tasks += [(f"{earlier}_{i}", f"{token}_{i}", code) for i in indices or ()] or [(earlier, f"{token}_", code)]
        stop.wait(chance.uniform(0, 0.03))
    return tasks


@pytest.mark.parametrize("seed", range(int(os.environ.get("GANGWAY_CRASH_SEEDS", "3"))))
def test_kills_at_random_moments_lose_no_job_and_run_none_twice(make_cluster, seed):
    cluster = make_cluster("--nodes", 2, "--cpus", 8, "--mem", 16000)
    chance, stop = random.Random(seed), threading.Event()
    with ThreadPoolExecutor() as pool:
        submitters = [pool.submit(submit_until, cluster, stop, 10 * seed + n) for n in range(3)]
        try:
            for _ in range(12):
                time.sleep(chance.uniform(0, 0.15))
                for daemon in chance.sample(["controller", "agent-n1", "agent-n2"], chance.randint(1, 3)):
                    cluster.kill(daemon)
                time.sleep(chance.uniform(0, 0.05))
                cluster.up()
        finally:
            stop.set()
        tasks = [task for submitter in submitters for task in submitter.result()]
    drain(cluster, 120)

    assert len({label for label, _, _ in tasks}) == len(tasks) > 12
    assert history(cluster) == {label: ["FAILED|3:0" if code else "COMPLETED|0:0"] for label, _, code in tasks}
    assert Counter(marks(cluster)) == Counter(sign + token for _, token, _ in tasks for sign in "+-")


@pytest.mark.parametrize("daemons", [["controller"], ["agent-n1"], ["controller", "agent-n1"]], ids="+".join)
def test_jobs_outlive_the_daemons_and_exits_meanwhile_are_recorded(cluster, daemons):
    ending, ending_pid = start_gated(cluster, then="exit 7")
    staying = cluster.sbatch("--wrap", "echo $$ >staying; exec sleep 120")
    note = cluster.work / "staying"
    staying_pid = int(eventually(lambda: note.exists() and note.read_text(), "the second job runs"))
    for daemon in daemons:
        cluster.kill(daemon)
    open_gate(cluster)
    eventually(lambda: not is_alive(ending_pid), "the first job has exited")

    cluster.up()
    cluster.finish(ending)
    assert history(cluster) == {ending: ["FAILED|7:0"], staying: ["RUNNING|0:0"]}
    assert is_alive(staying_pid)
    cluster.out("scancel", staying)
    assert cluster.finish(staying).startswith("CANCELLED")
    assert not is_alive(staying_pid)


def test_a_cancellation_while_the_agent_is_away_reaches_the_job_after_both_restart(cluster):
    job, pid = start_gated(cluster)
    cluster.kill("agent-n1")
    cluster.out("scancel", job)
    restart_controller(cluster)
    assert cluster.finish(job).startswith("CANCELLED")
    assert not is_alive(pid)


def test_a_burst_of_jobs_and_their_changes_survive_a_kill_and_ids_go_on(cluster):
    with ThreadPoolExecutor(8) as pool:
        jobs = list(pool.map(lambda n: cluster.sbatch("--hold", "--wrap", f"echo {n} >>marks"), range(100)))
    last = str(max(map(int, jobs)))
    chosen = next(job for job in jobs if job != last)
    cluster.out("scontrol", "update", f"JobId={chosen}", "Name=renamed")
    cluster.out("scancel", last)
    restart_controller(cluster)

    assert sorted(queue(cluster)) == sorted(set(jobs) - {last})
    assert cluster.out("squeue", "-h", "-n", "renamed", "-o", "%i") == chosen
    cluster.out("scontrol", "release", chosen)
    assert cluster.finish(chosen) == "COMPLETED"
    assert marks(cluster) == [str(jobs.index(chosen))]
    assert int(cluster.sbatch("--wrap", "true")) > int(last)


def test_a_submit_during_a_restart_waits_and_makes_one_job(cluster):
    cluster.kill("controller")
    sbatch = cluster.start("sbatch", "--parsable", "--hold", "--wrap", "true")
    with pytest.raises(subprocess.TimeoutExpired):
        sbatch.wait(0.3)
    cluster.up()
    assert [answer_of(sbatch)] == queue(cluster)


def test_a_submit_gives_up_on_a_controller_that_stays_away(cluster):
    cluster.kill("controller")
    done = cluster.run("sbatch", "-v", "--wrap", "true", env={"GANGWAY_CONNECT_TIMEOUT": "0"})
    assert done.returncode == 1 and "is not running" in done.stderr
    cluster.up()
    assert history(cluster) == {}


@pytest.mark.parametrize("mishap", ["lost", "late", "restart"])
def test_sbatch_asks_again_for_a_reply_that_never_came_and_there_is_one_job(cluster, mishap):
    command = ["sbatch", "--parsable", "--hold", "--wrap", "true"]
    with intercepted(cluster, *command) as (sbatch, listener), listener.accept()[0] as first:
        pass_on(cluster, first)
        made = queue(cluster)
        if mishap == "restart":
            restart_controller(cluster)
        if mishap != "late":
            first.close()
        with listener.accept()[0] as second:
            second.sendall(pass_on(cluster, second))
        assert [answer_of(sbatch)] == made == queue(cluster)
    assert sorted([*made, cluster.out(*command)]) == sorted(queue(cluster))


def test_of_two_sends_that_wait_for_a_stalled_controller_one_makes_a_job(cluster):
    with intercepted(cluster, "sbatch", "--parsable", "--hold", "--wrap", "true") as (sbatch, listener):
        os.kill(cluster.pid("controller"), signal.SIGSTOP)
        with listener.accept()[0] as first, connect(cluster) as controller:
            controller.sendall(read_frame(first))
        with listener.accept()[0] as second, connect(cluster) as controller:
            controller.sendall(read_frame(second))
            os.kill(cluster.pid("controller"), signal.SIGCONT)
            second.sendall(read_frame(controller))
        assert [answer_of(sbatch)] == queue(cluster)


def test_commands_that_wait_for_jobs_wait_across_a_restart(cluster):
    body = f"echo started >>marks; {AWAIT_GATE}; echo done"
    sbatch = cluster.start("sbatch", "--wait", "--wrap", f"{body}; exit 4")
    srun = cluster.start("srun", "sh", "-c", body)
    eventually(lambda: len(marks(cluster)) == 2, "both run")
    restart_controller(cluster)
    open_gate(cluster)
    assert answer_of(srun) == "done"
    sbatch.communicate(timeout=60)
    assert sbatch.returncode == 4
    drain(cluster)
    assert sorted(history(cluster).values()) == [["COMPLETED|0:0"], ["FAILED|4:0"]]


def test_dependencies_and_a_throttled_array_go_on_across_restarts(cluster):
    first, _ = start_gated(cluster)
    array = cluster.sbatch("--array=1-4%1", f"-dafterok:{first}", "--wrap", "exit $((SLURM_ARRAY_TASK_ID == 2))")
    same = cluster.sbatch("--array=1-4", f"-daftercorr:{array}", "--kill-on-invalid-dep=yes", "--wrap", "true")
    rescue = cluster.sbatch(f"--dependency=afternotok:{array}", "--wrap", "true")
    restart_controller(cluster)
    assert cluster.state(rescue) == "PENDING"
    cluster.kill("controller")
    open_gate(cluster)
    cluster.up()
    restart_controller(cluster)
    drain(cluster)

    states = history(cluster, "--array", fields="State")
    assert [states[f"{array}_{i}"] for i in range(1, 5)] == [["COMPLETED"], ["FAILED"], ["COMPLETED"], ["COMPLETED"]]
    assert [states[f"{same}_{i}"][0][:9] for i in range(1, 5)] == ["COMPLETED", "CANCELLED", "COMPLETED", "COMPLETED"]
    assert states[rescue] == ["COMPLETED"]


def test_jobs_that_the_queue_has_forgotten_still_decide_dependencies(make_cluster):
    cluster = make_cluster(*ONE_NODE, config="keep_ended: 0")
    good, bad = cluster.sbatch("--wrap", "true"), cluster.sbatch("--wrap", "false")
    mixed = cluster.sbatch("--array=0-2", "--wrap", "exit $((SLURM_ARRAY_TASK_ID == 1))")
    cluster.run("gangway", "wait", good, bad, mixed)
    restart_controller(cluster)
    assert cluster.out("squeue", "-h", "-t", "all") == ""

    met = [f"afterok:{good}", f"afternotok:{bad}", f"afterany:{mixed}", f"afterok:{mixed}_2", f"after:{bad}"]
    never = [f"afterok:{bad}", f"afternotok:{good}", f"afterok:{mixed}", f"afterok:{mixed}_1"]
    jobs = {term: cluster.sbatch(f"--dependency={term}", "--wrap", "true") for term in met + never}
    assert [cluster.finish(jobs[term]) for term in met] == ["COMPLETED"] * len(met)
    restart_controller(cluster)
    stuck = cluster.out("squeue", "-h", "-S", "i", "-o", "%i %r").splitlines()
    assert stuck == [f"{jobs[term]} DependencyNeverSatisfied" for term in never]

    assert cluster.out("squeue", "-h", "-j", good) == cluster.out("squeue", "-h", "-j", mixed) == ""
    assert cluster.run("squeue", "-h", "-j", 9999).returncode == 1
    assert cluster.run("sbatch", "--dependency=afterok:9999", "--wrap", "true").returncode == 1


@pytest.mark.parametrize("dump", sorted(Path(__file__).parent.glob("stores/*.sql")), ids=lambda path: path.stem)
def test_a_store_of_each_released_format_opens_whole(make_cluster, dump):
    cluster = make_cluster(start=False)
    (cluster.dir / "state").mkdir(parents=True)
    with open_store(cluster) as store:
        store.executescript(dump.read_text())
    cluster.up(*ONE_NODE)

    assert history(cluster, fields="JobName,State,ExitCode,Timelimit,ReqMem") == {
        "1": ["failed|FAILED|3:0|00:10:00|100M"],
        "2_0": ["array|COMPLETED|0:0|00:20:00|200M"],
        "2_1": ["array|FAILED|1:0|00:20:00|200M"],
        "4": ["held|PENDING|0:0|00:30:00|300M"],
        "5": ["dependent|PENDING|0:0|00:40:00|400M"],
    }
    assert cluster.out("sacct", "-nP", "-j", 1, "-o", "JobID").split() == ["1", "1.batch", "1.0"]
    assert cluster.sbatch("--hold", "--wrap", "true") == "6"
    if os.geteuid() != 0:
        pytest.skip("the stored jobs are root's, so only root can go on to run them")
    cluster.out("scontrol", "release", 4)
    assert cluster.finish(5) == "COMPLETED"
    assert history(cluster)["4"] == ["FAILED|6:0"]


@pytest.fixture
def small_disk(make_cluster):
    """A cluster whose directory is a tmpfs of 16 MiB, in a mount namespace of its own."""
    cluster = make_cluster(start=False)
    inside = cluster.dir
    inside.mkdir()
    is_root = os.geteuid() == 0
    unshare = ["unshare", "--mount", *([] if is_root else ["--map-current-user", "--keep-caps"])]
    mount = 'mount -t tmpfs -o size=16m,mode=755 tmpfs "$0" && echo mounted && exec cat'
    with cluster.start(*unshare, "sh", "-c", mount, inside, stdin=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip(f"cannot mount a tmpfs: {holder.stderr.read().strip()}")
        nsenter = ["nsenter", "-t", holder.pid, "--mount", *([] if is_root else ["--user", "--preserve-credentials"])]
        cluster.dir = Path(f"/proc/{holder.pid}/root{inside}")
        cluster.env["GANGWAY_SOCKET"] = str(cluster.dir / "run/gangway.sock")
        cluster.up = lambda *options: cluster.out(*nsenter, "gangway", "up", inside, *options)
        try:
            cluster.up("--nodes", 1, "--cpus", 2, "--mem", 1000)
            yield cluster
        finally:
            print((cluster.dir / "log/controller.log").read_text())
            cluster.out(*nsenter, "gangway", "down", inside)


def fill_disk(cluster):
    with open(cluster.dir / "filler", "ab", buffering=0) as filler, pytest.raises(OSError) as refusal:
        while True:
            filler.write(bytes(4096))
    assert refusal.value.errno == errno.ENOSPC


@pytest.mark.parametrize("with_restart", [False, True])
def test_a_full_disk_refuses_jobs_keeps_room_for_exits_and_recovers(small_disk, with_restart):
    cluster = small_disk
    ending, _ = start_gated(cluster, "-c", 2, then="exit 5")
    waiting = cluster.sbatch("--array=1-5", "--wrap", "true")
    held = [cluster.sbatch("--hold", "--wrap", "true") for _ in range(20)]
    fill_disk(cluster)
    if with_restart:
        cluster.kill("agent-n1")
        restart_controller(cluster)

    refused = cluster.run("sbatch", "--wrap", "true")
    assert refused.returncode == 1 and refused.stdout == ""
    assert "/state is full (No space left on device)" in refused.stderr
    for job in held:
        cluster.out("scancel", job)
    # Whatever filled the disk takes the room that the controller gave up.
    fill_disk(cluster)
    open_gate(cluster)
    assert cluster.finish(ending) == "FAILED"
    assert cluster.out("squeue", "-h", "-o", "%i %r") == f"{waiting}_[1-5] PartitionDown"

    (cluster.dir / "filler").unlink()
    assert cluster.finish(waiting).split() == ["COMPLETED"] * 5
    later = cluster.sbatch("--wrap", "true")
    assert cluster.finish(later) == "COMPLETED"
    restart_controller(cluster)
    states = Counter(state.split()[0] for [state] in history(cluster, fields="State").values())
    assert states == {"FAILED": 1, "COMPLETED": 6, "CANCELLED": 20}


def test_while_a_commit_fails_its_reply_and_launch_wait_and_reads_go_on(cluster):
    earlier = cluster.sbatch("--hold", "--wrap", "true")
    with open_store(cluster) as store:
        store.execute("BEGIN IMMEDIATE")
        sbatch = cluster.start("sbatch", "--parsable", "--wrap", "echo ran >>marks")
        log = cluster.dir / "log/controller.log"
        eventually(lambda: "database is locked" in log.read_text(), "the commit has failed")
        refused = cluster.run("sbatch", "--wrap", "true")
        assert refused.returncode == 1 and "database is locked" in refused.stderr
        assert earlier in queue(cluster) and list(history(cluster)) == [earlier]
        assert sbatch.poll() is None and not marks(cluster)
    job = answer_of(sbatch)
    assert cluster.finish(job) == "COMPLETED"
    assert list(history(cluster)) == [earlier, job] and marks(cluster) == ["ran"]


def test_3000_tasks_run_on_512_descriptors_while_commands_are_answered(make_cluster):
    cluster = up_with_few_descriptors(make_cluster, 512)
    daemons = ["controller", "agent-n1", "keeper-n1"]
    before = sum(descriptors(cluster, daemon) for daemon in daemons)
    array = cluster.sbatch("--array=1-3000", "-o", "/dev/null", "--wrap", "echo $SLURM_ARRAY_TASK_ID >>marks")
    cluster.sbatch("--hold", "--array=1-3000", "--wrap", "true")
    assert cluster.finish(array, 300).split() == ["COMPLETED"] * 3000
    assert sorted(map(int, marks(cluster))) == list(range(1, 3001))
    # The store's readers open their files at their first read.
    assert sum(descriptors(cluster, daemon) for daemon in daemons) <= before + 4


def test_a_job_that_cannot_start_says_why_and_the_node_goes_on(cluster):
    (cluster.work / "plain").touch()
    (cluster.work / "odd.sh").write_text("#!/no/such/shell\ntrue\n")
    unwritable, odd = cluster.sbatch("-o", "plain/out", "--wrap", "true"), cluster.sbatch("odd.sh")
    drain(cluster)
    restart_controller(cluster)
    for job, path, cause in [(unwritable, "plain", "Not a directory"), (odd, "/no/such/shell", "No such file")]:
        assert cluster.state(job) == "FAILED"
        record = cluster.out("scontrol", "show", "job", job)
        assert any(path in line and cause in line for line in record.splitlines()), record
    assert cluster.finish(cluster.sbatch("--wrap", "true")) == "COMPLETED"


def test_a_node_that_is_down_counts_for_what_can_be_asked_also_after_a_restart(make_cluster):
    cluster = make_cluster("--nodes", 2, "--cpus", 2, "--mem", 1000)
    cluster.out("scontrol", "update", "NodeName=n2", "State=down", "Reason=repair")
    restart_controller(cluster)
    for too_much in ["-N3", "-n5", "-c3", "--mem=1001"]:
        assert cluster.run("sbatch", too_much, "--wrap", "true").returncode == 1, too_much
    job = cluster.sbatch("-N2", "--wrap", "true")
    assert history(cluster, fields="State") == {job: ["PENDING"]}
    cluster.out("scontrol", "update", "NodeName=n2", "State=resume")
    assert cluster.finish(job) == "COMPLETED"


def test_stalled_and_garbled_connections_hold_up_nobody(cluster):
    for n in range(40):
        cluster.sbatch("--hold", f"--comment={n}{'x' * 50_000}", "--wrap", "true")
    with intercepted(cluster, "squeue") as (_, listener), listener.accept()[0] as caller:
        listing = read_frame(caller)
    with contextlib.ExitStack() as stack:
        _silent, halfway, unread, oversized, garbled = (stack.enter_context(connect(cluster)) for _ in range(5))
        halfway.sendall(listing[:-1])
        unread.sendall(listing)
        oversized.sendall(struct.pack("<I", 17 << 20))
        assert oversized.recv(1) == b""
        garbled.sendall(struct.pack("<I", 8) + b"\xff" * 8)
        assert b"a message is damaged" in read_frame(garbled)
        assert cluster.finish(cluster.sbatch("--wrap", "true")) == "COMPLETED"
        assert len(queue(cluster)) == 40


def test_one_users_connections_leave_room_for_another(make_cluster, other_user):
    cluster = up_with_few_descriptors(make_cluster, 128)
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(connect(cluster)) for _ in range(200)]
        assert connections[-1].recv(1) == b""
        job = cluster.sbatch("--hold", "--wrap", "true", user=other_user, env={"GANGWAY_CONNECT_TIMEOUT": "0"})
    assert queue(cluster) == [job]


def test_the_kernel_names_the_caller_and_the_store_is_private(cluster, other_user):
    mine = cluster.sbatch("--hold", "--wrap", "echo secret")
    theirs = cluster.sbatch("--hold", "--wrap", "true", user=other_user, env={"SUDO_USER": "root", "UID": "0"})
    for command in [["scancel", mine], ["scontrol", "write", "batch_script", mine, "-"], ["scontrol", "reconfigure"]]:
        done = cluster.run(*command, user=other_user)
        assert "denied" in done.stderr.lower() or "invalid user" in done.stderr.lower(), (command, done.stderr)
        assert "secret" not in done.stdout
    cluster.out("scancel", theirs, user=other_user)
    assert queue(cluster) == [mine]

    assert {file.stat().st_mode & 0o777 for file in cluster.dir.glob("state/store.db*")} == {0o600}
    with open_store(cluster) as store:
        assert store.execute("SELECT user, action FROM calls ORDER BY key").fetchall() == [
            ("root", f"submit job {mine}"),
            (other_user, f"submit job {theirs}"),
            (other_user, f"cancel job {theirs}"),
        ]


def test_the_configuration_is_read_again_and_a_bad_one_changes_nothing(make_cluster):
    cluster = make_cluster(*ONE_NODE, config="partitions: [{name: batch, state: down}]")
    file = cluster.dir / "gangway.yaml"
    job = cluster.sbatch("--wrap", "true")
    file.write_text("partitions: [{name: batch}]\nbackfil: no\n")
    refused = cluster.run("scontrol", "reconfigure")
    assert refused.returncode == 1 and ":2:" in refused.stderr
    assert cluster.state(job) == "PENDING"
    file.write_text("partitions: [{name: batch}]\n")
    os.kill(cluster.pid("controller"), signal.SIGHUP)
    assert cluster.finish(job) == "COMPLETED"
