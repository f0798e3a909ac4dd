"""A cluster of several hosts: joining, who may speak for whom, and a network that fails."""

import hashlib
import json
import os
import pwd
import random
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from conftest import eventually, is_alive
from network import ALICE, BOB, RAW_CLIENT, framed, new_network

UNTIL_GO = "until [ -e go ]; do sleep 0.05; done"


@pytest.fixture
def network():
    with new_network() as made:
        yield made


@pytest.fixture(scope="module")
def site():
    """Shared, so its tests leave it as they found it."""
    with new_network() as made:
        yield made.cluster()


def refusal(done):
    assert done.returncode != 0, done.stdout
    return done.stderr


def findings(host, *, user=None):
    done = host.run("gangway", "doctor", "--json", user=user)
    checks = json.loads(done.stdout)["checks"]
    assert done.returncode == int(any(check["verdict"] == "failed" for check in checks))
    return [check for check in checks if check["verdict"] == "failed"]


def test_one_host_is_a_cluster_with_a_default_memory(network):
    host = network.host("alone")
    line = host.out("gangway", "init", "--name", "alone", "--cpus", 4, "--mem", 4000)
    assert line.startswith(f"gangway join {host.address}:7420 ")
    assert host.out("srun", "printenv", "SLURMD_NODENAME", user=ALICE) == "alone"
    assert host.out("sacct", "-anPX", "-o", "ReqMem") == "1000M"
    assert host.out("gangway", "init").startswith("gangway join ")
    host.down()
    assert "GANGWAY_SOCKET" in host.up()
    assert host.nodes()["alone"]["state"] == "idle"


def test_a_job_from_a_login_node_runs_on_two_hosts_as_its_user(site):
    show = "echo $SLURM_PROCID $(id -un) $(ip -br -4 address show eth0 | grep -o '10[0-9.]*') $SLURM_LAUNCH_NODE_IPADDR"
    lines = site.login.out("srun", "-N2", "sh", "-c", show, user=ALICE).splitlines()
    assert sorted(lines) == [f"{rank} {ALICE} {site.n[rank + 1].address} {site.login.address}" for rank in (0, 1)]

    job = site.login.sbatch("-N2", "--wrap", "srun -l printenv SLURMD_NODENAME | sort; squeue -ho %u", user=BOB)
    assert site.login.finish(job) == "COMPLETED"
    assert site.login.text_of(f"slurm-{job}.out").splitlines() == ["0: n1", "1: n2", BOB]
    assert {name: host["role"] for name, host in site.login.hosts().items()} == {
        "head": "login",
        "login": "login",
        "n1": "compute",
        "n2": "compute",
    }
    assert sorted(site.login.nodes()) == ["n1", "n2"]
    assert f"NodeAddr={site.n[2].address} " in site.login.out("scontrol", "show", "node", "n2")


def test_megabytes_cross_hosts_both_ways_unchanged(site):
    data = os.urandom(8 << 20)
    done = site.login.run("srun", "-w", "n2", "cat", input=data, text=False)
    assert (done.returncode, hashlib.sha256(done.stdout).digest()) == (0, hashlib.sha256(data).digest())


def test_keys_are_private_and_tokens_are_not_logged(site):
    seal = site.line.rpartition(".")[2]
    for host in site.all:
        assert all(key.stat().st_mode & 0o777 == 0o600 for key in host.dir.glob("state/*.pem"))
        assert (host.dir / "state/host.pem").exists()
        assert all(seal not in log.read_text() for log in host.dir.glob("log/*"))


def test_one_user_cannot_cancel_signal_enter_or_read_anothers_job(site):
    job = site.login.sbatch("-w", "n1", "--wrap", "echo secret $0; exec sleep 60", user=ALICE)
    script = site.login.text_of(f"slurm-{job}.out").split()[1]
    own = site.login.sbatch("-w", "n1", "--wrap", "sleep 60", user=BOB)
    site.login.reach(own, "RUNNING")
    for host in (site.head, site.login, site.n[1]):
        for command in (
            ["scancel", job],
            ["scancel", "--signal=KILL", "--full", job],
            ["scontrol", "requeue", job],
            ["srun", f"--jobid={job}", "--overlap", "true"],
            ["scontrol", "write", "batch_script", job, "-"],
        ):
            done = host.run(*command, user=BOB)
            assert re.search("ermission denied|Invalid user id", done.stderr) and "secret" not in done.stdout, (
                host.name,
                command,
                done,
            )
    assert "ermission denied" in refusal(site.n[1].run("cat", script, user=BOB))
    assert site.login.state(job) == "RUNNING"
    assert "secret" in site.login.out("scontrol", "write", "batch_script", job, "-", user=ALICE)
    site.login.out("scancel", job, own)
    site.login.finish(f"{job},{own}")


def test_a_steps_streams_are_closed_to_others_on_its_own_node_and_through_a_relay(site):
    step, say, hear = counting_step(site.login)
    job = int(site.login.out("squeue", "-ho", "%i"))
    # An Attach for step 0 of the job, with no ticket.
    attach = bytes([0x0A, 6, 0x08, 1, 0x12, 2, 0x08, job])
    for host, name, messages in [
        (site.n[1], "streams-n1.sock", [attach]),
        (site.login, "relay.sock", [f"n1@{site.n[1].address}:7421".encode(), attach]),
    ]:
        answer = host.run(*RAW_CLIENT, host.dir / "run" / name, input=framed(*messages), text=False, user=BOB)
        assert b"belongs to another user" in answer.stdout, answer
    say()
    hear()
    assert step.communicate("", timeout=30) == ("", "")
    site.login.finish(str(job))


def test_a_compute_node_speaks_only_for_users_with_a_job_on_it(site):
    node = site.n[1]
    job = site.login.sbatch("-w", "n2", "--wrap", "sleep 60", user=ALICE)
    site.login.reach(job, "RUNNING")
    assert node.out("squeue", "-ho", "%i", user=ALICE) == job
    assert "has no job on it" in refusal(node.run("sbatch", "-v", "--wrap", "true", user=ALICE))
    assert "has no job on it" in refusal(node.run("gangway", "cancel", job, user=ALICE))

    # It cannot give a user's jobs elsewhere a group that the user lacks.
    own = site.login.sbatch("-w", "n1", "--wrap", "sleep 60", user=ALICE)
    site.login.reach(own, "RUNNING")
    as_disk = ["setpriv", f"--reuid={pwd.getpwnam(ALICE).pw_uid}", "--regid=disk", "--clear-groups"]
    assert "is not in group disk" in refusal(node.run(*as_disk, "gangway", "submit", "true"))
    # Nor can it get a token, which would outlast the job.
    assert "on a compute node" in refusal(node.run("gangway", "token", user=ALICE))
    node.out("scancel", own, user=ALICE)

    # Not even with a job there is root an operator.
    roots = site.login.sbatch("-w", "n1", "--wrap", "sleep 60")
    site.login.reach(roots, "RUNNING")
    assert "belongs to" in refusal(node.run("gangway", "cancel", job))
    assert "administrator" in refusal(node.run("gangway", "node", "invite"))
    assert "operator" in refusal(node.run("gangway", "node", "drain", "n2"))
    node.out("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=its own check")
    assert site.login.nodes()["n1"]["state"] == "draining"
    node.out("gangway", "node", "resume", "n1")
    assert "administrator" in refusal(site.login.run("gangway", "node", "invite", user=ALICE))
    site.login.out("scancel", job, roots)
    site.login.finish(f"{job},{roots}")


def test_a_host_reports_only_as_the_node_that_its_certificate_names(site):
    def answer(host, message):
        # The opening of an agent, and at the end a damaged message, at which the controller hangs up.
        frames = framed(b"\x0a\0", message, b"\xff")
        client = ["openssl", "s_client", "-quiet", "-cert", host.dir / "state/host.pem"]
        return host.run(*client, "-connect", f"{site.head.address}:7420", input=frames, text=False).stdout

    hello, greeting = b"\x22\x06\x08\x01\x12\x02", b"\x0a\x02\x08\x01"
    assert b"a message is damaged" in answer(site.n[1], hello + b"n1")
    assert b"has no certificate for 'n2'" in answer(site.n[1], hello + b"n2")
    assert b"only a compute node reports" in answer(site.login, greeting)


def test_the_doctor_finds_nothing_wrong_with_a_sound_cluster(site):
    for host in site.all:
        assert findings(host) == []
    assert findings(site.login, user=ALICE) == []
    assert "srun reaches the 2 nodes tried" in site.login.out("gangway", "doctor")


def test_bad_tokens_are_refused_by_their_cause(network):
    head, other, node = network.host("head"), network.host("other"), network.host("n1")
    line = head.out("gangway", "init", "--name", "head")
    foreign = other.out("gangway", "init", "--name", "other")
    assert "not the controller of the cluster that made the token" in refusal(
        node.join(foreign.replace(other.address, head.address))
    )
    assert "not one of this cluster's" in refusal(node.join(line.replace(".compute.", ".login.")))
    assert "not a whole token" in refusal(node.join(line[:60]))
    assert "has expired" in refusal(node.join(head.out("gangway", "node", "invite", "--valid-for", "0.001s")))
    assert "named head has joined already" in refusal(node.join(line, "--name", "head"))
    assert "firewall" in refusal(node.join(line.replace(":7420", ":7419")))
    assert sorted(head.hosts()) == ["head"]

    _, _, address, token = shlex.split(line)
    node.out("gangway", "join", address, "-", "--name", "n1", input=f" {token}\r\n")
    node.out("gangway", "join", address, token, "--cpus", 3)
    assert head.nodes()["n1"]["cpus"] == 3
    assert "belongs to another cluster" in refusal(node.join(foreign))
    assert "cannot reach '0.0.0.0'" in refusal(node.join(line, "--address", "0.0.0.0"))


def test_a_host_that_has_not_joined_is_refused(network):
    network.cluster(nodes=1)
    stranger = network.host("stranger")
    stranger.out("gangway", "init", "--name", "n1")
    stranger.down()
    # It believes this cluster, and shows the certificate of another, for a name that this one knows.
    marker = "-----BEGIN CERTIFICATE"
    own, real = (host.dir.joinpath("state/host.pem").read_text() for host in (stranger, network.n[1]))
    (stranger.dir / "state/host.pem").write_text(own[: own.rindex(marker)] + real[real.rindex(marker) :])
    (stranger.dir / "state/host").write_text(f"controller={network.head.address}\n")
    (stranger.dir / "state/authority.pem").unlink()
    agent = stranger.start("gangwayd", "agent", stranger.dir)
    try:
        log = network.head.dir / "log/controller.log"
        eventually(lambda: f"{stranger.address} was turned away: its certificate is refused" in log.read_text())
        assert stranger.run("sinfo", env={"GANGWAY_CONNECT_TIMEOUT": "0"}).returncode == 1
    finally:
        agent.terminate()
        agent.communicate()
    assert network.head.hosts()["n1"]["address"] == network.n[1].address

    # With no certificate at all: the opening of an agent to the controller, and anything to a node.
    for target, opening, words in [
        (f"{network.head.address}:7420", b"\x0a\0", b"has not joined"),
        (f"{network.n[1].address}:7421", b"\xff", b"not part of the cluster"),
    ]:
        answer = stranger.run("openssl", "s_client", "-quiet", "-connect", target, input=framed(opening), text=False)
        assert words in answer.stdout


def test_a_compute_node_cannot_pass_for_the_controller_and_collect_a_token(network):
    head, node = network.cluster(nodes=1).head, network.n[1]
    pem, address = node.dir / "state/host.pem", f"{node.address}:7420"
    # The file ends with the authority's certificate, which is the one that tokens pin.
    authority = node.work / "authority.crt"
    authority.write_text("-----BEGIN" + pem.read_text().rpartition("-----BEGIN")[2])
    serve = ["openssl", "s_server", "-quiet", "-accept", address, "-cert", pem, "-cert_chain", authority]
    server = node.start(*serve, stdin=subprocess.PIPE, text=False)
    try:
        eventually(lambda: address in node.out("ss", "-Hltn"), "it listens")
        joining = network.host("n2").join(network.line.replace(head.address, node.address))
    finally:
        server.kill()
        heard = server.communicate()[0]
    assert network.line.split()[-1].encode() not in heard
    assert "another host answers there, n1" in refusal(joining)


def allowing_key_exchanges(folder, groups):
    config = folder / "openssl.cnf"
    config.write_text(f"openssl_conf=a\n[a]\nssl_conf=b\n[b]\nsystem_default=c\n[c]\nGroups={groups}\n")
    return {"OPENSSL_CONF": str(config)}


def handshake(host, controller, *options):
    return host.run("openssl", "s_client", "-connect", f"{controller.address}:7420", *options, input="").stdout


def test_a_host_accepts_only_the_key_exchanges_that_its_openssl_allows(network):
    head, node = network.host("head"), network.host("n1")
    head.env |= allowing_key_exchanges(network.scratch, "P-384")
    assert node.join(head.out("gangway", "init", "--login", "--name", "head")).returncode == 0
    assert head.out("srun", "printenv", "SLURMD_NODENAME") == "n1"
    assert "secp384r1" in handshake(node, head, "-groups", "X25519:P-384")
    assert "Cipher is (NONE)" in handshake(node, head, "-groups", "X25519")


def test_the_authoritys_certificate_is_sent_only_to_a_host_that_lacks_it(site):
    named = ["-requestCAfile", site.head.dir / "state/authority.pem"]
    for options, count in (([], 2), (named, 1), ([], 2)):
        assert handshake(site.login, site.head, "-showcerts", *options).count("BEGIN CERTIFICATE") == count


def test_a_revoked_host_is_refused_for_good_and_its_jobs_move(network):
    head, n = network.cluster().head, network.n
    job = head.sbatch("--wrap", f"echo $SLURMD_NODENAME >>where; {UNTIL_GO}")
    assert head.text_of("where") == "n1"
    head.out("gangway", "node", "revoke", "n1,login")
    eventually(lambda: head.text_of("where") == "n1\nn2", "the job has moved")
    assert "has been revoked" in refusal(network.login.run("gangway", "jobs"))

    head.kill("controller")
    head.up()
    n[1].kill("agent-n1")
    assert "has been revoked" in refusal(n[1].run("gangway", "up"))
    assert "revoked" in str(findings(n[1]))
    assert "ended when a host was revoked" in refusal(n[1].join(network.line, "--name", "other"))
    assert (head.hosts()["n1"]["state"], sorted(head.nodes())) == ("revoked", ["n2"])

    assert n[1].join(head.out("gangway", "node", "invite")).returncode == 0
    (head.work / "go").touch()
    assert head.finish(job) == "COMPLETED"
    assert head.out("srun", "-w", "n1", "printenv", "SLURMD_NODENAME") == "n1"


def test_a_job_on_two_nodes_is_requeued_without_waiting_for_the_one_that_is_gone(network):
    head = network.cluster(nodes=3, config="kill_grace: 5m\nhooks: {epilog: /bin/true}\n").head
    job = head.sbatch("-N2", "--wrap", f"srun sh -c 'echo $SLURMD_NODENAME >>where; {UNTIL_GO}'")
    eventually(lambda: len(head.text_of("where").split()) == 2, "both tasks run")
    with network.n[2].cut_off():
        head.out("gangway", "node", "revoke", "n2")
        eventually(lambda: sorted(head.text_of("where").split()[2:]) == ["n1", "n3"], "the job has moved")
    assert sorted(head.nodes()) == ["n1", "n3"]
    (head.work / "go").touch()
    assert head.finish(job) == "COMPLETED"


def test_a_certificate_renews_itself_with_a_new_key(network):
    head, node = network.cluster(nodes=1, config="certificate_life: 12s\n").head, network.n[1]
    pem = node.dir / "state/host.pem"
    first, ends = pem.read_text(), time.time() + 13
    eventually(lambda: pem.read_text().split("CERTIFICATE")[0] != first.split("CERTIFICATE")[0], "there is a new key")
    time.sleep(max(0, ends - time.time()))
    node.kill("agent-n1")
    node.up()
    assert head.out("srun", "printenv", "SLURMD_NODENAME") == "n1"

    node.kill("agent-n1")
    pem.write_text(first)
    assert "expired" in str(findings(node))


def test_tmpdir_has_one_path_on_hosts_with_disks_of_their_own(network):
    (tmp := network.scratch / "tmp").mkdir()
    head = network.cluster(nodes=0, config=f"isolation: {{tmp_dir: {tmp}}}\n").head
    for name in ("n1", "n2"):
        node = network.host(name)
        node.prefix = ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs none {tmp} && exec "$@"', "-"]
        assert node.join(network.line).returncode == 0
    head.script("input")
    steps = "srun cp input $TMPDIR/ && srun ls $TMPDIR"
    head.out("sbatch", "--wait", "-N2", "-o", "out", "--wrap", steps, env={"TMPDIR": "/tmp"})
    assert head.text_of("out").split() == ["input", "input"]


def test_a_uid_that_names_another_user_is_refused_and_diagnosed(network):
    head = network.cluster(nodes=0).head
    odd = network.host("odd")
    (odd.work / "passwd").write_text(Path("/etc/passwd").read_text().replace(f"{ALICE}:", "visitor:"))
    odd.prefix = ["unshare", "--mount", "sh", "-c", 'mount --bind passwd /etc/passwd && exec "$@"', "-"]
    assert odd.join(head.out("gangway", "node", "invite", "--login")).returncode == 0
    assert "is visitor on odd" in refusal(odd.run("gangway", "submit", "true", user=ALICE))
    assert "is visitor here" in str(findings(odd))


def test_the_doctor_names_a_closed_port_and_a_stopped_daemon(network):
    network.cluster()
    network.n[2].out(
        "nft",
        "add table inet wall; add chain inet wall input { type filter hook input priority 0; }; "
        "add rule inet wall input tcp dport 7421 reject with tcp reset",
    )
    [closed] = findings(network.login)
    assert f"n2 at {network.n[2].address}:7421" in closed["text"] and "n1" not in closed["text"]
    network.n[1].kill("agent-n1")
    assert "not running: agent-n1" in str(findings(network.n[1]))


def counting_step(host, *options):
    """Two tasks that echo numbered lines of input."""
    step = host.start("srun", "-Q", "-N2", "-l", *options, "cat", user=ALICE, stdin=subprocess.PIPE)
    sent = []

    def say():
        sent.append(str(len(sent)))
        print(sent[-1], file=step.stdin, flush=True)

    def hear():
        assert sorted([step.stdout.readline(), step.stdout.readline()]) == [f"{rank}: {sent[-1]}\n" for rank in (0, 1)]

    say()
    hear()
    return step, say, hear


def test_a_step_loses_nothing_when_any_agent_or_the_controller_is_killed(network):
    network.cluster()
    step, say, hear = counting_step(network.login)
    for host, daemon in [
        (network.n[1], "agent-n1"),
        (network.login, "agent-login"),
        (network.head, "controller"),
        (network.n[2], "agent-n2"),
    ]:
        host.kill(daemon)
        say()
        time.sleep(0.5)
        host.up()
        hear()
    assert step.communicate("", timeout=30) == ("", "")
    assert (step.returncode, network.head.finish("1")) == (0, "COMPLETED")


def test_an_allocation_outlasts_its_hosts_agent_but_not_its_client(network):
    # If salloc dies before it has connected again, the controller waits for this timeout, and at least 30 to 40 s.
    login = network.cluster(config="node_timeout: 15s\n").login
    salloc = login.start(
        "salloc", "sh", "-c", f"echo $$ >held; {UNTIL_GO}; srun echo still mine; exec sleep 60", user=ALICE
    )
    command = int(login.text_of("held"))
    login.kill("agent-login")
    login.up()
    (login.work / "go").touch()
    assert salloc.stdout.readline() == "still mine\n"
    salloc.kill()
    assert login.finish("1", seconds=90).startswith("CANCELLED")
    if is_alive(command):
        os.kill(command, signal.SIGKILL)
    salloc.communicate()


def test_killing_srun_on_another_host_ends_its_step(network):
    login = network.cluster().login
    job = login.sbatch("-N2", "--wrap", "sleep 60", user=ALICE)
    login.reach(job, "RUNNING")
    step, _, _ = counting_step(login, f"--jobid={job}")
    step.kill()
    eventually(
        lambda: "RUNNING" not in login.out("sacct", "-nP", "-j", f"{job}.0", "-o", "State"), "the step has ended"
    )
    step.communicate()


def test_a_cut_that_heals_loses_no_output_exit_or_submission(network):
    head, login = network.cluster().head, network.login
    step, say, hear = counting_step(login)
    job = login.sbatch("-w", "n1", "--wrap", f"echo run >>runs; {UNTIL_GO}; echo end >>runs; exit 3", user=BOB)
    head.text_of("runs")
    with network.n[1].cut_off(), login.cut_off():
        say()
        (head.work / "go").touch()
        submit = login.start("sbatch", "--parsable", "--hold", "--wrap", "true")
        time.sleep(2)
        assert head.state(job) == "RUNNING"
    hear()

    mend = network.n[2].break_connections()
    say()
    time.sleep(2)
    mend()
    hear()
    assert step.communicate("", timeout=30) == ("", "")
    assert (head.finish(job), head.text_of("runs")) == ("FAILED", "run\nend")
    assert submit.communicate(timeout=60)[0].strip() == head.out("squeue", "-ht", "PD", "-o", "%i")


@pytest.mark.parametrize("seed", range(int(os.environ.get("GANGWAY_CRASH_SEEDS", "1"))))
def test_kills_and_resets_at_random_moments_lose_no_job_and_run_no_task_twice(network, seed):
    chance, jobs = random.Random(seed), 30
    head = network.cluster(nodes=3, config="hooks: {prolog: /bin/true, epilog: /bin/true}\n").head
    head.script("task", "echo $SLURM_JOB_ID.$SLURM_PROCID >>ran", "sleep 0.2")
    loop = f"for _ in $(seq {jobs}); do sbatch --parsable -o /dev/null -N2 --wrap 'srun task'; sleep 0.2; done"
    submitter = network.login.start("sh", "-c", loop, user=ALICE)
    while submitter.poll() is None:
        host = chance.choice(network.all)
        if chance.random() < 0.6:
            host.kill("controller" if host is head else f"agent-{host.name}")
            mend = host.up
        else:
            mend = host.break_connections()
        time.sleep(chance.random() / 2)
        mend()
        time.sleep(chance.random())

    ids = submitter.communicate()[0].split()
    eventually(lambda: not head.out("squeue", "-h"), "all have ended", seconds=90)
    assert len(ids) == jobs
    assert head.out("sacct", "-anPXD", "-o", "JobID,State").split() == [f"{job}|COMPLETED" for job in ids]
    assert sorted(head.text_of("ran").split()) == sorted(f"{job}.{rank}" for job in ids for rank in (0, 1))


def test_a_relayed_submission_whose_answer_is_lost_makes_one_job(network):
    head, login = network.cluster(nodes=1).head, network.login
    # While the store is locked, the job is taken and its answer waits.
    with closing(sqlite3.connect(head.dir / "state/store.db", timeout=30)) as store:
        store.execute("BEGIN IMMEDIATE")
        submit = login.start("sbatch", "--parsable", "--hold", "--wrap", "true")
        job = eventually(lambda: head.out("squeue", "-ho", "%i"), "the job is taken")
        login.kill("agent-login")
    head.reach(job, "PENDING")
    login.up()
    assert submit.communicate(timeout=60)[0].strip() == job == head.out("squeue", "-ho", "%i")


def test_a_node_that_stays_cut_off_loses_its_jobs_and_kills_them_when_it_is_back(network):
    head = network.cluster(config="node_timeout: 3s\n").head
    job = head.sbatch("--wrap", f"echo $SLURMD_NODENAME $$ >>where; {UNTIL_GO}")
    first, stray = head.text_of("where").split()
    with network.n[int(first[1])].cut_off():
        eventually(lambda: len(head.text_of("where").splitlines()) == 2, "the job runs elsewhere")
        assert head.nodes()[first]["state"] == "down"
    eventually(lambda: not is_alive(int(stray)), "the first attempt is killed", seconds=60)
    (head.work / "go").touch()
    assert head.finish(job) == "COMPLETED"
    assert head.out("sacct", "-nPXD", "-j", job, "-o", "State").split() == ["NODE_FAIL", "COMPLETED"]


def test_srun_gives_up_on_a_node_that_is_lost(network):
    network.cluster(config="node_timeout: 2s\n")
    step, _, _ = counting_step(network.login)
    network.n[2].kill("agent-n2")
    _, complaint = step.communicate(timeout=60)
    assert step.returncode != 0 and "Node failure on n2" in complaint


def test_under_systemd_init_installs_and_starts_its_units(network):
    host = network.host("head")
    root = host.work / "root"
    for folder in ("var/lib", "etc/systemd/system", "etc/profile.d"):
        (root / folder).mkdir(parents=True)
    # A stand-in for systemd, which starts what a unit names.
    host.script(
        "systemctl",
        '[ "$1" = enable ] || exit 0',
        "unit=/etc/systemd/system/$4",
        'eval "setsid -f $(sed -n "s/^ExecStart=//p" "$unit")" >/dev/null 2>&1',
    )
    mounts = "; ".join(
        f"mount --bind {root}/{folder} /{folder}" for folder in ("var/lib", "etc/systemd/system", "etc/profile.d")
    )
    host.prefix = [
        "unshare",
        "--mount",
        "sh",
        "-ec",
        f'{mounts}; mount -t tmpfs none /run; mkdir -p /run/systemd/system; exec "$@"',
        "-",
    ]
    del host.env["GANGWAY_DIR"], host.env["GANGWAY_SOCKET"]
    host.env["PATH"] = f"{host.work}:{host.env['PATH']}"
    host.dir = root / "var/lib/gangway"
    host.out("gangway", "init", "--name", "head")
    assert host.out("srun", "echo", "ran", user=ALICE) == "ran"
    units = sorted((root / "etc/systemd/system").iterdir())
    assert [unit.name for unit in units] == [f"gangway-{name}.service" for name in ("agent", "controller", "keeper")]
    assert "GANGWAY_SOCKET=/var/lib/gangway/run/gangway.sock" in (root / "etc/profile.d/gangway.sh").read_text()
    if shutil.which("systemd-analyze"):
        assert "gangway" not in host.run("systemd-analyze", "verify", "--man=no", *units).stderr
