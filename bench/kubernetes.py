"""Runs kube-bench with kube-scheduler, its rate limit lifted, and with Gangway, and prints a table in Markdown.

Each run gets a new control plane. A full one takes a few minutes, and wants the machine to itself. It exits 1 if a
pod is left unbound, a node holds more than fits or a target is missed.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from compare import Report, describe_machine, number

HERE = Path(__file__).resolve().parent
KUBE_UP = str(HERE.parent / "tests/kubernetes/kube-up")
LIFTED_RATE_LIMIT = "5000"
GANG = 8


def measure(folder: Path, nodes: int, options: list[str], scheduler: list[str]) -> Report:
    variables = os.environ | {"KUBECONFIG": f"{folder}/kubeconfig", "GANGWAY_DIR": f"{folder}/gangway"}
    variables.pop("GANGWAY_SOCKET", None)
    try:
        subprocess.run([KUBE_UP, "start", folder, "--nodes", str(nodes)], stdout=subprocess.DEVNULL, check=True)
        command = [sys.executable, str(HERE / "kube-bench"), "schedule", "--keep", *options, "--", *scheduler]
        done = subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True, check=False)
    finally:
        subprocess.run([KUBE_UP, "stop", folder], check=False)
    if done.returncode != 0:
        sys.exit(f"bench-kubernetes: the run '{folder.name}' failed {done.stdout}")
    return dict(json.loads(done.stdout))


def print_table(ours: Report, gangs: Report, theirs: Report) -> bool:
    """True if no target is missed."""
    rows = [
        ("pods bound in a second", "pods_per_s", ours, theirs, "≥", 2),
        ("CPU for a pod, in ms", "scheduler_cpu_ms_per_pod", ours, theirs, "≤", 0.2),
        ("peak memory, in MiB", "scheduler_peak_rss_mib", ours, theirs, "≤", 0.5),
        (f"pods in gangs of {GANG}, to Gangway's single pods", "pods_per_s", gangs, ours, "≥", 0.8),
    ]
    print("| case | Gangway | kube-scheduler | ratio | target | met |\n|---|---|---|---|---|---|")
    held = True
    for title, key, figures, base, sign, target in rows:
        ratio = figures[key] / base[key]
        met = ratio >= target if sign == "≥" else ratio <= target
        held &= met
        peer = number(base[key]) if base is theirs else ""
        mark = "yes" if met else "**no**"
        print(f"| {title} | {number(figures[key])} | {peer} | {ratio:.2f} | {sign} {target} | {mark} |")
    print(f"| from start to last binding, in s | {number(ours['total_s'])} | {number(theirs['total_s'])} "
          f"| {ours['total_s'] / theirs['total_s']:.2f} | | |")
    return held


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench-kubernetes", description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000, help="the targets are for 1000")
    parser.add_argument("--pods", type=int, default=3000, help="the targets are for 3000")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure to FILE")
    parser.add_argument("--programs", type=Path, default=HERE.parent / "build/bin", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not 2 <= args.pods <= 64 * args.nodes:
        parser.error(f"--pods={args.pods} is out of range; use at least 2, and at most 64 for each node")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the control plane is stopped
    with tempfile.TemporaryDirectory(prefix="gangway-bench.") as name:
        scratch = Path(name).resolve()
        machine = describe_machine(scratch)
        size, peer = [f"--pods={args.pods}"], scratch / "peer"
        named, gangway = [*size, "--scheduler-name=gangway"], [str(args.programs / "gangway"), "kube"]
        theirs = measure(peer, args.nodes, size, [KUBE_UP, "scheduler", str(peer), LIFTED_RATE_LIMIT])
        ours = measure(scratch / "single", args.nodes, named, gangway)
        gangs = measure(scratch / "gangs", args.nodes, [*named, f"--gang={GANG}"], gangway)
    if args.json:
        figures = {"machine": machine, "gangway": ours, "gangs": gangs, "kube-scheduler": theirs}
        args.json.write_text(json.dumps(figures, indent=1) + "\n")
    held = print_table(ours, gangs, theirs)
    print(f"\n{args.nodes:,} nodes and {args.pods:,} pods. {machine}")
    return int(not held)


if __name__ == "__main__":
    sys.exit(main())
