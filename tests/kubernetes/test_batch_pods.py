"""sbatch and srun against `gangway kube`. The pods' agents are real, and run on this machine."""

import base64
import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest

import cases
from cases import GPU
from conftest import BIN, PATIENCE, eventually
from ports import free_port

pytestmark = pytest.mark.gangway(start=False)


def end_with_keeper(agent):
    """The keeper is not the agent's to end, and the tasks are the keeper's."""
    keepers = Path(f"/proc/{agent.pid}/task/{agent.pid}/children").read_text().split()
    agent.kill()
    agent.wait()
    for keeper in keepers:
        os.kill(int(keeper), signal.SIGTERM)


class Kubelet:
    """Runs the command of each job's pod, until the pod is deleted."""

    def __init__(self, case, folder):
        self.case, self.folder = case, folder
        self.processes = {}
        # A container status for new pods to have instead.
        self.failure = None
        self.is_paused = False
        self.is_over = threading.Event()
        self.thread = threading.Thread(target=case.cluster.guarded, args=[self.serve])
        self.thread.start()

    def pods(self):
        with self.case.cluster.changed:
            return {uid: pod for uid, pod in self.case.cluster.pods.items() if pod.namespace == self.case.id
                    and "gangway/batch-job" in pod.body["metadata"].get("labels", {})}

    def serve(self):
        while not self.is_over.wait(0.02):
            for uid, pod in self.pods().items():
                if pod.gone and uid in self.processes:
                    self.kill(uid)
                elif not pod.deleted and uid not in self.processes and not self.is_paused:
                    self.start(uid, pod)

    def start(self, uid, pod):
        self.processes[uid] = None
        if self.failure:
            return self.report(pod, self.failure)
        container = pod.body["spec"]["containers"][0]
        (variable,) = container["env"]
        named = variable["valueFrom"]["secretKeyRef"]
        secret = self.case.get(self.case.path("v1", "Secret", named["name"]))
        if not secret:
            return None
        home = self.folder / uid[:8]
        home.mkdir()
        words = [word.replace(container["volumeMounts"][0]["mountPath"], str(home)) for word in container["args"]]
        environment = {variable["name"]: base64.b64decode(secret["data"][named["key"]]).decode(), "PATH": str(BIN)}
        self.processes[uid] = subprocess.Popen([*container["command"], *words], env=environment)

    def report(self, pod, state):
        status = {"name": "main", "image": "none", "imageID": "", "ready": False, "restartCount": 0, "state": state}
        self.case.api.patch(pod.path + "/status", {"status": {"containerStatuses": [status]}}, tolerate=[404])

    def kill(self, uid):
        process, self.processes[uid] = self.processes[uid], None
        if process:
            end_with_keeper(process)

    def stop(self):
        self.is_over.set()
        self.thread.join()
        for uid in self.processes:
            self.kill(uid)


def make_template(case, name="batch", pool="main", **spec):
    return case.create("v1", "PodTemplate", name, template=case.template({}, pool=pool, **spec))


@pytest.fixture
def kubelet(case, gangway):
    case.nodes(2, {"cpu": 4, "memory": "8Gi", GPU: 2})
    make_template(case)
    gangway.start("--batch-namespace", case.id, "--address", f"127.0.0.1:{free_port()}")
    case.catch_up()
    running = Kubelet(case, gangway.dir.parent)
    yield running
    running.stop()


def sbatch(gangway, script, *options):
    return gangway.run("sbatch", "--parsable", *options, "--wrap", script).stdout.strip()


def states(gangway, job):
    return gangway.run("sacct", "-DnXP", "-j", job, "-o", "State").stdout.split("\n")[:-1]


def await_states(gangway, job, *wanted):
    eventually(lambda: [state.split()[0] for state in states(gangway, job)] == list(wanted), f"job {job} is {wanted}")
    if wanted[-1] not in ("RUNNING", "PENDING"):
        eventually(lambda: not gangway.run("squeue", "-hj", job).stdout, f"job {job} has left the queue")


def why(gangway, job):
    return json.loads(gangway.run("gangway", "why", job, "--json").stdout)["message"]


def started_script(gangway, *options):
    """A job that runs until the file `go` exists."""
    job = sbatch(gangway, "echo ran >>runs; until [ -e go ]; do sleep 0.05; done", *options)
    eventually((gangway.work / "runs").exists, "its script runs")
    return job


def secrets_left(case):
    return case.api.call("GET", cases.collection("v1", "Secret", case.id))["items"]


def test_a_script_and_its_steps_run_in_a_pod_on_each_node(case, gangway, kubelet):
    job = sbatch(gangway, "echo $SLURM_JOB_NODELIST; srun sh -c 'echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES' | sort",
                 "-N2", "-c3", "--mem=1G", "--gpus-per-node=1", "-o", "out")
    await_states(gangway, job, "COMPLETED")
    assert (gangway.work / "out").read_text() == f"job{job}-[0-1]\njob{job}-0 0\njob{job}-1 0\n"
    pods = list(kubelet.pods().values())
    assert len({pod.node for pod in pods}) == 2 and all(pod.gone for pod in pods)
    container = pods[0].body["spec"]["containers"][0]
    assert container["resources"]["requests"] == {"cpu": "3", "memory": "1Gi", GPU: "1"}
    assert container["securityContext"]["runAsUser"] == os.getuid()
    assert not secrets_left(case)
    assert f"job{job}" not in gangway.run("sinfo", "-N").stdout


def test_srun_carries_input_output_and_the_exit_code(gangway, kubelet):
    done = gangway.run("srun", "-N2", "-l", "sh", "-c", "cat; exit 3", input="text\n", ok=False)
    assert (done.returncode, sorted(done.stdout.splitlines())) == (3, ["0: text", "1: text"]), done.stderr


def test_scripts_and_pods_wait_for_each_other(case, gangway, kubelet):
    case.submit("first", 2, {"cpu": 3})
    case.await_bound("first", 2)
    job = sbatch(gangway, "touch runs; until [ -e go ]; do sleep 0.05; done", "-N2", "-c2")
    case.submit("later", 1, {"cpu": 3})
    case.expect_placed("the nodes are full", later=0)
    assert states(gangway, job) == ["PENDING"]
    case.finish("first")
    eventually((gangway.work / "runs").exists)
    case.submit("small", 2, {"cpu": 2})
    eventually(lambda: gangway.run("squeue", "-ht", "pd").stdout.count("\n") < 3)
    assert not case.placed("later")
    (gangway.work / "go").touch()
    await_states(gangway, job, "COMPLETED")
    case.until("one of those that waited is bound", lambda: case.placed("later") or case.placed("small"))


def test_a_jobs_pod_is_counted_once(case, gangway, kubelet):
    started_script(gangway, "-N2", "-c2")
    case.submit("beside", 2, {"cpu": 2})
    case.expect_placed("half of each node is free", beside=2)
    (gangway.work / "go").touch()


def test_an_exclusive_job_starts_beside_a_daemon(case, gangway, kubelet):
    for node in (name for name in case.cluster.nodes if name.startswith(case.id) and name != case.marker_node):
        case.occupy("daemon", node, {"cpu": "100m"})
    job = sbatch(gangway, "echo $SLURM_CPUS_ON_NODE", "--exclusive", "-o", "out")
    await_states(gangway, job, "COMPLETED")
    assert (gangway.work / "out").read_text() == "3\n"


def test_a_job_goes_on_across_a_crash_and_runs_once(case, gangway, kubelet):
    job = started_script(gangway, "-N2", "-c3")
    gangway.kill()
    gangway.start()
    case.submit("later", 1, {"cpu": 2})
    case.expect_placed("the job still has its room", later=0)
    (gangway.work / "go").touch()
    await_states(gangway, job, "COMPLETED")
    assert (gangway.work / "runs").read_text() == "ran\n"
    assert len(kubelet.pods()) == 2
    case.await_bound("later", 1)


def test_a_deleted_pod_requeues_its_job(case, gangway, kubelet):
    job = started_script(gangway, "-N2", "--requeue")
    case.api.call("DELETE", case.path("v1", "Pod", f"job{job}-1"))
    await_states(gangway, job, "NODE_FAIL", "RUNNING")
    (gangway.work / "go").touch()
    await_states(gangway, job, "NODE_FAIL", "COMPLETED")
    assert sorted(pod.name for pod in kubelet.pods().values())[2:] == [f"job{job}r1-0", f"job{job}r1-1"]


def test_a_pod_that_runs_out_of_memory_ends_its_job(gangway, kubelet):
    job = started_script(gangway, "--mem=100M", "--requeue")
    (pod,) = kubelet.pods().values()
    kubelet.report(pod, {"terminated": {"exitCode": 137, "reason": "OOMKilled"}})
    await_states(gangway, job, "OUT_OF_MEMORY")
    (gangway.work / "go").touch()


def test_cancelling_a_job_whose_pods_have_not_started_deletes_them(case, gangway, kubelet):
    kubelet.is_paused = True
    job = sbatch(gangway, "true", "-N2")
    eventually(lambda: len(kubelet.pods()) == 2)
    assert f"job{job}-[0-1]" in why(gangway, job)
    gangway.run("scancel", job)
    await_states(gangway, job, "CANCELLED")
    assert all(pod.gone for pod in kubelet.pods().values()) and not secrets_left(case)


def test_pods_that_cannot_start_hold_their_job_and_say_why(gangway, kubelet):
    kubelet.failure = {"waiting": {"reason": "ImagePullBackOff", "message": "no such image"}}
    job = sbatch(gangway, "true")
    eventually(lambda: "held" in why(gangway, job))
    assert "ImagePullBackOff" in why(gangway, job) and "no such image" in why(gangway, job)
    kubelet.failure = None
    gangway.run("scontrol", "release", job)
    eventually(lambda: states(gangway, job)[-1] == "COMPLETED")


def test_a_pod_that_the_server_refuses_fails_srun_with_the_cause(case, gangway, kubelet):
    make_template(case, "broken", serviceAccountName="missing")
    eventually(lambda: "broken" in gangway.run("sinfo").stdout)
    done = gangway.run("srun", "-v", "-p", "broken", "true", ok=False)
    assert done.returncode != 0 and '"missing" not found' in done.stderr


def test_a_template_is_a_partition_of_the_nodes_that_it_selects(case, gangway, kubelet):
    (node,) = case.nodes(1, {"cpu": 1}, pool="small")
    make_template(case, "small", pool="small")
    eventually(lambda: gangway.run("sbatch", "--test-only", "-p", "small", "--wrap=true", ok=False).returncode == 0)
    assert gangway.run("sbatch", "-p", "small", "-c2", "--wrap=true", ok=False).returncode != 0
    gangway.run("srun", "-p", "small", "true")
    assert [pod.node for pod in kubelet.pods().values()] == [node]


def test_a_template_with_requests_of_its_own_gets_an_event(case, kubelet):
    make_template(case, "greedy", containers=[cases.container("main", {}), cases.container("side", {"cpu": 1})])
    case.await_event("greedy", "InvalidField", "Only the job asks for resources")


def test_a_pods_certificate_is_void_once_its_job_has_ended(case, gangway, kubelet):
    job = started_script(gangway)
    secret = case.get(case.path("v1", "Secret", f"job{job}-0"))
    (pod,) = kubelet.pods().values()
    (gangway.work / "go").touch()
    await_states(gangway, job, "COMPLETED")
    again = gangway.dir.parent / "again"
    done = subprocess.run(
        [BIN / "gangwayd", "pod", again, *pod.body["spec"]["containers"][0]["args"][2:]], timeout=PATIENCE, text=True,
        env={"GANGWAY_POD_CREDENTIALS": base64.b64decode(secret["data"]["credentials"])}, stderr=subprocess.PIPE)
    gangway.run("gangway", "down", again)
    assert done.returncode == 1 and "has ended" in done.stderr
