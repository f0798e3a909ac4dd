#!/usr/bin/python3
"""A submit hook with three common rules. Copy it, and change the constants and RULES; see docs/submit-hook.md."""

import json
import sys
from typing import Any

Json = dict[str, Any]

GPU_PARTITION = "gpu"
MOST_INTERACTIVE_HOURS = 8
# For a session that names no time. It replaces the partition's default, so keep it within every max_time.
USUAL_INTERACTIVE_MINUTES = 30


def require_account(question: Json, answer: Json) -> None:
    # A job from before this rule may still be changed.
    was_without = question["before"] is not None and question["before"]["account"] is None
    if question["job"]["account"] is None and not was_without:
        answer["refuse"] = "name the account to charge, with --account or qsub -A"


def route_gpu_jobs(question: Json, answer: Json) -> None:
    job, before = question["job"], question["before"]
    # A job that an operator has let in may still be changed.
    was_let_in = before is not None and before["gpus"] == 0 and GPU_PARTITION in before["partitions"]
    if job["gpus"] > 0 and not job["partitions"]:
        answer["set"]["partitions"] = [GPU_PARTITION]
    elif job["gpus"] == 0 and GPU_PARTITION in job["partitions"] and not (question["caller"]["operator"] or was_let_in):
        answer["refuse"] = f"partition {GPU_PARTITION} is only for jobs that ask for a GPU"


def cap_interactive_time(question: Json, answer: Json) -> None:
    job, before = question["job"], question["before"]
    asked, most = job["time_limit_seconds"], MOST_INTERACTIVE_HOURS * 3600
    # An operator may give a session more, and it keeps that.
    is_granted = before is not None and (question["caller"]["operator"] or asked == before["time_limit_seconds"])
    if not job["interactive"] or job["map"] or is_granted or (asked is not None and asked <= most):
        return
    if asked is None and not job["unlimited_time"]:
        answer["set"]["time_limit_seconds"] = USUAL_INTERACTIVE_MINUTES * 60
    else:
        answer["set"]["time_limit_seconds"] = most
        answer["notice"] = f"interactive jobs may run for {MOST_INTERACTIVE_HOURS} hours, so that is this one's limit"


RULES = [require_account, route_gpu_jobs, cap_interactive_time]

for line in sys.stdin:
    question = json.loads(line)
    answer: Json = {"id": question["id"], "set": {}}
    for rule in RULES:
        rule(question, answer)
    print(json.dumps(answer), flush=True)
