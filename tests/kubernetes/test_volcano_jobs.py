"""Volcano's Job: its objects, plugins and policies."""

import base64
import subprocess

from cases import GPU, VOLCANO, VOLCANO_BATCH, pod_status, volcano_gang, volcano_task
from conftest import eventually

ONE = {"cpu": 1}


def make_job(case, tasks, name="job", **spec):
    return case.create(VOLCANO_BATCH, "Job", name, spec={"tasks": tasks, **spec})


def master_and_workers(case, **master):
    return [volcano_task(case, "master", 1, ONE, **master), volcano_task(case, "worker", 2, ONE)]


def pod(case, name):
    """The latest of that name."""
    return [each for each in case.pods("job") if each.name == name][-1]


def environment(case, name):
    """As a kubelet would work it out."""
    def value(variable):
        if source := variable.get("valueFrom", {}).get("configMapKeyRef"):
            return case.get(case.path("v1", "ConfigMap", source["name"]))["data"][source["key"]]
        return variable["value"]
    return {each["name"]: value(each) for each in pod(case, name).body["spec"]["containers"][0]["env"]}


def mounts(case, name):
    spec = pod(case, name).body["spec"]
    volumes = {volume["name"]: volume for volume in spec["volumes"]}
    return {mount["mountPath"]: volumes[mount["name"]] for mount in spec["containers"][0]["volumeMounts"]}


def await_running(case, job, count, retries=0):
    def runs():
        status = case.status(job)
        return (status.get("state", {}).get("phase"), status.get("running"), status.get("retryCount")) == (
            "Running", count, retries) and [each.phase for each in case.live("job")] == ["Running"] * count
    case.until(f"{count} pods run after {retries} retries", runs)


def fail(case, name, code=1):
    status = pod_status(pod(case, name), "Failed")
    status["containerStatuses"][0]["state"]["terminated"]["exitCode"] = code
    case.api.patch(pod(case, name).path + "/status", {"status": status})


def test_mpi_job_has_hosts_and_keys_and_ends_with_its_master(case, tmp_path):
    case.nodes(1, {})
    tasks = master_and_workers(case, dependsOn={"name": ["worker"]},
                               policies=[{"event": "TaskCompleted", "action": "CompleteJob"}])
    job = make_job(case, tasks, minAvailable=3, plugins={"mpi": [], "env": []},
                   volumes=[{"mountPath": "/data", "volumeClaim": {
                       "accessModes": ["ReadWriteMany"], "storageClassName": case.id,
                       "resources": {"requests": {"storage": "1Gi"}}}}])
    case.create("v1", "PersistentVolume", case.id, spec={
        "accessModes": ["ReadWriteMany"], "storageClassName": case.id, "capacity": {"storage": "1Gi"},
        "hostPath": {"path": "/unused"}})
    await_running(case, job, 3)

    workers = "job-worker-0.job,job-worker-1.job"
    assert environment(case, "job-master-0") == {
        "MPI_HOST": workers, "VC_WORKER_HOSTS": workers, "VC_WORKER_NUM": "2", "VC_MASTER_HOSTS": "job-master-0.job",
        "VC_MASTER_NUM": "1", "VC_TASK_INDEX": "0", "VK_TASK_INDEX": "0"}
    spec = pod(case, "job-worker-1").body["spec"]
    assert (spec["hostname"], spec["subdomain"]) == ("job-worker-1", "job")
    mounted = mounts(case, "job-worker-1")
    hosts = case.path("v1", "ConfigMap", mounted["/etc/volcano"]["configMap"]["name"])
    assert case.get(hosts)["data"]["worker.host"] == workers.replace(",", "\n")
    service = case.get(case.path("v1", "Service", "job"))["spec"]
    assert service["clusterIP"] == "None"
    assert service["selector"].items() <= pod(case, "job-worker-1").body["metadata"]["labels"].items()
    assert "job" in case.kubectl("get", "networkpolicies", "-o", "name").stdout

    secret = case.path("v1", "Secret", mounted["/root/.ssh"]["secret"]["secretName"])
    files = {name: base64.b64decode(text).decode() for name, text in case.get(secret)["data"].items()}
    (tmp_path / "id_rsa").touch(0o600)
    (tmp_path / "id_rsa").write_text(files["id_rsa"])
    public = subprocess.check_output(["ssh-keygen", "-y", "-f", tmp_path / "id_rsa"], text=True)
    assert files["authorized_keys"] == files["id_rsa.pub"] == public
    assert "Host job-worker-1\n  HostName job-worker-1.job\n" in files["config"]

    group = case.path(VOLCANO, "PodGroup", f"job-{case.get(job)['metadata']['uid']}")
    assert case.get(group)["spec"]["minResources"] == {"cpu": "3"}
    case.finish("job-master")
    case.await_phase(job, "Completed")
    assert (case.evicted("job-worker"), case.evicted("job-master")) == (2, 0)
    eventually(lambda: not any(map(case.get, (group, hosts, secret))), "the Job's objects have gone")
    assert case.get(case.path("v1", "PersistentVolumeClaim", mounted["/data"]["persistentVolumeClaim"]["claimName"]))


def test_pytorch_job_grows_and_shrinks(case):
    case.nodes(1, {})
    tasks = master_and_workers(case)
    job = make_job(case, tasks, plugins={"pytorch": ["--port=29500"]},
                   policies=[{"event": "PodEvicted", "action": "AbortJob"}])
    await_running(case, job, 3)
    assert environment(case, "job-worker-1").items() >= {
        "MASTER_ADDR": "job-master-0.job", "MASTER_PORT": "29500", "WORLD_SIZE": "3", "RANK": "2"}.items()
    for workers in (3, 1):
        tasks[1]["replicas"] = workers
        case.merge(job, {"spec": {"tasks": tasks}})
        await_running(case, job, 1 + workers)
        case.until("the hosts follow", lambda n=workers: environment(case, "job-master-0")["VC_WORKER_NUM"] == str(n))


def test_retries_are_counted_once_through_a_crash(case, gangway):
    case.nodes(1, {})
    job = make_job(case, master_and_workers(case), maxRetry=3, plugins={"ssh": []},
                   policies=[{"event": "PodFailed", "action": "RestartJob"}])
    await_running(case, job, 3)
    keys = case.get(case.path("v1", "Secret", "job-ssh"))["data"]

    gangway.kill()
    fail(case, "job-worker-0")
    gangway.start()
    await_running(case, job, 3, retries=1)

    fail(case, "job-worker-1")
    case.until("the restart has begun", lambda: case.evicted("job") > 3)
    gangway.kill()
    gangway.start()
    await_running(case, job, 3, retries=2)
    assert len(case.pods("job")) == 9
    assert case.get(case.path("v1", "Secret", "job-ssh"))["data"] == keys

    fail(case, "job-master-0")
    case.await_event("job", "Failed", "maxRetry (3) is reached")
    case.until("the workers have gone", lambda: not case.live("job"))


def test_an_exit_code_restarts_one_pod_and_an_eviction_all(case):
    case.nodes(1, {})
    job = make_job(case, master_and_workers(case), policies=[
        {"exitCode": 75, "action": "RestartPod"}, {"event": "PodEvicted", "action": "RestartJob"}])
    await_running(case, job, 3)
    fail(case, "job-worker-1", 75)
    await_running(case, job, 3, retries=1)
    assert len(case.pods("job")) == 4
    case.api.call("DELETE", pod(case, "job-master-0").path)
    await_running(case, job, 3, retries=2)
    assert len(case.pods("job")) == 7


def test_a_preempted_job_waits_and_runs_again(case):
    case.nodes(1, {GPU: 8})
    high = case.priority_class(1000)
    job = make_job(case, [volcano_task(case, "worker", 2, {GPU: 4})])
    await_running(case, job, 2)
    case.submit("urgent", 1, {GPU: 2}, volcano_gang(case, "urgent", 1, priorityClassName=high), priorityClassName=high)
    case.await_bound("urgent", 1)
    case.await_phase(job, "Pending")
    case.until("the pods are made again", lambda: len(case.pods("job")) == 4)
    case.expect_placed("the new pods wait as a gang", job=2)
    case.finish("urgent")
    await_running(case, job, 2)


def test_a_timeout_ends_the_job_and_the_ttl_deletes_it(case):
    case.keep_pods_pending()
    case.nodes(1, {})
    job = make_job(case, master_and_workers(case), ttlSecondsAfterFinished=1,
                   policies=[{"event": "PodPending", "action": "TerminateJob", "timeout": "1s"}])
    case.await_event("job", "Terminated", "TerminateJob after PodPending")
    eventually(lambda: not case.get(job), "the Job is deleted")


def test_commands_suspend_and_resume(plane, case):
    plane.define("bus.volcano.sh/v1alpha1", "Command")
    case.nodes(1, {})
    job = make_job(case, master_and_workers(case), plugins={"ssh": []})
    await_running(case, job, 3)
    target = {"apiVersion": VOLCANO_BATCH, "kind": "Job", "name": "job", "uid": case.get(job)["metadata"]["uid"]}
    suspend = case.create("bus.volcano.sh/v1alpha1", "Command", "suspend", action="AbortJob", target=target)
    case.await_phase(job, "Aborted")
    assert not case.get(suspend) and not case.live("job")
    case.create("bus.volcano.sh/v1alpha1", "Command", "resume", action="ResumeJob", target=target)
    await_running(case, job, 3, retries=1)
    assert case.get(case.path("v1", "Secret", "job-ssh"))


def test_faulty_jobs_say_why_and_run_once_mended(case):
    case.nodes(1, {})
    tasks = master_and_workers(case)
    job = make_job(case, tasks, minAvailable="all", networkTopology={"mode": "hard"}, plugins={"svc": []})
    case.await_event("job", "InvalidField", 'spec.minAvailable: "all"')

    taken = case.create("v1", "ConfigMap", "job-svc", data={"mine": "yes"})
    tasks[1]["template"]["spec"]["restartPolicy"] = "Sometimes"
    case.merge(job, {"spec": {"minAvailable": 3, "tasks": tasks}})
    case.await_event("job", "FieldWithoutEffect", "spec.networkTopology")
    case.await_event("job", "FailedCreate", "ConfigMap job-svc: one of that name exists")
    assert case.get(taken)["data"] == {"mine": "yes"}

    case.api.call("DELETE", taken)
    case.await_event("job", "FailedCreate", "spec.restartPolicy")
    assert "spec.restartPolicy" in case.kubectl("describe", "jobs.batch.volcano.sh", "job").stdout
    assert not case.placed("job")
    case.merge(job, {"spec": {"tasks": master_and_workers(case)}})
    await_running(case, job, 3)
