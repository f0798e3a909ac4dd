"""Measures the submit rate with the example submit hook beside that without one, and prints the table in Markdown.

Two clusters take turns, and swap places each round, so that a busy machine slows both alike. A rate is the median of
the rounds, in each of which shell loops submit held jobs. It exits 1 if the hook costs 20% of a rate or more.
"""

import argparse
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compare import HERE, Cluster, describe_machine, gangway, number

LEAST_RATIO = 0.8
ROUNDS = 10
HOOK = HERE.parent / "examples/submit-hook/site-rules.py"
SUBMIT = ["sbatch", "--parsable", "--hold", "--account=bench", "-o", "/dev/null", "--wrap=true"]
LOOP = 'n=$1; shift; while [ $((n -= 1)) -ge 0 ]; do "$@" || exit; done'


def rate(cluster: Cluster, jobs: int, loops: int) -> float:
    command = ["sh", "-c", LOOP, "sh", str(jobs // loops), *SUBMIT]
    start = time.perf_counter()
    running = [
        subprocess.Popen(command, env=os.environ | cluster.variables, stdout=subprocess.DEVNULL) for _ in range(loops)
    ]
    statuses = [loop.wait() for loop in running]
    if any(statuses):
        sys.exit("bench-hook: sbatch failed")
    return jobs // loops * loops / (time.perf_counter() - start)


def compare(clusters: tuple[Cluster, Cluster], jobs: int, loops: int) -> bool:
    """Prints one row. True if it meets the target."""
    samples: tuple[list[float], list[float]] = ([], [])
    for turn in range(ROUNDS):
        for side in (turn % 2, 1 - turn % 2):
            samples[side].append(rate(clusters[side], jobs // ROUNDS, loops))
    plain, hooked = statistics.median(samples[0]), statistics.median(samples[1])
    print(f"| {loops} | {number(plain)}/s | {number(hooked)}/s | {hooked / plain:.2f} |", flush=True)
    return hooked > LEAST_RATIO * plain


def switch_on(cluster: Cluster, folder: Path) -> None:
    (folder / "gangway.yaml").write_text(f"submit_hook: {{program: '{HOOK}'}}\n")
    environment = os.environ | cluster.variables
    subprocess.run(["scontrol", "reconfigure"], env=environment, check=True)
    if subprocess.run(["sbatch", "--wrap=true"], env=environment, capture_output=True, check=False).returncode == 0:
        sys.exit("bench-hook: the hook has let a job without an account pass")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench-hook", description=__doc__)
    parser.add_argument("--jobs", type=int, default=5000, help="how many jobs each cluster gets for each row")
    parser.add_argument("--programs", type=Path, default=HERE.parent / "build/bin", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.jobs < 8 * ROUNDS:
        parser.error(f"--jobs={args.jobs} is too few; use {8 * ROUNDS} or more")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the clusters are stopped
    with tempfile.TemporaryDirectory(prefix="gangway-bench.") as name:
        scratch, programs = Path(name).resolve(), args.programs.resolve()
        scratch.chmod(0o755)
        machine = describe_machine(scratch)
        with gangway(programs, scratch / "plain") as plain, gangway(programs, scratch / "hooked") as hooked:
            switch_on(hooked, scratch / "hooked")
            print("| loops of sbatch | no hook | the example hook | ratio |\n|---|---|---|---|")
            met = [compare((plain, hooked), args.jobs, loops) for loops in (1, 8)]
    print(f"\n{machine}")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
