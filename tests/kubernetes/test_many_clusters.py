"""One queue over a managing cluster, two workers and a host. Each cluster is a real control plane.

East is reached through a proxy that can cut it off, and west with the rights of deploy/kubernetes/worker.yaml.
$KUBE_UP_WORKERS may name the folders of two planes that run already, with a colon between them.
"""

import base64
import contextlib
import json
import os
import signal
import subprocess
import threading

import pytest
from test_batch_pods import Kubelet, await_states, end_with_keeper, make_template, sbatch
from test_deployment import Webhook, opt_in

import cases
from cases import GPU, KUEUE_BETA1, KUEUE_BETA2, KUEUE_QUEUE
from conftest import BIN, PATIENCE, ROOT, Case, ControlPlane, eventually, new_control_plane
from ports import free_port
from proxy import Proxy

pytestmark = pytest.mark.gangway(start=False)

MULTIKUEUE = "kueue.x-k8s.io/multikueue"
ORIGIN = "kueue.x-k8s.io/multikueue-origin"


def kubeconfig(server, authority, user):
    return json.dumps({
        "current-context": "it", "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": {"server": server, "certificate-authority-data": authority}}],
        "users": [{"name": "it", "user": user}]})


def encoded(plane, file):
    return base64.b64encode((plane.dir / file).read_bytes()).decode()


@pytest.fixture(scope="module")
def workers():
    given = os.environ.get("KUBE_UP_WORKERS")
    with contextlib.ExitStack() as stack:
        planes = ([ControlPlane(folder) for folder in given.split(":")] if given
                  else [stack.enter_context(new_control_plane()) for _ in range(2)])
        planes[1].kubectl("apply", "-f", ROOT / "deploy/kubernetes/worker.yaml")
        yield [(plane, cases.Cluster(plane.api)) for plane in planes]


class Worker(Case):
    """The same namespace on a worker, with nodes of the same names as on the others."""

    def __init__(self, name, home, plane, cluster):
        super().__init__(name, plane, cluster, home.scheduler)
        self.name, self.id, self.toleration = name, home.id, home.toleration
        self.set_up()

    def job(self, name):
        return self.get(self.path("batch/v1", "Job", name))


class Site:
    def __init__(self, home, gangway, east, west, proxy):
        self.home, self.gangway, self.east, self.west, self.proxy = home, gangway, east, west, proxy
        authority = encoded(east.plane, "ca.crt")
        secret = "/api/v1/namespaces/gangway/secrets/gangway-worker"
        token = eventually(lambda: west.get(secret).get("data", {}).get("token"), "the account has its token")
        self.kubeconfigs = {
            "east": kubeconfig(proxy.url, authority, {"client-certificate-data": authority,
                                                      "client-key-data": encoded(east.plane, "server.key")}),
            "west": kubeconfig(west.api.url.geturl(), encoded(west.plane, "ca.crt"),
                               {"token": base64.b64decode(token).decode()})}
        for name, text in self.kubeconfigs.items():
            (gangway.work / name).write_text(text)
        home.create(KUEUE_BETA2, "LocalQueue", "any", spec={})

    def configure(self, timeout="15m", listed=("east", "west"), others=(), **more):
        """West is dearer."""
        clusters = [{"name": name, "kubeconfig": str(self.gangway.work / name),
                     "cost": {"cpus": {"east": 1, "west": 2}[name]}, **more.get(name, {})} for name in listed]
        (self.gangway.work / "policy.yaml").write_text(json.dumps({
            "cluster_name": "lab", "cluster_timeout": timeout, "clusters": [*clusters, *others]}))

    def start(self, *options, **settings):
        self.configure(**settings)
        self.gangway.start("--config", str(self.gangway.work / "policy.yaml"), *options)
        for name in settings.get("listed", ("east", "west")):
            self.await_state(name, "up")

    def restart(self):
        self.gangway.kill()
        self.gangway.start()

    def clusters(self):
        listing = json.loads(self.gangway.run("gangway", "clusters", "--json").stdout)
        return {one["name"]: one for one in listing["clusters"]}

    def await_state(self, name, state, reason=""):
        def has_it():
            one = self.clusters().get(name, {})
            return one.get("state") == state and (reason in one["reason"] if reason else one["node_count"])
        eventually(has_it, f"{name} is {state} {reason}")

    def cut_east(self, status=503):
        self.proxy.meddle = lambda request: request.answer(status) or True
        self.proxy.cut_watches()

    def lose_east(self, restarts=False):
        """Lets the timeout pass for east, which is cut off."""
        self.configure(timeout="8s")
        self.restart() if restarts else self.gangway.run("scontrol", "reconfigure")
        self.await_state("east", "closed", "has lost its jobs")
        # So that a busy machine loses no other.
        self.configure()
        self.gangway.run("scontrol", "reconfigure")

    def mend_east(self):
        self.proxy.meddle = lambda request: False

    def job(self, name, pods=1, cpus=4, queue="any", notes=None, managed_by=MULTIKUEUE, **pod):
        return self.home.apply({
            "apiVersion": "batch/v1", "kind": "Job",
            "metadata": {"name": name, "labels": {KUEUE_QUEUE: queue},
                         "annotations": {f"gangway/{key}": value for key, value in (notes or {}).items()}},
            "spec": {"managedBy": managed_by, "suspend": True, "parallelism": pods, "completions": pods,
                     "template": self.home.template({"cpu": cpus}, **pod)}})

    def await_active(self, path, count):
        eventually(lambda: self.home.status(path).get("active", 0) == count, f"{count} active pods are mirrored")

    def await_complete(self, path):
        eventually(lambda: any(one["type"] == "Complete" for one in self.home.status(path).get("conditions", [])),
                   "its end is mirrored")

    def await_history(self, name, *wanted):
        def history():
            return self.gangway.run("sacct", "-aDnXP", "--name", name, "-o", "Cluster,State").stdout.split()
        eventually(lambda: history() == list(wanted), f"the history of {name} is {wanted}")

    def number(self, name):
        return eventually(lambda: self.gangway.run("squeue", "-ho%i", "-n", name).stdout.strip(), f"{name} is queued")

    def await_why(self, job, words):
        eventually(lambda: words in " ".join(self.gangway.run("gangway", "why", job).stdout.split()),
                   f"why says {words!r}")


@pytest.fixture
def site(case, gangway, workers):
    east, west = (Worker(name, case, *made) for name, made in zip(("east", "west"), workers, strict=True))
    east.nodes(2, {"cpu": 4, GPU: 4})
    west.nodes(3, {"cpu": 4, GPU: 4})
    with Proxy(east.plane) as proxy:
        yield Site(case, gangway, east, west, proxy)
        proxy.shutdown()
    try:
        for worker in (east, west):
            worker.check(True, "")
        assert "may not" not in gangway.output()
    finally:
        gangway.stop(signal.SIGTERM)
        for worker in (east, west):
            worker.clean_up()


def test_a_job_runs_on_a_worker_and_its_status_comes_back(site):
    site.home.nodes(2, {"cpu": 4})
    site.start()
    path = site.job("train", pods=2)
    site.east.await_bound("train", 2)
    site.await_active(path, 2)
    site.home.await_event("train", "Dispatched", "east")
    labels = site.east.job("train")["metadata"]["labels"]
    assert labels[ORIGIN] == "lab" and KUEUE_QUEUE not in labels
    assert not site.home.pods("train") and not site.west.job("train")
    assert site.gangway.run("squeue", "-hO", "Cluster").stdout.split() == ["east"]

    site.restart()
    site.east.finish("train")
    site.await_complete(path)
    assert site.home.status(path)["succeeded"] == 2
    site.await_history("train", "east|COMPLETED")
    assert len(site.east.pods("train")) == 2 and site.east.job("train")
    site.home.kubectl("delete", "job", "train")
    eventually(lambda: not site.east.job("train"), "the copy goes with the Job")


def test_jobs_land_whole_by_cost_data_and_wish(site):
    site.start(west={"data_sets": ["sky"]})
    site.job("near", notes={"data": "sky"})
    site.west.await_bound("near", 1)
    site.job("cheap")
    site.east.await_bound("cheap", 1)
    site.job("barred", notes={"clusters": "all,-east"})
    site.west.await_bound("barred", 1)
    # Each worker has one node left.
    site.job("pair", pods=2)
    site.await_why(site.number("pair"), "It is next")
    assert not site.east.job("pair") and not site.west.job("pair")
    site.home.kubectl("delete", "job", "near")
    site.west.await_bound("pair", 2)
    assert not site.west.job("near") and not site.west.live("near")

    site.job("huge", pods=4)
    site.home.await_event("huge", "Pending", "of cluster west")
    site.job("astray", notes={"clusters": "north"})
    site.home.await_event("astray", "Pending", "no cluster 'north'; the clusters are lab, east, west")


def test_a_worker_that_lacks_a_claim_or_has_the_name_or_refuses_is_passed_over(site):
    site.west.create("v1", "PersistentVolume", site.home.id, spec={
        "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteMany"], "hostPath": {"path": "/data"},
        "claimRef": {"namespace": site.home.id, "name": "data"}})
    site.west.create("v1", "PersistentVolumeClaim", "data", spec={
        "accessModes": ["ReadWriteMany"], "volumeName": site.home.id, "resources": {"requests": {"storage": "1Gi"}}})
    site.east.create("batch/v1", "Job", "twin", spec={"suspend": True, "template": site.east.template({"cpu": 1})})
    site.start()
    site.job("reader", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    site.west.await_bound("reader", 1)
    site.job("twin")
    site.west.await_bound("twin", 1)
    assert ORIGIN not in site.east.job("twin")["metadata"]["labels"]

    def refuse_jobs(request):
        if request.command == "POST" and request.path.endswith("/jobs"):
            return request.answer(403, b'{"message": "exceeded quota"}') or True
        return False

    site.proxy.meddle = refuse_jobs
    site.job("refused")
    site.west.await_bound("refused", 1)
    site.home.await_event("refused", "Stopped", "cluster east refused its copy: exceeded quota")


def test_stopping_a_job_removes_its_copy(site):
    site.start()
    path = site.job("work", cpus=1)
    site.await_active(path, 1)
    first = site.east.job("work")["metadata"]["uid"]
    site.home.merge(path, {"spec": {"suspend": True}})
    site.await_history("work", "east|REQUEUED", "east|RUNNING")
    eventually(lambda: site.east.job("work").get("metadata", {}).get("uid", first) != first, "it has a new copy")
    site.await_active(path, 1)
    site.gangway.run("scancel", site.number("work"))
    eventually(lambda: not site.east.job("work") and not site.east.live("work"), "its copy has gone")
    site.await_active(path, 0)

    # Deleted while Gangway is away, and made again under the same name.
    site.await_active(site.job("again", cpus=1), 1)
    site.gangway.kill()
    site.home.kubectl("delete", "job", "again")
    path = site.job("again", pods=2, cpus=1)
    site.gangway.start()
    site.await_active(path, 2)
    eventually(lambda: len(site.east.live("again")) == 2, "only the new Job's pods are left")


def test_a_silent_worker_gets_no_work_and_keeps_its_jobs(site):
    site.start()
    path = site.job("old")
    site.east.await_bound("old", 1)
    site.await_active(path, 1)
    server = site.east.plane.pid("kube-apiserver")
    os.kill(server, signal.SIGSTOP)
    try:
        site.await_state("east", "closed", "gets no new jobs")
        site.job("new")
        site.west.await_bound("new", 1)
        site.job("loyal", notes={"clusters": "east"})
        site.await_why(site.number("loyal"), "Cluster east does not answer")
        site.restart()
        site.await_state("west", "up")
    finally:
        os.kill(server, signal.SIGCONT)
    site.east.await_bound("loyal", 1)
    site.east.finish("old")
    site.await_complete(path)
    site.await_history("old", "east|COMPLETED")


@pytest.mark.parametrize("restarts", [False, True])
def test_jobs_move_off_a_lost_worker_and_stale_copies_go(site, restarts):
    site.start()
    path = site.job("train", pods=2)
    site.east.await_bound("train", 2)
    site.east.finish("train", 1)
    eventually(lambda: site.home.status(path).get("succeeded") == 1, "the first success is mirrored")
    site.cut_east()
    site.lose_east(restarts)
    site.west.await_bound("train", 2)
    site.await_active(path, 2)
    assert site.east.job("train")
    if restarts:
        site.restart()
    site.mend_east()
    eventually(lambda: not site.east.job("train") and not site.east.live("train"), "the stale copy has gone")
    site.west.finish("train")
    site.await_complete(path)
    site.await_history("train", "east|NODE_FAIL", "west|COMPLETED")
    eventually(lambda: site.clusters()["east"]["cpus_allocated"] == 0, "the stale pods have left their room")
    site.job("next", pods=2)
    site.east.await_bound("next", 2)


def test_a_gateway_that_answers_for_a_cluster_that_has_gone_keeps_no_jobs(site):
    site.start()
    site.job("train")
    site.east.await_bound("train", 1)
    site.cut_east(404)
    site.lose_east()
    site.await_state("east", "closed", "refuses to be read")
    site.west.await_bound("train", 1)
    site.mend_east()
    eventually(lambda: not site.east.job("train"), "the stale copy has gone")


def test_a_cluster_under_a_second_name_is_not_used_twice(site):
    site.start()
    path = site.job("train")
    site.east.await_bound("train", 1)
    first = site.east.job("train")["metadata"]["uid"]
    site.configure(others=[{"name": "twin", "kubeconfig": str(site.gangway.work / "east")},
                           {"name": "self", "kubeconfig": str(site.home.plane.kubeconfig)}])
    site.gangway.run("scontrol", "reconfigure")
    site.await_state("twin", "closed", "is the same as cluster east")
    site.await_state("self", "closed", "is the same as the managing cluster")
    assert [site.clusters()[name]["node_count"] for name in ("twin", "self")] == [0, 0]
    site.east.finish("train")
    site.await_complete(path)
    assert site.east.job("train")["metadata"]["uid"] == first


@pytest.mark.parametrize("event", ["deletion", "restart"])
def test_a_copy_that_arrives_late_is_neither_left_nor_doubled(site, event):
    asked, let_through, made = threading.Event(), threading.Event(), threading.Event()

    def delay_the_first_copy(request):
        if request.command != "POST" or not request.path.endswith("/jobs") or asked.is_set():
            return False
        asked.set()
        let_through.wait(PATIENCE)
        reply = request.ask()
        made.set()
        return request.answer(reply.status, reply.read()) or True

    site.proxy.meddle = delay_the_first_copy
    site.start()
    path = site.job("late")
    assert asked.wait(PATIENCE)
    if event == "restart":
        site.restart()
    else:
        site.home.kubectl("delete", "job", "late")
        site.await_history("late", "east|CANCELLED")
    let_through.set()
    assert made.wait(PATIENCE)
    if event == "restart":
        site.east.finish("late")
        site.await_complete(path)
        site.await_history("late", "east|COMPLETED")
        assert len(site.east.pods("late")) == 1
    else:
        eventually(lambda: not site.east.job("late"), "the copy has gone")
        assert not site.east.placed("late")


def test_a_worker_that_is_taken_off_the_list_ends_its_jobs(site):
    site.start()
    path = site.job("last")
    site.east.await_bound("last", 1)
    site.configure(listed=["west"])
    site.gangway.run("scontrol", "reconfigure")
    site.await_state("east", "closed", "no longer listed")
    site.job("next")
    site.west.await_bound("next", 1)
    site.east.finish("last")
    site.await_complete(path)
    eventually(lambda: "east" not in site.clusters(), "it is forgotten")
    assert "east/" not in site.gangway.run("sinfo").stdout


def test_multikueues_objects_name_the_workers(site, tmp_path):
    home = site.home
    for kind in ("MultiKueueCluster", "MultiKueueConfig", "AdmissionCheck"):
        home.plane.define(KUEUE_BETA2, kind, cluster_wide=True)
    webhook = Webhook(tmp_path)
    site.start("--multikueue-namespace", home.id, *webhook.options, listed=[])
    opt_in(home, webhook, "enabled")

    def active(path):
        return next(iter(home.status(path).get("conditions", [])), {})

    east = home.create(KUEUE_BETA2, "MultiKueueCluster", "east", spec={"clusterSource": {"kubeConfig": {
        "locationType": "Path", "location": str(site.gangway.work / "east")}}})
    west = home.create(KUEUE_BETA2, "MultiKueueCluster", "west", spec={"kubeConfig": {"location": "west"}})
    eventually(lambda: f"Secret {home.id}/west" in active(west).get("message", ""), "the missing Secret is named")
    naming_a_file = kubeconfig(site.west.api.url.geturl(), encoded(site.west.plane, "ca.crt"),
                               {"tokenFile": str(site.west.plane.dir / "admin.token")})
    secret = home.create("v1", "Secret", "west", stringData={"kubeconfig": naming_a_file})
    eventually(lambda: "may have no 'tokenFile'" in active(west)["message"], "the file is refused")
    wrong = json.loads(site.kubeconfigs["west"])
    wrong["users"][0]["user"]["token"] = "expired"
    home.merge(secret, {"stringData": {"kubeconfig": json.dumps(wrong)}})
    eventually(lambda: "refuses the credentials" in active(west)["message"], "the token is said to be wrong")
    home.merge(secret, {"stringData": {"kubeconfig": site.kubeconfigs["west"]}})
    home.create(KUEUE_BETA2, "MultiKueueConfig", home.id, spec={"clusters": ["west"]})
    check = home.create(KUEUE_BETA2, "AdmissionCheck", home.id, spec={"controllerName": MULTIKUEUE, "parameters": {
        "apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": home.id}})
    queue = cases.kueue_queue(home, "team", {cases.kueue_flavor(home): {"nominalQuota": 8}}, KUEUE_BETA1,
                              admissionChecks=[home.id])
    # The webhook must also know the LocalQueue, which has a watch of its own.
    for path in (east, west, check, queue, home.path(KUEUE_BETA1, "LocalQueue", "team")):
        eventually(lambda path=path: active(path).get("status") == "True", f"{path} is active")

    cases.kueue_job(home, "first", "team", 2, 4)
    site.west.await_bound("first", 2)
    assert home.get(home.path("batch/v1", "Job", "first"))["spec"]["managedBy"] == MULTIKUEUE
    cases.kueue_job(home, "second", "team", 1, 4)
    home.await_event("second", "Pending", "A limit holds it")
    site.west.finish("first")
    site.west.await_bound("second", 1)


def test_an_operators_kind_is_steered_on_the_worker_that_has_it(site):
    version, kind = "kubeflow.org/v1", "PyTorchJob"
    for plane in (site.home.plane, site.west.plane):
        plane.define(version, kind)
    site.start()
    template = site.home.template({"cpu": 4}, cases.Marks("default-scheduler"))
    path = site.home.apply({"apiVersion": version, "kind": kind,
                            "metadata": {"name": "net", "labels": {KUEUE_QUEUE: "any"}},
                            "spec": {"runPolicy": {"suspend": True, "managedBy": MULTIKUEUE},
                                     "pytorchReplicaSpecs": {"Worker": {"replicas": 1, "template": template}}}})
    site.west.litter.append(path)
    copy = eventually(lambda: site.west.get(path), "west has the copy")
    assert copy["spec"]["runPolicy"] == {"suspend": False}
    pod = copy["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]
    pod["metadata"]["name"] = "net-0"
    made = site.west.apply({"apiVersion": "v1", "kind": "Pod", **pod})
    eventually(lambda: not site.west.get(made)["spec"].get("schedulingGates"), "its gate is lifted")
    assert site.west.get(made)["spec"]["nodeSelector"][cases.HOST] in site.west.cluster.nodes
    site.west.merge(path + "/status", {"status": {"conditions": [{"type": "Succeeded", "status": "True"}]}})
    site.await_history("net", "west|COMPLETED")
    assert site.home.status(path) == site.west.status(path)


@pytest.fixture
def batch(site):
    """Both workers run sbatch's jobs, and the controller's own cluster is one host of two CPUs."""
    gangway = site.gangway
    site.west.kubectl("create", "rolebinding", "gangway", "--clusterrole=gangway-worker-batch",
                      "--serviceaccount=gangway:gangway-worker")
    for worker in (site.east, site.west):
        make_template(worker)
    site.start("--batch-namespace", site.home.id, "--address", f"127.0.0.1:{free_port()}")
    with contextlib.ExitStack() as stack:
        for worker in (site.east, site.west):
            stack.callback(Kubelet(worker, gangway.dir.parent).stop)
        agent = subprocess.Popen(
            [BIN / "gangwayd", "agent", gangway.dir, "--name=metal", "--cpus=2", "--shares-machine"], env=gangway.env)
        stack.callback(end_with_keeper, agent)
        site.await_state("lab", "up")
        eventually(lambda: "metal" in gangway.run("sinfo").stdout, "the host has joined")
        yield site


def test_sbatch_fills_the_host_first_and_minds_m(batch):
    gangway = batch.gangway
    wait = "while [ ! -e go ]; do sleep 0.1; done"
    local = sbatch(gangway, wait, "-c2", "-Jlocal")
    spilled = sbatch(gangway, wait, "-c2", "-Jspilled")
    wide, cluster = sbatch(gangway, "srun printenv SLURMD_NODENAME", "-N3", "-Mall,-lab", "-Jwide",
                           "-owide.out").split(";")
    assert cluster == "lab"
    await_states(gangway, wide, "COMPLETED")
    assert len(set((gangway.work / "wide.out").read_text().split())) == 3
    named = sbatch(gangway, wait, "--clusters=west", "-Jnamed")
    assert named.endswith(";west")
    stuck = sbatch(gangway, "true", "-Mlab", "-Jstuck").split(";")[0]
    batch.await_why(stuck, "It may go only to cluster lab")

    def queue(clusters):
        return sorted(gangway.run("squeue", "-ho%j", "-M", clusters).stdout.split())

    assert (queue("lab"), queue("east"), queue("all,-lab")) == (["local", "stuck"], ["spilled"], ["named", "spilled"])
    nodes = gangway.run("sinfo", "-hNo%V %N", "-Meast").stdout.splitlines()
    assert nodes[0] == "CLUSTER: east" and len(nodes) == 4 and all(line.startswith("east east/") for line in nodes[1:])
    assert gangway.run("sacct", "-nXPo", "JobName,Cluster", "-Mwest").stdout.split() == ["wide|west", "named|west"]
    listed = gangway.run("sacctmgr", "-nP", "list", "clusters", "format=cluster").stdout
    assert listed.split() == ["lab", "east", "west"]
    for line in ("sbatch --wrap=true", "srun true", "salloc true", "squeue", "sinfo", "scancel 1"):
        command, *rest = line.split()
        refused = gangway.run(command, "-Meast,north", *rest, ok=False)
        assert refused.returncode != 0 and "no cluster 'north'; the clusters are lab, east, west" in refused.stderr
    assert gangway.run("srun", "-Mwest", "echo", "there").stdout == "there\n"
    gangway.run("scontrol", "update", f"JobId={stuck}", "Clusters=east")
    batch.await_history("stuck", "east|COMPLETED")

    batch.restart()
    (gangway.work / "go").touch()
    for job in (local, spilled, named.split(";")[0]):
        await_states(gangway, job, "COMPLETED")


def test_a_batch_job_moves_off_a_lost_worker(batch):
    gangway = batch.gangway
    sbatch(gangway, "touch ran.${SLURM_RESTART_COUNT:-0}; while [ ! -e go ]; do sleep 0.1; done", "-c4", "-Jlong")
    eventually((gangway.work / "ran.0").exists, "it runs")
    batch.cut_east()
    batch.lose_east()
    eventually((gangway.work / "ran.1").exists, "it runs again")
    batch.mend_east()
    secrets = cases.collection("v1", "Secret", batch.home.id)
    eventually(lambda: not batch.east.live("job1") and not batch.east.get(secrets)["items"], "east is clean")
    (gangway.work / "go").touch()
    batch.await_history("long", "east|NODE_FAIL", "west|COMPLETED")
