"""A job's cgroup and TMPDIR, what it is measured to use, and replacing a keeper."""

import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from isolation import needs_cgroups, run_job

from conftest import BIN, IS_SANITIZED, eventually, is_alive

HOG = "head -c 1G /dev/zero | tail | wc -c"
WAIT = "until [ -e go ]; do sleep 0.02; done"
# It leaves the job's session and process group, and resets the limit by which a keeper knows a step's processes.
ESCAPE = "setsid bash -c 'ulimit -Sx unlimited; (sleep 300 & echo $! >escaped)'"

needs_small_srun = pytest.mark.skipif(IS_SANITIZED, reason="a sanitized srun outweighs what the job is measured by")


@pytest.fixture(scope="module", autouse=True)
def no_chosen_tmpdir():
    """A submitter's own would be kept."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("TMPDIR", raising=False)
        yield


@pytest.fixture(scope="module")
def shared(make_module_cluster):
    return make_module_cluster("--nodes", 2, "--cpus", 8, "--mem", 4000, config="kill_grace: 1s")


@pytest.fixture
def node(shared, request):
    return shared.in_new_directory(request.node.name)


def cgroups_of(cluster, name="n1"):
    """The keeper's own directories."""
    lines = (cluster.dir / f"spool/{name}/enclosures").read_text().splitlines()
    return [Path(line) for line in lines[1:] if line.endswith(lines[0])]


def mebibytes(cluster, command, step, field):
    text = cluster.out(command, "-nP", "--noconvert", "-j", step, "-o", field).splitlines()[0]
    return int(text.removesuffix("K")) / 1024


@needs_cgroups("memory")
def test_a_kill_for_memory_ends_the_job_so_even_if_its_script_succeeds(node):
    job = node.sbatch("--mem=50M", "-o", "out", "-e", "err", "--wrap", HOG)
    after = node.sbatch(f"--dependency=afterok:{job}", "--kill-on-invalid-dep=yes", "--wrap", "true")
    assert node.finish(job) == "OUT_OF_MEMORY"
    said = (node.work / "err").read_text()
    assert f"oom-kill event(s) in StepId={job}.batch" in said
    assert re.search(r"a limit of 50M and a peak of (49|5\d)M", said)
    assert node.finish(after).startswith("CANCELLED")
    assert node.run("sbatch", "--wait", "--mem=50M", "--wrap", HOG).returncode != 0


@needs_cgroups("memory")
@needs_small_srun
def test_a_kill_for_memory_on_another_node_counts(node):
    task = node.script("task", f'[ "$SLURM_NODEID" = 0 ] || {HOG}')
    job = node.sbatch("-N2", "--mem=50M", "-o", "out", "--wrap", f"srun {task}; true")
    assert node.finish(job) == "OUT_OF_MEMORY"
    assert f"oom-kill event(s) in StepId={job}.0" in (node.work / "out").read_text()


@needs_cgroups("memory")
@pytest.mark.parametrize(
    ("script", "states"),
    [
        (f"{HOG}; srun true", "OUT_OF_MEMORY COMPLETED"),
        (f"srun sh -c '{HOG}' && touch went-on", "FAILED OUT_OF_MEMORY"),
        (
            f"srun --overlap sh -c 'touch up; {WAIT}' & until [ -e up ]; do sleep 0.02; done; "
            f"srun --overlap sh -c '{HOG}'; touch go; wait",
            "OUT_OF_MEMORY COMPLETED COMPLETED",
        ),
    ],
    ids=["script", "step", "overlapping"],
)
@needs_small_srun
def test_no_step_is_blamed_for_anothers_memory_and_one_that_is_fails(node, script, states):
    job = node.sbatch("--mem=60M", "--wrap", script)
    assert node.finish(job) == "OUT_OF_MEMORY"
    assert node.out("sacct", "-nP", "-j", job, "-o", "State").split()[1:] == states.split()
    assert not (node.work / "went-on").exists()


@needs_cgroups("memory")
def test_a_jobs_steps_share_its_limit(node):
    # tail holds its one line until the input ends.
    hold = node.script("hold", "(head -c 60M /dev/zero; touch $1.full; " + WAIT + ") | tail >/dev/null")
    steps = f"srun --overlap {hold} a & until [ -e a.full ]; do sleep 0.02; done"
    steps += "; srun --overlap sh -c 'head -c 60M /dev/zero | tail >/dev/null'; touch go; wait"
    assert node.finish(node.sbatch("--mem=100M", "--wrap", steps)) == "OUT_OF_MEMORY"


@needs_cgroups("memory")
def test_a_job_inherits_no_kill_peak_or_cached_file_from_the_one_before(node):
    for before in (HOG, "head -c 40M /dev/zero | tail", "head -c 40M /dev/zero >cached"):
        node.finish(node.sbatch("-w", "n1", "--mem=64M", "-o", "/dev/null", "--wrap", before))
        job = node.sbatch("-w", "n1", "--mem=64M", "--wrap", "true")
        assert node.finish(job) == "COMPLETED"
        assert 0 < mebibytes(node, "sacct", job, "PeakJobMemory") < 20


@needs_cgroups("memory")
@pytest.mark.parametrize("launch", ["{}", "srun -N1 -w n2 {}"])
def test_an_escaped_process_is_gone_when_its_job_has_ended(node, launch):
    # While any job runs, only a cgroup can tell whose the process is.
    other = node.sbatch("-N2", "--mem=100", "--wrap", "srun sleep 300")
    eventually(lambda: node.out("squeue", "-hs", "-j", other).count("\n") == 1, "the other job has its step")
    run_job(node, "-N2", "--mem=100", "--wrap", launch.format(node.script("escape", ESCAPE)))
    eventually(lambda: not is_alive(int(node.text_of("escaped"))), "the process is gone")
    node.out("scancel", other)


@needs_cgroups("memory")
def test_a_new_keeper_clears_away_what_a_dead_one_left_and_down_leaves_nothing(cluster):
    job = cluster.sbatch("--no-requeue", "--wrap", f"{ESCAPE}; touch $TMPDIR/file; echo $TMPDIR >tmp; sleep 300")
    tmp = Path(cluster.text_of("tmp"))
    cluster.kill("keeper-n1")
    assert cluster.finish(job) == "NODE_FAIL"
    eventually(lambda: not is_alive(int(cluster.text_of("escaped"))), "the process is gone")
    eventually(lambda: not tmp.parent.exists(), "the dead keeper's directory is removed")

    tmp = Path(run_job(cluster, "--wrap", "echo $TMPDIR").strip())
    tops = cgroups_of(cluster)
    assert tops
    assert all(top.is_dir() for top in tops)
    cluster.down()
    assert not any(top.exists() for top in tops)
    eventually(lambda: not tmp.parent.exists(), "the keeper's directory is removed")


@needs_cgroups("cpuset")
def test_jobs_are_kept_to_cpus_of_their_own(make_cluster):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("this takes two CPUs")
    cluster = make_cluster("--nodes", 1)
    widen = f"taskset -cp 0-{os.cpu_count() - 1} $$ >/dev/null"
    for name in "ab":
        cluster.sbatch("-o", name, "--wrap", f"{widen}; grep Cpus_allowed_list /proc/$$/status | cut -f2; {WAIT}")
    cpus = {int(cluster.text_of(name)) for name in "ab"}
    assert len(cpus) == 2
    assert cpus <= os.sched_getaffinity(0)


def test_cpus_that_are_only_believed_in_pin_nobody(node):
    assert int(run_job(node, "--wrap", "nproc", env={"OMP_NUM_THREADS": ""})) == len(os.sched_getaffinity(0))
    assert re.search(r"cpus: (the node claims 8 CPUs|other nodes share)", node.out("gangway", "nodes", "--json"))


def test_without_cgroups_jobs_run_and_the_node_says_what_is_not_enforced(make_cluster, other_user):
    cluster = make_cluster("--nodes", 1, user=other_user)
    assert run_job(cluster, "--mem=50M", "--wrap", "head -c 80M /dev/zero | tail | wc -c") == f"{80 << 20}\n"
    assert re.search(r"memory: \w", cluster.out("gangway", "nodes", "--json"))
    locked = "mkdir -p $TMPDIR/a/b; chmod 0 $TMPDIR/a; echo $TMPDIR"
    home = Path(run_job(cluster, "--wrap", locked).strip()).parent
    eventually(lambda: not list(home.iterdir()), "the job's directory is removed")


def test_a_site_can_turn_it_all_off(make_cluster):
    cluster = make_cluster("--nodes", 1, config="isolation: {cpus: no, memory: no, devices: no, private_tmp: no}")
    printed = run_job(cluster, "--mem=50M", "--wrap", "head -c 80M /dev/zero | tail | wc -c; echo $TMPDIR")
    assert printed.split() == [str(80 << 20), "/tmp"]
    assert "memory: isolation.memory is off" in cluster.out("gangway", "nodes", "--json")


def test_tmpdir_is_the_users_alone_and_shared_by_the_steps_on_a_node(node, other_user):
    script = (
        "stat -c '%a %U' $TMPDIR; echo $TMPDIR; touch $TMPDIR/first; srun -l sh -c 'echo $TMPDIR $(ls $TMPDIR)' | sort"
    )
    mode, first, step_here, step_there = run_job(node, "-N2", "--wrap", script, user=other_user).splitlines()
    assert mode == f"700 {other_user}"
    assert step_here == f"0: {first} first"
    _, second = step_there.split()
    assert second != first
    assert not Path(first).exists()
    eventually(lambda: not Path(second).exists(), "the other node has closed the job")


def test_tmpdir_starts_empty_and_private_whatever_the_last_job_did(node, other_user):
    look = "stat -c '%a %U' $TMPDIR; ls -A $TMPDIR"
    for user, change in [("root", ""), (other_user, "touch $TMPDIR/.a"), (other_user, "chmod 777 $TMPDIR")] * 2:
        assert run_job(node, "-w", "n1", "--wrap", f"{look}; {change}", user=user) == f"700 {user}\n"


def test_an_allocations_tmpdir_lasts_from_step_to_step(node):
    steps = "srun sh -c 'echo $TMPDIR >$TMPDIR/file'; srun sh -c 'cat $TMPDIR/file'"
    tmp = Path(node.out("salloc", "-Q", "sh", "-c", steps))
    assert tmp.is_absolute()
    eventually(lambda: not tmp.exists(), "the job's directory is removed")


def test_a_job_submitted_from_a_job_has_a_tmpdir_of_its_own(node):
    outer = run_job(node, "--wrap", "echo $TMPDIR; TMPDIR=$TMPDIR/part sbatch -QW -o inner --wrap 'cd $TMPDIR && pwd'")
    inner = Path(node.text_of("inner"))
    assert inner.name == "part"
    assert inner.parent != Path(outer.splitlines()[0])


def test_removing_tmpdir_leaves_what_is_mounted_in_it(node):
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"], check=False).returncode != 0:
        pytest.skip("only root can mount")
    (node.work / "kept").mkdir()
    (node.work / "kept/file").touch()
    run_job(node, "--wrap", "mkdir $TMPDIR/d && touch $TMPDIR/other && mount --bind kept $TMPDIR/d")
    mounts = Path("/proc/mounts").read_text().split()
    [place] = [Path(word) for word in mounts if word.endswith("/d") and Path(word).samefile(node.work / "kept")]
    try:
        eventually(lambda: not (place.parent / "other").exists(), "the rest is removed")
        assert (node.work / "kept/file").exists()
    finally:
        subprocess.run(["umount", "--no-canonicalize", "--lazy", place], check=True)
        shutil.rmtree(place.parent)


def test_a_process_that_cannot_be_killed_drains_its_node_until_it_goes(make_cluster):
    freezer = Path(f"/sys/fs/cgroup/freezer/gangway-test-{os.getpid()}")
    if not os.access(freezer.parent / "tasks", os.W_OK):
        pytest.skip("it takes the freezer of cgroups version 1")
    cluster = make_cluster("--nodes", 1, config="kill_grace: 1s")
    freezer.mkdir()
    try:
        state = freezer / "freezer.state"
        freeze = f"echo $! >{freezer}/tasks; echo FROZEN >{state}; until grep -qx FROZEN {state}; do :; done"
        job = cluster.sbatch("--wrap", f"sleep 300 & {freeze}; echo $! >pid")
        expected = f"job {job} outlive SIGKILL, as on a hung file system: {cluster.text_of('pid')}"
        eventually(lambda: expected in cluster.out("gangway", "nodes"), "the node is drained")
    finally:
        (freezer / "freezer.state").write_text("THAWED")
        eventually(lambda: not (freezer / "tasks").read_text(), "it is gone")
        freezer.rmdir()
    assert cluster.finish(job) == "COMPLETED"
    eventually(lambda: cluster.out("sinfo", "-ho", "%T") == "idle", "the node is back")


def test_removing_tmpdir_follows_no_link_and_takes_any_depth(node):
    (node.work / "kept").mkdir()
    (node.work / "kept/file").touch()
    fill = f"cd $TMPDIR; pwd; ln -s {node.work}/kept link; mkdir -p {'d/' * 200}; ln -s {node.work}/kept d/link"
    home = Path(run_job(node, "--wrap", fill).strip()).parent
    eventually(lambda: not list(home.glob(".ended-*")), "the job's files are removed")
    assert (node.work / "kept/file").exists()


def test_locked_memory_is_not_cut_down_to_the_submitters(node):
    def lower():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (4096, resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]))

    most = node.out("sh", "-c", "ulimit -l unlimited 2>/dev/null; ulimit -Hl")
    assert run_job(node, "--wrap", "ulimit -Sl", preexec_fn=lower) == f"{most}\n"
    assert run_job(node, "--propagate=MEMLOCK", "--wrap", "ulimit -Sl", preexec_fn=lower) == "4\n"


@needs_small_srun
def test_sstat_sums_what_a_running_step_has_used_on_all_its_nodes(node):
    spend = (
        "until grep -qE '^([^ ]+ ){13}[0-9]{2}' /proc/$$/stat; do i=0; while [ $((i += 1)) -lt 9999 ]; do :; done; done"
    )
    hold = f"(head -c $((30 + 30 * SLURM_NODEID))M /dev/zero; echo >full$SLURM_NODEID; {WAIT}) | tail >/dev/null"
    job = node.sbatch("-N2", "--wrap", f"srun {node.script('task', spend, hold)}")
    node.text_of("full0")
    node.text_of("full1")
    assert node.out("sstat", "-nP", "-j", job, "-o", "JobID,NTasks,State") == f"{job}.0|2|RUNNING"
    assert node.out("sstat", "-nPa", job, "-o", "JobID").split() == [f"{job}.batch", f"{job}.0"]
    assert mebibytes(node, "sstat", job, "MaxRSS") > 55
    assert mebibytes(node, "sstat", f"{job}.batch", "MaxRSS") < 55
    assert node.out("sstat", "-nP", "-j", job, "-o", "UserCPU") >= "00:00.200"
    (node.work / "go").touch()
    assert node.finish(job) == "COMPLETED"
    assert f"no steps running for job {job}" in node.run("sstat", "-j", job).stderr


def test_sstat_shows_nothing_of_another_users_job(node, other_user):
    job = node.sbatch("--wrap", f"echo >up; {WAIT}")
    node.text_of("up")
    refused = node.run("sstat", "-na", "-j", job, user=other_user)
    assert (refused.returncode, refused.stdout) == (1, "")
    (node.work / "go").touch()


@pytest.mark.parametrize("how", ["signal", "upgrade"])
def test_a_keeper_makes_way_only_when_its_jobs_have_ended(make_cluster, tmp_path, how):
    programs = Path(shutil.copytree(BIN, tmp_path / "bin", symlinks=True)) if how == "upgrade" else BIN
    cluster = make_cluster("--nodes", 1, "--cpus", 4, programs=programs)
    job = cluster.sbatch("--no-requeue", "--wrap", f"echo >up; {WAIT}; srun true")
    cluster.text_of("up")
    old = cluster.pid("keeper-n1")
    if how == "signal":
        os.kill(old, signal.SIGHUP)
    else:
        Path(shutil.copy(programs / "gangway-keeper", programs / "new")).replace(programs / "gangway-keeper")
    assert run_job(cluster, "--wrap", "echo $PPID") == f"{old}\n"
    (cluster.work / "go").touch()
    assert cluster.finish(job) == "COMPLETED"
    eventually(lambda: not is_alive(old), "the old keeper has left")
    assert int(cluster.out("srun", "sh", "-c", "echo $PPID")) == cluster.pid("keeper-n1") != old
