"""What each page's commands take for granted, and which commands cannot be run on one machine."""

from dataclasses import dataclass, field

# A line that matches is only checked. The first rule also keeps a new line from touching this machine's own set-up.
NOT_RUN = {
    "it needs root's set-up": r"(?<![\w.}])/(etc|home|opt|root|run|srv|sys|usr|var)/|^(systemctl|createuser|install) ",
    "it needs other hosts": r"^gangway join|^gangway init(?!.* --address 127\.0\.0\.1)",
    "it needs Kubernetes": r"^(kubectl|helm|podman|gangway kube) ",
    "it needs Slurm or PBS": r"^gangway import .*--ask",
    "it needs a registry and a container runtime": r"--container-image",
    "it builds or tests the project": r"^(scripts|\.ci)/|\btests/|^export (PACKAGER|GANGWAY_BUILD)",
    "Debian's smaller images have no man": r"^man ",
}


@dataclass
class Scene:
    """A page's lines run in one bash, in a folder that has `examples/`, `deploy/` and `build/`."""

    # The options of `gangway up`, or None to start no cluster.
    cluster: str | None = "--nodes 4 --cpus 16 --mem 32000 --gpus 1"
    # Shell text to run first, and before each line that begins with a key.
    first: str = ""
    before: dict[str, str] = field(default_factory=dict)
    # What stands for the page's placeholders and made-up ids.
    names: dict[str, str] = field(default_factory=dict)
    # Lines that are shown failing, by their beginning.
    statuses: dict[str, int] = field(default_factory=dict)
    # Fixtures that give variables: `database` has $database and $spare_database, and `screen` has $DISPLAY.
    needs: tuple[str, ...] = ()


FUNCTIONS = r"""
program() { printf '#!/bin/sh\n%s\n' "$2" >"$1"; chmod +x "$1"; }
running_job() {
  job=$(sbatch --parsable "$@" --wrap 'trap "" USR1; touch began; sleep 300')
  until [[ -e began ]]; do sleep 0.05; done
}
stop_controller() {
  kill "$(cat)"
  /usr/bin/python3 -c 'import fcntl; fcntl.lockf(0, fcntl.LOCK_SH)'
} <"$GANGWAY_DIR/run/controller.pid"
configure() { cat >"$GANGWAY_DIR/gangway.yaml"; scontrol reconfigure; }
found_cluster() { gangway init --address "127.0.0.1:$port1" --port "$port2" --name head; }
swf_log() { printf '; MaxProcs: 8\n1 0 0 150 1 -1 -1 1 200 -1 1 1 1 1 1 1 -1 -1\n'; }
"""

SCENES = {
    "top": Scene(cluster=None),
    "accounting": Scene(first="job=$(sbatch --parsable --wait --wrap true)", names={"1234": "$job"}),
    # Jobs would otherwise write in the user's real home.
    "api": Scene(
        first="for name in fetch work alarm; do program $name true; done",
        names={
            """'{"command\"""": """'{"chdir": "'$PWD'", "command\"""",
            """'{"script\"""": """'{"chdir": "'$PWD'", "script\"""",
            "/scratch/run1": "'$PWD'",
        },
    ),
    "choosing": Scene(cluster=None),
    "clusters": Scene(
        cluster=None,
        first="found_cluster",
        before={"gangway node revoke": '$(gangway node invite | grep "^ *gangway join") n2 --name n2 --port "$port3"'},
        names={"NODES": "n2"},
    ),
    "commands": Scene(first="echo 'print(1)' >train.py"),
    "dashboard": Scene(cluster=None),
    "diskless": Scene(
        cluster=None,
        first="found_cluster; mkdir -p IMAGE/etc/{gangway,systemd/system}",
        names={"NODES": "'m[1-2]'", "NAME": "rack1"},
    ),
    "elastic": Scene(
        first="""sed s,/etc/gangway/aws,/bin/true, example-1.yaml | tee {patient,eager,cloud}.yaml | configure
            sbatch --wait -w n1 --wrap true; swf_log >LOG.swf""",
        names={"NODE": "spot1"},
    ),
    "failover": Scene(
        cluster=None,
        needs=("database",),
        first='gangway up --store "$database"; gangway down',
        before={"gangway store backup": "database=$spare_database"},
        names={"URL": '"$database"', "/tmp/": "./"}
        | {"7420": "$port1", "7421": "$port2", "7430": "$port3", "7431": "$port4"},
    ),
    "jobs": Scene(first="job=$(sbatch --parsable --wrap true)", names={"12": "$job"}),
    "kubernetes": Scene(),
    "lint": Scene(first=r"program train.sh $'\n#SBATCH --ntaks=2'", statuses={"gangway lint": 1}),
    "map": Scene(
        first="""touch {1..7}.fastq a.jpg b; echo a.jpg >pictures.txt; echo b >files.txt
            program convert true; program train true; PATH=$PWD:$PATH""",
        names={"12": "1"},
    ),
    "mixed-clusters": Scene(
        cluster=None, first="swf_log | gzip | tee KTH-SP2-1996.swf.gz >SDSC-BLUE-2000-4.2-cln.swf.gz"
    ),
    "moving-a-site": Scene(
        first="export SLURM_CONF=$root/tests/importer/slurm/slurm.conf",
        before={"gangway import pbs": "rm gangway.yaml"},
        names={"FILE": "$root/tests/importer/pbs/server.txt"},
    ),
    "mpi": Scene(first="program a.out true", before={"gangway shell 1234": "running_job"}, names={"1234": "$job"}),
    "nodes": Scene(first="program train.sh true; echo 'roll: {command: exit}' | configure"),
    "pbs": Scene(first="program job.sh 'sleep 300'", names={"12": "1"}),
    "policy-commands": Scene(),
    "running": Scene(cluster=None),
    "simulator": Scene(
        first="""sbatch --wait --wrap true; echo 'backfill: false' >old.yaml; touch new.yaml
            swf_log | tee LOG.swf | gzip >KTH-SP2-1996.swf.gz
            cp "$root/tests/fuzz/corpus/swf/pods" openb_pod_list_default.csv
            cp "$root/tests/fuzz/corpus/swf/nodes" openb_node_list_gpu_node.csv"""
    ),
    "slurm-control": Scene(
        first="running_job; array=$(sbatch --parsable --hold --array=1-9 --wrap true)",
        before={"scancel --signal": "rm began; running_job"},
        names={"12": "$job", "13": "${array}"},
    ),
    "slurm-listings": Scene(first="sbatch --hold --wrap true"),
    "slurm-submit": Scene(first="program train.sh true; program work true"),
    "store": Scene(
        needs=("database",),
        first="sbatch --wait --wrap true",
        before={
            "gangway store restore": "stop_controller",
            "gangway store migrate postgresql": "gangway store restore backup --store sqlite",
            "sqlite3": "stop_controller; gangway store restore backup --store sqlite",
        },
        names={
            "postgresql://gangway:PASSWORD@db.example.org/gangway": '"$spare_database"',
            "URL": '"$database"',
            "DIR": '"$GANGWAY_DIR"',
            "FILE": "backup",
            "TIME": "365d",
        },
    ),
    "submit-hook": Scene(first="cp examples/submit-hook/site-rules.py .; sbatch --hold --wrap true"),
    "workstation": Scene(first="job=$(sbatch --parsable --hold --wrap true)", names={"12": "$job"}),
    # The user's own shell would read and write in their real home.
    "x11": Scene(needs=("screen",), names={"qsub": "qsub -S /bin/sh"}),
}
