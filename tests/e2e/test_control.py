"""What scontrol, scancel and sacctmgr do beyond the recorded cases: rights, nodes, bulk and later releases."""

import json
import re

import pytest

from conftest import eventually

PARTITION = "partitions:\n  - {name: batch, max_time: %s}\n"


def held(cluster, *options, **more):
    return cluster.sbatch("--hold", *options, "--wrap", "true", **more)


def queue(cluster):
    return cluster.out("squeue", "-h", "-o", "%i").split()


def test_a_user_cannot_touch_anothers_job_or_lift_an_operators_hold(cluster, other_user):
    roots, theirs = held(cluster), held(cluster, user=other_user)
    cluster.out("scontrol", "hold", theirs)
    for command in [
        ["scancel", roots],
        ["scancel", "--user=root"],
        ["scontrol", "release", roots],
        ["scontrol", "update", f"JobId={roots}", "TimeLimit=1"],
        ["scontrol", "write", "batch_script", roots, "-"],
        ["scontrol", "release", theirs],
        ["scontrol", "--uid=root", "release", theirs],
        ["scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=mine"],
    ]:
        refused = cluster.run(*command, user=other_user)
        assert (refused.returncode != 0, refused.stdout) == (True, ""), command
    assert cluster.run("scontrol", f"--uid={other_user}", "release", theirs).returncode == 1
    assert sorted(cluster.out("squeue", "-h", "-o", "%r").split()) == ["JobHeldAdmin", "JobHeldUser"]
    cluster.out("scontrol", "uhold", theirs)
    cluster.out("scontrol", "release", theirs, user=other_user)
    assert cluster.finish(theirs) == "COMPLETED"


@pytest.mark.parametrize("blank", [["--me", ""], ["-p", ""], ["-n", ""], ["-w", ""], ["-A", ""], ["-u", ""]], ids=str)
def test_an_empty_value_cancels_nothing(cluster, blank):
    job = held(cluster)
    cluster.run("scancel", *blank)
    assert queue(cluster) == [job]


def test_scancel_takes_thousands_of_ids(cluster):
    array, spared = held(cluster, "--array=1-4000"), held(cluster)
    cluster.out("scancel", *(f"{array}_{index}" for index in range(1, 4001)))
    assert queue(cluster) == [spared]


def test_top_puts_jobs_first_in_the_order_given(make_cluster):
    cluster = make_cluster("--nodes", 1, "--cpus", 1)
    cluster.out("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=wait")
    first, second, third = (cluster.sbatch("--wrap", "echo $SLURM_JOB_ID >>order") for _ in range(3))
    cluster.out("scontrol", "top", f"{third},{second}")
    cluster.out("scontrol", "update", "NodeName=n1", "State=RESUME")
    cluster.finish(f"{first},{second},{third}")
    assert (cluster.work / "order").read_text().split() == [third, second, first]


def test_a_jobs_processes_are_listed_on_its_machine(cluster):
    job = cluster.sbatch("-n2", "--wrap", "srun sh -c 'echo $$ >pid$SLURM_PROCID; exec sleep 60'")
    files = [cluster.work / "pid0", cluster.work / "pid1"]
    eventually(lambda: all(file.exists() and file.read_text() for file in files), "the tasks run")
    pids = [file.read_text().strip() for file in files]
    rows = [line.split() for line in cluster.out("scontrol", "listpids", f"{job}.0").splitlines()]
    assert rows[0] == ["PID", "JOBID", "STEPID", "LOCALID", "GLOBALID"]
    assert sorted(rows[1:], key=lambda row: row[4]) == [[pids[0], job, "0", "0", "0"], [pids[1], job, "0", "1", "1"]]
    assert cluster.out("scontrol", "liststeps").split()[2:] == [job, "0", job, "batch"]
    assert cluster.out("scontrol", "listjobs").split() == ["JOBID", job]
    assert cluster.out("scontrol", "pidinfo", pids[1]).startswith(f"Slurm JobId={job} ends at ")


def test_jobs_and_nodes_are_shown_as_json(cluster):
    job = held(cluster, "-J", 'a "name"')
    (shown,) = json.loads(cluster.out("scontrol", "show", "job", job, "--json"))["jobs"]
    assert (shown["job_id"], shown["name"]) == (int(job), 'a "name"')
    assert [node["name"] for node in json.loads(cluster.out("scontrol", "--json", "show", "nodes"))["nodes"]] == ["n1"]
    refused = cluster.run("scontrol", "--json", "release", job)
    assert (refused.returncode, queue(cluster)) == (1, [job])


def test_a_job_is_shown_after_it_has_left_the_queue(make_cluster):
    cluster = make_cluster("--nodes", 1, config="keep_ended: 0s")
    job = cluster.sbatch("--wrap", "exit 3")
    eventually(lambda: not cluster.out("squeue", "-h", "-t", "all"), "the job is forgotten")
    assert "ExitCode=3:0" in cluster.out("scontrol", "show", "job", job)
    assert cluster.out("scontrol", "write", "batch_script", job, "-").endswith("exit 3")


def test_partitions_change_through_their_file(make_cluster):
    cluster = make_cluster("--nodes", 1, config=PARTITION % "1h")
    refused = cluster.run("scontrol", "update", "PartitionName=batch", "MaxTime=2:00:00")
    assert refused.returncode == 1
    assert re.search(r"belong to /.*\.yaml", refused.stderr)
    (cluster.dir / "gangway.yaml").write_text(PARTITION % "soon")
    assert ".yaml:2:" in cluster.run("scontrol", "reconfigure").stderr
    assert "MaxTime=01:00:00" in cluster.out("scontrol", "show", "partition", "batch")
    (cluster.dir / "gangway.yaml").write_text(PARTITION % "2h")
    cluster.out("scontrol", "reconfigure")
    assert "MaxTime=02:00:00" in cluster.out("scontrol", "show", "partition", "batch")


def test_padding_is_part_of_a_host_name(make_cluster):
    cluster = make_cluster(start=False)
    assert cluster.out("scontrol", "show", "hostnames", "b04-[09-10]").split() == ["b04-09", "b04-10"]
    assert cluster.out("scontrol", "show", "hostlist", "c09,c010,c10") == "c[09,010,10]"


def test_sacctmgr_lists_labels_while_no_accounts_are_defined(cluster):
    assert cluster.out("sacctmgr", "-nP", "list", "cluster", "format=cluster") == "gangway"
    cluster.sbatch("--hold", "--account", "lab", "--wrap", "true")
    assert cluster.out("sacctmgr", "-nP", "list", "account", "format=account").split() == ["lab", "root"]
