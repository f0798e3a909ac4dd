"""Guards of docs/security.md that no test of a feature would miss."""

import os
import re
import sys
from pathlib import Path

import pytest

from api_client import Api
from conftest import eventually
from network import RAW_CLIENT, framed, new_network


@pytest.fixture(scope="module")
def shared(make_module_cluster):
    return make_module_cluster("--nodes", 1, "--cpus", 2, "--http", 0)


@pytest.fixture
def site(shared, request):
    return shared.in_new_directory(request.node.name)


def test_another_user_can_connect_as_a_command_but_not_as_an_agent(site, other_user):
    def connect(name):
        program = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
        return site.run(sys.executable, "-c", program, site.dir / "run" / name, user=other_user)

    assert connect("gangway.sock").returncode == 0
    assert "PermissionError" in connect("agents.sock").stderr


def test_another_user_is_no_agent_even_if_the_socket_is_left_open(cluster, other_user):
    path = cluster.dir / "run/agents.sock"
    path.chmod(0o666)
    roots, others = (
        cluster.run(*RAW_CLIENT, path, input=framed(b"\xff"), text=False, user=user) for user in (None, other_user)
    )
    assert b"a message is damaged" in roots.stdout
    assert others.stdout == b"b''\n" or re.search(b"ConnectionResetError|BrokenPipeError", others.stderr)


def test_another_user_cannot_take_over_an_allocation_and_end_it_by_hanging_up(site, other_user):
    salloc = site.start("salloc", "sh", "-c", "echo $SLURM_JOB_ID >id; until [ -e go ]; do sleep 0.05; done")
    try:
        job = site.text_of("id")
        # A WatchJob that attaches.
        call = framed(bytes([0x08, 1, 0x1A, 6, 0x4A, 4, 0x08, int(job), 0x10, 1]))
        answer = site.run(*RAW_CLIENT, site.env["GANGWAY_SOCKET"], input=call, text=False, user=other_user)
        assert b"it belongs to root" in answer.stdout
    finally:
        (site.work / "go").touch()
        salloc.communicate(timeout=60)
    assert site.finish(job) == "COMPLETED"


def test_listeners_that_name_no_address_are_on_loopback():
    with new_network() as network:
        head = network.host("head")
        head.out("gangway", "init", "--login", "--name", "head", "--http", 8000)
        head.down()
        config = head.dir / "gangway.yaml"
        config.write_text(re.sub(r"listen:.*", "", config.read_text()))
        controller = head.start("gangwayd", "controller", head.dir)
        try:
            eventually(lambda: len(head.out("ss", "-Hltn").splitlines()) == 2, "it listens")
            listening = {line.split()[3] for line in head.out("ss", "-Hltn").splitlines()}
        finally:
            controller.terminate()
            controller.communicate()
        assert listening == {"127.0.0.1:7420", "127.0.0.1:8000"}


@pytest.mark.parametrize("capability", ["setuid", "setgid"])
def test_a_job_does_not_run_if_root_cannot_become_its_user(make_cluster, other_user, capability):
    cluster = make_cluster(start=False)
    cluster.out("setpriv", "--bounding-set", f"-{capability}", "gangway", "up", cluster.dir, "--cpus", 1)
    job = cluster.sbatch("--wrap", "touch ran", user=other_user)
    assert cluster.finish(job) == "FAILED"
    assert not (cluster.work / "ran").exists()
    assert "cannot become user" in cluster.out("gangway", "why", job)


def test_a_job_enters_its_directory_and_opens_its_input_with_its_users_rights(site, other_user):
    closed = site.work / "closed"
    (closed / "open").mkdir(parents=True)
    (closed / "open/file").write_text("secret\n")
    closed.chmod(0o700)
    entering = site.sbatch("-D", closed / "open", "-o", site.work / "out", "--wrap", "pwd; cat file", user=other_user)
    reading = site.sbatch("-i", closed / "open/file", "--wrap", "cat", user=other_user)
    assert (site.finish(entering), site.finish(reading)) == ("FAILED", "FAILED")
    assert "/tmp" in site.text_of("out").splitlines()
    assert all("secret" not in path.read_text() for path in site.work.glob("*out"))


def test_a_task_that_hangs_at_a_file_holds_none_of_the_keepers_descriptors(cluster):
    os.mkfifo(cluster.work / "unread")
    job = cluster.sbatch("-o", "unread", "--wrap", "true")
    keeper = cluster.pid("keeper-n1")
    [task] = eventually(lambda: Path(f"/proc/{keeper}/task/{keeper}/children").read_text().split(), "it is forked")
    # With the pipe on which it would say why it cannot start.
    own = {"0", "1", "2", "4"}
    eventually(lambda: set(os.listdir(f"/proc/{task}/fd")) <= own, "it has only its own descriptors")
    cluster.out("scancel", job)


def test_the_page_may_run_no_script_but_its_own(site):
    policy = Api(site).send("GET", "/").headers.get("Content-Security-Policy", "")
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))


def test_a_bearer_token_is_in_no_file_of_the_cluster(site):
    api = Api(site)
    api.get("/jobs")
    assert api.send("GET", "/api/v1/jobs", headers={"Authorization": f"Bearer {api.token}x"}).status == 401
    assert api.send("GET", "/api/v1/nothing").status == 404
    files = [path for path in site.dir.rglob("*") if path.is_file()]
    assert {"controller.log", "store.db"} <= {path.name for path in files}
    assert [path for path in files if api.token[-20:].encode() in path.read_bytes()] == []
