"""What MPI libraries ask of srun, spoken by hand. tests/clients has the real libraries."""

import contextlib
import os
import re
import signal
import socket
import sys
import textwrap
import threading
import time
from pathlib import Path

import pytest

from conftest import eventually
from network import ALICE, new_network

CLIENT = (Path(__file__).parent / "pmi_client.py").read_text()


@pytest.fixture(scope="module")
def module_cluster(make_module_cluster):
    return make_module_cluster("--nodes", 3, "--cpus", 4, "--mem", 4000, config="kill_grace: 2s\n")


@pytest.fixture
def nodes(module_cluster, request):
    return module_cluster.in_new_directory(request.node.name)


def task(body):
    return sys.executable, "-c", CLIENT + textwrap.dedent(body)


def companions(cluster, node):
    children = Path(f"/proc/{cluster.pid(f'keeper-{node}')}/task").glob("*/children")
    pids = [int(pid) for path in children for pid in path.read_text().split()]
    return [pid for pid in pids if Path(f"/proc/{pid}/comm").read_text() == "gangway-pmi\n"]


@pytest.mark.parametrize(
    ("options", "mapping"),
    [
        (["-N3", "-n6"], "(vector,(0,3,2))"),
        (["-N3", "-n6", "--mpi=pmix"], "(vector,(0,3,2))"),
        (["-N3", "-n5", "--mpi=pmi2"], "(vector,(0,2,2),(2,1,1))"),
        (["-N2", "-n5", "-mcyclic"], "(vector,(0,2,1))"),
        (["-N1", "-n1", "--mpi=pmi2"], "(vector,(0,1,1))"),
    ],
)
def test_every_rank_sees_what_all_put_before_a_barrier(nodes, options, mapping):
    body = """
        init()
        assert ask("get_universe_size")["size"] == str(SIZE) and get("absent") is None
        for turn in range(3):
            put(f"key{RANK}", f"{turn}={RANK}")
            barrier()
            assert [get(f"key{rank}") for rank in range(SIZE)] == [f"{turn}={rank}" for rank in range(SIZE)]
            barrier()
        print(get("PMI_process_mapping"), ask("get_my_kvsname")["kvsname"])
        finalize()
    """
    lines = nodes.out("srun", *options, "--exact", "-O", *task(body)).splitlines()
    assert (len(lines), len(set(lines)), lines[0].split()[0]) == (int(options[1][2:]), 1, mapping)


def test_the_second_version_is_spoken_too(nodes):
    body = """
        assert ask("init pmi_version=2 pmi_subversion=0")["pmi_version"] == "2"
        assert f"rank={RANK};size=4;" in ask2(f"fullinit;pmirank={RANK};threaded=FALSE;")
        if RANK % 2 == 0:
            ask2(f"info-putnodeattr;key=first;value={RANK};")
        assert f"value={RANK - RANK % 2};" in ask2("info-getnodeattr;key=first;wait=TRUE;")
        ask2(f"kvs-put;key=k{RANK};value=a;;b {RANK};")
        assert ask2("kvs-fence;thrid=7;") == "cmd=kvs-fence-response;thrid=7;rc=0;"
        assert "found=FALSE" in ask2("kvs-get;key=absent;")
        print(ask2("kvs-get;key=k3;"))
        ask2("finalize;")
    """
    lines = nodes.out("srun", "-N2", "--ntasks-per-node=2", *task(body)).splitlines()
    assert lines == ["cmd=kvs-get-response;rc=0;found=TRUE;value=a;;b 3;"] * 4


def test_a_name_is_found_from_another_node_and_a_spawn_is_refused(nodes):
    body = """
        init()
        if RANK == 1:
            assert [ask("publish_name service=dock port=here")["rc"] for _ in range(2)] == ["0", "-1"]
        barrier()
        if RANK == 0:
            print(ask("lookup_name service=dock")["port"], ask("unpublish_name service=dock")["rc"])
            print(ask("lookup_name service=dock")["rc"], ask("nonsense")["rc"])
            tell("mcmd=spawn\\nnprocs=1\\ntotspawns=1\\nspawnssofar=1\\nendcmd\\n")
            print(*_stream.readline().split()[:2])
        finalize()
    """
    assert nodes.out("srun", "-N2", *task(body)) == "here 0\n-1 -1\ncmd=spawn_result rc=-1"


@pytest.mark.parametrize(
    ("last_rank", "status", "words"),
    [
        ("init(); ask('abort exitcode=7')", 7, "n2: task 1 called MPI_Abort with code 7"),
        ("init(); os.kill(os.getpid(), 9)", 137, "n2: task 1 ended without calling MPI_Finalize"),
        ("exit(0)", 1, "n2: task 1 ended without joining the other tasks in MPI_Init"),
    ],
    ids=["abort", "crash", "absence"],
)
def test_nobody_is_left_waiting_at_a_barrier(nodes, last_rank, status, words):
    done = nodes.run("srun", "-N2", *task(f"if RANK == 1: {last_rank}\ninit(); barrier()"))
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr


def test_a_rank_that_has_finalised_may_fail_alone(nodes):
    body = "init(); barrier(); finalize()\nif RANK == 1: exit(3)\ntime.sleep(1); print('went on')"
    done = nodes.run("srun", "-N2", *task(body))
    assert (done.returncode, done.stdout) == (3, "went on\n")


def test_a_stalled_reader_holds_up_no_barrier(nodes):
    body = """
        import threading
        init()
        threading.Thread(target=os.write, args=(1, b"line\\n" * 2_000_000), daemon=True).start()
        for _ in range(20):
            time.sleep(0.02)
            barrier()
        finalize()
        Path(f"done{RANK}").write_text("yes\\n")
        os._exit(0)
    """
    process = nodes.start("srun", "-N2", *task(body))
    assert [nodes.text_of("done0"), nodes.text_of("done1")] == ["yes", "yes"]
    process.communicate(timeout=30)
    assert process.returncode == 0


class Flaky:
    """Stands at a keeper's socket, and cuts every connection for an exchange after some bytes."""

    def __init__(self, path, most_bytes):
        self.path, self.real, self.most_bytes = path, path.with_suffix(".real"), most_bytes
        self.connections = 0
        path.rename(self.real)
        self.listener = socket.create_server(str(path), family=socket.AF_UNIX)
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, far = self.listener.accept()[0], socket.socket(socket.AF_UNIX)
                far.connect(str(self.real))
                self.connections += 1
                # The first is for the tasks' streams.
                most = self.most_bytes if self.connections > 1 else sys.maxsize
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self.carry, args=(*ends, most), daemon=True).start()

    @staticmethod
    def carry(source, sink, most):
        with contextlib.suppress(OSError):
            while most > 0 and (block := source.recv(min(most, 65536))):
                sink.sendall(block)
                most -= len(block)
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.real.rename(self.path)


def test_exchanges_survive_broken_connections(nodes):
    body = """
        init()
        for turn in range(4):
            for key in range(150):
                put(f"{turn}-{RANK}-{key}", f"{key:01000}")
            barrier()
            assert all(get(f"{turn}-{1 - RANK}-{key}") == f"{key:01000}" for key in range(150))
        finalize()
    """
    with contextlib.closing(Flaky(nodes.dir / "run/streams-n2.sock", 200_001)) as flaky:
        nodes.out("srun", "-wn1,n2", *task(body))
    assert flaky.connections > 4


def test_exchanges_need_neither_controller_nor_agent(make_cluster):
    cluster = make_cluster("--nodes", 2, "--cpus", 1)
    body = "Path(f'up{RANK}').write_text('\\n'); wait_for('go'); init(); barrier(); finalize(); print(RANK)"
    process = cluster.start("srun", "-N2", *task(body))
    cluster.text_of("up0"), cluster.text_of("up1")
    for daemon in ("controller", "agent-n1", "agent-n2"):
        cluster.kill(daemon)
    (cluster.work / "go").touch()
    assert sorted(process.stdout.readline() for _ in range(2)) == ["0\n", "1\n"]
    cluster.up()
    assert process.wait(timeout=30) == 0


def test_exchanges_between_hosts_outlast_a_cut_and_restarts():
    body = """
        init()
        for turn in range(4):
            Path(f"at{turn}-{RANK}").write_text("\\n")
            wait_for(f"go{turn}")
            put(f"key{RANK}", turn)
            barrier()
            assert get(f"key{1 - RANK}") == str(turn)
            barrier()
        finalize()
        print("agreed")
    """
    with new_network() as network:
        login, far = network.cluster().login, network.n[2]
        step = login.start("srun", "-Q", "-N2", *task(body), user=ALICE)

        @contextlib.contextmanager
        def turn(number):
            login.text_of(f"at{number}-0"), login.text_of(f"at{number}-1")
            yield (login.work / f"go{number}").touch

        with turn(0) as go, far.cut_off():
            go()
            time.sleep(1)
            assert not (login.work / "at1-0").exists()
        with turn(1) as go:
            mend = far.break_connections()
            go()
            time.sleep(1)
            mend()
        for number, host in ((2, far), (3, login)):
            with turn(number) as go:
                host.kill(f"agent-{host.name}")
                go()
                host.up()
        assert step.communicate(timeout=60) == ("agreed\nagreed\n", "")


def test_the_server_starts_at_need_and_its_death_ends_the_step(nodes):
    body = """
        signal.signal(signal.SIGUSR1, lambda *_: Path(f"warned{RANK}").write_text("\\n"))
        Path(f"up{RANK}").write_text("\\n")
        wait_for("go")
        init()
        Path(f"in{RANK}").write_text(os.environ["SLURM_JOB_ID"] + "\\n")
        wait_for(f"warned{RANK}")
        barrier()
        Path(f"past{RANK}").write_text("\\n")
        wait_for("never")
    """
    process = nodes.start("srun", "-wn1", "-n2", *task("import signal\n" + textwrap.dedent(body)))
    nodes.text_of("up0"), nodes.text_of("up1")
    assert companions(nodes, "n1") == []
    (nodes.work / "go").touch()
    nodes.text_of("in0")
    nodes.out("scancel", "--signal=USR1", nodes.text_of("in1"))
    nodes.text_of("past0")
    (server,) = companions(nodes, "n1")
    os.kill(server, signal.SIGKILL)
    assert "gangway-pmi has died" in process.communicate(timeout=30)[1]
    assert process.returncode != 0


def test_tasks_that_are_kept_apart_are_told_so(nodes):
    body = """
        import os, socket
        assert "PMI_FD" not in os.environ and "PMIX_RANK" not in os.environ
        host, port = os.environ["PMI_PORT"].split(":")
        server = socket.create_connection((host, int(port)))
        server.sendall(b"cmd=initack pmiid=1\\n")
        lines = server.makefile()
        print(*(lines.readline().split()[-1] for _ in range(3)))
    """
    done = nodes.run("srun", "-wn1", "-n2", "--mpi=none", sys.executable, "-c", textwrap.dedent(body))
    assert done.stdout == "cmd=initack size=1 rank=0\n" * 2
    assert "under --mpi=none each task on n1 is an MPI job of size 1" in done.stderr


def test_a_step_or_job_gets_no_variables_of_the_step_that_started_it(nodes):
    outer = ("srun", "-Q", "-N2", "sh", "-c")
    shown = "env | grep ^PMI | sort"
    inner = nodes.out(*outer, f"[ $PMI_RANK = 0 ] || srun --overlap -N1 -n1 --mpi=none sh -c '{shown}'")
    job = nodes.out(*outer, f"[ $PMI_RANK = 0 ] || sbatch --parsable -o job --wrap '{shown}; echo end'")
    assert (inner, nodes.finish(job), nodes.text_of("job")) == ("", "COMPLETED", "end")


def test_only_the_steps_user_is_heard_on_its_port(nodes, other_user):
    body = "echo $PMIX_SERVER_URI4 >uri; until [ -e go ]; do sleep 0.02; done"
    process = nodes.start("srun", "-wn1", "sh", "-c", body)
    port = re.search(r":(\d+)$", nodes.text_of("uri"))[1]
    # The server waits for a caller whom it has let in, and hangs up on any other.
    call = ("bash", "-c", f"read -t $0 </dev/tcp/127.0.0.1/{port}")
    assert nodes.run(*call, 30, user=other_user).returncode == 1
    assert nodes.run(*call, 0.5).returncode > 128
    (nodes.work / "go").touch()
    assert process.wait(timeout=30) == 0
    eventually(lambda: not companions(nodes, "n1"), "the server is gone")


def test_the_types_are_listed(nodes):
    listed = nodes.run("srun", "--mpi=list")
    assert {"none", "pmi2", "pmix"} <= set((listed.stdout + listed.stderr).split())
