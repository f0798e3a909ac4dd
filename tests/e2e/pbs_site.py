"""A cluster for the tests of PBS's commands, and short ways to ask it."""

import json
import time

from conftest import eventually

SITE = """
kill_grace: 1s
reservers: [nobody]
partitions:
  - {name: batch, default: true}
  - {name: short, max_time: 1h}
pools: [{name: solver, count: 2}]
nodes:
  - {names: "n[1-3]", labels: [switch=a]}
  - {names: n4, labels: [switch=b, bigmem]}
"""
FOUR_NODES = ("--nodes", 4, "--cpus", 4, "--mem", 8000, "--gpus", 2)
WAIT = 'touch "$PBS_O_WORKDIR/up"; while [ ! -e "$PBS_O_WORKDIR/go" ]; do sleep 0.05; done'


def qsub(site, *options, script="true", **more):
    return site.out("qsub", *options, input=script, **more)


def output_of(site, *options, script):
    site.out("qsub", "-W", "block=true", "-j", "oe", "-o", "out", *options, input=script)
    return (site.work / "out").read_text().splitlines()


def job(site, name):
    return json.loads(site.out("qstat", "-xfF", "json", name))["Jobs"][name]


def reach(site, name, state):
    eventually(lambda: job(site, name)["job_state"] == state, f"{name} is in state {state}")
    return job(site, name)


def refusal(site, *command, **options):
    done = site.run(*command, **options)
    return done.returncode, done.stderr.splitlines()[0]


def stamp(seconds_from_now):
    return time.strftime("%Y%m%d%H%M.%S", time.gmtime(time.time() + seconds_from_now))


def clear(cluster):
    """Leaves a cluster that tests share with no job and no reservation."""
    if jobs := cluster.out("qselect").split():
        cluster.run("qdel", *jobs)
    eventually(lambda: not cluster.out("qselect"), "the queue is empty")
    if reservations := [line.split()[1] for line in cluster.out("pbs_rstat", "-B").splitlines()]:
        cluster.out("pbs_rdel", *reservations)
