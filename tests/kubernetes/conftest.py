"""Fixtures that run `gangway kube` against a real control plane, and play the kubelet.

    def test_a_pod_is_bound(case, gangway):
        case.nodes(1, {"cpu": 4})
        case.submit("web", 1, {"cpu": 1})
        case.await_bound("web", 1)
        assert "web" in gangway.run("squeue").stdout

`case` is a namespace with nodes of its own; see Case here and in cases.py. Each test has a new `gangway kube`, whose
options come from @pytest.mark.gangway("--option", ...). With the mark's start=False the test starts it.

The programs come from $GANGWAY_BUILD_DIR/bin (default: build/bin). The control plane is started for the session,
unless $KUBE_UP_DIR names the folder of one that kube-up has started and no scheduler is using.
"""

import argparse
import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

import cases

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / os.environ.get("GANGWAY_BUILD_DIR", "build") / "bin"
KUBE_UP = Path(__file__).with_name("kube-up")
STEERING_VARIABLE = re.compile(r"(GANGWAY|SLURMD?|SBATCH|SRUN|SALLOC|SQUEUE|SINFO|SACCT|SCANCEL|SCONTROL)_")
PATIENCE = 60
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
DEFINITIONS = cases.collection("apiextensions.k8s.io/v1", "CustomResourceDefinition")
cases.CLUSTER_KINDS |= {"ClusterRole", "ClusterRoleBinding", "PersistentVolume", "StorageClass"}


def pytest_configure(config):
    config.addinivalue_line("markers", "gangway(*options, start=True): how the test's `gangway kube` starts")


def eventually(condition, what="the condition holds"):
    """Returns the first true value that `condition` gives."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)
    return value


def run(command, ok, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE, **options)
    assert done.returncode == 0 or not ok, f"{command} gave {done.returncode}: {done.stderr}"
    return done


def noted(marks=None, **annotations):
    marks = marks or cases.Marks()
    more = {f"gangway/{key.replace('_', '-')}": value for key, value in annotations.items()}
    return cases.Marks(marks.scheduler, marks.labels, {**marks.annotations, **more})


def condition_of(case, path, kind="PodScheduled"):
    return next((one for one in case.status(path).get("conditions", []) if one["type"] == kind), {})


def history(gangway, name):
    return gangway.run("sacct", "-anXP", "--name", name, "-o", "User,State,AllocCPUS").stdout.split()


class ControlPlane:
    def __init__(self, folder):
        self.dir = Path(folder)
        self.kubeconfig = self.dir / "kubeconfig"
        self.api = cases.Api(self.kubeconfig)
        self.programs = Path(f"/proc/{self.pid('etcd')}/exe").resolve().parent

    def pid(self, program):
        return int((self.dir / f"{program}.pid").read_text())

    def kubectl(self, *arguments, ok=True, **options):
        return run([self.programs / "kubectl", "--kubeconfig", self.kubeconfig, "--cache-dir", self.dir / "cache",
                    *arguments], ok, **options)

    def define(self, version, kind, cluster_wide=False):
        """Installs a CRD with an open schema, if it is missing. Returns its path."""
        (group, name), plural = version.split("/"), cases.plural(kind)
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        # A group that ends in k8s.io, as Spark's does, is refused without this.
        metadata = {"name": f"{plural}.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved"}}
        self.api.call("POST", DEFINITIONS, {"metadata": metadata, "spec": {
            "group": group, "names": {"kind": kind, "plural": plural},
            "scope": "Cluster" if cluster_wide else "Namespaced",
            "versions": [{"name": name, "served": True, "storage": True, "schema": schema,
                          "subresources": {"status": {}}}]}}, tolerate=[409])
        if cluster_wide:
            cases.CLUSTER_KINDS.add(kind)
        eventually(lambda: self.api.call("GET", cases.collection(version, kind), tolerate=[404, 429]),
                   f"{kind} is served")
        return f"{DEFINITIONS}/{plural}.{group}"


@contextlib.contextmanager
def new_control_plane(*options):
    with tempfile.TemporaryDirectory(prefix="gangway-plane.") as folder:
        try:
            subprocess.run([KUBE_UP, "start", folder, "--nodes", "0", *options], check=True, stdout=subprocess.DEVNULL)
            yield ControlPlane(folder)
        finally:
            subprocess.run([KUBE_UP, "stop", folder], check=True)


class Gangway(cases.Scheduler):
    """`gangway kube`, with its state in `dir`. A test may change `env` before it starts."""

    def __init__(self, scratch, kubeconfig):
        super().__init__([], scratch / "log")
        self.dir = scratch / "cluster"
        self.work = scratch / "work"
        self.work.mkdir()
        self.env = {name: value for name, value in os.environ.items() if not STEERING_VARIABLE.match(name)}
        self.env |= {"LC_ALL": "C", "TZ": "UTC", "PATH": f"{BIN}:{os.environ['PATH']}", "PWD": str(self.work),
                     "KUBECONFIG": str(kubeconfig), "GANGWAY_DIR": str(self.dir),
                     "GANGWAY_SOCKET": str(self.dir / "run/gangway.sock")}

    def start(self, *options):
        """Returns once it answers commands. Without options, those of the last start hold."""
        if options or not self.command:
            self.command = [BIN / "gangway", "kube", *options]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                            start_new_session=True, env=self.env, cwd=self.work)
        eventually(lambda: self.exit_status() is not None or self.run("squeue", ok=False).returncode == 0,
                   "gangway kube answers")
        assert self.exit_status() is None, self.output()

    def kill(self):
        self.stop(signal.SIGKILL)

    def output(self):
        return self.log.read_text(errors="replace") if self.log.exists() else ""

    def run(self, program, *arguments, ok=True, **options):
        """Runs one of Gangway's commands, such as "gangway" or "squeue". With `ok` it must succeed."""
        return run([BIN / program, *map(str, arguments)], ok, **{"env": self.env, "cwd": self.work, **options})


class Case(cases.Case):
    def __init__(self, name, plane, cluster, gangway):
        super().__init__(name, cluster, gangway, argparse.Namespace(
            patience=PATIENCE, quiet=0.5, scheduler_name=None, examples=cases.EXAMPLES))
        self.plane = plane
        self.follower = gangway if gangway.process else None

    def nodes(self, *arguments, **options):
        """Each kind has a watch of its own, so a pod that is made after its node could be seen before it."""
        names = super().nodes(*arguments, **options)
        if self.follower and self.follower.process and self.follower.exit_status() is None:
            eventually(lambda: set(names) <= set(self.follower.run("sinfo", "-ahNo%N").stdout.split()),
                       "Gangway knows the nodes")
        return names

    def path(self, version, kind, name):
        return f"{cases.collection(version, kind, self.id)}/{name}"

    def get(self, path):
        """The object, or {} if there is none."""
        return self.api.call("GET", path, tolerate=[404])

    def merge(self, path, patch):
        """A merge patch, which is what custom resources take."""
        return self.api.call("PATCH", path, patch, media="application/merge-patch+json")

    def apply(self, body):
        """Creates an object that is given whole. Returns its path."""
        path = cases.collection(body["apiVersion"], body["kind"], body["metadata"].get("namespace", self.id))
        self.litter.append(f"{path}/{self.api.call('POST', path, json.dumps(body))['metadata']['name']}")
        return self.litter[-1]

    def kubectl(self, *arguments, **options):
        return self.plane.kubectl("--namespace", self.id, *arguments, **options)

    def events(self, name, reason=None, namespace=None):
        """The messages of the Events about an object. Those of a cluster-wide one are in "default"."""
        selector = f"involvedObject.name={name}" + (f",reason={reason}" if reason else "")
        path = cases.collection("v1", "Event", namespace or self.id)
        return [event["message"] for event in self.api.call("GET", f"{path}?fieldSelector={selector}")["items"]]

    def await_event(self, name, reason, words="", namespace=None):
        """Returns the first message that has these words."""
        return eventually(lambda: next((text for text in self.events(name, reason, namespace) if words in text), None),
                          f"{name} has an Event {reason} that says {words!r}")

    def keep_pods_pending(self):
        """Bound pods then start only through `set_phase`."""
        self.cluster.starts_pods[self.id] = False


@pytest.fixture(scope="session")
def plane():
    given = os.environ.get("KUBE_UP_DIR")
    with contextlib.nullcontext(ControlPlane(given)) if given else new_control_plane() as started:
        cases.install_crds(started.api)
        yield started


@pytest.fixture(scope="session")
def cluster(plane):
    """The kubelet, and the record of every pod."""
    return cases.Cluster(plane.api)


@pytest.fixture
def gangway(request, plane):
    mark = request.node.get_closest_marker("gangway") or pytest.mark.gangway().mark
    # Not under pytest's own folder, where a socket's path would be too long.
    with tempfile.TemporaryDirectory(prefix="gangway-kube.") as scratch:
        program = Gangway(Path(scratch), plane.kubeconfig)
        try:
            if mark.kwargs.get("start", True):
                program.start(*mark.args)
            yield program
            assert program.exit_status() is None, "gangway kube has exited"
        finally:
            program.stop(signal.SIGTERM)
            print(program.output())


@pytest.fixture
def case(request, plane, cluster, gangway):
    name = re.sub(r"[^a-z0-9]+", "-", request.node.name.lower().removeprefix("test_"))[:24].strip("-")
    made = Case(name, plane, cluster, gangway)
    made.set_up()
    yield made
    try:
        made.check(True, "")
    finally:
        # Or it would make again what is being deleted.
        gangway.stop(signal.SIGTERM)
        made.clean_up()
