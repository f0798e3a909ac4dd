"""Runs mixed jobs from several users on a cluster of its own while daemons are killed at random, and fails unless
every job is accounted for and the daemons' memory and descriptors stay flat.

Only root can be several users; anyone else's jobs are all their own. The seed fixes the jobs and the order of the
kills, but not how they interleave.
"""

import argparse
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from pathlib import Path

from books import check_round
from footprint import Footprint, check_flat
from jobs import SoakError, become, run, submit_share

ROUNDS = 20
# A process that is killed shows no leak. So n1's daemons are never killed, nor is the controller in these rounds.
CONTROLLER_SPARED = range(5, 16)
# In which a process's caches fill.
WARMING_ROUNDS = 2
KILLED_NODES = ("n2", "n3")
USERS = 4
FIRST_UID = 61001
# With no job ending for so long, the cluster is stuck.
PATIENCE_SECONDS = 300
CONFIG = "keep_ended: 1s\nisolation: {{tmp_dir: {tmp}}}\nhealth: {{when_jobs_fail: ignore}}\n"


class Soak:
    def __init__(self, scratch: Path, options: argparse.Namespace) -> None:
        self.options = options
        self.directory, self.work, self.tmp = scratch / "cluster", scratch / "work", scratch / "tmp"
        for shared in (self.work, self.tmp):
            shared.mkdir()
            shared.chmod(0o1777)
        # Other users may not be able to reach the build.
        programs = shutil.copytree(options.programs, scratch / "bin", symlinks=True)
        os.environ["PATH"] = f"{programs}:{os.environ['PATH']}"
        os.environ["GANGWAY_SOCKET"] = str(self.directory / "run/gangway.sock")
        os.environ["GANGWAY_CONNECT_TIMEOUT"] = str(PATIENCE_SECONDS)
        self.config = scratch / "gangway.yaml"
        self.config.write_text(CONFIG.format(tmp=self.tmp))
        uids = [FIRST_UID + place if os.geteuid() == 0 else os.geteuid() for place in range(USERS)]
        self.users = [ProcessPoolExecutor(1, initializer=become, initargs=(uid, self.work)) for uid in uids]
        self.chance = random.Random(options.seed)
        self.kills: Counter[str] = Counter()
        self.states: Counter[str] = Counter()
        self.footprints: dict[str, list[Footprint]] = defaultdict(list)
        self.next_id = 1

    def pid(self, daemon: str) -> int:
        return int((self.directory / f"run/{daemon}.pid").read_text())

    def up(self) -> None:
        run("gangway", "up", self.directory, "--nodes", 3, "--cpus", 8, "--mem", 16000, "--config", self.config)

    def kill_some(self, spares_controller: bool) -> set[str]:
        """Returns the nodes whose keepers were killed."""
        daemons = [f"{part}-{node}" for part in ("agent", "keeper") for node in KILLED_NODES]
        daemons += [] if spares_controller else ["controller"] * 3
        pids = {daemon: self.pid(daemon) for daemon in self.chance.sample(daemons, self.chance.choice([1, 1, 2, 3]))}
        for daemon, pid in pids.items():
            os.kill(pid, signal.SIGKILL)
            self.kills[daemon.partition("-")[0]] += 1
        await_none("processes outlive SIGKILL", lambda: list(filter(is_alive, pids.values())))
        time.sleep(self.chance.uniform(0, 0.2))
        self.up()
        await_none("daemons have not come back", lambda: [name for name, pid in pids.items() if self.pid(name) == pid])
        return {daemon.partition("-")[2] for daemon in pids if daemon.startswith("keeper")}

    def run_round(self, number: int) -> None:
        marks = self.work / "marks"
        marks.write_text("")
        marks.chmod(0o666)
        seed, count = self.options.seed, self.options.jobs
        shares = [
            user.submit(submit_share, f"s{seed}r{number}u{place}", share(count, number * USERS + place))
            for place, user in enumerate(self.users)
        ]
        lost_nodes: set[str] = set()
        size, grew_at = 0, time.monotonic()
        while wait(shares, self.chance.expovariate(1 / self.options.between_kills)).not_done:
            lost_nodes |= self.kill_some(number in CONTROLLER_SPARED)
            if marks.stat().st_size > size:
                size, grew_at = marks.stat().st_size, time.monotonic()
            elif time.monotonic() - grew_at > PATIENCE_SECONDS:
                raise SoakError(f"no job runs any more; the queue is:\n{run('squeue')}")
        jobs = [job for own in shares for job in own.result()]
        await_none("jobs do not end", lambda: run("squeue", "-h"))
        # Every lower id has been given out, whether or not anyone was told of it.
        fence = int(run("sbatch", "--parsable", "--hold", "--output=/dev/null", "--wrap", "true"))
        run("scancel", fence)
        self.states += check_round(jobs, range(self.next_id, fence), marks.read_text().splitlines(), lost_nodes)
        self.next_id = fence + 1
        for daemon in ("controller", "agent-n1", "keeper-n1"):
            self.footprints[daemon].append(Footprint.of(self.pid(daemon)))

    def check_footprints(self) -> list[str]:
        controller = self.footprints["controller"]
        lives = {
            "the controller": controller[CONTROLLER_SPARED.start : CONTROLLER_SPARED.stop],
            "n1's agent": self.footprints["agent-n1"],
            "n1's keeper": self.footprints["keeper-n1"],
        }
        for daemon, life in lives.items():
            if len({one.pid for one in life}) > 1:
                raise SoakError(f"{daemon} died by itself")
        return [check_flat(daemon, life[WARMING_ROUNDS:]) for daemon, life in lives.items()]

    def leftovers(self) -> list[Path]:
        # A keeper has a bounded stock of empty directories.
        jobs_own = [path for path in self.tmp.glob("*/*") if not path.name.startswith(".spare-")]
        return [*jobs_own, *self.directory.glob("spool/*/scripts/*")]

    def run(self) -> None:
        began = time.monotonic()
        self.up()
        for number in range(ROUNDS):
            self.run_round(number)
            held = ", ".join(f"{name} {series[-1].memory_kib} KiB" for name, series in self.footprints.items())
            print(f"round {number + 1} of {ROUNDS}: {self.kills.total()} kills so far; {held}", flush=True)
        await_none("files of jobs are left", self.leftovers)
        print(*self.check_footprints(), sep="\n")
        print(f"kills: {in_words(self.kills)}\nattempts: {in_words(self.states)}")
        print(f"all {self.options.jobs} jobs are accounted for, after {time.monotonic() - began:.0f} s")


def await_none(what: str, find: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while found := find():
        if time.monotonic() > deadline:
            raise SoakError(f"{what}:\n{found}")
        time.sleep(0.05)


def share(jobs: int, place: int) -> int:
    return (jobs + place) // (ROUNDS * USERS)


def in_words(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())


def is_alive(pid: int) -> bool:
    """A zombie holds its locks until its last thread has ended."""
    try:
        is_zombie = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
        return not is_zombie or len(os.listdir(f"/proc/{pid}/task")) > 1
    except (FileNotFoundError, ProcessLookupError):
        return False


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000, help="array tasks count (default %(default)s)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--between-kills", type=float, default=2, metavar="SECONDS", help="on average (default 2)")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.jobs < ROUNDS * USERS or options.between_kills <= 0:
        parser.error(f"--jobs must be {ROUNDS * USERS} or more, and --between-kills above 0")

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    scratch = Path(tempfile.mkdtemp(prefix="gangway-soak."))
    scratch.chmod(0o755)
    soak = Soak(scratch, options)
    try:
        soak.run()
    except SoakError as error:
        print(f"FAILED: {error}\nThe logs and the store are in {soak.directory}", file=sys.stderr)
        return 1
    finally:
        run("gangway", "down", soak.directory, may_fail=True)
    shutil.rmtree(scratch)
    return 0


if __name__ == "__main__":
    sys.exit(main())
