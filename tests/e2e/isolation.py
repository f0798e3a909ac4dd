"""What the tests of isolation and of hardware share."""

import os
from pathlib import Path

import pytest

TREE = Path("/sys/fs/cgroup")


def _can_divide(controller):
    if os.geteuid() != 0:
        return False
    if not (TREE / "cgroup.controllers").exists():
        return os.access(TREE / controller / "tasks", os.W_OK)
    own = TREE / Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip().removesuffix("gangway-daemons")
    is_ours = not Path("/run/systemd/system").exists() or "trusted.delegate" in os.listxattr(own)
    offered = [*(own / "cgroup.controllers").read_text().split(), "devices"]
    return is_ours and controller in offered and os.access(own / "cgroup.procs", os.W_OK)


def needs_cgroups(controller):
    return pytest.mark.skipif(not _can_divide(controller), reason=f"this takes root and a writable {controller} cgroup")


def run_job(cluster, *arguments, **options):
    """The output of a batch job that must succeed."""
    job = cluster.sbatch("-o", "out.%j", *arguments, **options)
    state = cluster.finish(job)
    printed = (cluster.work / f"out.{job}").read_text()
    assert state == "COMPLETED", printed
    return printed
