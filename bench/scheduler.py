"""Measures the scheduler alone, and prints the tables in Markdown.

Each SWF log is replayed under EASY and under the default policy; LOG:N gives it N processors. The openb list of pods
gets the packing trial. Then a large cluster and one a tenth of its size are measured. It wants the machine to itself.
"""

import argparse
import json
import statistics
import subprocess
from pathlib import Path
from typing import Any

SCALE_ROWS = {
    "accounts": "accounts",
    "shapes": "shapes of job",
    "waiting": "waiting jobs",
    "running": "running jobs",
    "placements_per_s": "placements per second",
    "longest_pass_ms": "longest pass (ms)",
    "longest_pass_while_filling_ms": "longest pass while the cluster fills (ms)",
    "peak_memory_mb": "peak memory (MB)",
}


def figures(*command: str | Path) -> Any:
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def replay_logs(gangway: Path, logs: list[str]) -> None:
    heading("log", "mean bounded slowdown", "longest wait", "mean wait of wide jobs", "jobs replayed per second")
    slowdowns = []
    for log in logs:
        path, _, processors = log.partition(":")
        machine = ["--procs", processors] if processors else []
        ours = figures(gangway, "simulate", path, *machine, "--compare", "easy", "--json")
        easy = ours["compared"]
        ratios = [ours[key] / easy[key] for key in ("mean_bounded_slowdown", "max_wait", "wide_mean_wait")]
        slowdowns.append(ratios[0])
        speeds = [f"{one['jobs'] / one['replay_seconds']:,.0f}" for one in (ours, easy)]
        row(Path(log).name, *(f"{ratio:.2f}" for ratio in ratios), f"{speeds[0]} (EASY {speeds[1]})")
    row("geometric mean", f"{statistics.geometric_mean(slowdowns):.3f}", "", "", "")


def measure_scale(program: Path, nodes: int) -> None:
    runs = [(count, each) for each in ("20", "all") for count in (nodes, nodes // 10)]
    sizes = [figures(program, str(count), str(count // 100) if each == "all" else each) for count, each in runs]
    heading("nodes", *(f"{count:,}" for count, _ in runs))
    row("shapes that each account submits", *(each for _, each in runs))
    for key, label in SCALE_ROWS.items():
        row(label, *(f"{size[key]:,}" for size in sizes))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-scheduler", description=__doc__)
    parser.add_argument("logs", nargs="*", metavar="LOG")
    parser.add_argument("--nodes", type=int, default=100_000, help="of the large cluster (100000); 0 leaves it out")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    gangway = arguments.build / "bin/gangway"

    pods = [log for log in arguments.logs if ".csv" in log]
    if swf := [log for log in arguments.logs if log not in pods]:
        replay_logs(gangway, swf)
    for log in pods:
        packed = figures(gangway, "simulate", log, "--pack", "130", "--seeds", "10", "--json")
        print(f"\n{Path(log).name}: {packed['gpus_allocated']:.2f}% of the GPUs allocated at a load of 130%")
    if arguments.nodes:
        measure_scale(arguments.build / "bench/gangway-scale", arguments.nodes)


if __name__ == "__main__":
    main()
