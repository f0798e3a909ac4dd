"""Measures submission through the HTTP API, and what stalled clients cost the scheduler. It prints Markdown.

bulk: 100,000 separate jobs in batches from one client, from the first request to the last answer. They are not held,
  and wait for a node that is full. The controller is then killed, and every job must be there when it is back.
graph: the same, with each job needing the one before it.
single: a request for each job, from 8 connections.
stalled: from submitting `true` to its end, while 100 clients have asked for a listing or the events of those 100,000
  jobs and read nothing, beside the same without them.

Each is the median of three rounds. Everything listens on loopback, and wants the machine to itself. It exits 1 if a
target is missed.
"""

import argparse
import http.client
import json
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from compare import describe_machine, number

from cluster import Row, daemons, report

JOBS, BATCH, SINGLES, CLIENTS, STALLED, ROUNDS, RUNS = 100_000, 5000, 4000, 8, 100, 3, 100
TARGET_RATE, MOST_SLOWDOWN = 20_000, 1.2


class Site:
    """A cluster with one node of 8 CPUs, on which there is room only for jobs of one."""

    def __init__(self, gangway: Path, folder: Path) -> None:
        self.gangway, self.folder = gangway, folder
        self.address = (folder / "run/http.url").read_text().strip().removeprefix("http://")
        self.token = self.run("token").strip()
        self.run("submit", "--cpus=7", "--time=30", "--output=/dev/null", "--", "sleep", "600")

    def run(self, *words: str) -> str:
        env = os.environ | {"GANGWAY_SOCKET": f"{self.folder}/run/gangway.sock"}
        return subprocess.check_output([self.gangway, *words], env=env, text=True)

    def post_all(self, path: str, bodies: list[bytes]) -> None:
        connection = http.client.HTTPConnection(self.address)
        for body in bodies:
            connection.request("POST", path, body, {"Authorization": f"Bearer {self.token}"})
            response = connection.getresponse()
            answer = response.read()
            if response.status != 201:
                sys.exit(answer.decode())
        connection.close()

    def waiting_after_crash(self) -> int:
        os.kill(int((self.folder / "run/controller.pid").read_text()), signal.SIGKILL)
        self.run("up", str(self.folder))
        return self.run("jobs", "--state=pending", "--no-header").count("\n")


@contextmanager
def new_site(gangway: Path) -> Iterator[Site]:
    with tempfile.TemporaryDirectory(prefix="gangway-bench.") as scratch:
        folder = Path(scratch)
        with daemons(gangway, folder, "up", folder, "--cpus=8", "--mem=16000", "--http=127.0.0.1:0"):
            yield Site(gangway, folder)


def job(index: int) -> dict[str, Any]:
    return {"name": f"job-{index}", "command": ["echo", str(index)], "cpus": 2, "output": "/dev/null"}


def batches(chained: bool) -> list[bytes]:
    def linked(index: int) -> dict[str, Any]:
        return job(index) | {"ref": str(index), "needs": [str(index - 1)] if index % BATCH else []}

    make = linked if chained else job
    starts = range(0, JOBS, BATCH)
    return [json.dumps({"jobs": [make(index) for index in range(at, at + BATCH)]}).encode() for at in starts]


def bulk_rate(gangway: Path, bodies: list[bytes]) -> float:
    with new_site(gangway) as site:
        start = time.monotonic()
        site.post_all("/api/v1/batches", bodies)
        rate = JOBS / (time.monotonic() - start)
        if (kept := site.waiting_after_crash()) != JOBS:
            sys.exit(f"{kept} of {JOBS} jobs outlived the controller")
        return rate


def single_rate(gangway: Path) -> float:
    bodies = [json.dumps(job(index)).encode() for index in range(SINGLES)]
    with new_site(gangway) as site, ThreadPoolExecutor(CLIENTS) as pool:
        start = time.monotonic()
        list(pool.map(lambda first: site.post_all("/api/v1/jobs", bodies[first::CLIENTS]), range(CLIENTS)))
        return SINGLES / (time.monotonic() - start)


def run_milliseconds(site: Site) -> float:
    samples = []
    for _ in range(RUNS):
        start = time.monotonic()
        site.run("submit", "--wait", "--time=1", "--output=/dev/null", "--", "true")
        samples.append(1000 * (time.monotonic() - start))
    return statistics.median(samples)


def await_rest(site: Site) -> None:
    """Until the sockets' buffers are full, the clients have not stalled."""
    controller = (site.folder / "run/controller.pid").read_text().strip()
    server = subprocess.check_output(["pgrep", "-P", controller], text=True).strip()

    def ticks() -> list[str]:
        return Path(f"/proc/{server}/stat").read_text().split()[13:15]

    before: list[str] = []
    while before != (before := ticks()):
        time.sleep(0.5)


def stalled_times(gangway: Path, bodies: list[bytes]) -> tuple[float, float]:
    with new_site(gangway) as site, ExitStack() as stack:
        cursor = site.run("events", "--no-follow").split()[-1]
        site.post_all("/api/v1/batches", bodies[:-1])
        alone = run_milliseconds(site)
        host, _, port = site.address.partition(":")
        for target in STALLED // 2 * ["jobs", f"events?cursor={cursor}"]:
            client = stack.enter_context(socket.create_connection((host, int(port))))
            client.sendall(f"GET /api/v1/{target} HTTP/1.1\r\nAuthorization: Bearer {site.token}\r\n\r\n".encode())
        await_rest(site)
        beside = run_milliseconds(site)
    return alone, beside


def measure(gangway: Path, cases: list[str]) -> Iterator[Row]:
    for case, title in (("bulk", "separate jobs"), ("graph", "chains of jobs")):
        if case in cases:
            bodies = batches(case == "graph")
            rate = statistics.median(bulk_rate(gangway, bodies) for _ in range(ROUNDS))
            yield f"{title}, {BATCH:,} to a request", f"{number(rate)} jobs/s", f"{TARGET_RATE:,}", rate >= TARGET_RATE
    if "single" in cases:
        rate = statistics.median(single_rate(gangway) for _ in range(ROUNDS))
        yield f"a request for each job, {CLIENTS} connections", f"{number(rate)} jobs/s", "", True
    if "stalled" in cases:
        rounds = sorted(
            (stalled_times(gangway, batches(False)) for _ in range(ROUNDS)), key=lambda two: two[1] / two[0]
        )
        alone, beside = rounds[ROUNDS // 2]
        figure = f"{number(beside)} ms, {beside / alone:.2f} times as long as without"
        yield f"a job beside {STALLED} stalled clients", figure, str(MOST_SLOWDOWN), beside / alone <= MOST_SLOWDOWN


def main() -> int:
    known = ["bulk", "graph", "single", "stalled"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(known)} (default: all)")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.cases) - set(known):
        parser.error(f"'{unknown.pop()}' is not a case")
    with tempfile.TemporaryDirectory() as scratch:
        machine = describe_machine(Path(scratch))
    rows = list(measure(options.build.resolve() / "bin/gangway", options.cases or known))
    return report(rows, machine)


if __name__ == "__main__":
    sys.exit(main())
