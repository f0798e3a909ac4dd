"""Fixtures that bring up real clusters.

    def test_hello(cluster):
        job = cluster.sbatch("--wrap", "echo hello")
        assert cluster.finish(job) == "COMPLETED"
        assert (cluster.work / f"slurm-{job}.out").read_text() == "hello\\n"

The programs come from $GANGWAY_BUILD_DIR/bin (default: build/bin).
"""

import copy
import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("GANGWAY_BUILD_DIR", "build")
BIN = BUILD / "bin"
# A sanitizer reserves terabytes, and takes several times the memory.
IS_SANITIZED = (BUILD / "sanitizer_options.cpp").exists()
STEERING_VARIABLE = re.compile(r"(GANGWAY|SLURMD?|SBATCH|SRUN|SALLOC|SQUEUE|SINFO|SACCT|SCANCEL|SCONTROL|PBS)_")

# A shell's `&` ignores SIGINT and nohup SIGHUP, and every command that the tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


def eventually(condition, what="the condition holds", seconds=30):
    """Returns the first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(pause)
        pause = min(2 * pause, 0.1)
    return value


def is_alive(pid):
    """A zombie counts as gone, since a container may have nothing that reaps it; but its descriptors stay open
    until its last thread has ended."""
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
        return state != "Z" or len(list(Path(f"/proc/{pid}/task").iterdir())) > 1
    except (FileNotFoundError, ProcessLookupError):
        return False


class Cluster:
    """A cluster in `dir`, whose commands run in `work`."""

    def __init__(self, scratch, programs=BIN, user=None):
        self.dir = scratch / "cluster"
        self.work = scratch / "work"
        self.work.mkdir()
        self.work.chmod(0o1777)
        self.programs = programs
        self.user = user
        self.env = {name: value for name, value in os.environ.items() if not STEERING_VARIABLE.match(name)}
        self.env |= {"LC_ALL": "C", "TZ": "UTC", "PWD": str(self.work)}
        self.env |= {"PATH": f"{programs}:{os.environ['PATH']}", "GANGWAY_DIR": str(self.dir)}
        self.env["GANGWAY_SOCKET"] = str(self.dir / "run/gangway.sock")

    def _options(self, env, user, options):
        options = {"cwd": self.work, "text": True, "env": self.env | (env or {})} | options
        if user := user or self.user:
            account = pwd.getpwnam(user)
            options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            options["env"] |= {"USER": user, "LOGNAME": user}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        return {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options

    def run(self, *command, env=None, user=None, timeout=60, **options):
        """Returns the finished process, whatever its status. Other options are subprocess.run's."""
        words = list(map(str, command))
        return subprocess.run(words, timeout=timeout, check=False, **self._options(env, user, options))

    def start(self, *command, env=None, user=None, **options):
        """Returns the running process."""
        return subprocess.Popen(list(map(str, command)), **self._options(env, user, options))

    def out(self, *command, **options):
        """The standard output of a command that must succeed, less its last line ends."""
        done = self.run(*command, **options)
        assert done.returncode == 0, f"{command} exited {done.returncode}: {done.stderr}"
        return done.stdout.rstrip("\n")

    def up(self, *arguments, **options):
        return self.out(self.programs / "gangway", "up", self.dir, *arguments, **options)

    def down(self):
        self.out(self.programs / "gangway", "down", self.dir)

    def pid(self, daemon):
        """`daemon` is "controller", "agent-NODE" or "keeper-NODE"."""
        return int((self.dir / f"run/{daemon}.pid").read_text())

    def kill(self, daemon, how=signal.SIGKILL):
        """Returns when it is gone. `up` starts it again."""
        pid = self.pid(daemon)
        os.kill(pid, how)
        eventually(lambda: not is_alive(pid), f"{daemon} is gone")

    def script(self, name, *lines):
        path = self.work / name
        path.write_text("\n".join(["#!/bin/sh", *lines, ""]))
        path.chmod(0o755)
        return path

    def in_new_directory(self, name):
        """The same cluster, for a test that shares it with others."""
        twin = copy.copy(self)
        twin.work = self.work / re.sub(r"\W", "-", name)
        twin.work.mkdir()
        twin.work.chmod(0o1777)
        twin.env = self.env | {"PWD": str(twin.work)}
        return twin

    def text_of(self, name):
        """Waits until the file ends in a line end, and returns the rest."""
        path = self.work / name

        def whole():
            return (text := path.exists() and path.read_text()) and text.endswith("\n") and text

        return eventually(whole, f"{name} is written")[:-1]

    def sbatch(self, *arguments, **options):
        """Returns the job's id, as text."""
        return self.out("sbatch", "--parsable", *arguments, **options).split(";")[0]

    def state(self, job):
        """One line for each task of an array."""
        return self.out("sacct", "-nPX", "-j", job, "-o", "State")

    def reach(self, job, state):
        eventually(lambda: self.state(job).startswith(state), f"job {job} is {state}")

    def finish(self, job, seconds=30):
        """Waits until the job has left the queue, and returns its state."""
        eventually(lambda: not self.out("squeue", "-h", "-j", job), f"job {job} has ended", seconds)
        return self.state(job)


def _clusters():
    made = []

    def make(*options, config=None, start=True, programs=BIN, user=None):
        # Not pytest's tmp_path, which other users cannot enter.
        scratch = Path(tempfile.mkdtemp(prefix="gangway-test.")).resolve()
        scratch.chmod(0o755)
        if user:
            shutil.chown(scratch, user)
        cluster = Cluster(scratch, programs, user)
        made.append((cluster, scratch))
        if config is not None:
            (scratch / "site.yaml").write_text(config)
            options += ("--config", scratch / "site.yaml")
        if start:
            cluster.up(*options)
        return cluster

    yield make
    for cluster, scratch in made:
        for log in sorted(cluster.dir.glob("log/*.log")):
            print(f"--- {log.name}", *log.read_text(errors="replace").splitlines()[-20:], sep="\n")
        if (cluster.dir / "run").exists():
            cluster.down()
        shutil.rmtree(scratch, ignore_errors=True)


@pytest.fixture
def make_cluster():
    """make_cluster("--nodes", 2, "--cpus", 4, config="kill_grace: 1s"), with the options of `gangway up`."""
    yield from _clusters()


@pytest.fixture(scope="module")
def make_module_cluster():
    """The same, for a cluster that a file's tests share."""
    yield from _clusters()


@pytest.fixture
def cluster(make_cluster):
    """A new cluster of one node, n1, with 8 CPUs and 16000 MB."""
    return make_cluster("--nodes", 1, "--cpus", 8, "--mem", 16000)


@pytest.fixture
def other_user():
    """The name of an ordinary user, for `user=`."""
    if os.geteuid() != 0:
        pytest.skip("only root can act as another user")
    if subprocess.run(["test", "-x", BIN / "gangway"], user="nobody", check=False).returncode != 0:
        pytest.skip(f"other users cannot reach {BIN}")
    return "nobody"
