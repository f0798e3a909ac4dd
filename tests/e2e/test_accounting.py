"""`gangway usage`, `efficiency`, `failures` and `audit`, sreport and seff, over real jobs."""

import csv
import io
import json
import re
from datetime import datetime
from pathlib import Path

import pytest

from conftest import eventually
from postgres import new_server

SHAPE = ("--nodes", 2, "--cpus", 4, "--mem", 4096, "--gpus", 2)
SITE = """
billing: {cpus: 1, memory: 0.5, gpu: 10, matlab: 3}
pools: [{name: matlab, count: 4}]
accounts:
  - {name: physics, budget: 100, budget_period: year}
  - {name: optics, parent: physics, members: ["*"]}
  - {name: arts, members: ["*"], budget: 50}
"""
FORMULA = '=HYPERLINK("x"),\nnext'


def report(cluster, command, *options, **more):
    return json.loads(cluster.out("gangway", command, "--json", *options, **more))


def run(cluster, script, *options):
    job = cluster.sbatch("-t", 60, "-o", "/dev/null", *options, "--wrap", script)
    cluster.run("gangway", "wait", job)
    return job


def usage_of(cluster, job):
    rows = report(cluster, "usage", "--in", "all", "--by", "job")["rows"]
    return next(row for row in rows if row["job"] == job)


def hours_of(cluster, job):
    (listed,) = report(cluster, "jobs", job)["jobs"]
    start, end = (datetime.fromisoformat(listed[key]) for key in ("started_at", "ended_at"))
    return (end - start).total_seconds() / 3600


@pytest.fixture(scope="module")
def site(make_module_cluster):
    return make_module_cluster(*SHAPE, config=SITE)


def test_usage_is_what_was_held_for_as_long_as_it_ran(site):
    job = run(site, "sleep 0.2", "-A", "optics", "-c", 2, "--mem", "2G", "--gpus", 1, "-L", "matlab:2")
    whole = run(site, "sleep 0.1", "-A", "arts", "--exclusive", "--mem", 100)
    hours, row = hours_of(site, job), usage_of(site, job)
    held = [row[key] for key in ("cpu_hours", "memory_gib_hours", "gpu_hours", "node_hours", "billed_hours")]
    assert held == pytest.approx([2 * hours, 2 * hours, hours, hours, (2 + 1 + 10 + 6) * hours])
    assert row["pool_hours"]["matlab"] == pytest.approx(2 * hours)
    assert usage_of(site, whole)["billed_hours"] == pytest.approx((4 + 2 + 20) * hours_of(site, whole))

    assert [row["account"] for row in report(site, "usage", "--since", "1d", "-A", "Physics")["rows"]] == ["optics"]
    assert report(site, "usage", "--until", "2020")["rows"] == []
    assert "no account 'optcs' now; did you mean 'optics'" in site.run("gangway", "usage", "-A", "optcs").stderr
    assert site.run("gangway", "usage", "-A", "root,Arts").stderr == ""
    table = site.out("gangway", "usage")
    assert "MATLAB-HOURS" in table and re.search(r"physics +year +100.00", table)
    (budget,) = report(site, "usage", "--budgets", "-A", "optics")["budgets"]
    assert budget["account"] == "physics" and 99 < budget["left_hours"] < 100


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_every_attempt_counts_while_it_runs_and_after_a_prune(make_cluster, kind, request):
    store = kind
    if kind == "postgres":
        server = new_server()
        store = server.__enter__().new_database("usage")
        request.addfinalizer(lambda: (cluster.down(), server.__exit__(None, None, None)))
    cluster = make_cluster(*SHAPE, "--store", store, config="keep_ended: 1s")

    def total():
        return report(cluster, "usage", "--in", "all", "--period", "hour")["total"]

    job = cluster.sbatch("--wrap", "sleep 600")
    so_far = eventually(lambda: total()["cpu_hours"])
    eventually(lambda: total()["cpu_hours"] > so_far)
    cluster.out("scontrol", "suspend", job)
    assert total() == total()
    cluster.out("scontrol", "resume", job)
    cluster.out("scontrol", "requeuehold", job)
    cluster.reach(job, "PENDING")
    first = total()
    cluster.out("scancel", job)
    retried = cluster.out("gangway", "submit", "--retries", 2, "--retry-delay", "0s", "--", "false")
    cluster.run("gangway", "wait", retried)
    before = total()
    assert (first["started"], before["started"]) == (1, 4) and before["cpu_hours"] > first["cpu_hours"]

    def is_pruned():
        cluster.out("gangway", "store", "prune", "--older-than", "1s")
        return not cluster.state(job) and not cluster.state(retried)

    eventually(is_pruned)
    assert total() == before
    cluster.out("gangway", "store", "backup", cluster.work / "backup")
    restored = make_cluster(start=False)
    restored.out("gangway", "store", "restore", cluster.work / "backup", restored.dir)
    restored.up(*SHAPE)
    assert report(restored, "usage", "--in", "all")["total"] == before


def test_csv_keeps_users_text_as_text(site):
    job = run(site, "exit 3", "-J", FORMULA)
    for command in ("failures", "efficiency"):
        (row,) = csv.DictReader(io.StringIO(site.out("gangway", command, "--csv", job)))
        assert row["name"] == "'" + FORMULA
        assert report(site, command, job)["rows"][0]["name"] == FORMULA
    rows = list(csv.DictReader(io.StringIO(site.out("gangway", "usage", "--csv", "--since", "1d", "--by", "job,day"))))
    total = report(site, "usage", "--since", "1d")["total"]
    assert sum(float(row["cpu_hours"]) for row in rows) == pytest.approx(total["cpu_hours"], abs=1e-7)


def test_a_suggested_request_is_smaller_and_is_taken(site):
    job = run(site, "sleep 0.3", "-c", 4, "--mem", "3G", "-J", "idle")
    (row,) = report(site, "efficiency", job)["rows"]
    assert row["suggested"] == "--cpus-per-task=1 --mem=100M --time=00:05:00" and row["cpu_efficiency"] < 0.25
    assert "--mem=100M" in site.out("gangway", "efficiency", job)
    again = site.out("gangway", "submit", "-o", "/dev/null", *row["suggested"].split(), "--", "sleep", 0.1)
    site.out("gangway", "wait", again)
    assert "The request fits." in site.out("gangway", "efficiency", again)

    array = run(site, "true", "-a", "1-5", "-J", "many")
    assert [row["jobs"] for row in report(site, "efficiency", "--me", "--name", "many")["rows"]] == [5]
    assert f"Array Job ID: {array}_2" in site.out("seff", f"{array}_2")
    lines = site.out("seff", job).splitlines()
    assert lines[3:6] == ["State: COMPLETED (exit code 0)", "Nodes: 1", "Cores per node: 4"]
    assert re.fullmatch(r"Memory Efficiency: \d+\.\d\d% of 3.00 GB", lines[-1])
    assert site.run("seff", 99999).stderr == "Job not found.\n"
    held = site.sbatch("--hold", "-t", 1, "--wrap", "true")
    assert "has not ended" in site.run("gangway", "efficiency", held).stderr


def test_failures_are_counted_by_cause_and_node(site):
    script = "case $SLURM_ARRAY_TASK_ID in 1|2) exit 7;; 3) kill -9 $$;; esac"
    array = run(site, script, "-a", "1-5", "-w", "n2", "-J", "mixed")
    found = report(site, "failures", "--name", "mixed", "--limit", 2)
    assert (found["failed"], found["ended"], len(found["rows"])) == (3, 5, 2)
    assert [(row["cause"], row["failed"]) for row in found["causes"]] == [("exit code 7", 2), ("signal 9", 1)]
    assert found["nodes"] == [{"node": "n2", "failed": 3, "ended": 5, "users": 1, "commonest_cause": "exit code 7"}]
    assert report(site, "failures", array, "--node", "n1")["failed"] == 0
    assert f"{array}_3" in site.out("gangway", "failures", array)


def test_the_audit_log_tells_who_did_what(site, other_user):
    job = site.sbatch("--hold", "-t", 1, "--wrap", "true", user=other_user)
    site.out("scontrol", "update", f"job={job}", "TimeLimit=5")
    site.out("scancel", "-u", other_user)
    site.out("scontrol", "update", "node=n[1-2]", "comment=checked")
    told = [(row["user"], row["action"]) for row in report(site, "audit", job)["rows"]]
    assert told == [("root", f"update job {job}: time limit"), (other_user, f"submit job {job}")]
    assert site.out("gangway", "audit", "--node", "n2", "--no-header").endswith("update node n[1-2]")
    own = report(site, "audit", "-u", f"root,{other_user}", user=other_user)
    assert own["own_only"] and {row["user"] for row in own["rows"]} == {other_user}
    page = report(site, "audit", "-n", 1)
    assert "cancel" in report(site, "audit", "-n", 1, "--cursor", page["cursor"])["rows"][0]["action"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("usage --since 2030-02-30", "--since: '2030-02-30' is not a date"),
        ("usage --by usr", "did you mean 'user'"),
        ("usage --since 2024-05-01 --until 2024-05-01", "use --in"),
        ("usage --user=", "--user: the value is empty"),
        ("efficiency 99999", "there is no job 99999"),
        ("audit --cursor x", "is not a cursor"),
    ],
)
def test_bad_input_is_named(site, words, said):
    done = site.run("gangway", *words.split())
    assert done.returncode == 1 and not done.stdout and said in done.stderr


def test_sreport_prints_what_slurm_printed(make_cluster):
    """Slurm 22.05 had run these three jobs on such a node, on the day before. A $ marks each line's end."""
    cluster = make_cluster(start=False)
    jobs = [("root", "optics", "cpu=4,gres/gpu=1,billing=4"), ("root", "arts", "cpu=1,billing=1")]
    jobs.append(("nobody", "optics", "cpu=2,billing=2"))
    times = "2024-05-30T03:00:00|2024-05-30T03:00:00|2024-05-30T05:00:30"
    lines = ["JobIDRaw|JobID|User|Account|State|Submit|Start|End|NodeList|AllocTRES|JobName"]
    for number, (user, account, held) in enumerate(jobs, 1):
        lines.append(f"{number}|{number}|{user}|{account}|COMPLETED|{times}|n1|{held},node=1|x")
    (cluster.work / "jobs").write_text("\n".join(lines) + "\n")
    (cluster.work / "slurm.conf").write_text("ClusterName=peer\nNodeName=n1\n")
    cluster.out("gangway", "import", "slurm", "slurm.conf", "--jobs=jobs", "--into", cluster.dir)
    tree = "[{name: physics}, {name: optics, parent: physics}, {name: arts}]"
    (cluster.dir / "gangway.yaml").write_text(f"cluster_name: peer\naccounts: {tree}\n")
    cluster.up("--nodes", 1, "--cpus", 8, "--mem", 16000, "--gpus", 2)

    recorded = Path(__file__).with_name("sreport.recorded").read_text().replace("2026-12-30", "2024-05-30")
    printed = ""
    for command in re.findall(r"^\$ (.*)", recorded, re.MULTILINE):
        words = command.split()
        day = ["start=2024-05-30", "end=2024-05-31"] if len(words) > 2 and "start=" not in command else []
        done = cluster.run(*words, *day)
        printed += f"$ {command}\n" + (done.stderr + done.stdout).replace("\n", "$\n") + f"rc {done.returncode}\n"
    assert printed == recorded
