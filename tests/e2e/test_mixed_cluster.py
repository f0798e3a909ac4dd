"""Each piece of configuration in docs/mixed-clusters.md does what the page says."""

import datetime
import json
import re

import pytest

from conftest import ROOT, eventually

PIECES = dict(
    re.findall(r"^## (.*)\n(?s:.*?)```yaml\n((?s:.*?))```", (ROOT / "docs/mixed-clusters.md").read_text(), re.MULTILINE)
)


@pytest.fixture
def site(make_cluster):
    """site(heading, {old: new}) has eight nodes of 2 CPUs. `{work}` in a new text is the working directory."""

    def make(heading, changes=None, **scripts):
        cluster = make_cluster(start=False)
        text = PIECES[heading]
        for old, new in (changes or {}).items():
            assert old in text
            text = text.replace(old, new.replace("{work}", str(cluster.work)))
        for name, body in scripts.items():
            cluster.script(name, f"cd {cluster.work}", body)
        (cluster.work / "site.yaml").write_text(text)
        cluster.up("--nodes", 8, "--cpus", 2, "--mem", 8192, "--config", cluster.work / "site.yaml")
        return cluster

    return make


def submit(cluster, *options):
    return cluster.sbatch(*options, "--wrap=exec sleep 300")


def shown(cluster, job, field):
    return cluster.out("squeue", "-hj", job, "-o", field)


def run(cluster, *options):
    """Returns the job and its nodes, once it runs."""
    job = submit(cluster, *options)
    cluster.reach(job, "RUNNING")
    return job, shown(cluster, job, "%N")


def waits(cluster, job):
    return eventually(
        lambda: shown(cluster, job, "%r") != "None" and shown(cluster, job, "%r"), f"job {job} has a reason to wait"
    )


def test_every_piece_is_tested():
    with open(__file__) as source:
        assert set(re.findall(r'cluster = site\(\s*"(.*?)"', source.read())) == set(PIECES)


def test_one_order(site):
    cluster = site("One order")
    job, nodes = run(cluster, "-N4", "-c2", "-C", "genoa")
    assert (nodes, shown(cluster, job, "%l")) == ("n[5-8]", "1:00:00")
    assert waits(cluster, submit(cluster, "-C", "genoa")) == "Resources"
    assert run(cluster, "-N4", "-c2")[1] == "n[1-4]"


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/ordering/*.yaml")), ids=lambda path: path.name)
def test_the_orders_can_be_replayed(make_cluster, path):
    idle = make_cluster(start=False)
    jobs = [(10, 600), (90, 90000), (50, 7200)]
    log = "".join(
        f"{n} {n} 0 60 {width} -1 -1 {width} {limit} -1 1 1 1 1 1 1 -1 -1\n" for n, (width, limit) in enumerate(jobs, 1)
    )
    (idle.work / "log.swf").write_text(log)
    figures = json.loads(
        idle.out("gangway", "simulate", "log.swf", "--nodes=100", "--cpus=1", "--config", path, "--json")
    )
    assert (figures["jobs"], figures["refused"], figures["never_started"]) == (3, 0, 0)


def test_special_nodes_last(site):
    cluster = site("Special nodes last")
    assert run(cluster, "-N6", "-c2")[1] == "n[3-8]"
    assert run(cluster)[1] in ("n1", "n2")


def test_placement_sets(site):
    cluster = site("Placement sets")
    run(cluster, "-w", "n[2-3]", "-N2", "-c2")
    assert set(cluster.out("scontrol", "show", "hostnames", run(cluster, "-N3", "-c2")[1]).split()) < {
        "n5",
        "n6",
        "n7",
        "n8",
    }
    assert run(cluster, "-N3", "-c2")[1].startswith("n[1,4")


def test_wide_jobs_with_backfill(site):
    cluster = site("Wide jobs with backfill")
    assert cluster.run("sbatch", "-N7", "--wrap=true").returncode == 1
    first, _ = run(cluster, "-N6", "-c2")
    wide = submit(cluster, "-N6", "-c2", "-w", "n[3-8]")
    assert waits(cluster, wide) == "Resources"
    too_long = submit(cluster, "-N2", "-c2", "-t", "2:00:00")
    fits, _ = run(cluster, "-N2", "-c2", "-t", "30")
    assert cluster.state(too_long) == "PENDING"
    cluster.out("scancel", too_long, fits, first)
    cluster.reach(wide, "RUNNING")


def test_the_debug_partition(site):
    cluster = site("The debug partition")
    first, _ = run(cluster, "-p", "debug")
    second = submit(cluster, "-p", "debug")
    assert waits(cluster, second) == "QOSMaxJobsPerUserLimit"
    cluster.out("scancel", second, first)
    cluster.finish(first)
    submit(cluster, "-c2", "--array=1-8")
    eventually(lambda: len(cluster.out("squeue", "-ht", "R").splitlines()) == 7, "all nodes but one are full")
    run(cluster, "-p", "debug", "-c2")


def test_dedicated_time(site):
    start = datetime.datetime.now(datetime.UTC) + datetime.timedelta(hours=2)
    cluster = site("Dedicated time with shrink-to-fit", {"2030-01-07 08:00": start.strftime("%F %R")})
    rigid = submit(cluster, "--time=12:00:00")
    job, _ = run(cluster, "--time-min=30", "--time=12:00:00")
    assert shown(cluster, job, "%l").startswith("1:5")
    assert cluster.state(rigid) == "PENDING"


def test_rolling_reboots(site):
    changes = {"/usr/local/sbin": "{work}", "systemctl reboot": "true"}
    cluster = site("Rolling reboots", changes, **{"update-node": "touch updated.$SLURMD_NODENAME"})
    cluster.out("gangway", "node", "roll", "--at-once", 2, "--no-reboot", "--wait")
    assert len(list(cluster.work.glob("updated.*"))) == 8
    assert cluster.out("sinfo", "-ho", "%t %D") == "idle 8"


def test_health_checks(site):
    changes = {"/usr/local/sbin": "{work}", "/scratch": "{work}"}
    cluster = site(
        "Health checks", changes, **{"check-node": "[ $SLURMD_NODENAME != n1 ] || { echo no fabric; exit 1; }"}
    )
    assert run(cluster, "-N7")[1] == "n[2-8]"
    eventually(lambda: "no fabric" in cluster.out("sinfo", "-hn", "n1", "-o", "%E"), "n1 is drained")


def test_shared_or_exclusive_nodes(site):
    cluster = site("Shared or exclusive nodes")

    def holds(*options):
        return cluster.out("sacct", "-nPXj", run(cluster, *options)[0], "-o", "AllocTRES")

    assert holds("-c2") == "billing=3,cpu=2,mem=4G,node=1"
    assert holds("-p", "whole", "-N2") == "billing=200,cpu=4,node=2"
    assert cluster.out("sinfo", "-hp", "whole", "-o", "%h") == "EXCLUSIVE"
    moved = submit(cluster, "--hold", "-p", "shared")
    cluster.out("scontrol", "update", f"JobId={moved}", "Partition=whole")
    cluster.out("scontrol", "release", moved)
    cluster.reach(moved, "RUNNING")
    assert shown(cluster, moved, "%C") == "2"
