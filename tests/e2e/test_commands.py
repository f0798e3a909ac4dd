"""Gangway's own commands: submit, jobs, nodes, cancel, wait and logs."""

import json
import os
import pty
import re
import subprocess

import pytest

from conftest import eventually

# Ends by itself if a test fails before it opens the gate.
GATE = "for i in $(seq 600); do [ -e go ] && break; sleep 0.05; done"
COMMANDS = ["submit", "jobs", "nodes", "cancel", "wait", "logs", "up", "down", "config"]


def submit(cluster, *arguments, **options):
    return cluster.out("gangway", "submit", *arguments, **options)


def start(cluster, text, *options, **more):
    """Returns once the shell text has run; the job then waits at the gate."""
    job = submit(cluster, *options, "--", "sh", "-c", f"{text}; touch up-$SLURM_JOB_ID; {GATE}", **more)
    eventually((cluster.work / f"up-{job}").exists, f"job {job} runs")
    return job


def jobs(cluster, *arguments):
    return json.loads(cluster.out("gangway", "jobs", "--json", *arguments))["jobs"]


def ids(cluster, *arguments):
    return sorted(job["id"] for job in jobs(cluster, *arguments))


def on_terminal(cluster, *command):
    """What the command prints, on either stream, to a terminal."""
    reader, writer = pty.openpty()
    with os.fdopen(reader, "rb", buffering=0) as screen:
        cluster.run(*command, stdout=writer, stderr=writer)
        os.write(writer, b"<end>")
        shown = b""
        while not shown.endswith(b"<end>"):
            shown += screen.read(4096)
        os.close(writer)
    return shown.decode()


@pytest.fixture(scope="module")
def idle_cluster(make_module_cluster):
    """For tests that must leave it without jobs."""
    return make_module_cluster("--nodes", 1, "--cpus", 8, "--mem", 16000)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_needs_no_cluster(make_cluster, command):
    cluster = make_cluster(start=False)
    assert re.search(rf"^  {command} +\w", cluster.out("gangway", "--help"), re.MULTILINE)
    text = cluster.out("gangway", command, "--help")
    assert re.match(rf"Usage: .*gangway {command} ", text)
    assert text == cluster.out("gangway", "help", command)
    assert max(map(len, text.splitlines())) <= 100


def test_without_a_cluster_a_command_says_how_to_start_one(make_cluster):
    refused = make_cluster(start=False).run("gangway", "jobs", "--json", timeout=10)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "gangway up" in refused.stderr


def test_a_commands_words_reach_it_unchanged(cluster):
    words = ["two words", "$HOME", "`id`", "it's", "", "--help", "é\n"]
    done = cluster.run("gangway", "submit", "--follow", "--", "printf", "<%s>", *words)
    assert (done.returncode, done.stdout, done.stderr) == (0, "".join(f"<{word}>" for word in words), "")


def test_a_script_is_copied_and_the_command_line_beats_its_directives(cluster):
    script = cluster.script("train.sh", "#SBATCH -J inner -c 2 --time=5", 'echo "$1 $SLURM_CPUS_PER_TASK $EXTRA"')
    job = submit(cluster, "--hold", "--cpus", 3, "--mem", "1.5G", "--env", "EXTRA=a=b", "train.sh", "first")
    script.unlink()
    expected = {"id": job, "name": "inner", "state": "pending", "reason": "held_by_user", "cpus": 3}
    expected |= {"memory_bytes": 1536 << 20, "time_limit_seconds": 300, "started_at": None, "exit_code": None}
    assert expected.items() <= jobs(cluster)[0].items()
    cluster.out("scontrol", "release", job)
    cluster.out("gangway", "wait", job)
    assert cluster.out("gangway", "logs", job) == "first 3 a=b"
    assert (cluster.work / f"gangway-{job}.out").exists()


def test_a_job_submitted_from_a_job_does_not_take_on_its_size(cluster):
    inner = "gangway submit --follow -- srun printenv SLURM_CPUS_ON_NODE"
    assert submit(cluster, "--follow", "--tasks", 2, "--cpus", 2, "--", "sh", "-c", inner) == "1"


def test_after_runs_a_job_on_success_and_cancels_it_on_failure(cluster):
    good, bad = submit(cluster, "true"), submit(cluster, "false")
    follower, orphan = submit(cluster, "--after", good, "true"), submit(cluster, "--after", f"{good},{bad}", "true")
    assert cluster.run("gangway", "wait", follower).returncode == 0
    assert "ended as cancelled" in cluster.run("gangway", "wait", orphan).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sumbit"], "did you mean 'submit'?"),
        (["submit"], "there is nothing to run"),
        (["submit", "--cpus", "two", "true"], "--cpus: 'two' is not a count"),
        (["submit", "--mem", "lots", "true"], "--mem: 'lots'"),
        (["submit", "--time", "soon", "true"], "--time: 'soon'"),
        (["submit", "--cpus", "200", "true"], "200"),
        (["submit", "--partition", "nosuch", "true"], "nosuch"),
        (["submit", "--after", "99", "true"], "99"),
        (["submit", "--follow", "--array", "1-2", "true"], "--follow takes one job"),
        (["submit", "echo hello"], "sh -c"),
        (["submit", "dos.sh"], "dos.sh: it has DOS line ends"),
        (["submit", "mac.sh"], "mac.sh: its lines end in carriage returns"),
        (["sbatch", "mac.sh"], "contains Mac line breaks"),
        (["submit", "empty.sh"], "empty.sh: the script is empty"),
        (["submit", "marked.sh"], "marked.sh:1: a script starts with #!, and this starts with a byte order mark"),
        (["submit", "wrong.sh"], "wrong.sh:3: --cpus: 'x'"),
        (["submit", "rare.sh"], "submit the script with sbatch"),
        (["jobs", "--state", "runing"], "did you mean 'running'?"),
        (["jobs", "99"], "there is no job 99"),
        (["nodes", "n9"], "there is no node 'n9'"),
        (["cancel"], "no job is named"),
        (["cancel", "99"], "job 99: there is no such job"),
        (["cancel", "--name", ""], "--name: the value is empty"),
        (["cancel", "--me", ""], "''"),
        (["cancel", "--user", "nosuchuser"], "nosuchuser"),
        (["wait", "99"], "there is no job 99"),
        (["wait", "first"], "'first'"),
        (["logs", "99"], "there is no job 99"),
        (["logs", "1", "2"], "exactly one job"),
    ],
)
def test_a_mistake_is_named_and_makes_no_job(idle_cluster, arguments, message):
    (idle_cluster.work / "dos.sh").write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    (idle_cluster.work / "mac.sh").write_bytes(b"#!/bin/sh\r#SBATCH -t 5\rtrue\r")
    (idle_cluster.work / "empty.sh").touch()
    (idle_cluster.work / "marked.sh").write_bytes(b"\xef\xbb\xbf#!/bin/sh\ntrue\n")
    idle_cluster.script("wrong.sh", "#SBATCH -J fine", "#SBATCH -c x")
    idle_cluster.script("rare.sh", "#SBATCH --ntasks-per-node=2")
    refused = idle_cluster.run("gangway", *arguments)
    assert refused.returncode != 0
    assert message in refused.stderr
    assert jobs(idle_cluster, "--all") == []


def test_jobs_says_why_each_waits_and_how_each_ended(cluster):
    failed = submit(cluster, "--", "sh", "-c", "exit 3")
    cluster.finish(failed)
    running = start(cluster, "true", "--cpus", 8, "--time", "1h")
    blocked = submit(cluster, "--cpus", 8, "true")
    dependent = submit(cluster, "--after", running, "true")
    array = submit(cluster, "--hold", "--array", "1-3", "true")
    rows = {line.split()[0]: line for line in cluster.out("gangway", "jobs", "--all").splitlines()}
    assert list(rows) == ["ID", failed, running, blocked, dependent, f"{array}_[1-3]"]
    assert rows[failed].endswith("exit code 3")
    assert "waits for resources; starts in about" in rows[blocked]
    assert f"waits for afterok:{running}" in rows[dependent]

    tasks = [f"{array}_{index}" for index in (1, 2, 3)]
    assert ids(cluster) == sorted([running, blocked, dependent, *tasks])
    assert ids(cluster, "--ranges", array) == [f"{array}_[1-3]"]
    assert ids(cluster, tasks[1]) == [tasks[1]]
    assert ids(cluster, "--state", "failed,running", "--me") == sorted([failed, running])
    assert ids(cluster, "--node", "n1") == [running]
    assert failed in ids(cluster, "--since", "1h")
    assert {"state": "failed", "exit_code": 3, "nodes": ["n1"]}.items() <= jobs(cluster, failed)[0].items()


def test_a_name_stays_text_in_json_and_on_a_terminal(cluster):
    name = 'a"b\\c\x1b[2J é'
    submit(cluster, "--hold", "--name", name, "true")
    assert r'"a\"b\\c\u001b[2J é"' in cluster.out("gangway", "jobs", "--json")
    assert jobs(cluster, "--name", name)[0]["name"] == name
    assert 'a"b\\c?[2J é' in on_terminal(cluster, "gangway", "jobs")
    assert 'JobName=a"b\\c?[2J é' in on_terminal(cluster, "scontrol", "show", "job")


def test_nodes_shows_what_is_taken_and_why_one_is_out(make_cluster):
    cluster = make_cluster("--nodes", 2, "--cpus", 4, "--mem", 2048, "--gpus", 2)
    cluster.out("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=bad fan")
    start(cluster, "true", "--cpus", 3, "--mem", "512M", "--gpus", 1)
    assert [" ".join(line.split()) for line in cluster.out("gangway", "nodes", "--no-header").splitlines()] == [
        "n1 busy 1 3/4 512M/2G 1/2 batch",
        "n2 drained 0 0/4 0/2G 0/2 batch bad fan",
    ]
    (node,) = json.loads(cluster.out("gangway", "nodes", "--json", "n1"))["nodes"]
    assert {"name": "n1", "cpus": 4, "cpus_allocated": 3, "memory_bytes": 2 << 30}.items() <= node.items()


def test_cancel_takes_ids_tasks_and_conditions(cluster):
    running = start(cluster, "true")
    named, array = submit(cluster, "-H", "-J", "odd", "true"), submit(cluster, "-H", "--array", "1-4", "true")
    cluster.out("gangway", "cancel", f"{array}_[2-3]")
    cluster.out("gangway", "cancel", "--name", "odd")
    cluster.out("gangway", "cancel", named)
    assert ids(cluster) == sorted([running, f"{array}_1", f"{array}_4"])
    cluster.out("gangway", "cancel", "--state", "pending")
    assert ids(cluster) == [running]
    cluster.out("gangway", "cancel", "--me")
    assert cluster.run("gangway", "wait", running).returncode == 128 + 15


def test_cancel_can_signal_instead(cluster):
    job = start(cluster, "trap 'echo warned; exit' USR1")
    cluster.out("gangway", "cancel", "--signal", "USR1", job)
    cluster.finish(job)
    assert "warned" in cluster.out("gangway", "logs", job)


def test_cancel_spares_other_users_jobs(cluster, other_user):
    own, theirs = submit(cluster, "-H", "true"), submit(cluster, "-H", "true", user=other_user)
    refused = cluster.run("gangway", "cancel", own, user=other_user)
    assert (refused.returncode, f"job {own}" in refused.stderr) == (1, True)
    cluster.out("gangway", "cancel", "--state", "pending")
    assert ids(cluster) == [theirs]
    cluster.out("gangway", "cancel", "--user", other_user)
    assert ids(cluster) == []


def test_wait_exits_as_the_worst_task_did(cluster):
    array = submit(cluster, "--array", "0-2", "--", "sh", "-c", "exit $SLURM_ARRAY_TASK_ID")
    done = cluster.run("gangway", "wait", array)
    assert done.returncode == 2
    assert f"2 of the 3 tasks of {array} did not complete; job {array}_2 ended as failed: exit code 2" in done.stderr
    assert cluster.run("gangway", "wait", f"{array}_0").returncode == 0
    assert cluster.run("gangway", "submit", "--wait", "--", "sh", "-c", "kill -9 $$").returncode == 128 + 9


def test_wait_gives_up_on_time_and_outlasts_a_restart(cluster):
    job = start(cluster, "true")
    assert cluster.run("gangway", "wait", "--timeout", "0s", job).returncode == 124
    waiter = cluster.start("gangway", "wait", job)
    cluster.kill("controller")
    (cluster.work / "go").touch()
    cluster.up()
    assert (*waiter.communicate(timeout=30), waiter.returncode) == ("", "", 0)


def test_logs_finds_each_tasks_files(cluster):
    text = "seq $SLURM_ARRAY_TASK_ID; echo oops >&2"
    array = submit(cluster, "--wait", "--array", "2,5", "-o", "logs/%x-%a", "-e", "%j.err", "--", "sh", "-c", text)
    assert cluster.out("gangway", "logs", f"{array}_2", cwd="/") == "1\n2"
    assert cluster.out("gangway", "logs", "-n", 2, f"{array}_5") == "4\n5"
    assert cluster.out("gangway", "logs", "--stderr", f"{array}_5") == "oops"
    assert f"name one, such as {array}_" in cluster.run("gangway", "logs", array).stderr


def test_logs_follows_a_job_from_before_its_start_to_its_end(cluster):
    job = submit(cluster, "--hold", "--", "sh", "-c", f"echo first; {GATE}; echo last")
    assert "has not started" in cluster.run("gangway", "logs", job).stderr
    follower = cluster.start("gangway", "logs", "-f", job, stderr=subprocess.STDOUT)
    cluster.out("scontrol", "release", job)
    assert follower.stdout.readline() == "first\n"
    (cluster.work / "go").touch()
    assert (follower.communicate(timeout=30)[0], follower.returncode) == ("last\n", 0)


def test_a_job_that_could_not_start_says_why(cluster):
    (cluster.work / "file").touch()
    done = cluster.run("gangway", "submit", "--wait", "-o", "file/out", "true")
    assert done.returncode != 0
    for message in done.stderr, cluster.run("gangway", "logs", done.stdout.strip()).stderr:
        assert "file/out" in message
        assert "Not a directory" in message
