"""Measures gangway map beside GNU Parallel and cli-bench's floor, and prints the table in Markdown.

Each task is /bin/true, and both programs run twice as many at once as there are cores. A rate counts from the command's
start to its exit. Memory is the peak of the map's own process, plus those of the keeper and the worker. It wants the
machine to itself for some minutes, and exits 1 if a task is missing from the record or a target is missed.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from compare import HERE, Cluster, describe_machine, gangway, measure, number, pick

AT_ONCE = 2 * len(os.sched_getaffinity(0))
LEAST_OF_FLOOR = 0.55
LEAST_OF_PARALLEL = 3.0
MOST_GROWTH = 1.25


@dataclass
class Run:
    per_second: float
    peak_kib: int


def peak_kib(pid: int) -> int:
    """Zero once the process has gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM:"))


def children(pid: int) -> list[int]:
    found = subprocess.run(["pgrep", "-P", str(pid)], stdout=subprocess.PIPE, text=True, check=False)
    return [int(word) for word in found.stdout.split()]


def run(command: list[str], tasks: int, cluster: Cluster | None = None) -> Run:
    Path("inputs").write_text("".join(f"{task}\n" for task in range(tasks)))
    keepers = [int(path.read_text()) for path in cluster.pid_file.parent.glob("keeper-*.pid")] if cluster else []
    peaks: dict[int, int] = {}
    start = time.monotonic()
    with subprocess.Popen([*command, f"-j{AT_ONCE}", "/bin/true", "::::", "inputs"]) as process:
        workers: list[int] = []
        while True:
            try:
                process.wait(timeout=0.25)
                break
            except subprocess.TimeoutExpired:
                workers = workers or [child for keeper in keepers for child in children(keeper)]
                for pid in (process.pid, *keepers, *workers):
                    peaks[pid] = max(peaks.get(pid, 0), peak_kib(pid))
    seconds = time.monotonic() - start
    if process.returncode != 0:
        sys.exit(f"bench-map: {' '.join(command)} exited {process.returncode}")
    return Run(tasks / seconds, sum(peaks.values()))


def run_map(tasks: int, cluster: Cluster) -> Run:
    figures = run(["gangway", "map", "--no-bar"], tasks, cluster)
    jobs = json.loads(subprocess.check_output(["gangway", "jobs", "--all", "--json"]))["jobs"]
    latest = str(max(int(job["id"]) for job in jobs))
    rows = subprocess.check_output(["gangway", "tasks", latest], text=True).splitlines()[1:]
    if sum(row.split()[1] == "completed" for row in rows) != tasks:
        sys.exit("bench-map: the record does not have every task as completed")
    return figures


def row(title: str, figure: str, ratio: float, target: float, is_met: bool) -> bool:
    print(f"| {title} | {figure} | {ratio:.2f} | {target} | {'yes' if is_met else 'NO'} |", flush=True)
    return is_met


def compare(cluster: Cluster, tasks: int, peer_tasks: int, many: int) -> bool:
    ours = run_map(tasks, cluster)
    floor = pick(measure(cluster, ["floor=5000"], 1), "floor.all_cores.per_s")
    peer = run(["parallel", "--will-cite"], peer_tasks).per_second
    print("| case | figure | ratio | target | met |\n|---|---|---|---|---|")
    print(f"| gangway map, {tasks:,} tasks | {number(ours.per_second)}/s in {number(ours.peak_kib / 1024)} MiB | | | |")
    of_floor, of_peer = ours.per_second / floor, ours.per_second / peer
    met = [
        row("floor on all cores", f"{number(floor)}/s", of_floor, LEAST_OF_FLOOR, of_floor >= LEAST_OF_FLOOR),
        row(
            f"GNU Parallel, {peer_tasks:,} tasks",
            f"{number(peer)}/s",
            of_peer,
            LEAST_OF_PARALLEL,
            of_peer >= LEAST_OF_PARALLEL,
        ),
    ]
    if many:
        large = run_map(many, cluster)
        growth = large.peak_kib / ours.peak_kib
        figure = f"{number(large.per_second)}/s in {number(large.peak_kib / 1024)} MiB"
        met.append(row(f"gangway map, {many:,} tasks: memory", figure, growth, MOST_GROWTH, growth <= MOST_GROWTH))
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench-map", description=__doc__)
    parser.add_argument("--tasks", type=int, default=100_000, help="for gangway map")
    parser.add_argument("--peer-tasks", type=int, default=20_000, help="for GNU Parallel")
    parser.add_argument("--many", type=int, default=1_000_000, help="tasks in the run for memory; 0 leaves it out")
    parser.add_argument("--programs", type=Path, default=HERE.parent / "build/bin", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if min(args.tasks, args.peer_tasks, args.many or args.tasks) < 2000:
        parser.error("a run of under 2000 tasks is too short to measure")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cluster is stopped
    with tempfile.TemporaryDirectory(prefix="gangway-bench.") as name:
        scratch = Path(name).resolve()
        scratch.chmod(0o755)
        machine = describe_machine(scratch)
        with gangway(args.programs.resolve(), scratch / "gangway", cpus=AT_ONCE) as cluster:
            os.environ.update(cluster.variables, GANGWAY_MAP_DIR=f"{scratch}/maps", PARALLEL_HOME=str(scratch))
            os.chdir(scratch)
            met = compare(cluster, args.tasks, args.peer_tasks, args.many)
    print(f"\n{machine}")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
