"""Input past a limit is refused by name, by programs that have little memory and CPU time to refuse it with."""

import contextlib
import json
import os
import re
import resource
import select
import socket
from pathlib import Path

import pytest

from api_client import Api
from conftest import IS_SANITIZED

CAPS = {} if IS_SANITIZED else {resource.RLIMIT_DATA: 512 << 20, resource.RLIMIT_CPU: 10}

SCRIPT = "#!/bin/sh\n"
HOSTS = "n[0-1000000]"
ARRAY = "0-10000000"
# Lists that are long only when they are multiplied out.
WIDE_HOSTS = "n[1-1000000]" + 200 * "[1]" + "[1-2]"
YAML_BOMBS = {
    "aliases": (
        "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        "aliases make the file larger than 4194304 bytes",
    ),
    "merges": (
        "a0: &a0 {x: y}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(30)),
        "aliases make the file larger than 4194304 bytes",
    ),
    "long-text": (f"a: &a {100_000 * 'x'}\nb: [{10_000 * '*a,'}]", "aliases make the file larger than 4194304 bytes"),
    "loop": ("a: &a [*a]", "inside the value that it names"),
    "brackets": (200_000 * "[", "nested more than 64 deep"),
    "dashes": (500_000 * "- ", "nested more than 64 deep"),
    "size": ((5 << 20) * "#", "larger than the limit of"),
}


def cap(pid=0):
    for kind, most in CAPS.items():
        resource.prlimit(pid, kind, (most, most))


@pytest.fixture(scope="module")
def shared(make_module_cluster):
    cluster = make_module_cluster("--nodes", 1, "--cpus", 2, "--http", "127.0.0.1:0")
    controller = cluster.pid("controller")
    [server] = Path(f"/proc/{controller}/task/{controller}/children").read_text().split()
    cap(controller)
    cap(int(server))
    return cluster


@pytest.fixture
def site(shared, request):
    controller = shared.pid("controller")
    yield shared.in_new_directory(request.node.name[:100])
    assert shared.out("squeue", "-h") == ""
    assert shared.pid("controller") == controller


def refusal(site, *command, **options):
    """What a person at a terminal is told, since Slurm's and PBS's commands keep their advice from scripts."""
    terminal, its_end = os.openpty()
    with open(terminal, "rb", buffering=0) as screen:
        process = site.start(*command, stderr=its_end, preexec_fn=cap, **options)
        os.close(its_end)
        said = b""
        with contextlib.suppress(OSError):
            while more := screen.read(4096):
                said += more
    process.communicate()
    assert process.returncode > 0, said
    return said.decode()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("sbatch /dev/zero", "limit of 4194304 bytes"),
        ("qsub /dev/zero", "limit of 4194304 bytes"),
        ("gangway lint /dev/zero", "limit of 4194304 bytes"),
        ("srun --multi-prog /dev/zero", "limit of 4194304 bytes"),
        ("sbatch --wrap=true --export-file=/dev/zero", "limit of 2097152 bytes"),
        ("sbatch --wrap=true --nodefile=/dev/zero", "limit of 16777216 bytes"),
        ("gangway config check /dev/zero", "limit of 1048576 bytes"),
        ("gangway simulate /dev/zero", "not text"),
        ("gangway import slurm /dev/zero", "not text"),
        ("gangway import pbs --server /dev/zero", "not text"),
        ("gangway map echo :::: /dev/zero", "zero byte"),
        (f"sbatch --wrap=true --array={ARRAY}", "more than 10000000 indices"),
        (f"qsub -J {ARRAY} -- /bin/true", "at most 10000000"),
        (f"gangway submit --array {ARRAY} -- true", "more than 10000000 indices"),
        ("sbatch --wrap=true --array=0-9999999:2,0-9999999:3", "limit of 16 MiB"),
        (f"sbatch --wrap=true -w {HOSTS}", "more than 1000000 names"),
        ("sbatch --wrap=true -w n1*1000001", "more than 1000000 names"),
        (f"squeue -w {HOSTS}", "more than 1000000 names"),
        (f"sacct -N {HOSTS}", "more than 1000000 names"),
        (f"gangway node drain {HOSTS}", "more than 1000000 names"),
        (f"scontrol show hostnames {WIDE_HOSTS}", "more than 1000000 names"),
        (f"scontrol show hostnames {240 * 'n'}[1-1000000],more", "more than 1000000 names"),
        (f"sbatch --wrap=true -C {50_000 * '('}a{50_000 * ')'}", "nested more than 64 deep"),
    ],
    ids=lambda text: text[:50],
)
def test_a_command_names_the_limit(site, command, words):
    assert words in refusal(site, *command.split())


@pytest.mark.parametrize("command", ["sbatch", "qsub", "gangway submit"])
def test_a_script_may_have_4_mib_and_no_more(site, command):
    (site.work / "job").write_text(SCRIPT.ljust((4 << 20) + 1, "#"))
    said = refusal(site, *command.split(), "./job")
    assert "limit of 4194304 bytes" in said or "limit of 4 MiB" in said
    (site.work / "job").write_text(SCRIPT.ljust(4 << 20, "#"))
    job = re.search(r"\d+", site.out(*command.split(), "./job", preexec_fn=cap))[0]
    assert site.finish(job) == "COMPLETED"


@pytest.mark.parametrize(("command", "directive"), [("sbatch", "#SBATCH --export="), ("qsub", "#PBS -v ")])
def test_an_environment_of_many_variables_is_refused_past_2_mib(site, command, directive):
    variables = [f"V{number}=1" for number in range(230_000)]
    (site.work / "job").write_text(SCRIPT + directive + ",".join(variables + variables[:150_000]))
    assert "limit of 2 MiB" in refusal(site, command, "job")


def test_a_message_is_refused_at_its_header(site):
    """Commands name the limit before they send. A connection that merely stalls would have 30 seconds."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(site.env["GANGWAY_SOCKET"])
        connection.sendall(((16 << 20) + 1).to_bytes(4, "little"))
        assert select.select([connection], [], [], 20)[0] and connection.recv(4096) == b""


@pytest.mark.parametrize("kind", YAML_BOMBS)
def test_each_reader_of_yaml_refuses_a_bomb(site, kind):
    text, words = YAML_BOMBS[kind]
    bomb = site.work / "bomb.yaml"
    bomb.write_text(text)
    assert words in refusal(site, "gangway", "config", "check", bomb)
    assert words in refusal(site, "gangway", "kube", env={"KUBECONFIG": str(bomb), "GANGWAY_DIR": str(site.work / "k")})


def test_the_lists_of_a_configuration_share_one_limit(site):
    (site.work / "site.yaml").write_text("nodes:\n" + "".join(f"- names: r{n}n[1-600000]\n" for n in range(1000)))
    assert "site.yaml:3: names: the file lists more than 1000000" in refusal(
        site, "gangway", "config", "check", "site.yaml"
    )


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({n: 2 * f"Include {n + 1}\n" for n in range(40)} | {40: "ClusterName=c\n"}, "more than 10000 files"),
        ({n: f"Include {n + 1}\n" for n in range(70)}, "nested more than 64 deep"),
        ({0: 2000 * "Include 1\n", 1: 2000 * "A=1\n"}, "more than 1000000 settings"),
        ({0: "".join(f"NodeName=r{n}n[1-600000]\n" for n in range(50))}, "0:2: this brings the nodes to more than"),
    ],
    ids=["doubled", "deep", "repeated", "nodes"],
)
def test_slurms_files_cannot_multiply(site, files, words):
    for name, text in files.items():
        (site.work / str(name)).write_text(text)
    assert words in refusal(site, "gangway", "import", "slurm", "0")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (lambda: 1_000_000 * "[", "nested more than 64 deep"),
        (lambda: '{"command": [' + 2_000_000 * "0," + "0]}", "more than 2000000 values"),
        (lambda: (17 << 20) * " ", "16 MiB"),
        (lambda: json.dumps({"script": SCRIPT + (4 << 20) * "#"}), "limit of 4 MiB"),
        (lambda: json.dumps({"command": ["true"], "env": {"A": (2 << 20) * "x"}}), "limit of 2 MiB"),
        (lambda: json.dumps({"command": ["true"], "array": ARRAY}), "more than 10000000 indices"),
        (lambda: json.dumps({"script": f"{SCRIPT}#SBATCH -w {WIDE_HOSTS}\n", "chdir": "/"}), "more than 1000000 names"),
    ],
    ids=["deep", "values", "message", "script", "environment", "array", "hosts"],
)
def test_the_api_names_the_limit(site, body, words):
    answer = Api(site).send("POST", "/api/v1/jobs", body())
    assert answer.status in (400, 413, 422) and words in answer.body["detail"], answer.body
