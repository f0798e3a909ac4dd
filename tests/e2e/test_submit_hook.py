"""The site's program that amends or refuses jobs."""

import json
import os
import signal

import pytest

from api_client import Api
from conftest import ROOT, eventually, is_alive

EXAMPLE = ROOT / "examples/submit-hook/site-rules.py"
PARTITIONS = "partitions: [{name: batch, default: true}, {name: gpu, max_time: 1h}, {name: closed, users: [daemon]}]\n"
HELD = ("-H", "--wrap", "true")
# It does what a job's comment or name says, and notes each question.
PUPPET = """#!/usr/bin/python3
import json, os, sys, time
os.chdir(os.path.dirname(__file__))
for line in sys.stdin:
    question = json.loads(line)
    with open("questions", "a") as log:
        print(json.dumps(question | {"pid": os.getpid(), "environment": dict(os.environ)}), file=log)
    job, answer = question["job"], {"id": question["id"]}
    name = job["name"]
    if name == "crash":
        sys.exit("it broke")
    if name == "babble":
        print("debugging")
    if name == "flood":
        sys.stderr.write("chatter\\n" * 100_000)
    while name == "wait" and not os.path.exists("go"):
        time.sleep(0.01)
    if os.path.exists("closed") or name == "bad" or (job["nice"] and job["account"]):
        answer["refuse"] = "not today"
    if (job["comment"] or "").startswith("{"):
        answer |= json.loads(job["comment"])
    print(json.dumps(answer))
"""


class Site:
    def __init__(self, cluster):
        self.cluster, self.folder = cluster, cluster.work
        self.puppet = cluster.work / "puppet"
        self.write_puppet(PUPPET)

    def write_puppet(self, text, mode=0o755):
        """Not in place, which fails while the controller is starting the last one."""
        draft = self.puppet.with_suffix(".new")
        draft.write_text(text)
        draft.chmod(mode)
        draft.replace(self.puppet)

    def use(self, program, **keys):
        hook = json.dumps({"program": str(program), "timeout": "60s"} | keys) if program else "{}"
        (self.cluster.dir / "gangway.yaml").write_text(f"{PARTITIONS}submit_hook: {hook}\n")
        self.cluster.out("scontrol", "reconfigure")

    def questions(self):
        path = self.folder / "questions"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def shown(self, job, fields):
        return self.cluster.out("squeue", "-hj", job, "-o", fields)

    def check(self):
        checks = json.loads(self.cluster.run("gangway", "doctor", "--json").stdout)["checks"]
        return next(f"{check['verdict']}: {check['text']}" for check in checks if check["topic"] == "submit hook")


@pytest.fixture(scope="module")
def shared(make_module_cluster):
    return make_module_cluster("--nodes", 1, "--cpus", 8, "--mem", 8000, "--gpus", 2, "--http", "127.0.0.1:0")


@pytest.fixture
def cluster(shared, request):
    yield shared.in_new_directory(request.node.name)
    shared.out("scancel", "-p", "batch,gpu,closed")


@pytest.fixture
def site(cluster):
    made = Site(cluster)
    made.use(made.puppet)
    return made


def saying(**answer):
    return "--comment=" + json.dumps(answer)


def test_the_example_requires_an_account_routes_gpus_and_caps_interactive_time(site, cluster, other_user):
    site.use(EXAMPLE)
    refused = cluster.run("sbatch", *HELD)
    assert (refused.returncode, refused.stderr) == (
        1,
        "sbatch: error: Batch job submission failed: name the account to charge, with --account or qsub -A\n",
    )
    plain, gpu = (cluster.sbatch("-A", "lab", *more, *HELD, user=other_user) for more in ([], ["-G1"]))
    assert (site.shown(plain, "%P %l"), site.shown(gpu, "%P")) == ("batch UNLIMITED", "gpu")
    assert site.shown(cluster.out("qsub", "-h", "-A", "lab", "-l", "ngpus=1", input=":").split(".")[0], "%P") == "gpu"
    moved = cluster.run("scontrol", "update", f"JobId={plain}", "Partition=gpu", user=other_user)
    assert moved.returncode == 1 and "only for jobs that ask for a GPU" in moved.stderr
    let_in = cluster.sbatch("-A", "lab", "-t", "5", *HELD, user=other_user)
    cluster.out("scontrol", "update", f"JobId={let_in}", "Partition=gpu")
    cluster.out("scontrol", "update", f"JobId={let_in}", "Name=mine", user=other_user)

    limit = "squeue -hj $SLURM_JOB_ID -o %l"
    script = f"{limit}; scontrol update JobId=$SLURM_JOB_ID TimeLimit=30:00:00 Name=x; {limit}"
    session = cluster.run("salloc", "-Q", "-A", "lab", "-t", "2-0", "sh", "-c", script, user=other_user)
    assert session.stdout.split() == ["8:00:00", "8:00:00"]
    assert session.stderr.startswith("salloc: interactive jobs may run for 8 hours, so that is this one's limit\n")
    assert cluster.out("srun", "-A", "lab", "-t", "5", "sh", "-c", limit) == "5:00"
    assert cluster.out("srun", "-A", "lab", "-G1", "sh", "-c", limit, user=other_user) == "30:00"
    assert cluster.out("gangway", "map", "-A", "lab", f"{limit}; :", ":::", "1") == "UNLIMITED"


def test_every_edge_passes_the_hook(site, cluster):
    api = Api(cluster)
    job, failed = cluster.sbatch(*HELD), cluster.sbatch("--wrap", "false")
    assert cluster.finish(failed) == "FAILED"
    (site.folder / "closed").touch()
    for command in (
        ["sbatch", *HELD],
        ["sbatch", "--test-only", *HELD],
        ["srun", "true"],
        ["salloc", "true"],
        ["qsub", "--", "/bin/true"],
        ["gangway", "submit", "true"],
        ["gangway", "shell"],
        ["gangway", "map", "echo", ":::", "1"],
        ["gangway", "retry", failed],
        ["scontrol", "update", f"JobId={job}", "TimeLimit=5"],
        ["qalter", "-l", "walltime=5:00", job],
        ["qmove", "gpu", job],
    ):
        done = cluster.run(*command)
        assert done.returncode != 0 and "not today" in done.stderr, (command, done.stderr)
    for method, target, body in (
        ("POST", "/jobs", {"command": ["true"]}),
        ("POST", "/jobs", {"command": ["true"], "dry_run": True}),
        ("POST", "/batches", {"jobs": [{"command": ["true"]}]}),
        ("POST", f"/jobs/{failed}/retry", None),
        ("PATCH", f"/jobs/{job}", {"time": "5m"}),
    ):
        problem = api.call(method, target, body, status=422)
        assert problem["code"] == "site_rule" and problem["detail"].endswith("not today")
    assert cluster.out("squeue", "-h", "-o", "%i %l %P") == f"{job} UNLIMITED batch"
    assert "gangway_submit_hook_refusals_total 0" not in api.get("/metrics")


def test_it_gets_the_jobs_facts_and_nothing_of_the_environment(site, cluster):
    secret = {"KEY": "hunter2"}
    options = [
        "-J",
        b"a\ncaf\xe9".decode(errors="surrogateescape"),
        "-n2",
        "-c2",
        "-G1",
        "--mem=1G",
        "-t",
        "5",
        "-a",
        "1-9%3",
    ]
    cluster.sbatch(*options, "-H", "--export=ALL,OTHER=hunter2", "--wrap", "echo hunter2", env=secret)
    cluster.out("qsub", "-h", "-V", "-v", "OTHER=hunter2", "--", "/bin/echo", "hunter2", env=secret)
    assert "hunter2" not in (site.folder / "questions").read_text()
    first, second = site.questions()
    assert first["pid"] == second["pid"]
    assert set(first["environment"]) == {"PATH", "LANG", "GANGWAY_SOCKET", "PYTHONUNBUFFERED"}
    assert (first["event"], first["before"], first["caller"]["uid"]) == ("submit", None, os.geteuid())
    facts = {"name": "a\ncaf\ufffd", "cpus": 4, "tasks": 2, "gpus": 1, "memory_bytes": 2**30, "time_limit_seconds": 300}
    assert first["job"].items() >= (facts | {"array_tasks": 9, "array_throttle": 3, "held": True}).items()
    assert second["job"]["dialect"] == "pbs"
    page = (ROOT / "docs/submit-hook.md").read_text()
    assert [name for name in [*first["job"], *first["caller"]] if f"`{name}`" not in page] == []


def test_an_amendment_is_applied_and_checked_with_the_callers_rights(site, cluster, other_user):
    wanted = {"name": "new", "comment": "seen", "partitions": ["gpu"], "time_limit_seconds": 600, "account": "lab"}
    wanted |= {"priority_class": "low", "exclusive": True, "held": True, "may_requeue": False}
    done = cluster.run("sbatch", "--parsable", saying(set=wanted, notice="one\n\x1b[2Jtwo"), "--wrap", "true")
    assert done.stderr == "sbatch: one\nsbatch:  [2Jtwo\n"
    job = done.stdout.strip()
    assert site.shown(job, "%j %k %P %l %a %q %h %r") == "new seen gpu 10:00 lab low NO JobHeldUser"
    assert "Requeue=0" in cluster.out("scontrol", "show", "job", job)

    for amendment, words in (
        ({"partitions": ["none"]}, "nvalid partition"),
        ({"partitions": ["closed"]}, "not permitted to use this partition"),
        ({"nice": -5}, "permission denied"),
        ({"constraint": "(("}, "feature specification"),
    ):
        assert words in cluster.run("sbatch", saying(set=amendment), *HELD, user=other_user).stderr
    asked = len(site.questions())
    assert cluster.run("scontrol", "update", f"JobId={job}", "Name=mine", user=other_user).returncode == 1
    assert len(site.questions()) == asked


def test_an_update_is_amended_for_waiting_and_running_tasks_alike(site, cluster):
    rule = saying(set={"time_limit_seconds": 600, "nice": 7})
    array = cluster.sbatch("-a", "1-500%2", "-o", "/dev/null", "-t", "60", "--wrap", "sleep 600")
    eventually(lambda: cluster.out("squeue", "-hj", array, "-t", "R").count("\n") == 1)
    cluster.out("scontrol", "update", f"JobId={array}", "TimeLimit=+5", rule[2:])
    assert sorted(site.shown(array, "%t %l %y").splitlines()) == ["PD 10:00 7", "R 10:00 0", "R 10:00 0"]
    updates = [one for one in site.questions() if one["event"] == "update"]
    assert sorted(one["job"]["state"] for one in updates) == ["pending", "running"]
    assert {(one["before"]["time_limit_seconds"], one["job"]["time_limit_seconds"]) for one in updates} == {
        (3600, 3900)
    }


def test_two_updates_at_once_do_not_add_up_to_what_is_refused(site, cluster, other_user):
    job = cluster.sbatch(*HELD, user=other_user)
    update = ("scontrol", "update", f"JobId={job}")
    first = cluster.start(*update, "Name=wait", "Nice=5")
    eventually(lambda: len(site.questions()) == 2)
    second = cluster.start(*update, "Account=lab", user=other_user)
    # It has reached the controller once an impatient command that came after it has been told to wait.
    assert "yet to answer" in cluster.run("sbatch", *HELD, env={"GANGWAY_CONNECT_TIMEOUT": "0"}).stderr
    (site.folder / "go").touch()
    assert first.communicate(timeout=60)[1] == ""
    assert "not today" in second.communicate(timeout=60)[1]
    assert cluster.out("squeue", "-h", "-o", "%y %a") == "5 (null)"


def test_a_batch_is_judged_job_by_job_and_a_key_repeats_only_what_was_accepted(site, cluster):
    api = Api(cluster)
    comment = json.dumps({"set": {"partitions": ["gpu"]}, "notice": "moved"})
    batch = {"defaults": {"command": ["true"], "hold": True}, "jobs": [{}, {"comment": comment}] * 300}
    key = {"Idempotency-Key": "batch"}
    for _ in range(2):
        problem = api.post("/batches", batch | {"jobs": [{}, {"name": "bad"}]}, status=422, headers=key)
        assert problem["detail"] == "jobs[1]: not today"
    answer = api.post("/batches", batch, headers=key)
    assert answer["notices"] == ["moved"]
    assert cluster.out("squeue", "-h", "-S", "i", "-o", "%P").split() == ["batch", "gpu"] * 300
    (site.folder / "closed").touch()
    assert api.post("/batches", batch, headers=key) == answer


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-J", "crash"], "it has ended with exit code 1: it broke"),
        (["-J", "babble"], "it has printed 'debugging', which is not a JSON object"),
        ([saying(id=0)], "lacks the id"),
        ([saying(reject="no")], "its answer has 'reject'"),
        ([saying(refuse=True)], "its answer has true for refuse"),
        ([saying(set={"partition": "gpu"})], "its answer sets 'partition'"),
        ([saying(set={"time_limit_seconds": "1h"})], 'its answer has "1h" for time_limit_seconds'),
    ],
)
def test_a_failure_refuses_that_job_alone_and_doctor_says_why(site, cluster, options, cause):
    assert "the site's submit hook has failed" in cluster.run("sbatch", *options, *HELD).stderr
    assert site.check().startswith("failed") and cause in site.check()
    cluster.sbatch(*HELD)
    assert site.check().startswith("ok")


def test_a_flood_on_standard_error_is_cut_short(site, cluster):
    cluster.sbatch("-J", "flood", *HELD)
    log = cluster.dir / "log/controller.log"
    eventually(lambda: "the rest are left out" in log.read_text())
    assert 10_000 <= log.read_text().count("chatter") < 50_000


@pytest.mark.parametrize(
    ("spoil", "mode", "advice"),
    [
        (lambda text: text.replace("\n", "\r\n"), 0o755, "Windows line end"),
        (lambda text: "\ufeff" + text, 0o755, "byte order mark"),
        (lambda text: text, 0o644, "chmod +x"),
    ],
)
def test_a_program_that_cannot_start_is_told_why(site, cluster, spoil, mode, advice):
    site.write_puppet(spoil(PUPPET), mode)
    site.use(site.puppet)
    eventually(lambda: advice in site.check())


def test_one_that_never_reads_or_prints_for_ever_costs_only_its_timeout(site, cluster):
    for body in ("exec sleep 600", "exec cat /dev/zero", "cat >/dev/null"):
        site.write_puppet(f"#!/bin/sh\n{body}\n")
        site.use(site.puppet, timeout="1s")
        assert "the site's submit hook has failed" in cluster.run("sbatch", *HELD).stderr
    assert "answer each line as it comes" in site.check()


def test_a_hook_that_hangs_is_replaced_and_others_go_to_the_next(site, cluster):
    site.use(site.puppet, timeout="5s", when_it_fails="accept")
    stuck = cluster.start("sbatch", "-J", "wait", *HELD)
    [question] = eventually(site.questions)
    behind = cluster.sbatch(saying(set={"name": "amended"}), *HELD)
    assert site.shown(behind, "%j") == "amended"
    assert stuck.communicate(timeout=60)[0].startswith("Submitted")
    assert not is_alive(question["pid"])
    assert [one["job"]["name"] for one in site.questions()].count("wait") == 1


def test_one_users_failures_are_backed_off_and_others_go_on(site, cluster, other_user):
    def is_asked_about_crash():
        before = len(site.questions())
        assert cluster.run("sbatch", "-J", "crash", *HELD, user=other_user).returncode == 1
        return len(site.questions()) > before

    eventually(lambda: not is_asked_about_crash(), "the hook is spared")
    cluster.sbatch(*HELD)
    eventually(lambda: cluster.run("sbatch", *HELD, user=other_user).returncode == 0, "the pause is over")


def test_it_follows_reloads_and_outlives_being_killed(site, cluster):
    cluster.sbatch(*HELD)
    pid = site.questions()[-1]["pid"]
    os.kill(pid, signal.SIGKILL)
    cluster.sbatch(*HELD)
    waiting = cluster.start("sbatch", "-J", "wait", *HELD)
    eventually(lambda: site.questions()[-1]["job"]["name"] == "wait")
    assert len(cluster.out("squeue", "-h").splitlines()) == 2
    site.use(EXAMPLE)
    assert "name the account" in waiting.communicate(timeout=60)[1]
    assert not is_alive(site.questions()[-1]["pid"])

    site.use(site.folder / "missing")
    assert "cannot run" in eventually(lambda: "failed" in site.check() and site.check())
    assert Api(cluster).post("/jobs", {"command": ["true"]}, status=503)["code"] == "unavailable"
    site.use(None)
    cluster.sbatch(*HELD)


def test_a_hook_is_tried_on_jobs_before_it_is_switched_on(site, cluster):
    site.use(None)
    jobs = [cluster.sbatch(*options, *HELD) for options in (["-A", "lab"], ["-A", "lab", "-G1"], ["-J", "crash"])]
    rows = cluster.out("gangway", "try-hook", EXAMPLE, *jobs).splitlines()
    assert [row.split(maxsplit=2)[2].split(maxsplit=1) for row in rows[1:]] == [
        ["accepted"],
        ["amended", '{"partitions":["gpu"]}'],
        ["refused", "name the account to charge, with --account or qsub -A"],
    ]
    assert len(cluster.out("gangway", "try-hook", EXAMPLE).splitlines()) >= len(rows)
    assert json.loads(cluster.out("gangway", "try-hook", "--questions", jobs[1]))["job"]["gpus"] == 1
    broken = cluster.run("gangway", "try-hook", "./puppet", *jobs)
    assert broken.returncode == 1 and f"job {jobs[2]}: it has ended with exit code 1: it broke" in broken.stderr
    assert site.shown(jobs[1], "%P") == "batch"
