"""What is asked both of real Slurm and of the cluster that is imported from it, for the two to be compared."""

import re

from conftest import ROOT

SITE = ROOT / "tests/importer/slurm"
RECORDED = SITE / "recorded"
SHAPE = ("--nodes", 6, "--cpus", 8, "--mem", 16000)

LISTINGS = [
    "sinfo -h -o %P|%a|%l|%L|%h|%p|%M|%D|%N",
    "sinfo -hN -p old -o %N|%c|%f|%G",
    "sacctmgr -nP show qos format=Name,Priority,UsageFactor,GrpTRES,MaxWall,MaxJobsPU,MaxTRESPU",
    "sacctmgr -nP show account format=Account,Description,Organization where name=physics,optics,chemistry",
    "sacct -naXP -S 2020-01-01 -E now -s CD,F,CA,TO -o JobIDRaw,JobID,User,UID,Group,Account,Partition,QOS,State,"
    "ExitCode,Submit,End,Elapsed,Timelimit,NNodes,NCPUS,NodeList,AllocTRES,JobName",
]
# Of each, only these keys.
RECORDS = {
    "scontrol -o show partition": "PartitionName AllowGroups AllowAccounts AllowQos Default DefaultTime ExclusiveUser "
    "MaxNodes MaxTime MinNodes Nodes PriorityTier OverSubscribe PreemptMode State TotalCPUs TotalNodes",
    "scontrol -o show node": "NodeName CPUTot AvailableFeatures Gres Partitions",
    "scontrol -o show licenses": "LicenseName Total",
    "scontrol show config": "ClusterName KillWait MinJobAge SlurmdTimeout MaxArraySize",
}
REQUESTS = [
    ("daemon", ""),
    ("daemon", "-t 2-00:00:01"),
    ("daemon", "-t 1-00:00:00"),
    ("daemon", "-t 1-00:01:00"),
    ("daemon", "-A chemistry -t 2-00:00:00"),
    ("daemon", "-A physics"),
    ("daemon", "-N 2"),
    ("daemon", "-N 3"),
    ("daemon", "-N 3 -A chemistry"),
    ("daemon", "-q urgent"),
    ("daemon", "-q urgent -t 5:00:00"),
    ("daemon", "-q urgent -A chemistry"),
    ("daemon", "-p debug"),
    ("daemon", "-p debug -N 2"),
    ("daemon", "-p debug -t 31"),
    ("daemon", "-p wide -N 2"),
    ("daemon", "-p wide -N 1"),
    ("daemon", "-p wide -N 2 -A chemistry"),
    ("daemon", "-p big --gres fpga:u250:2"),
    ("daemon", "-p big --gres fpga:3"),
    ("daemon", "-p gpu -q normal --gres gpu:a100:2"),
    ("daemon", "-p gpu --gres gpu:1"),
    ("daemon", "-p old"),
    ("daemon", "-C milan -L matlab:4"),
    ("daemon", "-C bigmem"),
    ("daemon", "-L matlab:5"),
    ("nobody", "-q spare"),
    ("nobody", "-q urgent"),
    ("nobody", "-p big"),
    ("bin", "-q spare"),
    ("bin", "-p wide -N 2"),
    ("bin", "-p wide -N 1"),
    ("sys", ""),
]
# Where Gangway is meant to answer otherwise; docs/moving-a-site.md says so.
DIFFERENCES = {
    # Slurm takes a job past a limit of its QOS or its association, and lets it wait for ever.
    "daemon: -q urgent -t 5:00:00": False,
    "bin: -p wide -N 2": False,
    # An account on a partition's list admits those below it.
    "daemon: -p wide -N 2": True,
}


def listings(cluster):
    """`cluster` has `out` and `run`, as conftest's does."""
    found = {command: sorted(cluster.out(*command.split()).splitlines()) for command in LISTINGS}
    for command, keys in RECORDS.items():
        pairs = re.findall(r"(\w+) *= ?(\S*)", cluster.out(*command.split()))
        chosen = [f"{key}={value}" for key, value in pairs if key in keys.split()]
        # Each record begins with the first key, and their order is not compared.
        records = re.split(rf" (?={keys.split()[0]}=)", " ".join(chosen))
        found[command] = sorted(chosen if command.endswith("config") else records)
    return found


def verdicts(cluster):
    """Whether each request is taken."""
    return {
        f"{user}: {options}": cluster.run(
            "sbatch", "--test-only", *options.split(), "--wrap=true", user=user
        ).returncode
        == 0
        for user, options in REQUESTS
    }
