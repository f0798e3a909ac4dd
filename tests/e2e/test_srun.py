"""srun while its tasks run: streams, terminals, signals and exit status."""

import fcntl
import os
import random
import re
import select
import signal
import struct
import termios

import pytest

from conftest import eventually, is_alive

SIZE = ("--nodes", 2, "--cpus", 6, "--mem", 4000, "--gpus", 2)
CONFIG = "kill_grace: 2s\n"
WAIT_FOR_GO = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture(scope="module")
def module_cluster(make_module_cluster):
    return make_module_cluster(*SIZE, config=CONFIG)


@pytest.fixture
def nodes(module_cluster, request):
    """The file's shared cluster, with an empty working directory."""
    return module_cluster.in_new_directory(request.node.name)


def srun(cluster, *arguments, shell=None, **options):
    return cluster.run("srun", "-Q", *arguments, *(["sh", "-c", shell] if shell else []), **options)


def sorted_lines(done):
    assert done.returncode == 0, done.stderr
    return sorted(done.stdout.splitlines())


def start(cluster, *arguments, shell, **options):
    """Returns srun's process and its job's id once a task runs. `shell` calls `up` when it is ready."""
    body = f"up() {{ echo $$ >pid; echo $SLURM_JOB_ID >job; }}; {shell}"
    process = cluster.start("srun", *arguments, "sh", "-c", body, **options)
    return process, cluster.text_of("job")


def ended(process):
    out, errors = process.communicate(timeout=30)
    return process.returncode, out, errors


def test_each_task_knows_its_place(nodes):
    names = "$SLURM_PROCID $SLURM_LOCALID $SLURM_NODEID $SLURMD_NODENAME $SLURM_GTIDS $SLURM_STEP_TASKS_PER_NODE"
    assert sorted_lines(srun(nodes, "-N2", "--ntasks-per-node=2", shell=f"echo {names} $((SLURM_TASK_PID - $$))")) == [
        "0 0 0 n1 0,1 2(x2) 0",
        "1 1 0 n1 0,1 2(x2) 0",
        "2 0 1 n2 2,3 2(x2) 0",
        "3 1 1 n2 2,3 2(x2) 0",
    ]


def test_tasks_see_only_their_own_gpus(nodes):
    show = {"shell": "echo ${CUDA_VISIBLE_DEVICES-none}", "env": {"CUDA_VISIBLE_DEVICES": "5"}}
    assert sorted_lines(srun(nodes, "-N1", "-n2", "--gpus-per-task=1", **show)) == ["0", "1"]
    assert sorted_lines(srun(nodes, **show)) == ["none"]


def test_any_bytes_pass_through_unchanged(nodes):
    payload = random.Random(1).randbytes(8 << 20)
    assert srun(nodes, "cat", input=payload, text=False).stdout == payload


def test_input_goes_to_every_task_on_every_node(nodes):
    done = srun(nodes, "-N2", "-n3", shell="[ $SLURM_PROCID = 1 ] || wc -c", input="x" * 3_000_000)
    assert sorted_lines(done) == ["3000000"] * 2


@pytest.mark.parametrize(
    ("mode", "lines"), [("1", ["1: typed"]), ("none", []), ("in", ["0: in", "1: in"]), ("in%t", ["0: a", "1: b"])]
)
def test_input_modes(nodes, mode, lines):
    for name, text in {"in": "in\n", "in0": "a\n", "in1": "b\n"}.items():
        (nodes.work / name).write_text(text)
    assert sorted_lines(srun(nodes, "-N2", "-l", "-i", mode, "cat", input="typed\n")) == lines


def test_lines_of_different_tasks_never_mix(nodes):
    body = 'for i in $(seq 300); do printf "$SLURM_PROCID "; printf "$i\\n"; done; printf end'
    lines = srun(nodes, "-n11", "-l", shell=body).stdout.splitlines()
    for rank in range(11):
        label = f"{rank:2}: "
        expected = [f"{label}{rank} {i}" for i in range(1, 301)] + [f"{label}end"]
        assert [line for line in lines if line.startswith(label)] == expected


def test_output_files(nodes):
    both = "echo out $SLURM_PROCID; echo error $SLURM_PROCID >&2"
    assert sorted_lines(srun(nodes, "-N2", "-o", "new/%N.%t", "-e", "errors", shell=both)) == []
    assert (nodes.work / "new/n2.1").read_text() == "out 1\n"
    assert sorted((nodes.work / "errors").read_text().splitlines()) == ["error 0", "error 1"]
    srun(nodes, "-N1", "-n4", "-o", "shared.%n", shell="echo $SLURM_PROCID")
    assert sorted((nodes.work / "shared.0").read_text().split()) == ["0", "1", "2", "3"]


@pytest.mark.parametrize("pattern", ["file/all", "file/%t"])
def test_output_that_cannot_be_opened_fails_with_its_path(nodes, pattern):
    (nodes.work / "file").touch()
    done = srun(nodes, "-o", pattern, "touch", "ran")
    assert done.returncode == 1
    assert not (nodes.work / "ran").exists()
    assert f"{nodes.work}/{pattern.replace('%t', '0')}" in done.stderr
    assert "Not a directory" in done.stderr


def test_a_full_disk_is_sruns_own_failure(nodes):
    done = srun(nodes, "-o", "/dev/full", "echo", "lost", env={"SLURM_EXIT_ERROR": "9"})
    assert done.returncode == 9
    assert "No space left on device" in done.stderr


def test_streams_that_srun_was_started_without_are_empty(nodes):
    assert nodes.out("sh", "-c", "srun -Q sh -c 'cat; seq 100000; echo done >&2' 2>&1 <&- >&-") == "done"


def test_a_closed_pipe_ends_the_tasks(nodes):
    assert nodes.out("sh", "-c", "srun -Q -N2 yes | head -n1") == "y"


def test_a_stalled_reader_holds_up_only_its_own_step(nodes):
    stalled, job = start(nodes, "-wn1", shell="up; exec yes")
    assert srun(nodes, "-wn1", "echo", "free").stdout == "free\n"
    nodes.out("scancel", job)
    assert nodes.finish(job).startswith("CANCELLED")
    assert ended(stalled)[0] == 128 + signal.SIGTERM


def test_unbuffered_output_comes_as_it_is_printed(nodes):
    # Without a terminal, sed would hold its output until its input ends.
    process, _ = start(nodes, "-u", shell=f"up; (echo early; {WAIT_FOR_GO}) | sed s/e/E/")
    assert select.select([process.stdout], [], [], 30)[0]
    assert process.stdout.readline() == "Early\n"
    (nodes.work / "go").touch()
    assert ended(process)[0] == 0


@pytest.mark.parametrize(
    ("body", "status", "messages"),
    [
        ("exit $((SLURM_PROCID + 2))", 3, ["task 0: Exited with exit code 2", "task 1: Exited with exit code 3"]),
        ("[ $SLURM_PROCID = 0 ] || kill -SEGV $$", 139, ["task 1: Segmentation fault"]),
        (
            "[ $SLURM_PROCID = 0 ] && kill $$; exit 200",
            143,
            ["task 0: Terminated", "task 1: Exited with exit code 200"],
        ),
    ],
    ids=["highest", "signal", "signal-outranks"],
)
def test_exit_status(nodes, body, status, messages):
    done = srun(nodes, "-wn1", "-n2", shell=body)
    assert done.returncode == status
    assert sorted(done.stderr.splitlines()) == [f"srun: error: n1: {message}" for message in messages]


def test_a_program_that_cannot_run_exits_with_the_systems_error(nodes):
    done = srun(nodes, "-wn1", "no-such-program")
    assert done.returncode == 2
    assert done.stderr == (
        "slurmstepd: error: execve(): no-such-program: No such file or directory\n"
        "srun: error: n1: task 0: Exited with exit code 2\n"
    )


def test_srun_does_not_wait_for_what_a_task_leaves_behind(nodes):
    assert not is_alive(srun(nodes, shell="setsid sleep 100 & echo $!").stdout.strip())


@pytest.mark.parametrize(("option", "status"), [("--kill-on-bad-exit", 143), ("--wait=1", 137)])
def test_the_first_exit_can_end_the_other_tasks(nodes, option, status):
    done = srun(nodes, "-N2", option, shell="[ $SLURM_PROCID = 1 ] && exec sleep 100; echo $SLURM_JOB_ID; exit 3")
    assert done.returncode == status
    assert nodes.finish(done.stdout.strip()) == "FAILED"


def test_multi_prog(nodes):
    (nodes.work / "table").write_text("# comment\r\n3,1 echo odd %t %o\r\n* echo 'the rest' %t\r\n")
    assert sorted_lines(srun(nodes, "-N2", "-n4", "--multi-prog", "table", "more")) == [
        "odd 1 1 more",
        "odd 3 0 more",
        "the rest 0 more",
        "the rest 2 more",
    ]
    done = srun(nodes, "-n2", "--multi-prog", "table")
    assert done.returncode != 0
    assert "table:2: there is no task 3 among 2" in done.stderr


def test_task_prolog_and_epilog(nodes):
    nodes.script("before", "echo export A=b c", "echo unset GONE", "echo print from $SLURM_PROCID", "echo noise")
    nodes.script("after", "cat ran.$SLURM_TASK_PID >epilog.$SLURM_PROCID")
    body = "echo $A ${GONE-unset}; echo ran >ran.$$"
    done = srun(nodes, "-N2", "-l", "--task-prolog=before", "--task-epilog=after", shell=body, env={"GONE": "1"})
    assert sorted_lines(done) == ["0: b c unset", "0: from 0", "1: b c unset", "1: from 1"]
    assert done.stderr == ""
    assert [(nodes.work / f"epilog.{rank}").read_text() for rank in (0, 1)] == ["ran\n"] * 2


def test_a_failing_task_prolog_fails_the_task_and_a_missing_epilog_does_not(nodes):
    done = srun(nodes, f"--task-prolog={nodes.script('before', 'exit 3')}", "echo", "ran")
    assert (done.returncode, done.stdout) == (3, "")
    assert "--task-prolog failed status=3" in done.stderr
    done = srun(nodes, "--task-epilog=/no/such", "echo", "ran")
    assert (done.returncode, done.stdout) == (0, "ran\n")
    assert "/no/such: No such file or directory" in done.stderr


def test_user_signals_are_passed_on(nodes):
    process, _ = start(nodes, "-Q", shell="trap 'echo got it; exit 0' USR1; up; sleep 100 & wait")
    process.send_signal(signal.SIGUSR1)
    assert ended(process)[:2] == (0, "got it\n")


def test_the_first_interrupt_only_reports(nodes):
    process, job = start(nodes, shell="up; exec sleep 100")
    process.send_signal(signal.SIGINT)
    assert "srun: interrupt (one more within 1 sec to abort)\n" in process.stderr
    assert process.stderr.readline() == f"srun: StepId={job}.0 task 0: running\n"
    eventually(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None, "srun ends")
    assert ended(process)[0] == 128 + signal.SIGINT


@pytest.mark.parametrize(("how", "status"), [(signal.SIGTERM, 137), (signal.SIGHUP, 137), (signal.SIGKILL, -9)])
def test_the_tasks_end_with_srun(nodes, how, status):
    process, job = start(nodes, "-N2", shell="trap '' TERM; up; exec sleep 100")
    task = nodes.text_of("pid")
    process.send_signal(how)
    assert ended(process)[0] == status
    nodes.finish(job)
    assert not is_alive(task)


def test_a_cancelled_step_is_killed_and_its_job_goes_on(nodes):
    job = nodes.sbatch("-o", "out", "-wn1", "--wrap", "srun sh -c 'echo up >up; exec sleep 100'; echo after $?")
    nodes.text_of("up")
    nodes.out("scancel", f"{job}.0")
    assert nodes.finish(job) == "COMPLETED"
    printed = (nodes.work / "out").read_text()
    assert f"*** STEP {job}.0 ON n1 CANCELLED AT " in printed
    assert printed.endswith("srun: error: n1: task 0: Killed\nafter 137\n")


def test_tasks_of_a_cancelled_job_keep_their_grace_period_and_their_output(nodes):
    task = nodes.script("task", "trap 'sleep 0.6; echo saved; exit' TERM", "echo up >up", "sleep 100 & wait")
    job = nodes.sbatch("-o", "out", "--wrap", f"srun {task}")
    nodes.text_of("up")
    nodes.out("scancel", job)
    assert nodes.finish(job).startswith("CANCELLED")
    assert "saved\n" in (nodes.work / "out").read_text()


def test_the_warning_goes_to_tasks_and_spares_the_script(nodes):
    task = nodes.script("task", "trap 'echo warned; exit 0' USR2", "echo up >up", "sleep 100 & wait")
    job = nodes.sbatch("-o", "out", "-t", 10, "--signal=USR2@120", "--wrap", f"srun {task}; echo after")
    nodes.text_of("up")
    nodes.out("scontrol", "update", f"job={job}", "TimeLimit=2")
    assert nodes.finish(job) == "COMPLETED"
    assert (nodes.work / "out").read_text() == "warned\nafter\n"


def test_a_prolog_that_fails_stops_the_step(nodes):
    done = nodes.run("srun", "--prolog", nodes.script("before", "exit 3"), "touch", "ran")
    assert (done.returncode, done.stderr) == (1, "srun: error: srun prolog failed rc = 3. Aborting step.\n")
    assert not (nodes.work / "ran").exists()


def test_another_users_tasks_own_their_streams(nodes, other_user):
    done = srun(nodes, shell="id -un >/dev/stdout; cat /dev/stdin >/dev/stderr", input="in\n", user=other_user)
    assert (done.stdout, done.stderr) == (f"{other_user}\n", "in\n")


def test_pty_gives_a_terminal_that_follows_the_users(nodes):
    ours, theirs = os.openpty()
    screen = bytearray()

    def resize(rows, columns):
        fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def shows(text, typed=b""):
        os.write(ours, typed)
        while select.select([ours], [], [], 0.05)[0]:
            screen.extend(os.read(ours, 4096))
        return text in screen

    resize(30, 100)
    modes = termios.tcgetattr(theirs)
    process = nodes.start(
        *("srun", "--pty", "sh"),
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    eventually(lambda: shows(b"30 100", b"stty size\n"), "the task has the size")
    resize(40, 120)
    eventually(lambda: shows(b"40 120", b"stty size\n"), "the task has the new size")
    os.write(ours, b"sh -c 'echo up >up; exec sleep 100'\n")
    nodes.text_of("up")
    os.write(ours, b"\x03")
    eventually(lambda: shows(b"is 42", b"echo is $((6 * 7))\n"), "Ctrl-C has ended only the sleep")
    os.write(ours, b"exit 5\n")
    assert process.wait(30) == 5
    assert termios.tcgetattr(theirs) == modes
    os.close(ours)
    os.close(theirs)


def test_pty_is_disregarded_without_a_terminal(nodes):
    done = srun(nodes, "--pty", "echo", "plain", text=False)
    assert done.stdout == b"plain\n"
    assert b"disregarding --pty" in done.stderr


def test_streams_outlive_the_agents_and_the_controller(make_cluster):
    cluster = make_cluster(*SIZE)
    process, job = start(cluster, "-Q", "-N2", shell=f"echo before; up; {WAIT_FOR_GO}; echo after; exit 4")
    cluster.reach(job, "RUNNING")
    assert [process.stdout.readline() for _ in range(2)] == ["before\n"] * 2
    for daemon in ("controller", "agent-n1", "agent-n2"):
        cluster.kill(daemon)
    (cluster.work / "go").touch()
    assert [process.stdout.readline() for _ in range(2)] == ["after\n"] * 2
    cluster.up()
    assert ended(process)[0] == 4
    assert cluster.finish(job) == "FAILED"


def test_a_lost_keeper_ends_the_step_on_every_node(make_cluster):
    cluster = make_cluster(*SIZE)
    process = cluster.start("srun", "-Q", "-N2", "sh", "-c", "echo $$; exec sleep 100")
    tasks = [process.stdout.readline().strip() for _ in range(2)]
    cluster.kill("keeper-n2")
    status, _, errors = ended(process)
    assert status != 0
    assert re.search(r"^srun: error: Node failure on n2$", errors, re.MULTILINE)
    eventually(lambda: not any(map(is_alive, tasks)), "the tasks are gone")
