"""Mail and the site's hook, with programs that write down what they were given."""

import json
import re
import signal

import pytest

from conftest import eventually, is_alive

RECORDER = """#!/usr/bin/python3 -S
import json, os, sys
with open(sys.argv[0] + ".log", "a") as log:
    print(json.dumps({"words": sys.argv[1:], "input": sys.stdin.read(), "env": dict(os.environ)}), file=log)
"""
HANGER = '#!/bin/sh\nsleep 600 & echo $! >>"$0.pids"; wait\n'


def with_programs(make, **programs):
    cluster = make(start=False)
    lines = ["notifications:", "  mail_domain: example.org", f"  timeout: {programs.pop('timeout', '60s')}"]
    for key, text in programs.items():
        (cluster.work / key).write_text(text)
        (cluster.work / key).chmod(0o755)
        lines.append(f"  {key}: {cluster.work / key}")
    (cluster.work / "site.yaml").write_text("\n".join(lines))
    cluster.up("--nodes", 1, "--cpus", 8, "--mem", 1000, "--config", cluster.work / "site.yaml")
    return cluster


def calls(cluster, program):
    log = cluster.work / f"{program}.log"
    return [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []


def log_of(cluster):
    return (cluster.dir / "log/controller.log").read_text()


def all_mail(cluster):
    """One user's mail goes in order, so none is still to come once that of a last job is there."""
    last = cluster.sbatch("--mail-type=END", "--wrap", "true")
    eventually(lambda: any(call["env"]["SLURM_JOB_ID"] == last for call in calls(cluster, "mail_command")), seconds=90)
    return calls(cluster, "mail_command")


def subjects(cluster, job):
    cluster.run("gangway", "wait", job)
    own = [call for call in all_mail(cluster) if call["env"]["GANGWAY_JOB"].partition("_")[0] == job]
    return [re.sub(r"\d\d:\d\d:\d\d", "T", call["words"][1].partition(" Name=x ")[2]) for call in own]


@pytest.fixture(scope="module")
def site(make_module_cluster):
    return with_programs(make_module_cluster, mail_command=RECORDER)


@pytest.mark.parametrize(
    ("options", "script", "expected"),
    [
        ("--mail-type=ALL", "true", ["Began, Queued time T", "Ended, Run time T, COMPLETED, ExitCode 0"]),
        ("--mail-type=end,fail", "exit 3", ["Failed, Run time T, FAILED, ExitCode 3"]),
        ("--mail-type=END", "exit 3", ["Ended, Run time T, FAILED, ExitCode 3"]),
        ("--mail-type=FAIL", "true", []),
        ("--mail-user=ada", "false", []),
        ("--mail-type=ALL -a 1-20", "test $SLURM_ARRAY_TASK_ID != 4", ["Began", "Failed, Mixed"]),
        (
            "--mail-type=FAIL,ARRAY_TASKS -a 1-3",
            "test $SLURM_ARRAY_TASK_ID = 1",
            2 * ["Failed, Run time T, FAILED, ExitCode 1"],
        ),
    ],
)
def test_mail_comes_as_asked(site, options, script, expected):
    assert subjects(site, site.sbatch("-J", "x", *options.split(), "--wrap", script)) == expected


def test_mail_tells_of_a_limit_that_nears_and_is_reached(site):
    job = site.out(
        "gangway", "submit", "-J", "x", "-t", "8s", "--mail-type=time_limit_50,time_limit", "--", "sleep", 99
    )
    assert subjects(site, job) == ["Reached 50% of time limit, Run time T", "Reached time limit, Run time T"]


def test_pbs_mail_points(site):
    job = site.out("qsub", "-N", "x", "-m", "be", "-M", "a@b.org,grace", "-o", "/dev/null", "-j", "oe", input="true")
    number = job.partition(".")[0]
    assert [subject[:5] for subject in subjects(site, number)] == ["Began", "Began", "Ended", "Ended"]
    own = [call["words"][2] for call in all_mail(site) if call["env"]["GANGWAY_JOB"] == number]
    assert own == 2 * ["a@b.org", "grace@example.org"]


def test_users_text_stays_text(site):
    name = "a\r\nBcc: b@c\n~!touch x $(touch y)"
    done = site.run("sbatch", "-W", "-J", name, "--mail-type=END", "--mail-user=-oX,|id,/tmp/f,ada", "--wrap", "true")
    assert "no mail is sent to '-oX'" in done.stderr
    (call,) = [call for call in all_mail(site) if call["env"]["SLURM_JOB_ID"] == done.stdout.split()[-1]]
    assert (
        call["words"][::2] == ["-s", "ada@example.org"]
        and "Name=a??Bcc: b@c?~!touch x $(touch y) E" in call["words"][1]
    )
    assert not re.search(r"^(~|Bcc)", call["input"], re.MULTILINE) and "HOME" not in call["env"]


def test_a_site_with_no_mail_says_so(cluster):
    assert "notifications.mail_command" in cluster.run("sbatch", "--mail-type=END", "--wrap", "true").stderr
    assert cluster.run("sbatch", "--mail-type=NONE", "--wrap", "true").stderr == ""


def test_the_hook_hears_of_each_attempt_once_across_a_restart(make_cluster):
    cluster = with_programs(make_cluster, hook=RECORDER)

    def events(count):
        eventually(lambda: len(calls(cluster, "hook")) >= count, seconds=90)
        return [" ".join(call["words"]) for call in calls(cluster, "hook")]

    cluster.run("gangway", "submit", "-W", "--retries", 1, "--retry-delay", "0s", "--", "sh", "-c", "exit 4")
    cluster.sbatch("--wrap", "until test -e go; do sleep 0.05; done")
    events(5)
    cluster.kill("controller", signal.SIGTERM)
    (cluster.work / "go").touch()
    cluster.up()
    assert events(6) == ["begin 1", "requeue 1", "begin 1", "fail 1", "begin 2", "end 2"]
    facts = calls(cluster, "hook")[3]["env"]
    assert [facts[f"GANGWAY_JOB_{name}"] for name in ("STATE", "EXIT_CODE", "ATTEMPT", "NODES")] == [
        "failed",
        "4",
        "1",
        "n1",
    ]


def test_a_hook_that_hangs_holds_up_neither_jobs_nor_a_stop(make_cluster):
    cluster = with_programs(make_cluster, hook=HANGER, timeout="1h")
    cluster.out("sbatch", "-W", "-a", "1-5", "--wrap", "true")
    child = int(cluster.text_of("hook.pids"))
    cluster.kill("controller", signal.SIGTERM)
    eventually(lambda: not is_alive(child))
    assert "stops with 10 notices unsent to the hook" in log_of(cluster)


def test_a_hook_is_killed_at_its_timeout(make_cluster):
    cluster = with_programs(make_cluster, hook=HANGER, timeout="1s")
    cluster.sbatch("--wrap", "true")
    eventually(lambda: log_of(cluster).count("the hook for job 1 failed: it was killed after 1 second") == 2)


def test_a_hook_inherits_no_ignored_signal(make_cluster):
    cluster = with_programs(make_cluster, hook="#!/bin/sh\nkill -PIPE $$\n")
    cluster.sbatch("--wrap", "true")
    eventually(lambda: "the hook for job 1 failed: signal 13" in log_of(cluster))
