"""Finding a node's CPUs and devices, and binding tasks to them. The layouts are hwloc's synthetic ones, NVIDIA's
library is the stand-in of tests/agent, and the drivers' files are made here."""

import os
import re
import stat

import pytest
from isolation import needs_cgroups, run_job

from conftest import BUILD, eventually

# The kernel numbers the second thread of each core after all the first ones, as here.
TWO_SOCKETS = {"HWLOC_SYNTHETIC": "pack:2 [numa(memory=4294967296)] core:4 pu:2(indexes=2*8:1*2)"}
MASKS = "echo $SLURM_CPU_BIND_LIST"
WAIT = "until [ -e go ]; do sleep 0.02; done"
# Set aside for local use, so no driver has it: opening fails one way if it is allowed, and another if not.
UNUSED_MAJOR = 60
STAND_IN = BUILD / "tests/nvml"


def bring_up(make, env, *options, config=None):
    cluster = make(start=False)
    if config:
        (cluster.work / "site.yaml").write_text(config)
        options += ("--config", cluster.work / "site.yaml")
    cluster.up("--nodes", 1, *options, env=env)
    return cluster


def srun(cluster, *arguments):
    """Returns when the job's CPUs are free, since which the next one gets depends on that."""
    done = cluster.run("srun", "-J", "probe", *arguments)
    eventually(lambda: not cluster.out("squeue", "-h", "-n", "probe"), "the job has ended")
    return done


def masks(cluster, *options):
    return srun(cluster, *options, "sh", "-c", MASKS).stdout.splitlines()[0].split(",")


class Hardware:
    """A stand-in for /dev, /proc and /sys."""

    def __init__(self, root):
        self.root = root
        self.devices = []
        self.env = TWO_SOCKETS | {"GANGWAY_HARDWARE_ROOT": str(root), "LD_LIBRARY_PATH": str(STAND_IN)}

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        # The agent may read it at any moment.
        file.with_suffix(".new").write_text(f"{text}\n")
        file.with_suffix(".new").replace(file)

    def device(self, path):
        file = self.root / "dev" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.mknod(file, stat.S_IFCHR | 0o666, os.makedev(UNUSED_MAJOR, len(self.devices)))
        except PermissionError:
            pytest.skip("this takes the right to make device files")
        if os.statvfs(file).f_flag & os.ST_NODEV or "Operation not permitted" in self.failure_to_open(file):
            pytest.skip("device files made here cannot be opened")
        self.devices.append(path)
        return file

    @staticmethod
    def failure_to_open(file):
        try:
            file.open().close()
        except OSError as error:
            return str(error)
        return ""

    def nvidia(self, index, name, domain=0, slices=()):
        if not (STAND_IN / "libnvidia-ml.so.1").exists():
            pytest.skip("the stand-in for NVIDIA's library is built with the tests")
        self.write(f"nvml/{index}/name", name)
        self.write(f"sys/bus/pci/devices/0000:{index:02x}:00.0/numa_node", domain)
        self.device(f"nvidia{index}")
        for place, profile in enumerate(slices):
            self.write(f"nvml/{index}/{place}/name", f"{name} MIG {profile}")
            for offset, instance in enumerate([f"gi{place}", f"gi{place}/ci0"]):
                minor = 10 * place + offset
                self.write(
                    f"proc/driver/nvidia/capabilities/gpu{index}/mig/{instance}/access", f"DeviceFileMinor: {minor}"
                )
                self.device(f"nvidia-caps/nvidia-cap{minor}")

    def amd(self, index, name):
        nodes = "sys/class/kfd/kfd/topology/nodes"
        self.write(f"{nodes}/0/properties", "cpu_cores_count 8\nsimd_count 0\ndrm_render_minor 0")
        self.write(f"{nodes}/{index + 1}/properties", f"simd_count 416\ndrm_render_minor {128 + index}")
        self.write(f"sys/class/drm/renderD{128 + index}/device/product_name", name)
        self.device(f"dri/renderD{128 + index}")

    def opened_by(self, cluster, *options):
        """The devices that a job is allowed to open."""
        tries = "; ".join(
            f"cat {self.root}/dev/{path} 2>&1 | grep -q permitted || echo {path}" for path in self.devices
        )
        return run_job(cluster, *options, "--wrap", tries).split()


@pytest.fixture
def hardware(tmp_path):
    return Hardware(tmp_path)


@pytest.fixture(scope="module")
def threads(make_module_cluster):
    return bring_up(make_module_cluster, TWO_SOCKETS)


@pytest.fixture(scope="module")
def cores(make_module_cluster):
    return bring_up(make_module_cluster, TWO_SOCKETS, config="cpu: core")


def test_the_site_chooses_whether_a_cpu_is_a_thread_or_a_core(threads, cores):
    assert threads.out("sinfo", "-ho", "%c %z %m") == "16 2:4:2 8192"
    assert cores.out("sinfo", "-ho", "%c %z") == "8 2:4:1"
    assert masks(threads, "-n2", "--cpu-bind=threads") == ["0x0001", "0x0100"]
    assert masks(cores, "-n2", "--cpu-bind=cores") == ["0x0101", "0x0202"]
    assert masks(cores, "-n2", "--cpu-bind=cores", "--hint=nomultithread") == ["0x0001", "0x0002"]


@pytest.mark.parametrize("option", ["--hint=nomultithread", "--threads-per-core=1"])
def test_one_thread_for_each_core_takes_whole_cores_and_counts_as_asked(threads, option):
    said = "echo $SLURM_CPUS_PER_TASK $SLURM_CPUS_ON_NODE $SLURM_MEM_PER_CPU; squeue -ho %C -j $SLURM_JOB_ID"
    steps = f"srun -c2 --cpu-bind=cores sh -c '{MASKS} $SLURM_CPUS_PER_TASK' | uniq"
    printed = run_job(threads, option, "-n2", "-c2", "--mem-per-cpu=1800", "--wrap", f"{said}; {steps}")
    assert printed.splitlines() == ["2 4 1800", "8", "0x0003,0x000C 2"]
    assert masks(threads, option, "-n3", "--cpu-bind=threads") == ["0x0001", "0x0002", "0x0004"]
    assert threads.run("sbatch", option, "-n9", "--wrap", "true").returncode == 1


def test_a_job_of_whole_cores_passes_over_a_half_taken_one(threads, request):
    cluster = threads.in_new_directory(request.node.name)
    other = cluster.sbatch("--wrap", WAIT)
    cluster.reach(other, "RUNNING")
    assert masks(cluster, "-c2", "--hint=nomultithread", "--cpu-bind=cores") == ["0x000C"]
    (cluster.work / "go").touch()
    cluster.finish(other)


def test_binding_is_told_and_a_bad_one_is_refused(threads):
    told = srun(threads, "-n2", "--exclusive", "--cpu-bind=v,sockets", "--mem-bind=v,local", "true")
    assert sorted(re.sub(r"\[\d+\]", "[PID]", told.stderr).splitlines()) == [
        "cpu-bind=MASK - n1, task  0  0 [PID]: mask 0xf0f set",
        "cpu-bind=MASK - n1, task  1  1 [PID]: mask 0xf0f0 set",
        "mem-bind=MASK - n1, task  0  0 [PID]: mask 0x1 set",
        "mem-bind=MASK - n1, task  1  1 [PID]: mask 0x2 set",
    ]
    outside = srun(threads, "--cpu-bind=map_cpu:7", "true")
    assert outside.returncode != 0
    assert "CPU binding outside of job step allocation" in outside.stderr
    assert 'unrecognized --cpu-bind argument "x"' in threads.run("srun", "--cpu-bind=map_cpu:1,x", "true").stderr


def test_tasks_really_run_where_they_are_bound(make_cluster):
    first, *others = sorted(os.sched_getaffinity(0))
    if not others:
        pytest.skip("this takes two CPUs")
    cluster = make_cluster("--nodes", 1)
    show = ["sh", "-c", "echo $SLURM_PROCID $(grep Cpus_allowed_list /proc/self/status | cut -f2)"]
    seen = cluster.out("srun", "-n2", "--exclusive", f"--cpu-bind=map_cpu:{others[0]},{first}", *show)
    assert sorted(seen.splitlines()) == [f"0 {others[0]}", f"1 {first}"]


def test_a_gpu_model_picks_its_node(make_cluster):
    config = "nodes: [{names: 'n[1,3]', gpu_model: t4}, {names: n2, gpu_model: a100}]"
    cluster = make_cluster("--nodes", 3, "--gpus", 2, config=config)
    assert run_job(cluster, "--gres=gpu:a100:1", "--wrap", "echo $SLURMD_NODENAME") == "n2\n"
    assert run_job(cluster, "-N2", "--gpus-per-node=t4:2", "--wrap", "echo $SLURM_JOB_NODELIST") == "n[1,3]\n"
    assert cluster.run("sbatch", "--gres=gpu:h100:1", "--wrap", "true").returncode == 1


@needs_cgroups("devices")
def test_a_job_opens_only_its_own_gpus_and_counts_them_from_zero(make_cluster, hardware):
    for index, name in enumerate(["NVIDIA A100-SXM4-80GB", "Tesla T4"] * 2):
        hardware.nvidia(index, name)
    hardware.device("infiniband/uverbs0")
    cluster = bring_up(make_cluster, hardware.env)
    assert cluster.out("sinfo", "-ho", "%G") == "gpu:a100:2,gpu:t4:2"
    assert hardware.opened_by(cluster) == ["infiniband/uverbs0"]
    assert hardware.opened_by(cluster, "--gres=gpu:t4:2") == ["nvidia1", "nvidia3", "infiniband/uverbs0"]
    shown = "echo $SLURM_JOB_GPUS $CUDA_VISIBLE_DEVICES; srun -l printenv CUDA_VISIBLE_DEVICES | sort"
    assert run_job(cluster, "-n2", "--gpus-per-task=t4:1", "--wrap", shown) == "2,3 0,1\n0: 0\n1: 1\n"


def test_gpus_keep_the_drivers_numbers_where_none_is_hidden(make_cluster, hardware):
    for index, name in enumerate(["NVIDIA A100-SXM4-80GB", "Tesla T4"] * 2):
        hardware.nvidia(index, name)
    cluster = bring_up(make_cluster, hardware.env, config="isolation: {devices: no}")
    assert run_job(cluster, "--gres=gpu:t4:2", "--wrap", "echo $CUDA_VISIBLE_DEVICES") == "1,3\n"


@needs_cgroups("devices")
def test_slices_of_a_gpu_are_devices_of_their_own(make_cluster, hardware):
    hardware.nvidia(0, "NVIDIA A100-SXM4-40GB", slices=["1g.5gb", "3g.20gb", "1g.5gb"])
    hardware.nvidia(1, "NVIDIA A100-SXM4-40GB")
    cluster = bring_up(make_cluster, hardware.env)
    assert set(cluster.out("sinfo", "-ho", "%G").split(",")) == {
        "gpu:a100_1g.5gb:2",
        "gpu:a100_3g.20gb:1",
        "gpu:a100:1",
    }
    wanted = "--gres=gpu:a100_3g.20gb:1"
    assert hardware.opened_by(cluster, wanted) == ["nvidia0", "nvidia-caps/nvidia-cap10", "nvidia-caps/nvidia-cap11"]
    assert run_job(cluster, wanted, "--wrap", "echo $CUDA_VISIBLE_DEVICES") == "MIG-0/1\n"
    assert run_job(cluster, "--gres=gpu:a100:1", "--wrap", "echo $CUDA_VISIBLE_DEVICES") == "GPU-1\n"


@needs_cgroups("devices")
def test_amd_gpus_are_found_and_selected_only_once(make_cluster, hardware):
    for index, name in enumerate(["AMD Instinct MI210", "AMD Instinct MI300X", "AMD Instinct MI300X"]):
        hardware.amd(index, name)
    cluster = bring_up(make_cluster, hardware.env)
    assert hardware.opened_by(cluster, "--gres=gpu:mi300x:2") == ["dri/renderD129", "dri/renderD130"]
    shown = "echo $SLURM_PROCID $ROCR_VISIBLE_DEVICES $CUDA_VISIBLE_DEVICES"
    printed = cluster.out("srun", "-n2", "--gpus-per-task=mi300x:1", "sh", "-c", shown)
    assert sorted(printed.splitlines()) == ["0 0 0", "1 1 0"]


@needs_cgroups("devices")
def test_listed_devices_are_given_out_and_hidden_like_gpus(make_cluster, hardware):
    files = [hardware.device(f"fpga{index}") for index in range(2)]
    config = f"nodes: [{{names: n1, devices: [{{kind: fpga, model: u250, files: [{files[0]}, {files[1]}]}}]}}]"
    cluster = bring_up(make_cluster, hardware.env, config=config)
    assert hardware.opened_by(cluster) == []
    assert hardware.opened_by(cluster, "--gres=fpga:u250:1") == ["fpga0"]
    assert run_job(cluster, "--gres=fpga:2", "--wrap", "echo $GANGWAY_FPGA_FILES") == f"{files[0]},{files[1]}\n"


def test_tasks_are_bound_to_gpus_as_asked(make_cluster, hardware):
    for index, domain in enumerate([1, 1, 0, 0]):
        hardware.nvidia(index, "NVIDIA H100 80GB HBM3", domain)
    cluster = bring_up(make_cluster, hardware.env)

    def seen(binding):
        options = ["-l", "-n4", "-c4", "--gpus=4", f"--gpu-bind={binding}"]
        lines = cluster.out("srun", *options, "printenv", "CUDA_VISIBLE_DEVICES").splitlines()
        return [line.split()[1] for line in sorted(lines)]

    assert seen("closest") == ["2,3", "2,3", "0,1", "0,1"]
    assert seen("single:1") == ["2", "3", "0", "1"]
    assert seen("per_task:2") == ["0,1", "2,3", "0,1", "2,3"]
    assert seen("map_gpu:3*2,0") == ["3", "3", "0", "3"]
    assert seen("mask_gpu:0x5,A") == ["0,2", "1,3", "0,2", "1,3"]
    assert seen("none") == ["0,1,2,3"] * 4


def test_gpu_use_is_shown_while_a_step_runs_and_outlives_the_agent(make_cluster, hardware):
    hardware.nvidia(0, "Tesla T4")
    hardware.write("nvml/0/busy", 80)
    hardware.write("nvml/0/memory", 3 << 30)
    cluster = bring_up(make_cluster, hardware.env)
    job = cluster.sbatch("--gpus=1", "--wrap", WAIT)

    def use(command):
        return cluster.out(command, "-nP", "-j", f"{job}.batch", "-o", "TRESUsageInTot")

    eventually(lambda: "gres/gpumem=3G" in use("sstat"), "the GPU has been sampled")
    cluster.kill("agent-n1")
    hardware.write("nvml/0/memory", 5 << 30)
    cluster.up(env=hardware.env)
    eventually(lambda: "gres/gpumem=5G" in use("sstat"), "the new agent has sampled the GPU")
    (cluster.work / "go").touch()
    assert cluster.finish(job) == "COMPLETED"
    assert 0 < int(re.search(r"gres/gpumem=5G,gres/gpuutil=(\d+)", use("sacct"))[1]) <= 100


@pytest.mark.parametrize(
    ("file", "value", "reason"),
    [("errors", 2, "2 uncorrected memory errors"), ("lost", 1, "it has fallen off the bus")],
)
def test_a_gpu_with_errors_drains_its_node_until_they_are_gone(make_cluster, hardware, file, value, reason):
    hardware.nvidia(0, "Tesla T4")
    hardware.nvidia(1, "Tesla T4")
    cluster = bring_up(make_cluster, hardware.env, config="health: {interval: 1s}")
    hardware.write(f"nvml/1/{file}", value)
    eventually(lambda: f"GPU 1: {reason}" in cluster.out("sinfo", "-ho", "%E"), "the node is drained")
    job = cluster.sbatch("--gpus=1", "--wrap", "true")
    hardware.write(f"nvml/1/{file}", 0)
    assert cluster.finish(job) == "COMPLETED"
