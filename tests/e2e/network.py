"""Several hosts on one machine: network namespaces on a bridge, each with a cluster directory of its own.

They share the file system, as hosts with a shared home directory do.
"""

import json
import os
import pwd
import shlex
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from conftest import BIN, Cluster

# Accounts that every Debian system has.
ALICE, BOB, CAROL = "nobody", "daemon", "games"
# Sends its input to the Unix socket that is named after it, and prints the answer.
RAW_CLIENT = (
    "/usr/bin/python3",
    "-c",
    "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); "
    "s.sendall(sys.stdin.buffer.read()); print(s.recv(999))",
)


def framed(*messages):
    return b"".join(len(message).to_bytes(4, "little") + message for message in messages)


def ip(*words):
    subprocess.run(["ip", *words], check=True)


class Host(Cluster):
    """Its commands and daemons run in its namespace."""

    def __init__(self, scratch, name, namespace, address):
        (scratch / name).mkdir()
        super().__init__(scratch / name)
        self.work = scratch / "work"
        self.env["PWD"] = str(self.work)
        self.name, self.namespace, self.address = name, namespace, address
        self.prefix = []

    def _inside(self, command, user):
        become = []
        if user:
            account = pwd.getpwnam(user)
            become = ["setpriv", f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]
        return ["nsenter", f"--net=/run/netns/{self.namespace}", *self.prefix, *become, *command]

    def run(self, *command, user=None, **options):
        return super().run(*self._inside(command, user), **options)

    def start(self, *command, user=None, **options):
        return super().start(*self._inside(command, user), **options)

    def join(self, line, *options):
        return self.run(*shlex.split(line), "--name", self.name, "--cpus", 4, "--mem", 4000, *options)

    def nodes(self):
        return {node["name"]: node for node in json.loads(self.out("gangway", "nodes", "--json"))["nodes"]}

    def hosts(self):
        return {host["name"]: host for host in json.loads(self.out("gangway", "node", "hosts", "--json"))["hosts"]}

    @contextmanager
    def cut_off(self):
        """Every packet to and from it is dropped, with no word to either side."""
        chains = "".join(
            f"chain {hook} {{ type filter hook {hook} priority 0; policy drop; }}\n" for hook in ("input", "output")
        )
        self.out("nft", "-f", "-", input=f"table inet cut {{\n{chains}}}\n")
        try:
            yield
        finally:
            self.out("nft", "delete", "table", "inet", "cut")

    def break_connections(self):
        """Resets its TCP connections, as a long cut does in the end."""
        rules = "chain output { type filter hook output priority 0; tcp flags != rst reject with tcp reset; }"
        self.out("nft", "-f", "-", input=f"table inet broken {{\n{rules}\n}}\n")
        return lambda: self.out("nft", "delete", "table", "inet", "broken")


class Network:
    def __init__(self):
        self.scratch = Path(tempfile.mkdtemp(prefix="gangway-test.")).resolve()
        self.scratch.chmod(0o755)
        (self.scratch / "work").mkdir()
        (self.scratch / "work").chmod(0o1777)
        self.switch = self.scratch.name
        self.all = []
        ip("netns", "add", self.switch)
        ip("-n", self.switch, "link", "add", "switch", "up", "type", "bridge")

    def host(self, name):
        number = len(self.all) + 1
        host = Host(self.scratch, name, f"{self.switch}.{name}", f"10.77.0.{number}")
        self.all.append(host)
        self._plug_in(host)
        return host

    def wipe(self, host):
        """As a power cut does to a host with no disk: it comes back with its address, and nobody has been told."""
        ip("-n", self.switch, "link", "delete", f"port{self.all.index(host) + 1}")
        host.down()
        shutil.rmtree(host.dir)
        ip("netns", "delete", host.namespace)
        self._plug_in(host)

    def _plug_in(self, host):
        number = self.all.index(host) + 1
        ip("netns", "add", host.namespace)
        ip("-n", self.switch, "link", "add", f"port{number}", "type", "veth", "peer", "eth0", "netns", host.namespace)
        ip("-n", self.switch, "link", "set", f"port{number}", "master", "switch", "up")
        ip("-n", host.namespace, "address", "add", f"{host.address}/24", "dev", "eth0")
        ip("-n", host.namespace, "link", "set", "eth0", "up")
        ip("-n", host.namespace, "link", "set", "lo", "up")

    def cluster(self, nodes=2, config=""):
        """Sets `head`, which runs no jobs, the compute nodes `n`, numbered from 1, and `login`."""
        self.head = self.host("head")
        self.line = self.head.out("gangway", "init", "--login", "--name", "head", "--cpus", 4, "--mem", 400)
        with (self.head.dir / "gangway.yaml").open("a") as file:
            file.write(config)
        self.head.out("scontrol", "reconfigure")
        self.n = {number: self.host(f"n{number}") for number in range(1, nodes + 1)}
        self.login = self.host("login")
        for host in [*self.n.values(), self.login]:
            line = self.head.out("gangway", "node", "invite", "--login") if host is self.login else self.line
            joined = host.join(line)
            assert joined.returncode == 0, joined.stderr
        return self

    def remove(self):
        for host in reversed(self.all):
            for log in sorted(host.dir.glob("log/*.log")):
                print(f"--- {host.name}: {log.name}", *log.read_text(errors="replace").splitlines()[-15:], sep="\n")
            if (host.dir / "run").exists():
                host.down()
            ip("netns", "delete", host.namespace)
        ip("netns", "delete", self.switch)
        shutil.rmtree(self.scratch, ignore_errors=True)


@contextmanager
def new_network():
    if os.geteuid() != 0 or subprocess.run(["unshare", "--net", "true"], check=False).returncode != 0:
        pytest.skip("only root can make network namespaces")
    if subprocess.run(["test", "-x", BIN / "gangway"], user=ALICE, check=False).returncode != 0:
        pytest.skip(f"other users cannot reach {BIN}")
    network = Network()
    try:
        yield network
    finally:
        network.remove()
