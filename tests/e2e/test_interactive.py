"""Shells on a terminal: srun --pty, salloc and gangway shell."""

import fcntl
import os
import select
import struct
import sys
import termios
from pathlib import Path

import pytest

from conftest import eventually, is_alive

SHELL = ("bash", "--norc", "--noediting")


@pytest.fixture(scope="module")
def module_cluster(make_module_cluster):
    # A shell that sat out the grace period would fail its test.
    return make_module_cluster("--nodes", 2, "--cpus", 4, "--mem", 4000, "--gpus", 2, config="kill_grace: 120s\n")


@pytest.fixture
def nodes(module_cluster, request):
    return module_cluster.in_new_directory(request.node.name)


class Terminal:
    """The user's side of a terminal, of which the command is the session's leader."""

    def __init__(self, cluster, *command):
        self.ours, theirs = os.openpty()
        self.screen = b""
        self.resize(24, 91)
        self.modes = termios.tcgetattr(self.ours)
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        self.process = cluster.start("setsid", "--ctty", *command, env={"PS1": "ready> "}, **streams)
        os.close(theirs)

    def resize(self, rows, columns):
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def has_shown(self, text):
        while text.encode() not in self.screen and select.select([self.ours], [], [], 0.2)[0]:
            self.screen += os.read(self.ours, 4096)
        _, found, rest = self.screen.partition(text.encode())
        self.screen = rest if found else self.screen
        return found

    def shows(self, text, typed=""):
        os.write(self.ours, typed.encode())
        try:
            eventually(lambda: self.has_shown(text), f"the terminal shows {text!r}")
        except (AssertionError, OSError):
            print(self.screen.decode(errors="replace"))
            raise


def open_shell(cluster, way):
    """Returns the terminal at the shell's prompt, the job, and the shell's process id."""
    if way == "gangway shell JOB":
        job = cluster.sbatch("--wrap", "srun sleep 600")
        cluster.reach(job, "RUNNING")
        way = f"gangway shell {job}"
    terminal = Terminal(cluster, *way.split(), *(["--"] if "shell" in way else []), *SHELL)
    terminal.shows("ready> ")
    terminal.shows("ready> ", "echo $SLURM_JOB_ID $$ >ids\n")
    job, pid = cluster.text_of("ids").split()
    return terminal, job, int(pid)


WAYS = ["srun --pty", "salloc", "gangway shell", "gangway shell JOB"]


@pytest.mark.parametrize("way", WAYS)
def test_size_interrupt_and_exit(nodes, way):
    terminal, job, _ = open_shell(nodes, way)
    terminal.shows("24 91", "stty size\n")
    terminal.resize(50, 132)
    terminal.shows("50 132", "until [ $(stty size | cut -c1) = 5 ]; do sleep 0.02; done; stty size\n")
    terminal.shows("asleep", "sh -c 'echo a$0; exec sleep 600' sleep\n")
    terminal.shows("ready> ", "\x03")
    terminal.shows("status 130", "echo status $?\n")
    os.write(terminal.ours, b"exit 5\n")
    assert terminal.process.wait(timeout=30) == 5
    assert termios.tcgetattr(terminal.ours) == terminal.modes
    os.close(terminal.ours)
    if way.endswith("JOB"):
        assert nodes.state(job) == "RUNNING"
        nodes.out("scancel", job)
    nodes.finish(job)


@pytest.mark.parametrize("way", WAYS)
def test_all_is_cleaned_up_when_the_terminal_goes(nodes, way):
    terminal, job, shell = open_shell(nodes, way)
    os.write(terminal.ours, b"sh -c 'echo $$ >child; exec sleep 600'\n")
    child = int(nodes.text_of("child"))
    os.close(terminal.ours)
    terminal.process.wait(timeout=30)
    eventually(lambda: not is_alive(shell) and not is_alive(child), "the shell and its child are gone")
    if way.endswith("JOB"):
        assert nodes.state(job) == "RUNNING"
        nodes.out("scancel", job)
    nodes.finish(job)


def test_a_new_shell_has_its_whole_allocation_to_start_steps_in(nodes):
    lines = "echo $SLURMD_NODENAME $SLURM_JOB_NAME $SLURM_GPUS_ON_NODE; srun printenv SLURMD_NODENAME | sort"
    shown = nodes.out("gangway", "shell", "-N", 2, "--ntasks-per-node=2", "--gpus-per-node", 2, input=lines)
    assert shown.splitlines() == ["n1 interactive 2", "n1", "n1", "n2", "n2"]


def test_a_shell_joins_a_job_on_the_node_that_is_named(nodes):
    job = nodes.sbatch("-N2", "--gpus-per-node=1", "--array=3", "--wrap", "srun sleep 600")
    nodes.reach(job, "RUNNING")
    show = ("--", "sh", "-c", "echo $SLURMD_NODENAME $SLURM_ARRAY_TASK_ID $SLURM_GPUS_ON_NODE")
    assert nodes.out("gangway", "shell", f"{job}_3", *show) == "n1 3 1"
    assert nodes.out("gangway", "shell", "-w", "n2", "-Q", job, *show) == "n2 3 1"
    nodes.out("scancel", job)
    nodes.finish(job)
    assert nodes.run("gangway", "shell", job, *show).returncode == 1
    assert "'ls' is not an option or the one job" in nodes.run("gangway", "shell", "ls").stderr


def test_nobody_enters_another_users_job(nodes, other_user):
    job = nodes.sbatch("--wrap", "sleep 600")
    nodes.reach(job, "RUNNING")
    for command in (["gangway", "shell", job, "--"], ["srun", "--overlap", f"--jobid={job}"]):
        refused = nodes.run(*command, "touch", "entered", user=other_user)
        assert (refused.returncode, "permission denied" in refused.stderr.lower()) == (1, True), refused.stderr
    assert not (nodes.work / "entered").exists()
    nodes.out("scancel", job)
    nodes.finish(job)


def test_an_mpi_program_with_no_partners_leaves_the_shell_alone(nodes):
    client = Path(__file__).parent / "pmi_client.py"
    terminal, job, _ = open_shell(nodes, "srun --pty -wn1 -n2")
    (nodes.work / "mpi.py").write_text(client.read_text() + "\nprint('answer', ask('init')['rc'])")
    terminal.shows("start it with srun --overlap or mpirun", f"{sys.executable} mpi.py\n")
    terminal.shows("still 2", "echo still $SLURM_NTASKS\n")
    os.close(terminal.ours)
    terminal.process.wait(timeout=30)
    nodes.finish(job)
