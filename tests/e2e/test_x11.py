"""X11 forwarding, with Xvfb and real X clients."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from conftest import BIN, eventually
from network import new_network
from sshd import ALICE, BOB, sshd_beside

COOKIE = os.urandom(16)
MEASURE = "xdpyinfo | grep -o '321x[0-9]* pixels'"
PIXELS = "321x123 pixels"
UNTIL_GO = "until [ -e go ]; do sleep 0.05; done"


def add_cookie(file, display, cookie):
    file.touch()
    subprocess.run(["xauth", "-f", file, "add", display, ".", cookie.hex()], check=True, capture_output=True)
    file.chmod(0o644)


@pytest.fixture(scope="module")
def screen():
    """The variables that lead to an X server with two screens."""
    for program in ("Xvfb", "xauth", "xdpyinfo"):
        if not shutil.which(program):
            pytest.skip(f"this takes {program}")
    with tempfile.TemporaryDirectory(prefix="gangway-test.") as scratch:
        Path(scratch).chmod(0o755)
        ours, theirs = Path(scratch, "user"), Path(scratch, "server")
        add_cookie(theirs, ":0", COOKIE)
        options = f"-displayfd 1 -noreset -auth {theirs} -extension GLX -screen 0 321x123x24 -screen 1 64x32x24"
        with subprocess.Popen(["Xvfb", *options.split()], stdout=subprocess.PIPE, text=True) as server:
            try:
                number = int(server.stdout.readline())
                # As in a home that login nodes share.
                add_cookie(ours, f"elsewhere/unix:{number}", os.urandom(16))
                add_cookie(ours, f":{number}", COOKIE)
                yield {"DISPLAY": f":{number}", "XAUTHORITY": str(ours)}
            finally:
                server.terminate()


@pytest.fixture(scope="module")
def module_cluster(make_module_cluster):
    return make_module_cluster("--nodes", 3, "--cpus", 4, "--mem", 4000)


@pytest.fixture
def nodes(module_cluster, screen, request):
    cluster = module_cluster.in_new_directory(request.node.name)
    cluster.env |= screen | {"HOME": str(cluster.work)}
    return cluster


@pytest.mark.parametrize(
    ("option", "shown"), [("--x11", "123"), ("--x11=first", "1"), ("--x11=batch", "1"), ("--x11=last", "3")]
)
def test_the_nodes_that_are_named_reach_the_display(nodes, option, shown):
    lines = nodes.out("srun", "-N3", option, "sh", "-c", f"echo $SLURMD_NODENAME ${{DISPLAY:+$({MEASURE})}}")
    assert sorted(lines.splitlines()) == [f"n{node} {PIXELS}" if node in shown else f"n{node}" for node in "123"]


def test_the_screen_is_kept(nodes):
    second = {"DISPLAY": f"unix{nodes.env['DISPLAY']}.1"}
    assert "Width: 64" in nodes.out("srun", "--x11", "xwininfo", "-root", env=second)


def test_steps_of_an_allocation_forward_as_it_asked_and_so_do_steps_within_them(nodes):
    inner = nodes.script("inner", "echo $DISPLAY | cut -d: -f1", MEASURE)
    script = f"srun -N1 {inner}; srun -N1 -w n1 srun --overlap -N1 -w n2 {inner}; DISPLAY= srun -N1 echo without"
    assert nodes.out("salloc", "-N2", "-w", "n[1-2]", "--x11", "sh", "-c", script).splitlines() == [
        *["127.0.0.1", PIXELS] * 2,
        "without",
    ]
    assert nodes.out("salloc", "srun", "printenv", "DISPLAY") == nodes.env["DISPLAY"]


def test_an_interactive_job_from_qsub_reaches_the_display(nodes):
    shown = nodes.out("qsub", "-IX", "-S", "/bin/sh", input=f"echo $DISPLAY; {MEASURE}\n")
    assert "\n127.0.0.1:" in shown and PIXELS in shown


def test_the_node_has_a_cookie_of_its_own_which_ends_with_the_step(nodes, other_user):
    srun = nodes.start("srun", "--x11", "sh", "-c", f"echo $DISPLAY $XAUTHORITY >told; {UNTIL_GO}", user=other_user)
    display, file = nodes.text_of("told").split()
    assert COOKIE not in Path(file).read_bytes()

    def reaches(name, authority, user):
        return nodes.run("xdpyinfo", env={"DISPLAY": name, "XAUTHORITY": str(authority)}, user=user)

    assert reaches(display, file, other_user).returncode == 0
    assert "takes only the cookie in its $XAUTHORITY" in reaches(display, file, BOB).stderr
    add_cookie(nodes.work / "real", ":" + display.split(":")[1], COOKIE)
    assert reaches(display, nodes.work / "real", other_user).returncode == 1

    port = 6000 + int(float(display.split(":")[1]))
    silent = [socket.create_connection(("127.0.0.1", port)) for _ in range(100)]
    assert reaches(display, file, other_user).returncode == 0
    (nodes.work / "go").touch()
    srun.communicate(timeout=60)
    assert srun.returncode == 0 and not Path(file).parent.exists()
    for connection in silent:
        with connection:
            assert connection.recv(1) == b""


def test_windows_go_on_while_nobody_reads_the_output(nodes):
    shutil.copy(Path(__file__).with_name("x_client.py"), nodes.work)
    lines = "echo; until [ -s first ]; do sleep 0.05; done; yes >&2 & sleep 1; echo; kill $!"
    script = f"({lines}) | /usr/bin/python3 x_client.py | (head -1 >first; cat >second)"
    srun = nodes.start("srun", "--x11", "sh", "-c", script)
    assert (nodes.text_of("first"), nodes.text_of("second")) == ("same", "same")
    srun.communicate(timeout=60)


def test_what_is_missing_is_named_before_any_job_is_made(nodes):
    number = nodes.env["DISPLAY"]
    add_cookie(nodes.work / "stale", number, os.urandom(16))
    add_cookie(nodes.work / "gone", ":59000", COOKIE)
    (nodes.work / "cut").write_bytes(Path(nodes.env["XAUTHORITY"]).read_bytes()[:9])
    before = nodes.out("sacct", "-nX", "-o", "JobID")
    for env, expected in (
        ({"DISPLAY": "10.0"}, "DISPLAY=10.0 names no display; write it like :0"),
        ({"DISPLAY": "laptop.invalid:0"}, "names another host"),
        ({"XAUTHORITY": ""}, f"no cookie for DISPLAY={number}: cannot open {nodes.work}/.Xauthority"),
        ({"XAUTHORITY": "cut"}, "cut has none"),
        ({"XAUTHORITY": "stale"}, "does not take your cookie: it says 'Invalid MIT-MAGIC-COOKIE-1 key'"),
        ({"XAUTHORITY": "gone", "DISPLAY": ":59000"}, "no X server answers at DISPLAY=:59000"),
    ):
        for command in (["srun", "--x11", "true"], ["salloc", "--x11", "true"], ["qsub", "-I", "-X"]):
            done = nodes.run(*command, env=env)
            assert done.returncode != 0 and expected in done.stderr
        checks = json.loads(nodes.run("gangway", "doctor", "--json", env=env).stdout)["checks"]
        assert [check["verdict"] for check in checks if check["topic"] == "x11"] == ["warning"]
    unset = "srun: error: No DISPLAY variable set, cannot setup x11 forwarding.\n"
    assert nodes.run("srun", "--x11", "true", env={"DISPLAY": ""}).stderr == unset
    assert nodes.run("qsub", "-IX", env={"DISPLAY": ""}).stderr == "qsub: DISPLAY not set\n"
    assert "only for interactive jobs" in nodes.run("qsub", "-X", input="true\n").stderr
    assert nodes.out("sacct", "-nX", "-o", "JobID") == before
    assert "ok       x11" in nodes.run("gangway", "doctor").stdout


def test_a_display_that_ssh_forwards_is_forwarded_again(nodes):
    with sshd_beside(nodes) as sshd:
        sshd.configure(f"admit={ALICE}")
        srun = f"GANGWAY_SOCKET={nodes.env['GANGWAY_SOCKET']} {BIN}/srun --x11"
        shown = sshd.out(ALICE, f"echo $DISPLAY; {srun} {MEASURE}", "-Y").split("\n")
        assert shown[0].startswith("localhost:") and shown[1] == PIXELS


def test_windows_cross_hosts_and_outlive_the_agents_at_both_ends(screen):
    with new_network() as network:
        site = network.cluster()
        both = site.login.out("srun", "-N2", "--x11", "sh", "-c", MEASURE, env=screen, user=ALICE)
        assert both.splitlines() == [PIXELS] * 2

        client = shutil.copy(Path(__file__).with_name("x_client.py"), site.login.work)
        command = ["srun", "-w", "n2", "--x11", "/usr/bin/python3", client]
        with (site.login.work / "rounds").open("w") as rounds:
            srun = site.login.start(*command, env=screen, user=ALICE, stdin=subprocess.PIPE, stdout=rounds)

        def ask(times):
            srun.stdin.write("\n" * times)
            srun.stdin.flush()

        def await_rounds(count):
            eventually(lambda: (site.login.work / "rounds").read_text().count("same") >= count, f"round {count}", 120)

        ask(4)
        await_rounds(1)
        for host in (site.n[2], site.login):
            host.kill(f"agent-{host.name}")
            host.up()
        ask(1)
        await_rounds(5)
        assert srun.communicate(timeout=60)[1] == "" and srun.returncode == 0
