"""One user's share of a round: the jobs, and what each is expected to do."""

import os
import random
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

# A queue of the same depth in every round, so that rounds' memory can be compared.
MOST_QUEUED = 60
JOBS_BETWEEN_LOOKS = 30
# By weight, of submissions.
KINDS = {
    "plain": 400,
    "array": 120,
    "dependent": 120,
    "steps": 40,
    "held": 30,
    "cancelled": 30,
    "requeued": 20,
    "srun": 20,
    "overdue": 3,
}


class SoakError(Exception):
    pass


@dataclass
class Submission:
    name: str
    kind: str
    exit_code: int
    may_requeue: bool
    # Empty for srun, which does not print it.
    id: str = ""
    tasks: list[str] = field(default_factory=lambda: [""])
    after: str = ""


def run(*words: object, may_fail: bool = False) -> str:
    command = [str(word) for word in words]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, timeout=900)
    if done.returncode != 0 and not may_fail:
        raise SoakError(f"{' '.join(command)} exited {done.returncode}: {done.stderr.strip()}")
    return done.stdout.strip()


def script_of(job: Submission, work: str) -> str:
    mark = f"{job.name} _$SLURM_ARRAY_TASK_ID ${{SLURM_RESTART_COUNT:-0}}"
    return f"echo begin {mark} >>marks; {work}; echo end {mark} >>marks; exit {job.exit_code}"


def submit(job: Submission, chance: random.Random, earlier: Submission | None, most_tasks: int) -> None:
    options = [f"--job-name={job.name}", f"--mem={chance.choice([100, 500, 2000])}", f"-c{chance.choice([1, 1, 2])}"]
    work = "sleep 0.1" if chance.random() < 0.1 else ":"
    if job.kind == "srun":
        run("srun", *options, "sh", "-c", script_of(job, work), may_fail=True)
        return
    if job.kind == "overdue":
        # Slurm's limits are in whole minutes.
        words = ["gangway", "submit", "--name", job.name, "--time", "1s", "--mem", "100M", "--output", "/dev/null"]
        job.id = run(*words, "--", "sh", "-c", script_of(job, "sleep 600"))
        job.may_requeue = True
        return
    if job.kind == "array":
        count = min(chance.randint(2, 30), most_tasks)
        job.tasks = [str(index) for index in range(count)]
        options.append(f"--array=0-{count - 1}{chance.choice(['', '%4'])}")
    elif job.kind == "dependent" and earlier:
        job.after = earlier.name
        options.append(f"--dependency=afterany:{earlier.id}")
    elif job.kind == "steps":
        options.append(f"--nodes={chance.randint(1, 3)}")
        work = "srun true; srun -N1 -n1 true"
    elif job.kind == "held":
        options.append("--hold")
    elif job.kind == "cancelled":
        work = "sleep 600"
    elif job.kind == "requeued":
        work = "sleep 0.2"
    if not job.may_requeue:
        options.append("--no-requeue")
    job.id = run("sbatch", "--parsable", "--output=/dev/null", *options, "--wrap", script_of(job, work))
    if job.kind == "held":
        run("scontrol", "release", job.id)
    elif job.kind in ("cancelled", "requeued"):
        time.sleep(chance.uniform(0, 0.05))
        # It may be waiting still, or have been lost with its keeper.
        run(*(["scancel"] if job.kind == "cancelled" else ["scontrol", "requeue"]), job.id, may_fail=True)


def become(uid: int, work: Path) -> None:
    if uid != os.geteuid():
        os.setgroups([])
        os.setgid(uid)
        os.setuid(uid)
    os.chdir(work)


def submit_share(prefix: str, count: int) -> list[Submission]:
    """In a process that has become the user. Array tasks count as jobs."""
    chance = random.Random(prefix)
    jobs: list[Submission] = []
    earlier, since_look = None, 0
    while count > 0:
        while since_look >= JOBS_BETWEEN_LOOKS and run("squeue", "-hr", "--me", "-o", "+").count("+") > MOST_QUEUED:
            time.sleep(0.1)
        since_look %= JOBS_BETWEEN_LOOKS
        (kind,) = chance.choices(list(KINDS), list(KINDS.values()))
        job = Submission(f"{prefix}-{len(jobs)}", kind, chance.choice([0, 0, 0, 3]), chance.random() < 0.8)
        submit(job, chance, earlier, count)
        jobs.append(job)
        count -= len(job.tasks)
        since_look += len(job.tasks)
        if kind in ("plain", "array", "dependent"):
            earlier = job
    return jobs
