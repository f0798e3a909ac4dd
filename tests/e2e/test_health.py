"""Nodes that look after themselves: health checks, hooks, retries and rolling reboots."""

import itertools
import json
import os
import subprocess
import time

import pytest

from conftest import eventually

UNTIL_GO = "until [ -e go ]; do sleep 0.05; done"
HOOKS = "hooks: {prolog: {work}/prolog, epilog: {work}/epilog}"


@pytest.fixture
def site(make_cluster):
    """site(config, check="...") has three nodes; `{work}` in the texts is the working directory."""

    def make(config, **scripts):
        cluster = make_cluster(start=False)
        for name, text in scripts.items():
            cluster.script(name, f"cd {cluster.work}", text)
        (cluster.work / "site.yaml").write_text(config.replace("{work}", str(cluster.work)))
        cluster.up("--nodes", 3, "--cpus", 2, "--mem", 2000, "--gpus", 2, "--config", cluster.work / "site.yaml")
        return cluster

    return make


def node(cluster, name):
    return json.loads(cluster.out("gangway", "nodes", "--json", name))["nodes"][0]


def reach(cluster, name, state):
    return eventually(lambda: (seen := node(cluster, name))["state"] == state and seen, f"{name} is {state}")


ILL_IF_MARKED = 'if [ -e "ill.$SLURMD_NODENAME" ]; then echo checking; echo "fan 2 has stopped" >&2; exit 1; fi'


def test_a_check_at_intervals_drains_a_node_and_returns_it(site):
    cluster = site("health: {script: {work}/check, interval: 1s}", check=ILL_IF_MARKED)
    (cluster.work / "ill.n2").touch()
    assert reach(cluster, "n2", "drained")["reason"] == "Health check failed: fan 2 has stopped"
    assert "fan 2" in cluster.out("sinfo", "-R", "-o", "%E")
    cluster.kill("controller")
    cluster.up()
    assert node(cluster, "n2")["state"] == "drained"
    (cluster.work / "ill.n2").unlink()
    assert reach(cluster, "n2", "idle")["reason"] is None


def test_a_check_that_passes_does_not_lift_an_operators_drain(site):
    cluster = site(
        "health: {script: {work}/check, interval: 1s}", check=f"echo >>checks.$SLURMD_NODENAME; {ILL_IF_MARKED}"
    )
    (cluster.work / "ill.n1").touch()
    reach(cluster, "n1", "drained")
    cluster.out("gangway", "node", "drain", "n1", "--reason", "new fan on order")
    (cluster.work / "ill.n1").unlink()
    (cluster.work / "checks.n1").unlink()
    eventually(lambda: cluster.text_of("checks.n1"), "it has been checked twice")
    assert (node(cluster, "n1")["state"], node(cluster, "n1")["reason"]) == ("drained", "new fan on order")


@pytest.mark.parametrize("launch", ["sbatch", "srun", "salloc"])
def test_a_job_goes_elsewhere_unharmed_when_one_of_its_nodes_fails_the_check(site, launch):
    cluster = site(
        "health: {script: {work}/check, interval: 1h}\n" + HOOKS,
        prolog="mkdir made.$SLURMD_NODENAME",
        epilog="rmdir made.$SLURMD_NODENAME",
        check=f"{ILL_IF_MARKED}; touch well.$SLURMD_NODENAME",
    )
    eventually((cluster.work / "well.n2").exists, "the first check is over")
    (cluster.work / "ill.n2").touch()
    record = "echo $SLURM_JOB_NODELIST ${SLURM_RESTART_COUNT-none} >>runs"
    command = ["--wait", "--no-requeue", "--wrap", record] if launch == "sbatch" else ["sh", "-c", record]
    cluster.out(launch, "-N2", *command)
    assert cluster.text_of("runs").splitlines() == ["n[1,3] none"] * (2 if launch == "srun" else 1)
    assert cluster.finish("1") == "COMPLETED"
    assert node(cluster, "n2")["reason"] == "Health check failed: fan 2 has stopped"
    assert "fan 2 has stopped" in cluster.out("sacct", "-nPXD", "-j", 1, "-o", "SystemComment")


def test_a_check_that_hangs_or_is_missing_and_a_disk_that_is_gone_are_named(site):
    cluster = site(
        "health: {script: {work}/check, timeout: 1s, interval: 1s, disks: [{work}/scratch]}", check="sleep 60"
    )
    assert "scratch: No such file" in reach(cluster, "n1", "drained")["reason"]
    (cluster.work / "scratch").mkdir()
    eventually(lambda: "did not end within 1 second" in node(cluster, "n1")["reason"])
    (cluster.work / "check").unlink()
    eventually(lambda: "cannot run" in node(cluster, "n1")["reason"])


def test_a_full_disk_stops_a_job_before_it_starts(make_cluster):
    cluster = make_cluster(start=False)
    (tmp := cluster.work / "tmp").mkdir()
    if (
        os.geteuid() != 0
        or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20M", "none", tmp], check=False).returncode != 0
    ):
        pytest.skip("only root can make a small file system")
    try:
        (cluster.work / "site.yaml").write_text(f"isolation: {{tmp_dir: {tmp}}}\nhealth: {{interval: 2s}}\n")
        cluster.up("--nodes", 1, "--config", cluster.work / "site.yaml")
        (tmp / "filler").write_bytes(bytes(10 << 20))
        job = cluster.sbatch("--no-requeue", "--wrap", "true")
        assert "less than 16 MiB free" in reach(cluster, "n1", "drained")["reason"]
        cluster.reach(job, "PENDING")
        (tmp / "filler").unlink()
        assert cluster.finish(job) == "COMPLETED"
    finally:
        subprocess.run(["umount", "--lazy", tmp], check=True)


def test_hooks_run_on_every_node_around_the_job_with_its_facts_and_not_its_environment(site):
    log = "echo $SLURM_SCRIPT_CONTEXT $SLURMD_NODENAME >>order; env >$SLURM_SCRIPT_CONTEXT.$SLURMD_NODENAME"
    cluster = site(HOOKS, prolog=log, epilog=log)
    job = cluster.sbatch(
        "-N2", "--gpus-per-node=1", "-J", "a b", "--wrap", "echo job >>order; exit 3", env={"PRIVATE": "mine"}
    )
    assert cluster.finish(job) == "FAILED"
    order = cluster.text_of("order").splitlines()
    assert [sorted(order[:2]), order[2], sorted(order[3:])] == [
        ["prolog_slurmd n1", "prolog_slurmd n2"],
        "job",
        ["epilog_slurmd n1", "epilog_slurmd n2"],
    ]
    facts = dict(line.split("=", 1) for line in cluster.text_of("epilog_slurmd.n2").splitlines())
    expected = {
        "SLURM_JOB_ID": job,
        "SLURM_JOB_NAME": "a b",
        "SLURM_JOB_NODELIST": "n[1-2]",
        "SLURM_JOB_UID": str(os.getuid()),
        "SLURM_JOB_GPUS": "0",
        "CUDA_VISIBLE_DEVICES": "0",
        "SLURM_JOB_EXIT_CODE": "768",
        "SLURM_JOB_EXIT_CODE2": "3:0",
        "SLURM_JOB_WORK_DIR": str(cluster.work),
        "SLURM_JOB_PARTITION": "batch",
    }
    assert {name: facts.get(name) for name in expected} == expected and "PRIVATE" not in facts
    assert cluster.out("sacct", "-nP", "-j", job, "-o", "JobID").split() == [job, f"{job}.batch"]


def test_a_node_is_not_given_out_until_its_epilog_has_ended_even_across_restarts(site):
    cluster = site(HOOKS, prolog="true", epilog=f"echo $SLURM_JOB_ID >>epilogs; {UNTIL_GO}")
    first, second = (cluster.sbatch("-w", "n1", "--exclusive", "--wrap", "true") for _ in range(2))
    assert cluster.text_of("epilogs") == first
    for daemon in ("agent-n1", "controller"):
        cluster.kill(daemon)
        cluster.up()
    assert cluster.out("squeue", "-h", "-S", "i", "-o", "%t").split() == ["CG", "PD"]
    (cluster.work / "go").touch()
    assert cluster.finish(second) == "COMPLETED"
    assert cluster.text_of("epilogs").split() == [first, second]


def test_a_job_that_is_cancelled_during_its_prolog_never_runs_and_gets_its_epilog(site):
    cluster = site(HOOKS, prolog=f"echo >begun; {UNTIL_GO}; echo prolog >>order", epilog="echo epilog >>order")
    job = cluster.sbatch("--wrap", "echo job >>order")
    eventually((cluster.work / "begun").exists)
    assert cluster.out("squeue", "-h", "-o", "%t %r") == "R Prolog"
    assert "does not start until the health check and the site's prolog" in cluster.out("gangway", "why", job)
    cluster.out("scancel", job)
    (cluster.work / "go").touch()
    assert cluster.finish(job).startswith("CANCELLED")
    assert cluster.text_of("order").split() == ["prolog", "epilog"]


def test_a_failing_hook_drains_its_node_until_it_is_resumed(site):
    cluster = site(
        HOOKS,
        prolog="[ $SLURMD_NODENAME != n1 ] || { echo no scratch; exit 2; }",
        epilog="[ $SLURMD_NODENAME != n2 ] || exit 4",
    )
    assert cluster.out("srun", "-Q", "printenv", "SLURMD_NODENAME") == "n2"
    assert reach(cluster, "n1", "drained")["reason"] == "Prolog error: exit code 2: no scratch"
    assert reach(cluster, "n2", "drained")["reason"] == "Epilog error: exit code 4"
    assert cluster.out("srun", "-Q", "printenv", "SLURMD_NODENAME") == "n3"
    cluster.out("gangway", "node", "resume", "n[1-2]")
    assert node(cluster, "n1")["state"] == "idle"


def test_a_prolog_is_killed_at_its_timeout(site):
    cluster = site("hooks: {prolog: {work}/prolog, timeout: 1s}", prolog="exec sleep 60")
    cluster.sbatch("-w", "n1", "--wrap", "true")
    assert reach(cluster, "n1", "drained")["reason"] == "Prolog error: it took longer than hooks.timeout"


@pytest.mark.parametrize("shape", ["-N1", "-N3", "--array=1-9%1"])
def test_a_job_that_fails_every_prolog_is_held_before_it_drains_the_cluster(make_cluster, shape):
    cluster = make_cluster("--nodes", 6, "--cpus", 1, config="hooks: {prolog: /bin/false}")
    job = cluster.sbatch(shape, "--wrap", "true")
    eventually(lambda: "prolog has failed for it on 3 nodes" in cluster.out("gangway", "why", job))
    eventually(lambda: set(cluster.out("squeue", "-h", "-o", "%t %Q").splitlines()) == {"PD 0"}, "all of it is held")
    assert cluster.out("sinfo", "-hN", "-o", "%T").split() == ["drained"] * 3 + ["idle"] * 3


def test_a_node_takes_no_job_before_its_first_check_has_passed_and_none_waits_for_a_later_one(site):
    check = f"touch checking; until [ -e answer ]; do sleep 0.05; done; {ILL_IF_MARKED}"
    cluster = site("health: {script: {work}/check, script_before_jobs: false, interval: 1s}", check=check)
    job = cluster.sbatch("--wrap", "echo $SLURMD_NODENAME >>runs")
    (cluster.work / "ill.n1").touch()
    (cluster.work / "answer").touch()
    assert (cluster.finish(job), cluster.text_of("runs")) == ("COMPLETED", "n2")
    for name in ("answer", "checking"):
        (cluster.work / name).unlink()
    eventually((cluster.work / "checking").exists)
    cluster.out("srun", "-w", "n2", "true", timeout=30)
    (cluster.work / "answer").touch()


def test_a_node_that_was_given_up_gets_no_job_until_what_ran_there_is_gone(make_cluster):
    cluster = make_cluster("--nodes", 1, "--cpus", 1, config="node_timeout: 1s\nkill_grace: 5m")
    job = cluster.sbatch("--wrap", f"trap '' TERM; flock -n lock sh -c 'echo run >>runs; {UNTIL_GO}'")
    cluster.text_of("runs")
    cluster.kill("agent-n1")
    cluster.reach(job, "PENDING")
    cluster.up()
    eventually(lambda: cluster.text_of("runs") == "run\nrun", "the second attempt has the lock")
    (cluster.work / "go").touch()
    assert cluster.finish(job) == "COMPLETED"


def test_the_sites_task_hooks_surround_the_users(site):
    cluster = site(
        "hooks: {task_prolog: {work}/before, task_epilog: {work}/after}",
        before="echo export WHO=site; echo export SITE=yes",
        after="echo site >>after.log",
        own_before="echo export WHO=user",
        own_after="echo user >>after.log",
    )
    assert (
        cluster.out("srun", "--task-prolog=own_before", "--task-epilog=own_after", "printenv", "WHO", "SITE")
        == "user\nyes"
    )
    assert cluster.text_of("after.log").split() == ["user", "site"]
    cluster.out("sbatch", "--wait", "-o", "out", "--wrap", "echo $WHO")
    assert cluster.text_of("out") == "site"


def test_a_node_on_which_many_users_jobs_fail_at_once_is_flagged(site, other_user):
    cluster = site("")
    for user in (other_user, other_user, other_user, "daemon"):
        cluster.run("srun", "-w", "n2", "false", user=user)
    assert node(cluster, "n2")["suspicion"] is None
    cluster.run("srun", "-w", "n2", "false", user="games")
    eventually(lambda: "Jobs of 3 users have failed here" in cluster.out("gangway", "nodes", "n2"))
    cluster.out("srun", "-w", "n2", "true")
    eventually(lambda: node(cluster, "n2")["suspicion"] is None, "a success has cleared it")


def test_a_failing_job_is_retried_after_growing_pauses_and_its_dependents_wait(cluster):
    job = cluster.sbatch(
        "--retries=3", "--retry-delay=0.3s", "--wrap", 'date +%s.%N >>runs; [ "$SLURM_RESTART_COUNT" = 2 ]'
    )
    follower = cluster.sbatch(f"--dependency=afterok:{job}", "--kill-on-invalid-dep=yes", "--wrap", "true")
    assert cluster.finish(follower) == "COMPLETED"
    assert cluster.out("sacct", "-nPXD", "-j", job, "-o", "State").split() == ["FAILED", "FAILED", "COMPLETED"]
    first, second = (
        later - earlier for earlier, later in itertools.pairwise(map(float, cluster.text_of("runs").split()))
    )
    assert first >= 0.29 and second >= 0.59


def test_retries_run_out_and_a_cancel_ends_them(cluster):
    done = cluster.run(
        "gangway", "submit", "--wait", "--retries", 1, "--retry-delay", "0s", "sh", "-c", "echo run >>runs; exit 4"
    )
    assert (done.returncode, cluster.text_of("runs")) == (4, "run\nrun")
    job = cluster.sbatch("--retries=5", "--retry-delay=1h", "--wrap", "false")
    eventually(lambda: cluster.out("squeue", "-h", "-j", job, "-o", "%r") == "BeginTime")
    assert "retry 1 of 5" in cluster.out("gangway", "why", job)
    cluster.out("scancel", job)
    assert cluster.finish(job).startswith("CANCELLED")


ROLL = "roll: {command: {work}/work}\nhealth: {script: {work}/check, interval: 1s}"


def test_a_roll_takes_nodes_as_their_jobs_end_and_survives_restarts(site):
    cluster = site(
        ROLL,
        check=ILL_IF_MARKED,
        work='echo $SLURMD_NODENAME >>rolled; until [ -e "done.$SLURMD_NODENAME" ]; do sleep 0.05; done',
    )
    job = cluster.sbatch("-w", "n1", "--wrap", UNTIL_GO)
    cluster.reach(job, "RUNNING")
    cluster.out("gangway", "node", "drain", "n3", "--reason", "mine")
    cluster.out("gangway", "node", "roll", "--no-reboot")
    assert cluster.text_of("rolled") == "n2"
    assert [node(cluster, name)["roll"] for name in ("n1", "n2", "n3")] == ["waiting", "working", "waiting"]
    assert "in a roll already" in cluster.run("gangway", "node", "roll", "n1").stderr

    (cluster.work / "ill.n2").touch()
    for daemon in ("controller", "agent-n2"):
        cluster.kill(daemon)
        cluster.up()
    for name in ("n1", "n2", "n3"):
        (cluster.work / f"done.{name}").touch()
    eventually(lambda: "fan 2" in node(cluster, "n2")["reason"])
    assert cluster.text_of("rolled") == "n2"

    (cluster.work / "ill.n2").unlink()
    assert reach(cluster, "n1", "draining")["roll"] == "draining"
    assert cluster.text_of("rolled").split() == ["n2", "n3"]
    (cluster.work / "go").touch()
    reach(cluster, "n1", "idle")
    assert (cluster.text_of("rolled").split(), cluster.state(job)) == (["n2", "n3", "n1"], "COMPLETED")
    assert [node(cluster, name)["reason"] for name in ("n1", "n2", "n3")] == [None, None, "mine"]


def test_a_failed_command_stops_a_roll_until_its_node_is_resumed(site):
    cluster = site(
        ROLL,
        check="true",
        work="echo $SLURMD_NODENAME >>rolled; [ $SLURMD_NODENAME != n1 ] || { echo bad package; exit 9; }",
    )
    done = cluster.run("gangway", "node", "roll", "--no-reboot", "--wait")
    assert done.returncode == 1 and "n1: Rolling reboot: the command ended with exit code 9: bad package" in done.stderr
    time.sleep(0.3)
    assert cluster.text_of("rolled") == "n1"
    cluster.out("gangway", "node", "roll", "--cancel", "n3")
    cluster.out("gangway", "node", "resume", "n1")
    eventually(lambda: cluster.text_of("rolled") == "n1\nn2")
    assert [reach(cluster, name, "idle")["roll"] for name in ("n1", "n2", "n3")] == [None] * 3


def test_a_roll_returns_a_node_only_when_it_has_booted_again(site):
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"], check=False).returncode != 0:
        pytest.skip("only root can show an agent another boot")
    cluster = site("roll: {command: {work}/work, timeout: 2s}", work="echo $SLURMD_NODENAME >>rolled")
    cluster.out("scontrol", "reboot", "ASAP", "nextstate=resume", "n1")
    eventually(lambda: "not back after 2 seconds" in node(cluster, "n1")["reason"])
    cluster.kill("agent-n1")
    cluster.kill("keeper-n1")
    (cluster.work / "boot").write_text("another boot\n")
    cluster.out("unshare", "--mount", "sh", "-c", "mount --bind boot /proc/sys/kernel/random/boot_id && gangway up")
    reach(cluster, "n1", "idle")
    assert cluster.text_of("rolled") == "n1"


def test_node_commands_name_what_is_wrong(cluster):
    for words, expected in [
        (["roll"], "roll: {command: systemctl reboot}"),
        (["drian", "n1"], "did you mean 'drain'"),
        (["drain"], "no node is named"),
        (["roll", ""], "no node is named"),
        (["drain", "n9"], "no node 'n9'"),
        (["resume", "n1", "--login"], "not an option of resume"),
        (["roll", "--at-once=few"], "--at-once"),
        (["invite"], "gangway init"),
        (["revoke", "n1"], "no host named 'n1'"),
    ]:
        done = cluster.run("gangway", "node", *words)
        assert done.returncode == 1 and expected in done.stderr, (words, done.stderr)
