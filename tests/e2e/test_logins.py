"""ssh to a compute node, through pam_gangway and a real sshd."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from isolation import TREE, needs_cgroups

from conftest import ROOT, eventually, is_alive
from network import new_network
from sshd import ALICE, BOB, CONTROL, OLGA, OSCAR, need_mount_namespaces, sshd_beside

CONFIG = f"operators: [{OLGA}, '@wardens']\nkill_grace: 120s\n"
UNTIL_GO = "until [ -e go ]; do sleep 0.05; done"
# It leaves its session and ignores a hang-up, as tmux does.
LINGER = (
    "setsid sh -c 'trap \"\" HUP TERM; echo $$ >lingerer; exec sleep 600' >/dev/null 2>&1 & echo $$ >shell; sleep 600"
)


@pytest.fixture(scope="module")
def shared(make_module_cluster):
    with sshd_beside(make_module_cluster("--nodes", 2, "--cpus", 4, "--mem", 4000, "--gpus", 2, config=CONFIG)) as sshd:
        yield sshd


@pytest.fixture
def sshd(shared):
    """It guards n2."""
    shared.configure("node=n2")
    yield shared
    cluster = shared.cluster
    cluster.up()
    cluster.out("scancel", "--partition=batch")
    eventually(lambda: not cluster.out("squeue", "-h"), "the queue is empty")
    for name in ("go", "lingerer", "shell"):
        (cluster.work / name).unlink(missing_ok=True)


def start_job(cluster, *options, user=ALICE, script=UNTIL_GO):
    job = cluster.sbatch(*options, "--wrap", f"echo $TMPDIR; {script}", user=user)
    cluster.text_of(f"slurm-{job}.out")
    return job


def allocate(cluster, *options):
    return re.search(r"allocation (\d+)", cluster.run("salloc", "--no-shell", *options, user=ALICE).stderr)[1]


def refusal(sshd, user):
    done = sshd.run(user, "echo inside")
    assert done.returncode != 0 and "inside" not in done.stdout
    return done.stdout + done.stderr


def linger(sshd, *options):
    """Returns ssh, and the processes that it started."""
    ssh = sshd.cluster.start(*sshd.command(ALICE, *options), LINGER)
    return ssh, [int(sshd.cluster.text_of(name)) for name in ("shell", "lingerer")]


def assert_ends(ssh, pids):
    ssh.communicate(timeout=60)
    assert ssh.returncode != 0
    eventually(lambda: not any(map(is_alive, pids)), "the login's processes are gone")


def test_only_root_operators_and_users_with_a_job_on_the_node_get_in(sshd):
    start_job(sshd.cluster, "-w", "n1", user=BOB)
    job = start_job(sshd.cluster, "-w", "n2")
    assert "Access denied by pam_gangway: you have no job running on n2" in refusal(sshd, BOB)
    assert sshd.out(ALICE, "id -un; echo $SLURM_JOB_ID") == f"{ALICE}\n{job}"
    start_job(sshd.cluster, "-w", "n2", user=OLGA)
    for user in ("root", OLGA, OSCAR):
        assert sshd.out(user, "echo $USER ${SLURM_JOB_ID-outside}") == f"{user} outside"
    sshd.configure(f"node=n2 admit=somebody,{BOB}")
    assert sshd.out(BOB, "echo $USER") == BOB


def test_a_login_has_the_newest_jobs_variables_and_is_told_so_only_on_a_terminal(sshd):
    cluster = sshd.cluster
    start_job(cluster, "-w", "n2", "--gres=gpu:1")
    job = start_job(cluster, "-w", "n2", "--gres=gpu:1")
    done = sshd.run(ALICE, "echo $SLURM_JOB_ID $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES $TMPDIR")
    assert (done.stdout, done.stderr) == (f"{job} n2 1 {cluster.text_of(f'slurm-{job}.out')}\n", "")
    assert sshd.out(ALICE, f"{cluster.programs}/srun --overlap printenv SLURM_JOB_ID") == job
    shown = cluster.out(*sshd.command(ALICE, "-tt"), input="exit\n")
    assert f"This login is part of job {job}, and ends with it. It is the newest of your 2 on n2" in shown


def test_a_login_has_the_same_variables_after_sbatch_as_after_salloc(sshd):
    cluster = sshd.cluster
    options = ["-w", "n2", "-n2", "-c1", "--mem=100M", "-t9"]
    names = "env | grep ^SLURM | cut -d= -f1 | sort"
    allocation = allocate(cluster, *options)
    expected = sshd.out(ALICE, names)
    cluster.out("scancel", allocation)
    job = cluster.sbatch(*options, "--wrap", f"echo; {UNTIL_GO}", user=ALICE, env={"SLURM_OF_SUBMITTER": "1"})
    cluster.text_of(f"slurm-{job}.out")
    assert sshd.out(ALICE, f"echo $SLURM_JOB_ID; {names}") == f"{job}\n{expected}"
    assert "SLURM_MEM_PER_NODE" in expected


def test_a_login_to_a_job_from_qsub_has_its_id(sshd):
    script = sshd.cluster.script("pbs.sh", "echo started >started", UNTIL_GO)
    job = sshd.cluster.out("qsub", "-d", ".", "-l", "select=1:host=n2", script, user=ALICE)
    sshd.cluster.text_of("started")
    assert sshd.out(ALICE, "echo $PBS_JOBID") == job


@pytest.mark.parametrize("protocol", [[], ["-O"]], ids=["sftp", "scp"])
def test_files_are_copied_only_with_a_job(sshd, protocol):
    cluster = sshd.cluster
    content = os.urandom(100_000)
    (cluster.work / "original").write_bytes(content)
    copy = cluster.work / f"copy{len(protocol)}"
    scp = ["scp", "-F", sshd.etc / "client", *protocol, "original", f"{ALICE}@node:{copy}"]
    assert cluster.run(*scp).returncode != 0 and not copy.exists()
    start_job(cluster, "-w", "n2")
    cluster.out(*scp)
    assert copy.read_bytes() == content


def test_a_job_holds_its_node_until_its_logins_are_gone_and_its_signals_spare_them(sshd):
    cluster = sshd.cluster
    job = start_job(cluster, "-w", "n2", script=f"trap 'echo >warned' USR1; echo >ready; {UNTIL_GO}; true")
    cluster.text_of("ready")
    ssh, pids = linger(sshd)
    cluster.out("srun", f"--jobid={job}", "--overlap", "true", user=ALICE)
    cluster.out("scancel", "--full", "--signal=USR1", job)
    cluster.text_of("warned")
    assert ssh.poll() is None and all(map(is_alive, pids))
    (cluster.work / "go").touch()
    assert cluster.finish(job) == "COMPLETED"
    assert not any(map(is_alive, pids))
    assert_ends(ssh, pids)
    assert "you have no job" in refusal(sshd, ALICE)


@pytest.mark.parametrize("kind", ["allocation", "second node"])
def test_a_node_on_which_the_job_runs_nothing_takes_logins_until_it_ends(sshd, kind):
    cluster = sshd.cluster
    job = allocate(cluster, "-w", "n2") if kind == "allocation" else start_job(cluster, "-N2")
    private = Path(sshd.out(ALICE, "touch $TMPDIR/note && echo $TMPDIR"))
    ssh, pids = linger(sshd)
    assert cluster.out("srun", f"--jobid={job}", "-N1", "-w", "n2", "sh", "-c", "ls $TMPDIR", user=ALICE) == "note"
    assert all(map(is_alive, pids))
    cluster.out("scancel", job)
    assert_ends(ssh, pids)
    eventually(lambda: not private.exists(), "TMPDIR is gone")
    assert "you have no job" in refusal(sshd, ALICE)


@pytest.mark.parametrize("launch", ["sbatch", "srun"])
def test_the_next_job_does_not_start_beside_a_dying_login(sshd, launch):
    cluster = sshd.cluster
    job = allocate(cluster, "-w", "n2", "--gres=gpu:2")
    ssh, pids = linger(sshd)
    look = cluster.script("look", f"grep -s '^State:.[^ZX]' /proc/{pids[1]}/status >{launch}; echo ran >>{launch}")
    successor = cluster.start(launch, "-w", "n2", "--gres=gpu:2", *(["--wait"] * (launch == "sbatch")), look)
    eventually(lambda: cluster.out("squeue", "-ht", "PD"), "the next job waits")
    cluster.out("scancel", job)
    successor.communicate(timeout=120)
    assert cluster.text_of(launch) == "ran"
    assert_ends(ssh, pids)


@pytest.mark.parametrize("method", ["publickey", "keyboard-interactive"])
def test_a_login_ends_with_sruns_own_job_and_sshd_closes_its_session(sshd, method):
    cluster = sshd.cluster
    closer = cluster.script("closer", f"echo closed >{cluster.work}/{method}")
    sshd.configure("node=n2", before=f"session optional pam_exec.so type=close_session {closer}")
    srun = cluster.start("srun", "-w", "n2", "sh", "-c", f"echo; {UNTIL_GO}", user=ALICE)
    srun.stdout.readline()
    ssh, pids = linger(sshd, "-oBatchMode=no", f"-oPreferredAuthentications={method}")
    (cluster.work / "go").touch()
    assert srun.communicate(timeout=60)[1] == "" and srun.returncode == 0
    assert not any(map(is_alive, pids))
    assert_ends(ssh, pids)
    assert cluster.text_of(method) == "closed"


def test_a_job_that_ends_between_the_two_questions_lets_nobody_in(sshd):
    cluster = sshd.cluster
    job = start_job(cluster, "-w", "n2")
    gone = f'until [ -z "$({cluster.programs}/squeue -h -j {job})" ]; do sleep 0.05; done'
    ender = cluster.script(
        "end-job", f"export GANGWAY_SOCKET={cluster.env['GANGWAY_SOCKET']}", f">{cluster.work}/go", gone
    )
    sshd.configure("node=n2", before=f"session required pam_exec.so {ender}")
    assert "you have no job" in refusal(sshd, ALICE)
    assert cluster.state(job) == "COMPLETED"


def test_logins_need_neither_controller_nor_agent_and_operators_need_no_daemon(sshd):
    cluster = sshd.cluster
    job = allocate(cluster, "-w", "n2")
    ssh, pids = linger(sshd)
    cluster.kill("agent-n2")
    cluster.out("scancel", job)
    cluster.kill("controller")
    assert sshd.out(ALICE, "echo $SLURM_JOB_ID") == job
    cluster.up()
    assert_ends(ssh, pids)

    for daemon in ("agent-n2", "keeper-n2"):
        cluster.kill(daemon, signal.SIGTERM)
    assert "Gangway is not answering on this node" in refusal(sshd, ALICE)
    assert [sshd.out(user, "echo $USER") for user in ("root", OLGA, OSCAR)] == ["root", OLGA, OSCAR]


def test_a_keeper_that_hangs_does_not_hang_sshd_and_a_new_one_knows_the_allocations(sshd):
    cluster = sshd.cluster
    job = allocate(cluster, "-w", "n2")
    assert sshd.out(ALICE, "echo $SLURM_JOB_ID") == job
    os.kill(cluster.pid("keeper-n2"), signal.SIGSTOP)
    try:
        assert sshd.out(OLGA, "echo $USER") == OLGA
        assert "Gangway is not answering on this node" in refusal(sshd, ALICE)
    finally:
        cluster.kill("keeper-n2")
    eventually(lambda: sshd.run(ALICE, "echo $SLURM_JOB_ID").stdout == f"{job}\n", "the new keeper admits her")


def test_a_missing_module_locks_nobody_out(sshd):
    sshd.configure(module=sshd.etc / "pam_gangway.so")
    assert sshd.out("root", "echo $USER") == "root"


def test_nobody_gets_in_while_the_prolog_runs(make_cluster):
    cluster = make_cluster("--nodes", 1)
    prolog = cluster.script("prolog", f"cd {cluster.work}; echo >began", UNTIL_GO)
    with (cluster.dir / "gangway.yaml").open("a") as config:
        config.write(f"hooks: {{prolog: {prolog}}}\n")
    cluster.out("scontrol", "reconfigure")
    with sshd_beside(cluster) as sshd:
        salloc = cluster.start("salloc", "--no-shell", user=ALICE)
        cluster.text_of("began")
        assert "you have no job" in refusal(sshd, ALICE)
        (cluster.work / "go").touch()
        salloc.communicate(timeout=60)
        assert sshd.out(ALICE, "echo $SLURM_JOB_ID") == "1"


@pytest.mark.parametrize("agent_is_killed", [False, True])
def test_a_job_that_is_cancelled_while_its_node_is_checked_lets_nobody_in(make_cluster, agent_is_killed):
    cluster = make_cluster("--nodes", 1)
    check = cluster.script(
        "check", f"cd {cluster.work}; while [ -e stall ]; do echo >began; sleep 0.05; done; echo >checked"
    )
    with (cluster.dir / "gangway.yaml").open("a") as config:
        config.write(f"health: {{script: {check}, script_before_jobs: true, interval: 1h, timeout: 5m}}\n")
    cluster.out("scontrol", "reconfigure")
    cluster.text_of("checked")
    with sshd_beside(cluster) as sshd:
        (cluster.work / "stall").touch()
        salloc = cluster.start("salloc", "--no-shell", user=ALICE)
        cluster.reach("1", "RUNNING")
        cluster.text_of("began")
        if agent_is_killed:
            cluster.kill("agent-n1")
        cluster.out("scancel", "1")
        cluster.up()
        (cluster.work / "stall").unlink()
        salloc.communicate(timeout=120)
        assert cluster.finish("1").startswith("CANCELLED")
        assert "you have no job" in refusal(sshd, ALICE)


def test_a_list_of_operators_that_others_could_write_admits_nobody(sshd):
    forged = sshd.cluster.dir / "spool/forged/operators"
    forged.parent.mkdir()
    forged.write_text(f"{BOB}\n")
    sshd.configure()
    try:
        for owner, mode in ((BOB, 0o644), ("root", 0o664), ("root", 0o646)):
            shutil.chown(forged, owner)
            forged.chmod(mode)
            assert "you have no job" in refusal(sshd, BOB)
        forged.chmod(0o644)
        assert sshd.out(BOB, "echo $USER") == BOB
    finally:
        shutil.rmtree(forged.parent)


@needs_cgroups("devices")
@pytest.mark.parametrize("hidden", ["", "cgroup", "cgroup,cgroup2"], ids=["as mounted", "version 2", "none"])
def test_a_login_is_kept_to_its_job_with_any_kind_of_cgroup(make_cluster, hidden):
    need_mount_namespaces()
    if hidden == "cgroup" and " cgroup2 " not in Path("/proc/mounts").read_text():
        pytest.skip("no cgroup of version 2 is mounted")
    config = "nodes: [{names: n1, devices: [{kind: fpga, files: [/dev/full]}]}]"
    cluster = make_cluster(config=config, start=False)
    unmount = f"findmnt -lnt {hidden} -o TARGET | xargs -r umount -l; " if hidden else ""
    up = [cluster.programs / "gangway", "up", cluster.dir, "--nodes", 1, "--config", cluster.dir.parent / "site.yaml"]
    cluster.out("unshare", "--mount", "--propagation", "private", "sh", "-c", unmount + 'exec "$@"', "-", *up)
    with sshd_beside(cluster) as sshd:
        show = "cat /proc/self/cgroup; grep Cpus_allowed_list /proc/self/status; head -c1 /dev/full 2>&1 | wc -c"
        job = start_job(cluster, "--mem=200M", script=f"({show}) >draft; mv draft seen; {UNTIL_GO}")
        seen = cluster.text_of("seen")
        assert sshd.out(ALICE, show) == seen
        has_cgroup = hidden != "cgroup,cgroup2"
        assert ("gangway-n1" in seen, seen.endswith("\n1")) == (has_cgroup, not has_cgroup)
        ssh, pids = linger(sshd)
        if has_cgroup:
            unmarked = "bash -c 'ulimit -Sx unlimited; setsid sleep 600 >/dev/null 2>&1 & echo $!'"
            pids.append(int(sshd.out(ALICE, unmarked)))
        (cluster.work / "go").touch()
        assert cluster.finish(job) == "COMPLETED"
        assert not any(map(is_alive, pids))
        assert_ends(ssh, pids)
        start_job(cluster, "--gres=fpga:1", script="sleep 600")
        assert sshd.out(ALICE, "head -c1 $GANGWAY_FPGA_FILES | wc -c") == "1"


@needs_cgroups("devices")
def test_a_login_has_its_jobs_device_although_an_earlier_module_denied_it(make_cluster):
    if not (TREE / "devices/tasks").exists():
        pytest.skip("this takes cgroups of version 1")
    cluster = make_cluster("--nodes", 1, config="nodes: [{names: n1, devices: [{kind: fpga, files: [/dev/full]}]}]")
    own = re.search(r":devices:/(.*)", Path("/proc/self/cgroup").read_text())[1]
    people = TREE / "devices" / own / cluster.dir.parent.name
    with sshd_beside(cluster) as sshd:
        people.mkdir()
        try:
            (people / "devices.deny").write_text("c 1:7 rwm")
            mover = cluster.script("mover", f"echo $PPID >{people}/cgroup.procs")
            sshd.configure(f"admit={BOB}", before=f"session required pam_exec.so type=open_session {mover}")
            start_job(cluster, "--gres=fpga:1")
            assert [sshd.out(user, "head -c1 /dev/full | wc -c") for user in (ALICE, BOB)] == ["1", "0"]
        finally:
            eventually(lambda: not (people / "tasks").read_text(), "the logins have ended")
            people.rmdir()


def findings(sshd, cluster=None, topic="logins"):
    cluster = cluster or sshd.cluster
    checks = json.loads(cluster.run(*sshd.inside("gangway", "doctor", "--json")).stdout)["checks"]
    return [f"{check['verdict']}: {check['text']}" for check in checks if check["topic"] == topic]


def test_doctor_names_each_mistake_in_the_pam_configuration(sshd):
    assert findings(sshd) == ["ok: ssh admits only root, operators and users with a job here"]
    systemd = "-session optional pam_systemd.so"
    for mistake, expected in (
        ({"after": systemd}, "failed: pam_systemd.so comes after pam_gangway"),
        ({"after": "session include common-session"}, "failed: pam_limits.so comes after pam_gangway"),
        ({"before": systemd}, "warning: with pam_systemd, users can leave their jobs"),
        ({"module": "/nowhere/pam_gangway.so"}, "failed: PAM cannot find /nowhere/pam_gangway.so"),
        ({"options": "dir=/var/empty"}, "failed: pam_gangway looks for jobs under /var/empty"),
        ({"options": "action_no_jobs=deny"}, "failed: 'action_no_jobs=deny' is no option"),
    ):
        sshd.configure(**mistake)
        [finding] = findings(sshd)
        assert finding.startswith(expected)
    sshd.configure()
    stack = sshd.etc / "pam.d/sshd"
    stack.write_text(stack.read_text().replace(CONTROL, "optional"))
    assert findings(sshd) == ["failed: pam_gangway is optional, so its refusals do not count"]
    (sshd.etc / "pam.d/sshd").write_text("account required pam_gangway.so\n# session required pam_gangway.so\n")
    assert findings(sshd) == ["failed: /etc/pam.d/sshd has no session line for pam_gangway"]


def test_doctor_finds_the_module_only_beside_pams_own(sshd):
    sshd.configure(module="pam_gangway.so")
    folder = "/usr/lib/apt/security"
    install = f"mount -t tmpfs modules /usr/lib/apt; mkdir {folder}; cd {folder}; touch $0; gangway doctor"
    for files, is_found in (("pam_gangway.so", False), ("pam_gangway.so pam_permit.so", True)):
        shown = sshd.cluster.run(*sshd.inside("sh", "-ec", install, files)).stdout
        assert ("ssh admits only" in shown, "PAM cannot find" in shown) == (is_found, not is_found)


def test_doctor_warns_of_an_open_compute_node_and_of_a_login_node_without_limits(sshd):
    (sshd.etc / "pam.d/sshd").write_text("account required pam_permit.so\n")
    with new_network() as network:
        site = network.cluster(nodes=1)
        assert findings(sshd, site.head) == []
        assert findings(sshd, site.n[1]) == ["warning: users can log in here by ssh without a job"]
        assert findings(sshd, site.login) == ["warning: one user can take all the memory of this login node"]
        assert findings(sshd, site.login, "x11")[0].startswith("ok: sshd forwards")
        drop_in = "/run/systemd/system/user-.slice.d"
        install = f"install -Dt {drop_in} {ROOT}/deploy/login-node/50-gangway.conf && gangway doctor"
        assert f"{drop_in}/50-gangway.conf limits each user" in site.login.run(*sshd.inside("sh", "-c", install)).stdout


def test_the_limits_for_login_nodes_are_taken_by_pam_limits(sshd):
    processes = "awk '/Max processes/ {print $4}' /proc/self/limits"
    assert sshd.out(OLGA, processes) == "16384"
    assert sshd.out("root", processes) != "16384"


def test_the_limits_for_login_nodes_are_taken_by_systemd(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("this takes systemd-analyze")
    for folder, name in (("user-.slice.d", "50-gangway.conf"), ("user-0.slice.d", "60-gangway-root.conf")):
        (tmp_path / folder).mkdir()
        shutil.copy(ROOT / "deploy/login-node" / name, tmp_path / folder)

    def settings(uid):
        unit = tmp_path / f"user-{uid}.slice"
        unit.write_text("[Slice]\n")
        verify = ["systemd-analyze", "verify", "--man=no", unit]
        quiet = subprocess.run(verify, capture_output=True, text=True, check=True)
        assert "gangway" not in quiet.stderr
        debug = os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}
        return subprocess.run(verify, capture_output=True, text=True, check=True, env=debug).stdout

    assert "CPUQuotaPerSecSec: 4s" in (user := settings(1000)) and "TasksMax: 4096" in user
    assert "CPUQuotaPerSecSec: infinity" in (root := settings(0)) and "TasksMax: 4096" not in root
