"""Measures what a cluster of many nodes costs, and prints it in Markdown.

srun: an 8-node, 32-task `srun true` beside tuned Slurm, with Gangway's nodes on Unix sockets and then joined over TLS.
agents: the controller's CPU with many idle agents connected, and the time for all to come back after `kill -9`.

Everything listens on loopback, and wants the machine to itself. It exits 1 if a target is missed.
"""

import argparse
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from compare import describe_machine, number, slurm

NODES, TASKS, RUNS = 8, 32, 40
IDLE_SECONDS = 40
Row = tuple[str, str, str, bool]


def free_port() -> int:
    return int(subprocess.check_output([sys.executable, Path(__file__).parents[1] / "tests/ports.py", "1"]))


def report(rows: list[Row], machine: str) -> int:
    """Prints the table, and returns the exit status."""
    print("| case | measured | target | met |\n|---|---|---|---|")
    for title, figure, target, met in rows:
        print(f"| {title} | {figure} | {target} | {'yes' if met else '**no**'} |")
    print(f"\n{machine}")
    return int(not all(row[3] for row in rows))


@contextmanager
def daemons(gangway: Path, folder: Path, *command: object) -> Iterator[str]:
    """Gives what the command that starts them has printed."""
    try:
        done = subprocess.run([gangway, *map(str, command)], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(done.stderr)
        yield done.stdout
    finally:
        subprocess.run([gangway, "down", folder], check=False)


def srun_milliseconds(variables: dict[str, str]) -> float:
    samples = []
    for _ in range(RUNS):
        start = time.monotonic()
        subprocess.run(["srun", "-Q", f"-N{NODES}", f"-n{TASKS}", "true"], env=os.environ | variables, check=True)
        samples.append(1000 * (time.monotonic() - start))
        # So that no run waits for the last one's nodes.
        time.sleep(0.25)
    return statistics.median(samples)


def measure_srun(gangway: Path, scratch: Path) -> list[Row]:
    def measure_at(folder: Path) -> float:
        socket_path = f"{folder}/run/gangway.sock"
        return srun_milliseconds({"PATH": f"{gangway.parent}:{os.environ['PATH']}", "GANGWAY_SOCKET": socket_path})

    sizes = ["--cpus=8", "--mem=16000"]
    with daemons(gangway, scratch / "up", "up", scratch / "up", f"--nodes={NODES}", *sizes):
        ours = {"on Unix sockets": measure_at(scratch / "up")}
    with ExitStack() as hosts:
        head = scratch / "head"
        init = ["init", head, "--login", f"--address=127.0.0.1:{free_port()}", *sizes]
        line = hosts.enter_context(daemons(gangway, head, *init)).split()[1:]
        for name in (f"n{index + 1}" for index in range(NODES)):
            options = [f"--name={name}", f"--port={free_port()}", *sizes]
            hosts.enter_context(daemons(gangway, scratch / name, *line, scratch / name, *options))
        ours["over TLS"] = measure_at(head)
    os.environ["NODES"] = str(NODES)
    with slurm(scratch / "slurm", []) as peer:
        theirs = srun_milliseconds(peer.variables)
    return [
        (
            f"`srun -N{NODES} -n{TASKS} true` {how} / Slurm's",
            f"{time / theirs:.2f} ({number(time)} ms / {number(theirs)} ms)",
            "≤ 0.33",
            3 * time <= theirs,
        )
        for how, time in ours.items()
    ]


def cpu_seconds(pid: int) -> float:
    return sum(int((task / "schedstat").read_text().split()[0]) for task in Path(f"/proc/{pid}/task").iterdir()) / 1e9


def measure_agents(gangway: Path, swarm: Path, scratch: Path, count: int) -> list[Row]:
    head = scratch / "many"
    with daemons(gangway, head, "init", head, "--login", f"--address=127.0.0.1:{free_port()}") as line:
        agents = subprocess.Popen([swarm, *line.split()[2:], str(count), "600"], stdout=subprocess.PIPE)
        try:
            assert agents.stdout is not None
            if not agents.stdout.readline():
                sys.exit("bench: the agents did not all connect")
            pid = int((head / "run/controller.pid").read_text())
            time.sleep(2)
            before = cpu_seconds(pid)
            time.sleep(IDLE_SECONDS)
            share = 100 * (cpu_seconds(pid) - before) / IDLE_SECONDS
            resident = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

            os.kill(pid, signal.SIGKILL)
            # Long enough for the agents' pauses to have grown to their longest.
            time.sleep(10)
            start = time.monotonic()
            subprocess.run([gangway, "up", head], stdout=subprocess.DEVNULL, check=True)
            if not agents.stdout.readline():
                sys.exit("bench: the agents did not all come back")
            back = time.monotonic() - start
        finally:
            agents.kill()
            agents.wait()
    return [
        (
            f"idle controller with {count:,} agents",
            f"{number(share)}% of a core, {number(resident)} MiB",
            "< 5%",
            share < 5,
        ),
        ("all connected again after its restart", f"{number(back)} s", "≤ 30 s", back <= 30),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench-cluster", description=__doc__)
    parser.add_argument("--only", choices=["srun", "agents"], help="run one case")
    parser.add_argument("--agents", type=int, default=5000, help="how many; the targets are for 5000")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    gangway = args.build / "bin/gangway"
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the clusters are stopped
    rows: list[Row] = []
    with tempfile.TemporaryDirectory(prefix="gangway-bench.") as name:
        scratch = Path(name).resolve()
        scratch.chmod(0o755)
        machine = describe_machine(scratch)
        if args.only != "agents":
            rows += measure_srun(gangway, scratch)
        if args.only != "srun":
            rows += measure_agents(gangway, args.build / "bench/gangway-swarm", scratch, args.agents)
    return report(rows, machine)


if __name__ == "__main__":
    sys.exit(main())
