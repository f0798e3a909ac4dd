"""A machine that jobs share with logins: what is kept back, stray processes on devices, and hidden GPUs."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from isolation import needs_cgroups, run_job
from test_hardware import TWO_SOCKETS, Hardware, bring_up

from conftest import eventually
from network import ALICE, new_network

WAIT = "until [ -e go ]; do sleep 0.02; done"
# No driver answers to these files, so they are held by their paths.
HOLD = "import os, sys; [os.open(file, os.O_PATH) for file in sys.argv[1:]]; print(os.getpid(), flush=True); input()"


@pytest.fixture
def hardware():
    root = Path(tempfile.mkdtemp(prefix="gangway-test.")).resolve()
    root.chmod(0o755)
    yield Hardware(root)
    shutil.rmtree(root)


@pytest.fixture
def gpus(hardware):
    for index in range(2):
        hardware.nvidia(index, "NVIDIA H100")
    return hardware


@pytest.fixture
def outsider(hardware):
    """Starts a program of this name, outside every job, with these devices open."""
    started = []

    def start(name, *devices, user=None, children=0):
        program = hardware.root / name
        if not program.exists():
            program.symlink_to(sys.executable)
        files = [hardware.root / "dev" / device for device in devices]
        code = HOLD.replace("print(", children * "os.fork() or input(); " + "print(")
        process = subprocess.Popen([program, "-c", code, *files], stdin=-1, stdout=-1, user=user)
        started.append(process)
        assert process.stdout.readline()
        return process

    yield start
    for process in started:
        with process:
            process.kill()


@contextmanager
def slow_driver(gpus, answer=""):
    """Enters when the agent asks who computes on GPU 0, and answers on leaving. Later it is told of nobody."""
    path = gpus.root / "nvml/0/compute"
    os.mkfifo(path)
    with path.open("w") as question:
        path.unlink()
        yield
        question.write(answer)


def node(cluster):
    return json.loads(cluster.out("gangway", "nodes", "--json"))["nodes"][0]


def strays(cluster):
    return [(stray["device"], stray["program"]) for stray in node(cluster)["strays"]]


def doctor(cluster, topic):
    checks = json.loads(cluster.run("gangway", "doctor", "--json").stdout)["checks"]
    return [f"{check['verdict']}: {check['text']}" for check in checks if check["topic"] == topic]


def reconfigure(cluster, config):
    (cluster.work / "site.yaml").write_text(config)
    cluster.out("scontrol", "reconfigure")


@needs_cgroups("cpuset")
def test_a_single_host_listens_on_loopback_and_keeps_jobs_off_what_it_reserves():
    allowed = os.sched_getaffinity(0)
    if len(allowed) < 2:
        pytest.skip("this takes two CPUs")
    with new_network() as network:
        box = network.host("box")
        for options, words in [
            (["--single", "--address", box.address], "no outside address"),
            (["--single", "--reserve-cpus", 9999], "would leave jobs none"),
            (["--single", "--reserve-mem", 4], "write 4M or 4G"),
            (["--hide-gpus"], "options of --single"),
        ]:
            assert words in box.run("gangway", "init", *options).stderr
        done = box.run("gangway", "init", "--single", "--name", "box")
        assert (done.returncode, done.stdout) == (0, ""), done.stderr
        listeners = [line.split()[3] for line in box.out("ss", "-Hltn").splitlines()]
        assert listeners and all(address.startswith("127.0.0.1:") for address in listeners)

        widen = f"import os; os.sched_setaffinity(0, {allowed}); print(len(os.sched_getaffinity(0)))"
        offered = node(box)
        assert int(box.out("srun", "--exclusive", sys.executable, "-c", widen, user=ALICE)) == offered["cpus"]
        assert offered["cpus"] < len(allowed)
        assert [line[:13] for line in doctor(box, "reserve")] == ["ok: box keeps"]
        assert doctor(box, "memory") == []

        job = box.sbatch("--wrap", WAIT)
        box.reach(job, "RUNNING")
        config = box.dir / "gangway.yaml"
        config.write_text(config.read_text().replace("\n    reserved_memory", "  # Ask first.\n    reserved_memory"))
        box.out("gangway", "init", "--single", "--reserve-cpus", 0, "--reserve-mem", 0)
        assert "reserved_cpus: 0  # Ask first.\n" in config.read_text()
        assert node(box)["cpus"] == len(allowed) and node(box)["memory_bytes"] > offered["memory_bytes"]
        (box.work / "go").touch()
        assert box.finish(job) == "COMPLETED"
        box.out("gangway", "init", "--single", "--reserve-mem", f"{offered['memory_bytes'] >> 21}M")
        assert box.out("srun", "-c", len(allowed), "printenv", "SLURM_CPUS_ON_NODE") == str(len(allowed))


def test_any_node_reserves_whole_cores_and_refuses_to_reserve_everything(make_cluster):
    config = "nodes: [{names: n1, reserved_cpus: 3, reserved_memory: 1G}]"
    cluster = bring_up(make_cluster, TWO_SOCKETS, config=config)
    assert [node(cluster)[key] for key in ("cpus", "threads_per_core", "memory_bytes")] == [12, 2, 7 << 30]
    assert "default_memory_per_cpu" in cluster.run("gangway", "doctor").stdout
    reconfigure(cluster, "nodes: [{names: n1, reserved_cpus: 16}]")
    log = cluster.dir / "log/agent-n1.log"
    eventually(lambda: "nodes[].reserved_cpus: 16 would leave jobs none" in log.read_text(), "the agent says why")


def test_a_stray_takes_its_gpu_alone_out_of_service_and_is_named(make_cluster, gpus, outsider, other_user):
    cluster = bring_up(make_cluster, gpus.env)
    stray = outsider("train", "nvidia0", "nvidia1", user=other_user)
    gpus.write("nvml/0/compute", f"{stray.pid} 1000")
    eventually(lambda: strays(cluster), "it is found")
    both = cluster.sbatch("--gpus=2", "--wrap", "true")
    assert run_job(cluster, "--gpus=1", "--wrap", "echo $SLURM_JOB_GPUS") == "1\n"
    words = f"GPU 0 is held by train (pid {stray.pid}) of {other_user}"
    why = json.loads(cluster.out("gangway", "why", both, "--json"))
    assert why["reason"] == "stray_process" and words in why["message"]
    assert words in cluster.out("gangway", "nodes") and words in doctor(cluster, "strays")[0]
    cluster.kill("agent-n1")
    cluster.up(env=gpus.env)
    eventually(lambda: cluster.out("squeue", "-hj", both, "-o", "%r") == "StrayProcess", "it still waits")
    gpus.write("nvml/0/compute", "")
    assert cluster.finish(both) == "COMPLETED"
    assert doctor(cluster, "strays")[0].startswith("ok")


def test_a_job_moves_when_its_gpu_is_taken_just_before_it_starts(make_cluster, gpus, outsider):
    stray = outsider("train", "nvidia0")
    prolog = gpus.root / "prolog"
    prolog.write_text(f"#!/bin/sh\necho {stray.pid} 1000 >>{gpus.root}/nvml/0/compute\n")
    prolog.chmod(0o755)
    cluster = bring_up(make_cluster, gpus.env, config=f"hooks: {{prolog: {prolog}}}")
    script = "echo $SLURM_JOB_GPUS ${SLURM_RESTART_COUNT:-0}"
    assert run_job(cluster, "--gpus=1", "--no-requeue", "--open-mode=append", "--wrap", script) == "1 0\n"
    assert cluster.out("sacct", "-nPXD", "-o", "State").split() == ["NODE_FAIL", "COMPLETED"]
    assert node(cluster)["state"] == "idle"


def test_srun_is_not_given_a_gpu_that_was_taken_a_moment_ago(make_cluster, gpus, outsider):
    cluster = bring_up(make_cluster, gpus.env)
    gpus.write("nvml/0/compute", f"{outsider('train', 'nvidia0').pid} 1000")
    assert cluster.out("srun", "--gpus=1", "printenv", "SLURM_STEP_GPUS") == "1"


def test_a_job_that_every_start_brings_a_stray_is_held_in_the_end(make_cluster, gpus, outsider):
    stray = outsider("warmer", "nvidia0")
    prolog = gpus.root / "prolog"
    prolog.write_text(
        f"#!/bin/sh\ncd {gpus.root}/nvml\nrm -f */compute\necho {stray.pid} 1000 >$SLURM_JOB_GPUS/compute\n"
    )
    prolog.chmod(0o755)
    cluster = bring_up(make_cluster, gpus.env, config=f"hooks: {{prolog: {prolog}}}")
    job = cluster.sbatch("--gpus=1", "--wrap", "true")
    eventually(lambda: "called off 10 times" in cluster.out("gangway", "why", job), "it is held", 60)
    reconfigure(cluster, "")
    cluster.out("scontrol", "release", job)
    assert cluster.finish(job) == "COMPLETED"


def test_a_signal_reaches_a_job_whose_gpus_are_still_being_looked_at(make_cluster, gpus):
    cluster = bring_up(make_cluster, gpus.env)
    with slow_driver(gpus):
        job = cluster.sbatch("--gpus=1", "--wrap", "exec sleep 600")
        cluster.reach(job, "RUNNING")
        cluster.out("scancel", "--batch", "--signal=USR1", job)
        # Its orders come after the signal.
        cluster.out("srun", "true")
    assert cluster.finish(job) == "FAILED"


def test_a_process_that_is_gone_at_a_second_look_is_no_stray(make_cluster, gpus, outsider):
    cluster = bring_up(make_cluster, gpus.env)
    with slow_driver(gpus, f"{outsider('ending', 'nvidia0').pid} 1000"):
        job = cluster.sbatch("--gpus=2", "--wrap", "true")
    assert cluster.finish(job) == "COMPLETED"
    assert "outside any job" not in (cluster.dir / "log/agent-n1.log").read_text()


@needs_cgroups("cpuset")
def test_a_login_that_was_put_in_a_jobs_cgroup_is_no_stray(make_cluster, gpus, outsider):
    cluster = bring_up(make_cluster, gpus.env)
    cluster.sbatch("--gpus=1", "--wrap", f"echo $$ >pid; {WAIT}")
    script, login = cluster.text_of("pid"), outsider("login", "nvidia0")
    for line in Path(f"/proc/{script}/cgroup").read_text().splitlines():
        inner = line.split(":", 2)[2]
        for members in Path("/sys/fs/cgroup").glob(f"**{inner}/cgroup.procs") if "/gangway-n1-" in inner else []:
            members.write_text(str(login.pid))
    gpus.write("nvml/0/compute", f"{login.pid} 1000")
    gpus.write("nvml/1/compute", f"{outsider('train', 'nvidia1').pid} 1000")
    assert eventually(lambda: strays(cluster), "a look is over") == [(1, "train")]


def test_a_process_that_slept_through_looks_is_found_when_it_opens_a_device(make_cluster, hardware):
    file = hardware.device("fpga0")
    config = f"nodes: [{{names: n1, devices: [{{kind: fpga, files: [{file}]}}]}}]"
    cluster = bring_up(make_cluster, hardware.env, config=config)
    code = f"print(flush=True); input(); {HOLD}"
    with subprocess.Popen([sys.executable, "-c", code, file], stdin=-1, stdout=-1, bufsize=0) as sleeper:
        try:
            sleeper.stdout.readline()
            cluster.out("srun", "--gres=fpga:1", "true")
            sleeper.stdin.write(b"\n")
            assert sleeper.stdout.readline()
            job = cluster.sbatch("--gres=fpga:1", "--wrap", "true")
            eventually(lambda: cluster.out("squeue", "-hj", job, "-o", "%r") == "StrayProcess", "it waits")
        finally:
            sleeper.kill()


def test_jobs_desktops_and_monitors_are_no_strays(make_cluster, gpus, outsider):
    cluster = bring_up(make_cluster, gpus.env, config="health: {harmless_programs: [a-long-named-browser]}")
    script = cluster.script(
        "job", f'(sleep 600 | setsid {sys.executable} -c "{HOLD}" {gpus.root}/dev/nvidia0 >pid &)', WAIT
    )
    cluster.sbatch("--gpus=1", script)
    names = ["Xorg", "nvidia-persistenced", "nvidia-smi", "a-long-named-browser"]
    pids = [cluster.text_of("pid"), *(outsider(name, "nvidia0").pid for name in names)]
    gpus.write("nvml/0/compute", " ".join(f"{pid} 1000" for pid in pids))
    gpus.write("nvml/0/graphics", f"{outsider('editor', 'nvidia0').pid} {100 << 20}")
    gpus.write("nvml/1/graphics", f"{outsider('blender', 'nvidia1').pid} {8 << 30}")
    assert eventually(lambda: strays(cluster), "a look is over") == [(1, "blender")]
    reconfigure(cluster, "health: {strays: false}")
    eventually(lambda: not strays(cluster), "none counts")


def test_pids_of_another_namespace_are_counted_against_jobs_and_never_blamed_on_a_namesake(make_cluster, gpus):
    if subprocess.run(["unshare", "--pid", "--fork", "true"], check=False).returncode != 0:
        pytest.skip("only root can make a PID namespace")
    cluster = make_cluster(start=False)
    inside = "gangway up --nodes 1 >/dev/null && echo up && cat"
    container = cluster.start("unshare", "-pf", "--mount-proc", "sh", "-c", inside, env=gpus.env, stdin=-1)
    try:
        assert container.stdout.readline() == "up\n"
        cluster.sbatch("--gpus=1", "--wrap", f'sleep 600 | {sys.executable} -c "{HOLD}" {gpus.root}/dev/nvidia0 >pid')
        cluster.text_of("pid")
        gpus.write("nvml/0/compute", "54321 1000")
        gpus.write("nvml/1/compute", "1 1000")
        assert eventually(lambda: strays(cluster), "a look is over") == [(1, None)]
        assert "outside its container" in cluster.out("gangway", "nodes")
        cluster.down()
    finally:
        container.communicate()


def test_amd_gpus_and_listed_devices_are_held_by_their_open_files(make_cluster, hardware, outsider):
    hardware.amd(0, "AMD Instinct MI300X")
    hardware.amd(1, "AMD Instinct MI300X")
    hardware.device("kfd")
    config = f"nodes: [{{names: n1, devices: [{{kind: fpga, files: [{hardware.device('fpga0')}]}}]}}]"
    cluster = bring_up(make_cluster, hardware.env, config=config)
    outsider("browser", "dri/renderD128")
    outsider("train", "dri/renderD129", "kfd")
    flasher = outsider("flash", "fpga0", children=1)
    eventually(lambda: strays(cluster) == [(0, "flash"), (1, "train")], "those two are found")
    job = cluster.sbatch("--gres=fpga:1", "--wrap", "true")
    assert "fpga 0 is held by flash" in cluster.out("gangway", "why", job)
    flasher.stdin.close()
    assert cluster.finish(job) == "COMPLETED"


@pytest.fixture
def can_open(gpus):
    """Gives the GPUs that a login could open, in a cgroup of this test's that stands for user.slice."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    try:
        tree = Path(tempfile.mkdtemp(dir=Path(next(row[1] for row in mounts if row[2] == "cgroup2")) / own))
    except (OSError, StopIteration):
        pytest.skip("this takes a writable cgroup of version 2")
    if own.startswith("user.slice"):
        tree.rmdir()
        pytest.skip("a node that is started from a login hides nothing")
    logins = tree / "user.slice"
    logins.mkdir()
    (gpus.root / "sys/fs").mkdir(parents=True)
    (gpus.root / "sys/fs/cgroup").symlink_to(tree)

    def look():
        tries = f"for n in 0 1; do cat {gpus.root}/dev/nvidia$n 2>&1 | grep -q permitted || echo $n; done"
        return subprocess.check_output(["sh", "-c", f"echo $$ >{logins}/cgroup.procs; {tries}"], text=True).split()

    look.logins = logins
    yield look
    logins.rmdir()
    tree.rmdir()


def test_hidden_gpus_are_for_jobs_alone_but_for_one_with_a_display(make_cluster, gpus, can_open, outsider):
    display = outsider("Xorg", "nvidia0")
    cluster = bring_up(make_cluster, gpus.env, config="nodes: [{names: n1, hide_gpus: true}]")
    assert can_open() == ["0"]
    assert "GPU 0 drives a display" in doctor(cluster, "gpus")[0]
    assert gpus.opened_by(cluster, "--gpus=2") == ["nvidia0", "nvidia1"]

    # As at a boot: the cgroup is new, and the agent comes before the display server.
    display.kill()
    display.wait()
    cluster.down()
    assert can_open() == ["0"]
    can_open.logins.rmdir()
    can_open.logins.mkdir()
    cluster.up(env=gpus.env)
    assert can_open() == ["0"]

    reconfigure(cluster, "nodes: [{names: n1, hide_gpus: all}]")
    eventually(lambda: doctor(cluster, "gpus") == ["ok: n1 hides its GPUs from logins"], "both are hidden")
    assert can_open() == []
    cluster.kill("agent-n1")
    reconfigure(cluster, "")
    cluster.up(env=gpus.env)
    assert can_open() == ["0", "1"]


def test_a_gpu_with_a_monitor_is_not_hidden(make_cluster, gpus, can_open):
    gpus.write("sys/bus/pci/devices/0000:00:00.0/drm/card0/card0-DP-1/status", "disconnected")
    gpus.write("sys/bus/pci/devices/0000:01:00.0/drm/card1/card1-DP-1/status", "connected")
    bring_up(make_cluster, gpus.env, config="nodes: [{names: n1, hide_gpus: true}]")
    assert can_open() == ["1"]
