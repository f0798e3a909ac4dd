"""Run by the check `submitit`, in a directory of its own."""

import os
import time

import submitit


def executor(**settings):
    made = submitit.AutoExecutor(folder="logs", cluster="slurm")
    made.update_parameters(**{"name": os.environ["TAG"], "timeout_min": 5, "mem_gb": 0.25} | settings)
    return made


def reach(job, state):
    deadline = time.monotonic() + 90
    while not (seen := job.get_info(mode="force").get("State", "")).startswith(state):
        assert time.monotonic() < deadline, f"job {job.job_id} is {seen!r}, not {state}"
        time.sleep(0.2)


def cube(number):
    return number**3, submitit.JobEnvironment().job_id


def place():
    job = submitit.JobEnvironment()
    return job.global_rank, job.node, job.local_rank, job.num_tasks


def fail():
    raise ValueError("as planned")


class TwoRuns(submitit.helpers.Checkpointable):
    """Waits for the warning before its time limit, and finishes in its second run."""

    has_run = False

    def __call__(self):
        if not self.has_run:
            self.has_run = True
            print("first run", flush=True)
            time.sleep(120)
            raise RuntimeError("no warning came")
        print("second run", flush=True)
        return submitit.JobEnvironment().job_id, os.environ["SLURM_RESTART_COUNT"]


requeued = executor(timeout_min=1, slurm_signal_delay_s=40).submit(TwoRuns())

array = executor(slurm_array_parallelism=2).map_array(cube, [2, 3, 4])
assert [job.result() for job in array] == [(n**3, job.job_id) for n, job in zip([2, 3, 4], array, strict=True)]
for task in array:
    reach(task, "COMPLETED")
print("ok: array")

places = executor(nodes=2, tasks_per_node=2).submit(place).results()
assert places == [(0, 0, 0, 4), (1, 0, 1, 4), (2, 1, 0, 4), (3, 1, 1, 4)], places
print("ok: four tasks on two nodes")

failed = executor().submit(fail)
assert "as planned" in str(failed.exception()), failed.exception()
reach(failed, "FAILED")
print("ok: failure")

waiting = executor(slurm_additional_parameters={"begin": "now+1hour"}).submit(place)
reach(waiting, "PENDING")
waiting.cancel()
reach(waiting, "CANCELLED")
print("ok: cancellation")

assert requeued.result() == (requeued.job_id, "1"), requeued.result()
assert "first run" in requeued.stdout() and "second run" in requeued.stdout(), "a run's output was lost"
print("ok: checkpoint and requeue")
