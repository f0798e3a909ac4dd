"""Measures qsub beside sbatch and qstat beside squeue, on one cluster, and prints the table in Markdown.

The two commands of a row take turns, and swap places each round, so that a busy machine slows both alike. A figure is
the median wall time of a call, from its start to its exit. It exits 1 if a PBS command takes over 1.2 times as long.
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

from compare import HERE, describe_machine, gangway, number

TARGET = 1.2
PLAIN_SCRIPT = "#!/bin/sh\ntrue\n"
USUAL_SCRIPT = """#!/bin/sh
#SBATCH -J sim -p {queue} -c 2 --mem=1G -t 10 -o sim.log
#PBS -N sim -q {queue} -l select=1:ncpus=2:mem=1gb,walltime=10:00 -j oe -o sim.log
true
"""


def output_of(*command: str) -> str:
    return subprocess.check_output(command, text=True).strip()


def milliseconds(command: list[str]) -> float:
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawnp(command[0], command, os.environ, file_actions=quiet), 0)
    elapsed = time.perf_counter() - start
    if status != 0:
        sys.exit(f"bench-dialects: {' '.join(command)} failed")
    return 1000 * elapsed


def compare(title: str, slurm: list[str], pbs: list[str], rounds: int) -> bool:
    """Prints one row. True if it meets the target."""
    samples: tuple[list[float], list[float]] = ([], [])
    for turn in range(rounds):
        for side in (turn % 2, 1 - turn % 2):
            samples[side].append(milliseconds((slurm, pbs)[side]))
    base, ours = statistics.median(samples[0]), statistics.median(samples[1])
    print(f"| {title} | {number(base)} ms | {number(ours)} ms | {ours / base:.2f} |", flush=True)
    return ours <= TARGET * base


def measure(jobs: int) -> bool:
    rounds = jobs // 4
    Path("plain").write_text(PLAIN_SCRIPT)
    Path("usual").write_text(USUAL_SCRIPT.format(queue=output_of("sinfo", "-h", "-o", "%R")))
    print("| case | Slurm's command | PBS's command | ratio |\n|---|---|---|---|")
    met = [
        compare("submit a plain script", ["sbatch", "-H", "plain"], ["qsub", "-h", "plain"], rounds),
        compare("submit with a queue and resources", ["sbatch", "-H", "usual"], ["qsub", "-h", "usual"], rounds),
    ]
    ids = output_of("qselect").split()
    if not len(ids) == len(output_of("squeue", "-h").splitlines()) == 4 * rounds:
        sys.exit("bench-dialects: the queue is not the jobs that were submitted")
    one = ids[len(ids) // 2]
    met += [
        compare("list one job", ["squeue", "-j", one.partition(".")[0]], ["qstat", one], 500),
        compare(f"list {len(ids):,} jobs", ["squeue"], ["qstat"], 100),
    ]
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench-dialects", description=__doc__)
    parser.add_argument("--jobs", type=int, default=10_000, help="how many held jobs to submit, half by each command")
    parser.add_argument("--programs", type=Path, default=HERE.parent / "build/bin", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.jobs < 4:
        parser.error(f"--jobs={args.jobs} is too few; use 4 or more")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cluster is stopped
    with tempfile.TemporaryDirectory(prefix="gangway-bench.") as name:
        scratch = Path(name).resolve()
        scratch.chmod(0o755)
        machine = describe_machine(scratch)
        with gangway(args.programs.resolve(), scratch / "gangway") as cluster:
            os.environ.update(cluster.variables)
            os.chdir(scratch)
            met = measure(args.jobs)
    print(f"\n{machine}")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
