"""Accounts, limits, reservations, preemption and `gangway why`, with real processes."""

import grp
import json
import pwd
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from conftest import eventually

SLEEP = ("--wrap", "exec sleep 600")
TIERS = "partitions: [{name: guests}, {name: owners, tier: 1}]\nkill_grace: 1s\n"


@pytest.fixture
def site(make_cluster):
    def make(config="", nodes=1):
        return make_cluster("--nodes", nodes, "--cpus", 4, "--mem", 8000, "--gpus", 1, config=config)

    return make


def running(cluster, *options, **more):
    job = cluster.sbatch(*options, *SLEEP, **more)
    cluster.reach(job, "RUNNING")
    return job


def waiting(cluster, reason, *options, **more):
    job = cluster.sbatch(*options, *SLEEP, **more)
    shown = ("squeue", "-hj", job, "-o", "%r")
    eventually(lambda: cluster.out(*shown).startswith(reason), f"job {job} waits for {reason}")
    return job


def refusal(cluster, *command, **options):
    done = cluster.run(*command, **options)
    assert done.returncode != 0, f"{command} succeeded"
    return done.stderr


def why(cluster, job):
    return json.loads(cluster.out("gangway", "why", job, "--json"))


def accounts(cluster):
    return {one["name"]: one for one in json.loads(cluster.out("gangway", "account", "--json"))["accounts"]}


def reserve(cluster, name, *settings):
    cluster.out("scontrol", "create", "reservation", f"ReservationName={name}", "Users=ada", *settings)


def test_what_commands_made_and_usage_survive_a_kill(site):
    cluster = site()
    cluster.out("gangway", "account", "add", "lab", "members=*", "weight=3", "limits.at_once=cpus=2,memory=4G")
    cluster.out("sacctmgr", "-i", "add", "qos", "high", "Priority=5", "UsageFactor=1000")
    reserve(cluster, "later", "StartTime=now+1day", "Duration=60", "Nodes=n1")
    assert cluster.finish(cluster.sbatch("-t", 1, "--qos", "high", "--wrap", "sleep 0.1")) == "COMPLETED"
    before = accounts(cluster)["lab"]
    assert before["limits"]["at_once"] == {"cpus": 2, "memory": 4 << 30}
    assert before["usage"]["spent_hours"] > 0

    cluster.kill("controller")
    cluster.up()
    after = accounts(cluster)["lab"]
    assert (after["weight"], after["limits"]) == (3, before["limits"])
    assert after["usage"]["spent_hours"] == before["usage"]["spent_hours"]
    assert cluster.out("sacctmgr", "-nP", "show", "qos", "high", "format=name,priority") == "high|5"
    assert cluster.out("sinfo", "-hT").split()[:2] == ["later", "INACTIVE"]
    cluster.down()
    audit = [row[0] for row in sqlite3.connect(cluster.dir / "state/store.db").execute("SELECT action FROM calls")]
    assert {"set account lab", "set priority class high", "set reservation later"} <= set(audit)


def test_edits_at_the_same_time_all_land(site):
    cluster = site()
    cluster.out("gangway", "account", "add", "lab")
    users = [f"user{i}" for i in range(12)]
    with ThreadPoolExecutor(len(users)) as pool:
        list(pool.map(lambda user: cluster.out("sacctmgr", "-i", "add", "user", user, "account=lab"), users))
    assert {member["name"] for member in accounts(cluster)["lab"]["members"]} == set(users)


def test_a_refused_edit_changes_nothing(site):
    cluster = site("accounts: [{name: physics, guarantee: {cpus: 2}}]")
    cluster.out("gangway", "account", "add", "optics", "parent=physics")
    before = accounts(cluster)
    for command, cause in [
        ("gangway account set physics weight=2", "gangway.yaml"),
        ("sacctmgr -i add user ada account=optics,physics", "gangway.yaml"),
        ("gangway account set optics weight=2 parent=optics", "below itself"),
        ("gangway account set optics guarantee=cpus=3", "above its own guarantee of 2 CPUs"),
        ("gangway account set optics wieght=2", "did you mean 'weight'?"),
        ("gangway account set optics priority_classes=gold", "'gold'"),
        ("gangway account set optcs weight=2", "did you mean 'optics'?"),
        ("sacctmgr -i modify account optics set fairshare=2 GrpWall=10", "does not support GrpWall"),
        ("sacctmgr modify account optics set fairshare=2", "Discarded"),
    ]:
        assert cause in refusal(cluster, *command.split())
    assert accounts(cluster) == before


def test_sacctmgr_maps_limits_both_ways(site):
    cluster = site()
    limits = "GrpTRES=cpu=8,mem=4G,gres/gpu=2 MaxJobs=3 MaxWall=90 GrpTRESMins=billing=600"
    cluster.out("sacctmgr", "add", "account", "Lab", *limits.split(), input="y\n")
    cluster.out("sacctmgr", "-i", "add", "user", "ada", "account=lab", "MaxSubmitJobs=7")
    cluster.out("sacctmgr", "-i", "modify", "account", "lab", "set", "GrpTRES=cpu=-1")
    lab = accounts(cluster)["lab"]
    assert lab["limits"]["at_once"] == {"memory": 4 << 30, "gpu": 2}
    assert (lab["each_user"]["running_jobs"], lab["limits"]["longest_job_seconds"]) == (3, 5400)
    assert lab["budget_hours"] == 10
    fields = "format=user,grptres,grptresmins,maxjobs,maxsubmit,maxwall"
    assert cluster.out("sacctmgr", "-nP", "show", "assoc", "account=lab", fields).splitlines() == [
        "|gres/gpu=2,mem=4G|billing=600|3||01:30:00",
        "ada|||3|7|01:30:00",
    ]


def test_limits_hold_jobs_under_slurms_names(site):
    cluster = site(
        """
        accounts:
          - {name: lab, members: "*", limits: {at_once: {cpus: 2}, longest_job: 1h}}
          - {name: poor, members: "*", budget: 1}
        priority_classes: [{name: one, each_user: {running_jobs: 1, unfinished_jobs: 2}}]
        """
    )
    running(cluster, "-A", "lab", "--qos", "one")
    wide = waiting(cluster, "AssocGrpCpuLimit", "-A", "lab", "-c", 2)
    waiting(cluster, "QOSMaxJobsPerUserLimit", "-A", "poor", "--qos", "one", "-t", 1)
    running(cluster, "-A", "poor", "-t", 40)
    waiting(cluster, "AssocGrpBillingMinutes", "-A", "poor", "-t", 40)
    limit = why(cluster, wide)["limit"]
    assert [limit[key] for key in ("name", "resource", "limit", "wanted")] == ["lab", "cpus", 2, 2]
    for options, words in [
        (("--qos", "one"), "Job violates accounting/QOS policy"),
        (("-A", "lab", "-t", 61), "Job violates accounting/QOS policy"),
        (("-A", "poor", "-t", 61), "Job violates accounting/QOS policy"),
        (("-A", "nope"), "Invalid account"),
        (("--qos", "nope"), "Invalid qos specification"),
    ]:
        assert words in refusal(cluster, "sbatch", *options, *SLEEP)


def test_a_bad_file_leaves_the_policy_and_a_good_one_frees_the_job(site):
    cluster = site("each_user: {running_jobs: 1}")
    running(cluster)
    job = waiting(cluster, "AssocMaxJobsLimit")
    (cluster.dir / "gangway.yaml").write_text("each_user: {running_jobs: 2}\naccounts:\n- {name: a, parent: a}\n")
    assert "site.yaml:3: account 'a' is below itself" in refusal(cluster, "scontrol", "reconfigure")
    assert why(cluster, job)["reason"] == "limit"
    (cluster.dir / "gangway.yaml").write_text("each_user: {running_jobs: 2}\n")
    cluster.out("scontrol", "reconfigure")
    cluster.reach(job, "RUNNING")


def test_a_group_grants_membership_and_coordination(site, other_user):
    group = grp.getgrgid(pwd.getpwnam(other_user).pw_gid).gr_name
    cluster = site(f'require_account: true\naccounts: [{{name: lab, coordinators: "@{group}"}}, {{name: other}}]')

    def as_user(*command):
        # Under another gid, so that only a look-up of the user's groups finds this one.
        return cluster.run("setpriv", f"--reuid={other_user}", "--regid=54321", "--clear-groups", *command)

    assert "Invalid account" in as_user("sbatch", *SLEEP).stderr
    assert as_user("gangway", "account", "add", "mine", "parent=other").returncode == 1
    assert as_user("sacctmgr", "-i", "add", "qos", "mine").returncode == 1
    assert as_user("gangway", "account", "add", "mine", "parent=lab", f"members=@{group}").returncode == 0
    job = running(cluster, user=other_user)
    assert cluster.out("squeue", "-hj", job, "-o", "%a") == "mine"
    assert as_user("sacctmgr", "-nPs", "list", "user", other_user, "format=account").stdout == "mine\n"
    assert "Invalid account" in as_user("sbatch", "-A", "other", *SLEEP).stderr


def test_a_reservation_keeps_its_nodes_and_shrinks_a_job_before_it(site):
    cluster = site(nodes=2)
    reserve(cluster, "repair", "StartTime=now", "Duration=60", "Nodes=n2", "Flags=MAINT")
    reserve(cluster, "course", "StartTime=now+30minutes", "Duration=60", "Nodes=n1")
    assert cluster.out("sinfo", "-hN", "-o", "%N %t").splitlines() == ["n1 idle", "n2 maint"]
    create = ("scontrol", "create", "res", "StartTime=now", "Duration=60", "Nodes=n1", "Users=grace")
    assert "overlaps with another reservation" in refusal(cluster, *create)

    long = waiting(cluster, "ReqNodeNotAvail", "-t", 45)
    assert why(cluster, long)["reason"] == "nodes_reserved"
    elastic = cluster.out("gangway", "submit", "--min-time", "10m", "--time", "2h", "--", "sleep", "600")
    cluster.reach(elastic, "RUNNING")
    assert 28 <= int(cluster.out("sacct", "-nPXj", elastic, "-o", "TimelimitRaw")) <= 30
    cluster.out("scontrol", "update", "ReservationName=course", "StartTime=now+2hours")
    cluster.reach(long, "RUNNING")


def test_pools_gpu_fractions_and_data_sets(site):
    cluster = site("pools: [{name: matlab, count: 2}]\nnodes: [{names: n2, data_sets: genome}]", nodes=2)
    assert "now, on n2" in cluster.out("gangway", "submit", "--dry-run", "--data", "genome", "--", "true")
    assert cluster.out("squeue", "-h") == ""
    running(cluster, "-w", "n1", "--gres=gpu:0.5", "-L", "matlab:2")
    assert "Total=2 Used=2 Free=0" in cluster.out("scontrol", "show", "licenses")
    second = waiting(cluster, "Licenses", "-w", "n1", "--gres=gpu:0.5", "-L", "matlab")
    cluster.out("scontrol", "update", f"JobId={second}", "Licenses=")
    cluster.reach(second, "RUNNING")
    assert "gres/gpu=0.5" in cluster.out("sacct", "-nPXj", second, "-o", "AllocTRES")
    waiting(cluster, "Resources", "-w", "n1", "--gres=gpu:0.25")


@pytest.mark.parametrize("action", ["requeue", "cancel"])
def test_a_victim_is_warned_and_its_record_says_who_displaced_it(site, action):
    cluster = site(TIERS + f"preemption: {{enabled: true, action: {action}, signal: USR1, grace: 1s}}")
    script = cluster.script("guest", "trap 'echo saved >checkpoint' USR1", "echo >up", "while :; do sleep 0.1; done")
    guest = cluster.sbatch("-c", 4, script)
    cluster.text_of("up")
    owner = running(cluster, "-p", "owners", "-c", 4)
    assert cluster.text_of("checkpoint") == "saved"
    record = cluster.out("sacct", "-DnPXj", guest, "-o", "State,SystemComment").splitlines()[0]
    assert record.startswith("PREEMPTED|")
    assert f"job {owner}" in record
    assert cluster.state(guest) == ("PENDING" if action == "requeue" else "PREEMPTED")


def test_a_suspended_victim_stops_and_goes_on_afterwards(site):
    cluster = site(TIERS + "preemption: {enabled: true, action: suspend}")
    guest = cluster.sbatch("-c", 4, "--wrap", "echo $$ >pid; exec sleep 600")
    status = Path(f"/proc/{cluster.text_of('pid')}/status")
    owner = running(cluster, "-p", "owners", "-c", 4)
    eventually(lambda: "(stopped)" in status.read_text(), "the guest has stopped")
    assert f"job {owner}" in why(cluster, guest)["message"]
    cluster.out("scancel", owner)
    eventually(lambda: "(stopped)" not in status.read_text(), "the guest goes on")
    assert cluster.state(guest) == "RUNNING"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("-t", 120), "TimeLimit="),
        (("-t", 5, "-c", 3), "CPUsPerTask=2"),
        (("-t", 5, "--mem", "6000"), "MinMemoryNode=4000"),
        (("-t", 5, "--exclusive"), "OverSubscribe=YES"),
        (("-t", 5, "--hold"), "release"),
        (("-t", 5, "--begin", "now+1day"), "StartTime=now"),
        (("-t", 120, "--array", "1-2"), "TimeLimit="),
    ],
)
def test_the_command_that_why_advises_starts_the_job(site, options, words):
    cluster = site()
    running(cluster, "-c", 2, "--mem", 4000, "-t", 40)
    waiting(cluster, "Resources", "-c", 4, "-t", 1)
    job = cluster.sbatch(*options, *SLEEP)
    eventually(lambda: why(cluster, job)["reason"] != "none", "it has been looked at")
    command = why(cluster, job)["advice"][0]["command"]
    assert words in command
    assert command in cluster.out("gangway", "why", job)
    cluster.out("sh", "-c", command)
    eventually(lambda: "RUNNING" in cluster.state(job), "it runs")


def test_estimates_and_priorities_are_shown(site):
    cluster = site("keep_ended: 0")
    first = running(cluster, "-c", 4, "-t", 30)
    second = waiting(cluster, "Resources", "-c", 4, "-t", 30)
    third = waiting(cluster, "Priority", "-c", 4, "-t", 30, "--nice=7")
    starts = cluster.out("squeue", "--start", "-h", "-o", "%S").split()
    assert "2" < starts[0] < starts[1] < "3"
    told = why(cluster, third)
    assert [job["id"] for job in told["ahead"]] == [second]
    assert "It should start in about 1 hour" in cluster.out("gangway", "why", third)
    priority, *parts, nice = map(int, cluster.out("sprio", "-hj" + third, "-o", "%Y %S %A %B %F %J %P %Q %N").split())
    assert (priority, nice) == (sum(parts) - 7, 7)

    cluster.out("scancel", first)
    cluster.finish(first)
    assert why(cluster, first)["reason"] == "cancelled"
    assert "there is no job 99" in refusal(cluster, "gangway", "why", 99)
