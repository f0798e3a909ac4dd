"""What 0.1.0 left on disk, and what its sbatch sent. tests/formats has the recordings."""

import shutil

import pytest

from conftest import ROOT
from test_durability import connect, open_store

RECORDED = ROOT / "tests/formats/0.1.0"


@pytest.fixture(scope="module")
def upgraded(make_module_cluster):
    cluster = make_module_cluster(start=False)
    shutil.copytree(RECORDED / "cluster", cluster.dir)
    with open_store(cluster) as store:
        store.executescript((RECORDED / "store.sql").read_text())
    cluster.up()
    return cluster


def test_the_start_log_gives_an_unreported_exit_and_a_lost_start(upgraded):
    upgraded.reach(4, "FAILED")
    upgraded.reach(5, "NODE_FAIL")
    assert upgraded.out("sacct", "-nPX", "-j", 4, "-o", "JobName,ExitCode") == "unreported|7:0"


def test_jobs_keep_their_attempts_and_their_dialect(upgraded):
    billed = upgraded.out("sacct", "-nPX", "-j", 1, "-o", "Account,State,AllocTRES")
    assert billed == "physics|COMPLETED|billing=2,cpu=2,gres/gpu=1,node=1"
    assert upgraded.out("sacct", "-nPXD", "-j", 2, "-o", "State").split() == ["REQUEUED", "PENDING"]
    described = upgraded.out("qstat", "-f", 3)
    assert "job_state = H" in described and "Resource_List.select = 1:ncpus=2:mem=300mb" in described


def test_nodes_accounts_and_reservations_are_as_they_were(upgraded):
    assert upgraded.out("sinfo", "-hN", "-o", "%N %c %m %G %E") == "n1 4 4000 gpu:1 none\nn2 4 4000 gpu:1 bad fan"
    assert upgraded.out("sacctmgr", "-nP", "show", "qos", "urgent", "format=name,priority") == "urgent|5"
    shares = upgraded.out("sshare", "-nP", "-a", "-A", "physics", "-o", "Account,User,RawShares")
    assert shares.split() == ["physics||7", "physics|root|1"]
    reserved = set(upgraded.out("scontrol", "show", "reservation", "course").split())
    assert {"StartTime=2090-01-07T09:00:00", "Duration=03:00:00", "Nodes=n2", "Users=root"} <= reserved


def test_the_bytes_that_sbatch_sent_make_the_same_job(upgraded):
    with connect(upgraded) as controller:
        controller.sendall((RECORDED / "sbatch.frame").read_bytes())
        assert controller.recv(1)
    listed = upgraded.out("squeue", "-h", "-n", "recorded", "-o", "%i|%r|%C|%m|%l|%k|%Z")
    assert listed == "6|JobHeldUser|2|300M|40:00|café|/srv/work"
    assert upgraded.out("scontrol", "write", "batch_script", 6, "-").endswith("\necho recorded")
