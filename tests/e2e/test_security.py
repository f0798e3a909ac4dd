"""Guards of docs/security.md that no test of a feature would miss."""

import re
import sys

import pytest

from api_client import Api
from conftest import eventually
from network import new_network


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


def test_a_bearer_token_is_in_no_file_of_the_cluster(site):
    api = Api(site)
    api.get("/jobs")
    assert api.send("GET", "/api/v1/jobs", headers={"Authorization": f"Bearer {api.token}x"}).status == 401
    assert api.send("GET", "/api/v1/nothing").status == 404
    files = [path for path in site.dir.rglob("*") if path.is_file()]
    assert {"controller.log", "store.db"} <= {path.name for path in files}
    assert [path for path in files if api.token[-20:].encode() in path.read_bytes()] == []
