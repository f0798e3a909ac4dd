"""Run by tests/manual/slurm-import."""

import json
import os
import tempfile
from pathlib import Path

import pytest
from imported_site import DIFFERENCES, RECORDED, SHAPE, listings, verdicts
from real_slurm import RealSlurm

from conftest import eventually, make_cluster  # noqa: F401

BEFORE_SLURMCTLD = ["add cluster harbour", "add qos debugging MaxJobsPerUser=1 MaxTRESPerUser=cpu=4"]
ACCOUNTING = [
    "add qos spare UsageFactor=0.5 PreemptMode=cancel GraceTime=120 Flags=DenyOnLimit,NoReserve",
    "add qos urgent Priority=100 Preempt=spare MaxWall=4:00:00 GrpTRES=gres/gpu:a100=2,mem=100G MaxJobsPerAccount=3",
    "add account physics Fairshare=30 Description=waves:particles Organization=science MaxJobs=10 MaxWall=1-00:00:00"
    " GrpTRES=cpu=32,gres/gpu:a100=2,mem=64G QOS=normal,spare GrpTRESMins=billing=600000",
    "add account optics Parent=physics Fairshare=5 MaxTRES=node=2 QOS+=urgent DefaultQOS=spare",
    "add account chemistry Fairshare=10 MaxSubmitJobs=50 GrpJobs=20 GrpSubmitJobs=70 GrpWall=100000:00:00",
    "add user daemon Account=optics,chemistry DefaultAccount=optics",
    "modify user daemon where Account=optics set MaxJobs=20 Fairshare=3",
    "add user nobody Account=optics Fairshare=parent QOS-=urgent",
    "add user bin Account=physics GrpTRES=cpu=8 AdminLevel=Operator",
    "add user bin Account=physics Partition=debug MaxJobs=2",
    "add coordinator Account=physics Names=bin",
]
JOBS = [
    ["-J", "a|b", "--wrap", "sleep 2"],
    # Slurm loses most of the record of a task that ends within a few seconds.
    ["--array=1-3", "--wrap", "sleep 8; exit 3"],
    ["-pgpu", "-qnormal", "--gres=gpu:a100:1", "-Lmatlab:2", "--wrap", "kill -9 $$"],
    ["-N2", "-n3", "-Achemistry", "--wrap", "sleep 2"],
    ["-J", "never", "--begin=now+1day", "--wrap", "true"],
    ["-J", "never", "--array=1-5%2", "-pbig", "--begin=now+1day", "--wrap", "true"],
]


@pytest.fixture
def slurm():
    with tempfile.TemporaryDirectory(prefix="gangway-slurm.") as folder:
        Path(folder).chmod(0o755)
        real = RealSlurm(Path(folder))
        try:
            real.start(BEFORE_SLURMCTLD, ACCOUNTING)
            for job in JOBS:
                real.out("sbatch", *job, user="daemon")
            real.out("scancel", "--name=never")
            eventually(lambda: not real.out("squeue", "-h"), "Slurm's jobs have ended", 120)
            ended = ("sacct", "-naXP", "-S", "2020-01-01", "-E", "now", "-s", "CD,F,CA")
            eventually(lambda: len(real.out(*ended).splitlines()) >= 8, "the database has them")
            yield real
        finally:
            real.stop()


def usage(cluster):
    rows = [
        line.strip().split("|") for line in cluster.out("sshare", "-naP", "-o", "Account,User,RawUsage").splitlines()
    ]
    return {(account, user): int(raw) for account, user, raw in rows if user and int(raw) > 0}


def record(slurm, theirs):
    RECORDED.mkdir(exist_ok=True)
    columns = (
        "JobIDRaw,JobID,User,UID,Group,GID,Account,Partition,QOS,State,ExitCode,Submit,Eligible,Start,End,"
        "Suspended,Timelimit,NodeList,ReqTRES,AllocTRES,JobName"
    )
    for name, command in {
        "dump.txt": "sacctmgr dump harbour file=/dev/stdout",
        "qos.txt": "sacctmgr -P show qos",
        "jobs.txt": f"sacct -aXP -S 2020-01-01 -E now -s BF,CA,CD,DL,F,NF,OOM,PD,PR,R,S,TO -o {columns}",
        "usage.txt": "sshare -aP",
    }.items():
        lines = slurm.out(*command.split()).splitlines(keepends=True)
        (RECORDED / name).write_text("".join(line for line in lines if not line.startswith("#")) + "\n")
    (RECORDED / "answers.json").write_text(json.dumps(theirs, indent=1) + "\n")


def test_the_imported_cluster_answers_as_slurm_does(slurm, make_cluster):  # noqa: F811
    cluster = make_cluster(start=False)
    # Gangway's own sacct is first on this PATH.
    print(cluster.out("gangway", "import", "slurm", slurm.conf, "--ask", "--into", cluster.dir))
    next_job = int(slurm.out("sbatch", "--parsable", "--hold", "--wrap=true"))
    cluster.up(*SHAPE)

    theirs = {"listings": listings(slurm), "verdicts": verdicts(slurm)}
    if os.environ.get("RECORD"):
        record(slurm, theirs)
    for command, lines in listings(cluster).items():
        assert lines == theirs["listings"][command], command
    assert verdicts(cluster) == theirs["verdicts"] | DIFFERENCES
    assert usage(slurm)
    assert usage(cluster) == pytest.approx(usage(slurm), abs=1)
    assert int(cluster.sbatch("--hold", "--wrap=true")) == next_job
