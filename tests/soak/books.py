"""Holds a round's submissions against the history, and against the marks that the jobs themselves wrote."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from jobs import SoakError, Submission, run

IDS_PER_CALL = 5000


@dataclass
class Attempt:
    label: str
    state: str
    exit_code: str
    nodes: str


def read_history(first_id: int, last_id: int) -> dict[tuple[str, str], list[Attempt]]:
    """By name and array index, oldest first."""
    history = defaultdict(list)
    seen = set()
    # By id, since sacct otherwise leaves out jobs that were never eligible.
    for first in range(first_id, last_id + 1, IDS_PER_CALL):
        ids = ",".join(map(str, range(first, min(first + IDS_PER_CALL, last_id + 1))))
        rows = run("sacct", "-nPXD", "-a", "-j", ids, "-o", "JobIDRaw,JobID,JobName,State,ExitCode,NodeList")
        fields = [row.split("|") for row in rows.splitlines()]
        for raw, label, name, state, code, nodes in fields:
            # An array's number brings all its tasks.
            if raw not in seen:
                history[name, label.partition("_")[2]].append(Attempt(label, state.split()[0], code, nodes))
        seen.update(row[0] for row in fields)
    return history


def faults_of_task(job: Submission, attempts: list[Attempt], marks: list[tuple[str, int]], lost_nodes: set[str]):
    """`marks` are ("begin" or "end", restart count), in the order in which they were written."""
    *earlier, last = attempts
    if job.id and any(attempt.label.partition("_")[0] != job.id for attempt in attempts):
        yield f"it was acknowledged as job {job.id}"
    if len(set(marks)) < len(marks):
        yield "an attempt ran twice"
    begun = [restarts for what, restarts in marks if what == "begin"]
    if len(begun) > (len(attempts) if job.may_requeue else 1):
        yield "it ran more often than it should have"

    def may_be_lost(attempt: Attempt) -> bool:
        return bool(lost_nodes.intersection(run("scontrol", "show", "hostnames", attempt.nodes).split()))

    if any(attempt.state == "NODE_FAIL" and not may_be_lost(attempt) for attempt in attempts):
        yield "it was given up though its keepers lived"
    if sum(attempt.state != "NODE_FAIL" for attempt in earlier) > (job.kind == "requeued"):
        yield "it was requeued unasked"
    if last.state == "NODE_FAIL" and (not job.may_requeue or job.kind == "srun"):
        return
    if job.kind == "srun" and last.state == "CANCELLED" and may_be_lost(last):
        return
    ran_out = ("FAILED" if job.exit_code else "COMPLETED", f"{job.exit_code}:0")
    state, code = {"cancelled": ("CANCELLED", None), "overdue": ("TIMEOUT", None)}.get(job.kind, ran_out)
    if last.state != state or code not in (None, last.exit_code):
        yield f"it should be {state}"
    elif code and (not begun or ("end", max(begun)) not in marks):
        yield "it never ran to its end"


def check_round(jobs: list[Submission], ids: range, mark_lines: list[str], lost_nodes: set[str]) -> Counter[str]:
    """Returns how many attempts ended in each state."""
    history = read_history(ids.start, ids.stop - 1)
    marks = defaultdict(list)
    first_line, last_line = {}, {}
    for place, line in enumerate(mark_lines):
        what, name, task, restarts = line.split()
        marks[name, task[1:]].append((what, int(restarts)))
        first_line.setdefault(name, place)
        last_line[name] = place

    states = Counter(attempt.state for attempts in history.values() for attempt in attempts)
    faults = []
    for job in jobs:
        if job.after and first_line.get(job.name, len(mark_lines)) < last_line.get(job.after, 0):
            faults.append(f"{job}: it began before the job that it depends on had ended")
        for task in job.tasks:
            attempts, own = history.pop((job.name, task), []), marks.pop((job.name, task), [])
            found = faults_of_task(job, attempts, own, lost_nodes) if attempts else ["it is lost"]
            faults += [f"{job.kind} job {job.name} {task}: {fault}; it has {attempts} and {own}" for fault in found]
    faults += [f"nobody submitted {name} {task}" for name, task in [*history, *marks]]
    if faults:
        raise SoakError("\n".join(faults[:20]))
    return states
