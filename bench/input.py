"""Measures what ten times the input costs, for each file that people write, and prints the table in Markdown.

A figure is the least CPU time of some runs: the command's, and the controller's where it submits a job. It exits 1 if
ten times the input takes over 20 times as long, where a cost that grew as the square would take 100 times.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from compare import HERE, describe_machine, gangway, number

TARGET = 20
SLURM = "ClusterName=c\nAccountingStorageEnforce=limits\nTopologyPlugin=topology/tree\n"
NODE = "NodeName=n0 CPUs=8\nPartitionName=all Nodes=ALL\n"
QUEUE = "create queue q\nset queue q queue_type = Execution\n"
ACL = "set queue q acl_user_enable = True\n"
DUMP = "Cluster - 'c'\nParent - 'root'\n"
SCRIPT = "#!/bin/sh\n"
JOB = "2030-01-01T08:00:00|2030-01-01T08:00:00|2030-01-01T09:00:00"

Files = dict[str, str]


@dataclass
class Case:
    """`files` gives the input at a size. No word of `command` has a blank."""

    title: str
    size: int
    command: str
    files: Callable[[int], Files]
    status: int = 0


def each(count: int, pattern: str) -> str:
    """The pattern for each number from 1, which takes the place of its @."""
    return "".join(pattern.replace("@", str(index)) for index in range(1, count + 1))


def one_file(title: str, size: int, command: str, head: str, pattern: str, tail: str = "") -> Case:
    return Case(title, size, command, lambda count: {"input": head + each(count, pattern) + tail})


def config(title: str, size: int, head: str, pattern: str) -> Case:
    return one_file(f"gangway.yaml: {title}", size, "gangway config check input", head, pattern)


def script(command: str, title: str, size: int, head: str, pattern: str) -> Case:
    return one_file(
        f"{command.partition(' -')[0]}: {title}", size, f"{command} input", SCRIPT + head, pattern, "\ntrue\n"
    )


def slurm(title: str, size: int, options: str, files: Callable[[int], Files]) -> Case:
    command = f"gangway import slurm slurm.conf --force {options}"
    return Case(f"import slurm: {title}", size, command, lambda count: {"slurm.conf": SLURM + NODE} | files(count))


def many_nodes(count: int, name: str, pattern: str) -> Files:
    """So many nodes, and a line for each in the file of that name."""
    files = {"slurm.conf": SLURM + NODE + f"NodeName=n[1-{count}] CPUs=8 Gres=gpu:1\n"}
    return files | {name: files.get(name, "") + each(count, pattern)}


def pbs(title: str, size: int, options: str, files: Callable[[int], Files]) -> Case:
    command = f"gangway import pbs --force --server server {options}"
    return Case(f"import pbs: {title}", size, command, lambda count: {"server": QUEUE} | files(count))


CASES = [
    config("accounts", 1500, "accounts:\n", "- {name: a@, members: [u@, v@], weight: 2}\n"),
    config("members of an account", 5000, "accounts:\n- name: a\n  members:\n", "  - u@\n"),
    config("users", 1500, "users:\n", "- {name: u@, limits: {running_jobs: 2}}\n"),
    config("partitions", 1000, "partitions:\n", "- {name: p@, nodes: n@}\n- {name: r@, routes: p@}\n"),
    config("nodes", 2000, "nodes:\n", "- {names: n@, labels: rack@}\n"),
    config("placement sets", 2000, "placement_sets:\n", "- {name: s@, nodes: 'r@n[1-8]'}\n"),
    config(
        "reservations", 1000, "reservations:\n", "- {name: r@, start: 2040-01-01, length: 1h, nodes: n@, users: u}\n"
    ),
    config("pools", 2000, "pools:\n", "- {name: p@, count: 2}\n"),
    script("sbatch -H", "directives", 10_000, "", "#SBATCH --comment=c@\n"),
    script("sbatch -H", "commands", 20_000, "", "echo @\n"),
    script("sbatch -H", "array indices", 20_000, "#SBATCH --array=0", ",@0"),
    script("sbatch -H", "variables", 10_000, "#SBATCH --export=A=1", ",V@=1"),
    script("sbatch -H", "dependencies", 2000, "#SBATCH --dependency=afterany:1", ":1_@"),
    script("qsub -h", "directives", 10_000, "", "#PBS -N n@\n"),
    script("qsub -h", "variables", 10_000, "#PBS -v A=1", ",V@=1"),
    script("gangway lint --offline", "directives", 5000, "", "#SBATCH --hold\n"),
    Case(
        "gangway lint: findings",
        5000,
        "gangway lint --offline input",
        lambda n: {"input": each(n, "#sbatch -n @\n")},
        1,
    ),
    one_file("scontrol: host list", 50_000, "scontrol show hostlistsorted {folder}/input", "", "r@n1\n"),
    one_file("gangway map: inputs", 50_000, "gangway map --dry-run echo :::: input", "", "file@\n"),
    one_file(
        "simulate: SWF",
        10_000,
        "gangway simulate input",
        "; MaxProcs: 64\n",
        "@ @00 0 150 8 -1 -1 8 200" + 9 * " 1" + "\n",
    ),
    one_file("simulate: sacct", 5000, "gangway simulate input", "JobID|Submit|Start|End|NCPUS\n", f"@|{JOB}|1\n"),
    slurm("nodes", 2000, "", lambda n: {"slurm.conf": SLURM + NODE + each(n, "NodeName=n@ CPUs=8 Features=f\n")}),
    slurm("partitions", 500, "", lambda n: many_nodes(n, "slurm.conf", "PartitionName=p@ Nodes=n@\n")),
    slurm("gres.conf", 1000, "", lambda n: many_nodes(n, "gres.conf", "NodeName=n@ Name=gpu File=/dev/nvidia0\n")),
    slurm("topology.conf", 1000, "", lambda n: many_nodes(n, "topology.conf", "SwitchName=s@ Nodes=n@\n")),
    slurm("accounts", 1000, "--dump dump", lambda n: {"dump": DUMP + each(n, "Account - 'a@':Fairshare=2\n")}),
    slurm("users", 2000, "--dump dump", lambda n: {"dump": DUMP + each(n, "User - 'u@':Fairshare=2\n")}),
    slurm(
        "accounts with users",
        1000,
        "--dump dump",
        lambda n: {
            "dump": DUMP + each(n, "Account - 'a@'\n") + each(n, "Parent - 'a@'\nUser - 'u@':DefaultAccount='a@'\n")
        },
    ),
    slurm("QOS", 500, "--qos qos", lambda n: {"qos": "Name|Priority\n" + each(n, "q@|@\n")}),
    slurm(
        "jobs",
        2000,
        "--jobs jobs --into past",
        lambda n: {
            "jobs": "JobIDRaw|JobID|User|State|Submit|Start|End|NodeList|AllocTRES\n"
            + each(n, f"@|@|u@|COMPLETED|{JOB}|n0|cpu=1\n")
        },
    ),
    pbs("queues", 500, "", lambda n: {"server": each(n, QUEUE.replace(" q\n", " q@\n").replace(" q ", " q@ "))}),
    pbs("access list", 5000, "", lambda n: {"server": QUEUE + ACL + each(n, "set queue q acl_users += u@\n")}),
    pbs("nodes", 1000, "--nodes nodes", lambda n: {"nodes": each(n, "n@\n resources_available.rack = r@\n")}),
]


def controller_seconds(pid_file: Path) -> float:
    threads = Path(f"/proc/{pid_file.read_text().strip()}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def milliseconds(case: Case, size: int, pid_file: Path) -> float:
    with tempfile.TemporaryDirectory(dir=pid_file.parents[2]) as folder:
        os.chdir(folder)
        for name, text in case.files(size).items():
            Path(name).write_text(text)
        command = case.command.format(folder=folder).split()
        output = [(os.POSIX_SPAWN_OPEN, 1, "output", os.O_WRONLY | os.O_CREAT, 0o600), (os.POSIX_SPAWN_DUP2, 1, 2)]
        before = controller_seconds(pid_file)
        _, status, used = os.wait4(os.posix_spawnp(command[0], command, os.environ, file_actions=output), 0)
        if os.waitstatus_to_exitcode(status) != case.status:
            sys.exit(f"bench-input: {case.title} failed:\n{Path('output').read_text()[-1000:]}")
        os.chdir("..")
    return 1000 * (float(used.ru_utime + used.ru_stime) + controller_seconds(pid_file) - before)


def measure(case: Case, runs: int, pid_file: Path) -> bool:
    """Prints one row. True if it meets the target."""
    small, large = (min(milliseconds(case, times * case.size, pid_file) for _ in range(runs)) for times in (1, 10))
    print(
        f"| {case.title} | {case.size:,} | {number(small)} ms | {number(large)} ms | {large / small:.1f} |", flush=True
    )
    return large <= TARGET * small


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench-input", description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="only the rows whose titles have one of these")
    parser.add_argument("--runs", type=int, default=3, help="how often to run each size")
    parser.add_argument("--programs", type=Path, default=HERE.parent / "build/bin", help=argparse.SUPPRESS)
    args = parser.parse_args()
    cases = [case for case in CASES if any(word in case.title for word in args.words or [""])]
    if not cases or args.runs < 1:
        parser.error("no row has such a title" if args.runs > 0 else "--runs must be 1 or more")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cluster is stopped
    with tempfile.TemporaryDirectory(prefix="gangway-bench.") as name:
        scratch = Path(name).resolve()
        scratch.chmod(0o755)
        machine = describe_machine(scratch)
        with gangway(args.programs.resolve(), scratch / "gangway") as cluster:
            os.environ.update(cluster.variables)
            os.chdir(scratch)
            # The job that others depend on.
            subprocess.run(["sbatch", "-QH", "--array=1-20000", "--wrap=true"], check=True)
            print("| input | size | at that size | at ten times | ratio |\n|---|---|---|---|---|")
            met = [measure(case, args.runs, cluster.pid_file) for case in cases]
    print(f"\n{machine}")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
