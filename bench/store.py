"""Measures PostgreSQL beside SQLite, both with a long history, and a fail-over. It prints Markdown.

rates: cli-bench's submit8 and array on each store, in turns; the medians of three rounds.
history: the time from starting a controller to its first acknowledged job, and sacct's, with many jobs in the store.
failover: from killing or freezing the leader to an acknowledged job, and to that job's end.

PostgreSQL runs on this machine with its default settings. Everything listens on loopback, and wants the machine to
itself. It exits 1 if a target is missed.
"""

import argparse
import json
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from pathlib import Path

from compare import describe_machine, number

from cluster import Row, daemons, free_port, report

HERE = Path(__file__).resolve().parent
POSTGRES_SERVER = HERE.parent / "tests/store/postgres-server"
STORES = {"sqlite": "SQLite", "postgres": "PostgreSQL"}
SIZES = ["--cpus=8", "--mem=16000"]
ROUNDS, QUERIES = 3, 20
# As gangway-fill makes them.
USERS, FIRST_UID = 500, 100_000


@contextmanager
def new_store(kind: str, scratch: Path) -> Iterator[tuple[Path, str]]:
    """Gives a folder for the cluster, and the value for --store."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    folder.chmod(0o755)
    try:
        start = [str(POSTGRES_SERVER), "start", f"{folder}/server"]
        yield folder, "sqlite" if kind == "sqlite" else subprocess.check_output(start, text=True).strip()
    finally:
        subprocess.run([POSTGRES_SERVER, "stop", folder / "server"], check=False)
        shutil.rmtree(folder)


class Shell:
    """Runs commands against the cluster in `folder`."""

    def __init__(self, gangway: Path, folder: Path) -> None:
        self.folder = folder
        self.env = os.environ | {
            "PATH": f"{gangway.parent}:{os.environ['PATH']}",
            "GANGWAY_SOCKET": f"{folder}/run/gangway.sock",
        }

    def __call__(self, *command: object) -> str:
        return subprocess.check_output(list(map(str, command)), env=self.env, cwd=self.folder.parent, text=True)

    def seconds(self, *command: object) -> float:
        """Of a command that must print something."""
        start = time.monotonic()
        if not self(*command):
            sys.exit(f"bench: {command} printed nothing")
        return time.monotonic() - start


def measure_rates(gangway: Path, scratch: Path) -> list[Row]:
    reports: dict[str, list[dict[str, dict[str, float]]]] = {kind: [] for kind in STORES}
    for kind in ROUNDS * list(STORES):
        with new_store(kind, scratch) as (folder, store):
            home = folder / "cluster"
            with daemons(gangway, home, "up", home, f"--store={store}", *SIZES):
                reports[kind].append(json.loads(Shell(gangway, home)(HERE / "cli-bench", "submit8", "array")))
    rows = []
    for case in ("submit8", "array"):
        sqlite, postgres = (statistics.median(report[case]["per_s"] for report in reports[kind]) for kind in STORES)
        figure = f"{postgres / sqlite:.2f} ({number(postgres)} / {number(sqlite)} a second)"
        rows.append((f"{case} on PostgreSQL / on SQLite", figure, "≥ 0.7", postgres >= 0.7 * sqlite))
    return rows


def peak_mib(status: Path) -> int:
    return int(status.read_text().partition("VmHWM:")[2].split()[0]) // 1024


def measure_history(build: Path, scratch: Path, kind: str, ended: int, waiting: int) -> list[Row]:
    gangway, chance = build / "bin/gangway", random.Random(1)
    with new_store(kind, scratch) as (folder, store):
        home = folder / "cluster"
        shell = Shell(gangway, home)
        with daemons(gangway, home, "up", home, f"--store={store}", "--nodes=1", *SIZES):
            shell("sbatch", "--wait", "-o", "/dev/null", "--wrap", "true")
            shell("gangway", "node", "drain", "n1", "--reason", "so that the jobs wait")
            shell("sbatch", "-t", 10, "--wrap", "true")
        shell(build / "bench/gangway-fill", home, ended, waiting)
        if kind == "postgres":
            # As autovacuum would have, over a year.
            shell("psql", "-Xq", store, "-c", "VACUUM ANALYZE")

        start = time.monotonic()
        with daemons(gangway, home, "up", home):
            shell("sbatch", "--wrap", "true")
            serving = time.monotonic() - start
            one_job = [shell.seconds("sacct", "-n", "-j", chance.randrange(3, ended)) for _ in range(QUERIES)]
            one_day = []
            for _ in range(QUERIES):
                day = date.today() - timedelta(chance.randrange(2, 364))
                user = FIRST_UID + chance.randrange(USERS)
                one_day.append(shell.seconds("sacct", "-n", "-u", user, "-S", day, "-E", day + timedelta(1)))
            status = Path(f"/proc/{(home / 'run/controller.pid').read_text().strip()}/status")
            peak = peak_mib(status)
            month = shell.seconds("gangway", "usage", "--since", "30d", "--csv")
            year = shell.seconds("gangway", "usage", "--in", "all", "--period", "month", "--csv")
            growth = peak_mib(status) - peak

    def query_row(what: str, samples: list[float]) -> Row:
        median, worst = 1000 * statistics.median(samples), 1000 * max(samples)
        return f"{STORES[kind]}: {what}", f"{number(median)} ms, at worst {number(worst)}", "≤ 50 ms", median <= 50

    title = f"{STORES[kind]}: serving, with {waiting:,} waiting and {ended:,} ended"
    return [
        (title, f"{number(serving)} s", "≤ 10 s", serving <= 10),
        query_row("`sacct` for one job", one_job),
        query_row("`sacct` for one user's day", one_day),
        (
            f"{STORES[kind]}: `gangway usage` of 30 days, and of the year",
            f"{number(month)} s and {number(year)} s; memory grew by {growth} MiB",
            "≤ 100 MiB",
            growth <= 100,
        ),
    ]


def measure_failover(gangway: Path, scratch: Path) -> list[Row]:
    rows: list[Row] = []
    with ExitStack() as stack:
        folder, store = stack.enter_context(new_store("postgres", scratch))
        leader, standby, node = folder / "a", folder / "b", folder / "node"
        for home in (leader, standby):
            options = [f"--store={store}", "--login", f"--name={home.name}", f"--address=127.0.0.1:{free_port()}"]
            line = stack.enter_context(daemons(gangway, home, "init", home, *options)).split()[1:]
        stack.enter_context(daemons(gangway, node, *line, node, "--name=n1", f"--port={free_port()}", *SIZES))
        for how, fault in (("killed", signal.SIGKILL), ("frozen", signal.SIGSTOP)):
            accepted, run = [], []
            for _ in range(ROUNDS):
                # Until every host has heard of both controllers.
                time.sleep(3 + random.random())
                shell, pid = Shell(gangway, leader), int((leader / "run/controller.pid").read_text())
                start = time.monotonic()
                os.kill(pid, fault)
                try:
                    job = shell("sbatch", "--parsable", "-o", "/dev/null", "--wrap", "true").strip()
                    accepted.append(time.monotonic() - start)
                    shell("gangway", "wait", job)
                    run.append(time.monotonic() - start)
                finally:
                    if fault == signal.SIGSTOP:
                        os.kill(pid, signal.SIGCONT)
                shell("gangway", "up", leader)
                leader, standby = standby, leader
            figure = f"{number(max(accepted))} s; {number(max(run))} s"
            rows.append((f"leader {how}: a job accepted; run (worst of {ROUNDS})", figure, "≤ 5 s", max(accepted) <= 5))
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/bench-store", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", choices=["rates", "history", "failover"], help="run one case")
    parser.add_argument("--ended", type=int, default=10_000_000, help="jobs in the history, from 200,000")
    parser.add_argument("--waiting", type=int, default=1_000_000, help="jobs that wait")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    gangway = args.build / "bin/gangway"
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the clusters are stopped
    rows: list[Row] = []
    with tempfile.TemporaryDirectory(prefix="gangway-bench.") as name:
        scratch = Path(name).resolve()
        scratch.chmod(0o755)
        machine = describe_machine(scratch)
        if args.only in (None, "rates"):
            rows += measure_rates(gangway, scratch)
        if args.only in (None, "failover"):
            rows += measure_failover(gangway, scratch)
        if args.only in (None, "history"):
            for kind in STORES:
                rows += measure_history(args.build, scratch, kind, args.ended, args.waiting)
    return report(rows, machine)


if __name__ == "__main__":
    sys.exit(main())
