"""Runs cli-bench against Gangway and then against tuned Slurm, and prints the two side by side in Markdown.

Both keep their state under $TMPDIR (default /tmp), so that is the disk measured. A full run takes about ten
minutes, nearly all of it Slurm's, and wants the machine to itself. It exits 1 if a case fails or a target is missed.
"""

import argparse
import json
import os
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Report = dict[str, Any]
HERE = Path(__file__).resolve().parent
# In this order: memory counts only while the controller is fresh, and the crash leaves Slurm confused.
CASES = ["idle", "squeue", "submit", "submit8", "latency", "srun", "jobs", "array", "crash", "million"]
# Slurm refuses such arrays by default. These limits size its tables, so the case gets a cluster of its own.
ROOM_FOR_MILLIONS = ["MaxArraySize=1000001", "MaxJobCount=10000000"]


@dataclass
class Cluster:
    variables: dict[str, str]
    pid_file: Path
    restart: list[str]


@contextmanager
def gangway(programs: Path, folder: Path, cpus: int = 8) -> Iterator[Cluster]:
    up = [str(programs / "gangway"), "up", str(folder), "--cpus", str(cpus), "--mem", "16000"]
    try:
        subprocess.run(up, stdout=subprocess.DEVNULL, check=True)
        variables = {"PATH": f"{programs}:{os.environ['PATH']}", "GANGWAY_SOCKET": f"{folder}/run/gangway.sock"}
        yield Cluster(variables, folder / "run/controller.pid", up)
    finally:
        subprocess.run([programs / "gangway", "down", folder], check=False)


@contextmanager
def slurm(folder: Path, settings: list[str]) -> Iterator[Cluster]:
    script = str(HERE / "slurm-up")
    subprocess.run([script, "start", str(folder), *settings], check=True)
    try:
        variables = {"PATH": f"/usr/bin:{os.environ['PATH']}", "SLURM_CONF": f"{folder}/etc/slurm.conf"}
        yield Cluster(variables, folder / "run/slurmctld.pid", [script, "restart", str(folder)])
    finally:
        subprocess.run([script, "stop", folder], check=False)


def measure(cluster: Cluster, cases: list[str], scale: float) -> Report:
    command = [sys.executable, str(HERE / "cli-bench"), f"--scale={scale}", f"--pid-file={cluster.pid_file}"]
    command += [f"--restart={shlex.join(cluster.restart)} >/dev/null", *cases]
    done = subprocess.run(command, env=os.environ | cluster.variables, stdout=subprocess.PIPE, check=False)
    if not done.stdout:
        sys.exit("bench: cli-bench could not run")
    return dict(json.loads(done.stdout))


def measure_slurm(scratch: Path, cases: list[str], scale: float) -> Report:
    with slurm(scratch / "slurm", []) as cluster:
        report = measure(cluster, ["floor", *(case for case in cases if case != "million")], scale)
    if "million" in cases:
        with slurm(scratch / "slurm-large", ROOM_FOR_MILLIONS) as cluster:
            report["million"] = measure(cluster, ["million"], scale)["million"]
    return report


def fsync_milliseconds(folder: Path) -> float:
    """The median time to append 4 KiB to a file and sync it."""
    samples = []
    with open(folder / "fsync", "wb", buffering=0) as file:
        for _ in range(200):
            start = time.monotonic()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            samples.append(1000 * (time.monotonic() - start))
    return statistics.median(samples)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def pick(report: Report, path: str) -> float:
    value: Any = report
    for key in path.split("."):
        value = value[key]
    return float(value)


@dataclass
class Row:
    """`figure` and `base` are paths into a report. With a base, the target is for their ratio."""

    title: str
    figure: str
    unit: str
    base: str = ""
    at_least: float | None = None
    at_most: float | None = None
    slurm_times_slower: float | None = None

    @property
    def case(self) -> str:
        return self.figure.partition(".")[0]

    def score(self, report: Report) -> float:
        return pick(report, self.figure) / (pick(report, self.base) if self.base else 1)

    def cell(self, report: Report) -> str:
        if "error" in report[self.case]:
            return f"failed: {report[self.case]['error']}"
        figure = number(pick(report, self.figure)) + self.unit
        return f"{number(self.score(report))} ({figure})" if self.base else figure

    def verdict(self, ours: Report, theirs: Report | None) -> tuple[str, bool | None]:
        """The target in words, and whether it is met; None if there is nothing to judge by."""
        score = None if "error" in ours[self.case] else self.score(ours)
        unit = "" if self.base else self.unit
        if self.at_least is not None:
            return f"≥ {number(self.at_least)}{unit}", score is not None and score >= self.at_least
        if self.at_most is not None:
            words = f"≤ {number(self.at_most)}{unit}" if self.at_most else "0"
            return words, score is not None and score <= self.at_most
        if self.slurm_times_slower is None:
            return "", None
        words = f"≤ 1/{number(self.slurm_times_slower)} of Slurm's"
        if theirs is None or "error" in theirs[self.case]:
            return words, None
        return words, score is not None and score * self.slurm_times_slower <= self.score(theirs)


IN_A_ROW, ALL_CORES, ONE_CALL = "floor.sequential.per_s", "floor.all_cores.per_s", "floor.one_call.p50_ms"


def rows(size: Callable[[str], str]) -> list[Row]:
    waiting = size("squeue.jobs")
    return [
        Row("sequential floor", IN_A_ROW, "/s"),
        Row("all-core floor", ALL_CORES, "/s"),
        Row("one call", ONE_CALL, " ms"),
        Row("submit / sequential floor", "submit.per_s", "/s", IN_A_ROW, at_least=0.40),
        Row("submit8 / all-core floor", "submit8.per_s", "/s", ALL_CORES, at_least=0.40),
        Row("jobs / sequential floor", "jobs.per_s", "/s", IN_A_ROW, at_least=0.30),
        Row("array / all-core floor", "array.per_s", "/s", ALL_CORES, at_least=0.30),
        Row("median latency / one call", "latency.p50_ms", " ms", ONE_CALL, at_most=8),
        Row("srun true / one call", "srun.p50_ms", " ms", ONE_CALL, at_most=10),
        Row(f"squeue of {waiting} jobs / one call", "squeue.all.p50_ms", " ms", ONE_CALL, at_most=34),
        Row(f"scancel of {waiting} jobs", "squeue.scancel_all_s", " s", slurm_times_slower=20),
        Row("controller memory per waiting job", "squeue.rss_bytes_per_job", " B", at_most=1000),
        Row(f"crash: acknowledged jobs lost, of {size('crash.acknowledged')}", "crash.lost", "", at_most=0),
        Row("crash: job ids given out again (1 is yes)", "crash.job_ids_reused", "", at_most=0),
        Row(f"submit an array of {size('million.tasks')} / one job", "million.array.p50_ms", " ms",
            "million.one_job.p50_ms", at_most=1.25),
        Row("CPU of all daemons when idle", "idle.cpu_ms_per_s", " ms/s", at_most=0.1),
    ]


def print_table(ours: Report, theirs: Report | None) -> bool:
    """True if every case ran and no target is missed."""

    def size(path: str) -> str:
        case, key = path.split(".")
        return f"{ours[case][key]:,}" if key in ours.get(case, {}) else "N"

    print("| case | Gangway | tuned Slurm | target | met |\n|---|---|---|---|---|")
    verdicts = []
    for row in rows(size):
        if row.case in ours:
            target, met = row.verdict(ours, theirs)
            verdicts.append(met)
            mark = {True: "yes", False: "**no**", None: ""}[met]
            print(f"| {row.title} | {row.cell(ours)} | {row.cell(theirs) if theirs else ''} | {target} | {mark} |")
    results = [*ours.values(), *(theirs or {}).values()]
    return False not in verdicts and not any(isinstance(result, dict) and "error" in result for result in results)


def describe_machine(scratch: Path) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), "unknown model")
    disk = subprocess.check_output(["df", "--output=fstype", scratch], text=True).split()[-1]
    return (
        f"{len(os.sched_getaffinity(0))} cores ({model}), load {os.getloadavg()[0]:.1f} at the start. "
        f"State on {disk}, where appending 4 KiB and `fsync` take {number(fsync_milliseconds(scratch))} ms."
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"only these of: {', '.join(CASES)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the cases' sizes; the targets are for 1")
    parser.add_argument("--no-slurm", action="store_true", help="measure Gangway alone")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure to FILE")
    parser.add_argument("--programs", type=Path, default=HERE.parent / "build/bin", help=argparse.SUPPRESS)
    args = parser.parse_intermixed_args()
    for case in set(args.cases) - set(CASES):
        parser.error(f"'{case}' is not a case; use one of {', '.join(CASES)}")
    if not 0 < args.scale <= 1:
        parser.error(f"--scale={args.scale} is out of range; use more than 0 and at most 1")
    cases = [case for case in CASES if case in (args.cases or CASES)]

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the clusters are stopped
    with tempfile.TemporaryDirectory(prefix="gangway-bench.") as name:
        scratch = Path(name).resolve()
        scratch.chmod(0o755)
        machine = describe_machine(scratch)
        with gangway(args.programs, scratch / "gangway") as cluster:
            ours = measure(cluster, ["floor", *cases], args.scale)
        theirs = None if args.no_slurm else measure_slurm(scratch, cases, args.scale)
    if args.json:
        args.json.write_text(json.dumps({"machine": machine, "gangway": ours, "slurm": theirs}, indent=1) + "\n")
    held = print_table(ours, theirs)
    print(f"\n{machine}" + (f" The peer is {theirs['version']}." if theirs else ""))
    return int(not held)


if __name__ == "__main__":
    sys.exit(main())
