"""Scales a Dask cluster up, computes, scales down, and sees the jobs leave the queue."""

import os
import subprocess
import sys
import time
from pathlib import Path

from dask_jobqueue import PBSCluster, SLURMCluster
from distributed import Client


def eventually(condition, what, seconds=90):
    for _ in range(seconds):
        if condition():
            return
        time.sleep(1)
    raise AssertionError(f"timed out waiting until {what}")


def in_slurm_queue(job_id):
    return job_id in subprocess.check_output(["squeue", "-h", "-o", "%i"], text=True).split()


def in_pbs_queue(job_id):
    return subprocess.run(["qstat", job_id], capture_output=True, check=False).returncode == 0


def main(dialect):
    make_cluster, id_variable, in_queue, log_pattern = {
        "slurm": (SLURMCluster, "SLURM_JOB_ID", in_slurm_queue, "*-{}.err"),
        "pbs": (PBSCluster, "PBS_JOBID", in_pbs_queue, "{}.*ER"),
    }[dialect]
    logs = Path("logs").resolve()
    cluster = make_cluster(
        job_name=os.environ["TAG"],
        cores=1,
        processes=1,
        memory="500MB",
        walltime="00:05:00",
        log_directory=str(logs),
        local_directory=os.getcwd(),
        # Without explicit addresses Dask listens everywhere and picks its address by routing to a public host.
        scheduler_options={"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    with cluster, Client(cluster) as client:
        cluster.scale(jobs=2)
        eventually(lambda: sum(bool(job.job_id) for job in list(cluster.workers.values())) == 2, "two jobs have ids")
        ids = sorted(job.job_id for job in cluster.workers.values())
        client.wait_for_workers(2, timeout=120)
        seen = client.run(lambda: os.environ[id_variable].split(".")[0])
        assert sorted(seen.values()) == ids, (seen, ids)
        assert all(map(in_queue, ids)), "a running job is missing from the queue"
        print("ok: two workers, in jobs", *ids)

        total = client.submit(sum, client.map(lambda n: n**3, range(200))).result(timeout=60)
        assert total == (199 * 200 // 2) ** 2, total
        print("ok: sum of cubes", total)

        cluster.scale(0)
        eventually(lambda: not any(map(in_queue, ids)), "the jobs leave the queue")
    eventually(lambda: all(any(logs.glob(log_pattern.format(i))) for i in ids), "each job has its error log", 30)
    print("ok: scaled down, logs delivered")


if __name__ == "__main__":
    main(sys.argv[1])
