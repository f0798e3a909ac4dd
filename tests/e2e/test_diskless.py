"""Nodes that keep nothing, and join by a credential at every boot."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from conftest import eventually
from network import ALICE, RAW_CLIENT, new_network
from postgres import new_server

SIZES = ("--cpus", 4, "--mem", 4000)


@pytest.fixture
def network():
    with new_network() as made:
        made.cluster(nodes=0, config=f"roll:\n  command: echo ran >>{made.scratch}/work/rolled\n")
        made.credential = provision(made.head, "n[1-20]", "rack")
        yield made


def provision(head, nodes, name):
    path = head.work / f"{name}.credential"
    with path.open("w") as file:
        assert head.run("gangway", "node", "provision", nodes, "--credential", name, stdout=file).returncode == 0
    return path


def join_command(credential, name):
    return ("gangway", "join", "--credential", credential, "--name", name, *SIZES)


def boot(network, host, credential=None):
    host.out(*join_command(credential or network.credential, host.name))
    return host


def refusal(done):
    assert done.returncode != 0, done.stdout
    return done.stderr


def credentials(head):
    listed = json.loads(head.out("gangway", "node", "credentials", "--json"))["credentials"]
    return {row["name"]: (row["state"], row["nodes"], row["joined"]) for row in listed}


def knock(host):
    """What the controller says to the host's certificate."""
    checks = json.loads(host.run("gangway", "doctor", "--json").stdout)["checks"]
    return next(check["text"] for check in checks if check["topic"] == "network")


def rows(head):
    with closing(sqlite3.connect(f"file:{head.dir}/state/store.db?mode=ro", uri=True)) as store:
        tables = store.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {table: store.execute(f"SELECT count(*) FROM {table}").fetchone() for (table,) in tables}


def test_a_wiped_node_rejoins_and_its_jobs_are_lost_at_once_and_run_no_attempt_twice(network):
    head, node = network.head, boot(network, network.host("n1"))
    script = "echo $SLURM_JOB_NAME ${SLURM_RESTART_COUNT:-0} >>starts; [ -e go ] || sleep 600"
    again = head.sbatch("-J", "again", "--wrap", script, user=ALICE)
    once = head.sbatch("-J", "once", "--no-requeue", "--wrap", script, user=ALICE)
    starts = head.work / "starts"
    eventually(lambda: starts.exists() and len(starts.read_text().splitlines()) == 2, "both have started")
    network.wipe(node)
    (head.work / "go").touch()
    assert head.hosts()["n1"]["state"] == "connected"
    boot(network, node)
    assert (head.finish(again), head.finish(once)) == ("COMPLETED", "NODE_FAIL")
    assert sorted(starts.read_text().splitlines()) == ["again 0", "again 1", "once 0"]
    assert network.login.out("srun", "printenv", "SLURMD_NODENAME", user=ALICE) == "n1"
    assert "n1 joins at each boot by rack" in node.run("gangway", "doctor").stdout


def test_boots_keep_a_drain_end_the_old_certificate_and_leave_nothing_in_the_store(network):
    head, node = network.head, boot(network, network.host("n1"))
    head.out("gangway", "node", "drain", "n1", "--reason", "bad fan")
    thief = network.host("thief")
    shutil.copytree(node.dir / "state", thief.dir / "state")
    (thief.dir / "run").mkdir()
    assert "knows this host" in knock(thief)
    before = rows(head)
    for _ in range(3):
        network.wipe(node)
        boot(network, node)
    assert rows(head) == before
    assert (head.nodes()["n1"]["state"], head.nodes()["n1"]["reason"]) == ("drained", "bad fan")
    assert "has joined again" in knock(thief)
    secret = network.credential.read_text().rpartition(".")[2].strip().encode()
    files = [path for host in (head, node) for path in host.dir.rglob("*") if path.is_file()]
    assert not [path for path in files if secret in path.read_bytes()]


def test_a_roll_reboots_a_wiped_node_once(network):
    head, node = network.head, boot(network, network.host("n1"))
    head.out("gangway", "node", "roll", "n1")
    assert head.text_of("rolled") == "ran"
    network.wipe(node)
    boot(network, node)
    eventually(lambda: head.nodes()["n1"]["state"] == "idle", "the roll is over")
    assert head.text_of("rolled") == "ran"


def test_a_rack_boots_while_the_controller_is_away(network):
    head = network.head
    head.kill("controller")
    rack = [network.host(f"n{number}") for number in range(1, 13)]
    joins = [node.start(*join_command(network.credential, node.name)) for node in rack]
    try:
        assert all("waiting: the controller at" in join.stderr.readline() for join in joins)
        head.up()
        assert [join.wait(90) for join in joins] == [0] * len(rack)
    finally:
        for join in joins:
            join.kill()
            join.communicate()
    assert credentials(head) == {"rack": ("valid", "n[1-20]", [node.name for node in rack])}
    assert len(set(head.out("srun", "-N12", "printenv", "SLURMD_NODENAME").split())) == len(rack)


def test_a_second_machine_cannot_take_a_live_nodes_name_even_while_its_agent_is_away(network):
    head, node = network.head, boot(network, network.host("n1"))
    job = head.sbatch("--wrap", "until [ -e go ]; do sleep 0.05; done")
    head.reach(job, "RUNNING")
    twin = network.host("twin").start(*join_command(network.credential, "n1"))
    try:
        assert f"at {node.address} that has the name n1 is connected" in twin.stderr.readline()
        node.kill("agent-n1")
        assert "was there a moment ago" in twin.stderr.readline()
        node.up()
    finally:
        twin.kill()
        twin.communicate()
    (head.work / "go").touch()
    assert head.finish(job) == "COMPLETED"
    assert head.hosts()["n1"]["address"] == node.address


def test_a_credential_gives_only_its_own_names_and_only_as_a_compute_node(network):
    head, node = network.head, network.host("n21")
    assert "is for n[1-20], and this host is named 'n21'" in refusal(node.run(*join_command(network.credential, "n21")))
    for name in ("N1", "n01", "n1.example"):
        assert "is for n[1-20]" in refusal(node.run(*join_command(network.credential, name)))
    wide = provision(head, "head,login,n21", "wide")
    for name in ("head", "login"):
        assert "has joined by a token" in refusal(node.run(*join_command(wide, name)))
    assert "administrator" in refusal(head.run("gangway", "node", "provision", "n1", user=ALICE))
    assert "administrator" in refusal(head.run("gangway", "node", "revoke", "--credential", "rack", user=ALICE))
    assert "is for n[1-20]" in refusal(head.run("gangway", "node", "provision", "n1", "--credential", "rack"))
    text = wide.read_text()
    assert provision(head, "n21,login,head", "wide").read_text().splitlines()[1:] == text.splitlines()[1:]
    for changed, words in [
        (text.replace(".compute.", ".login."), "not one of this cluster's"),
        (text.replace("credential=", ""), "wide.credential:3: the line begins with neither"),
        (text.rpartition(".")[0], "not a whole credential"),
    ]:
        wide.write_text(changed)
        said = refusal(node.run(*join_command(wide, "n21")))
        assert words in said and text.rpartition(".")[2].strip() not in said
    wide.write_text("\ufeff" + text.replace("\n", "\r\n"))
    wide.chmod(0o644)
    assert "chmod 600" in refusal(node.run(*join_command(wide, "n21")))
    wide.chmod(0o600)
    assert head.hosts().keys() == {"head", "login"}
    boot(network, node, wide)
    assert head.hosts()["n21"]["role"] == "compute"


def test_only_its_own_revocation_ends_a_credential_and_that_cuts_off_its_hosts(network):
    head = network.head
    other = provision(head, "n[1-2]", "other")
    first, second = boot(network, network.host("n1")), boot(network, network.host("n2"), other)
    assert "n1 can join again by credential rack" in head.run("gangway", "node", "revoke", "login", "n1").stderr
    assert "host n1 has been revoked" in knock(first)
    network.wipe(first)
    boot(network, first)
    job = head.sbatch("-w", "n1", "--no-requeue", "--wrap", "sleep 600")
    head.reach(job, "RUNNING")
    head.out("gangway", "node", "revoke", "--credential", "rack")
    assert head.finish(job) == "NODE_FAIL"
    head.kill("controller")
    head.up()
    assert credentials(head) == {"rack": ("revoked", "n[1-20]", []), "other": ("valid", "n[1-2]", ["n2"])}
    assert list(head.nodes()) == ["n2"]
    assert "credential rack has been revoked" in knock(first)
    assert "knows this host" in knock(second)
    network.wipe(first)
    assert "credential rack has been revoked" in refusal(first.run(*join_command(network.credential, "n1")))
    boot(network, first, other)


def test_other_nodes_refuse_the_streams_of_a_revoked_credentials_hosts(network):
    head, other = network.head, provision(network.head, "n[2-3]", "other")
    revoked, target = boot(network, network.host("n1")), boot(network, network.host("n2"), other)
    bystander = boot(network, network.host("n3"), other)
    # An Attach for step 0 of job 1, with no ticket.
    messages = [f"n2@{target.address}:7421".encode(), bytes([0x0A, 6, 0x08, 1, 0x12, 2, 0x08, 1])]
    frames = b"".join(len(message).to_bytes(4, "little") + message for message in messages)
    step = network.login.start("srun", "-w", "n2", "sh", "-c", "echo up; cat", stdin=-1, user=ALICE)

    def answer_to(host):
        return host.run(*RAW_CLIENT, host.dir / "run/relay.sock", input=frames, text=False).stdout.decode()

    with step:
        assert step.stdout.readline() == "up\n"
        assert "belongs to another user" in answer_to(revoked)
        head.out("gangway", "node", "revoke", "--credential", "rack")
        eventually(lambda: "not part of the cluster" in answer_to(revoked), "n2 has been told")
        head.kill("controller")
        head.up()
        target.kill("agent-n2")
        target.up()
        assert "not part of the cluster" in answer_to(revoked)
        assert "belongs to another user" in answer_to(bystander)


def test_an_image_that_was_taken_from_a_live_node_makes_no_second_one(network):
    node, twin = boot(network, network.host("n1")), network.host("n2")
    shutil.copytree(node.dir / "state", twin.dir / "state")
    said = refusal(twin.run("gangway", "join", "--credential", network.credential))
    assert "is that of node n1" in said and "out of the image" in said
    assert network.head.hosts()["n1"]["address"] == node.address


def test_a_restore_keeps_the_revocations_of_the_store_that_it_replaces(network):
    head, node = network.head, boot(network, network.host("n1"))
    provision(head, "n2", "other")
    head.out("gangway", "store", "backup", "backup")
    head.out("gangway", "node", "revoke", "--credential", "rack")
    head.out("gangway", "node", "revoke", "login")
    head.kill("controller")
    head.out("gangway", "store", "restore", "backup")
    head.up()
    assert credentials(head) == {"rack": ("revoked", "n[1-20]", []), "other": ("valid", "n2", [])}
    assert "credential rack has been revoked" in knock(node)
    assert "host login has been revoked" in knock(network.login)


def test_nodes_that_have_booted_since_a_backup_go_on_after_its_restore(network):
    head, known = network.head, boot(network, network.host("n1"))
    head.out("gangway", "store", "backup", "backup")
    network.wipe(known)
    boot(network, known)
    boot(network, network.host("n2"))
    head.kill("controller")
    head.out("gangway", "store", "restore", "backup")
    head.up()
    eventually(lambda: [row["state"] for row in head.nodes().values()] == ["idle", "idle"], "both are back")
    assert credentials(head)["rack"] == ("valid", "n[1-20]", ["n1", "n2"])
    network.wipe(known)
    boot(network, known)


def test_a_node_boots_after_a_fail_over_but_not_by_a_revoked_credential():
    with new_network() as network:
        database, first, second, node = map(network.host, ["database", "a", "b", "n1"])
        inside = ["nsenter", f"--net=/run/netns/{database.namespace}"]
        with new_server(f"listen_addresses={database.address}", prefix=inside):
            url = f"postgresql://gangway:secret@{database.address}/postgres"
            for host in (first, second):
                host.out("gangway", "init", "--store", url, "--login", "--name", host.name)
            eventually(lambda: second.address in provision(first, "n1", "rack").read_text(), "it names both")
            credential = first.work / "rack.credential"
            boot(network, node, credential)
            revoked = provision(first, "n1", "old")
            first.out("gangway", "node", "revoke", "--credential", "old")
            first.kill("controller")
            network.wipe(node)
            assert "credential old has been revoked" in refusal(node.run(*join_command(revoked, "n1")))
            boot(network, node, credential)
            assert second.out("srun", "printenv", "SLURMD_NODENAME") == "n1"
