"""The chart and the plain manifests, the rights that they give, and the webhook as the API server calls it."""

import base64
import http.client
import json
import os
import ssl
import subprocess
import sys

import pytest
from test_replicas import await_standby, scratch, url  # noqa: F401

import cases
from cases import GPU, KUEUE_QUEUE
from conftest import BIN, DEFINITIONS, ROOT, Gangway, eventually, new_control_plane, run
from ports import free_port

DEPLOY = ROOT / "deploy/kubernetes"
GATE = {"name": "gangway/placement"}
USER = "yunikorn.apache.org/user.info"
CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"


def helm(plane, *arguments, ok=True):
    return run(["helm", "--kubeconfig", plane.kubeconfig, "--namespace", "gangway", *arguments], ok)


@pytest.fixture(scope="module")
def installed():
    """A control plane that had one of the peers' CRDs before the chart was installed."""
    with new_control_plane() as plane:
        plane.define(cases.VOLCANO, "Queue", cluster_wide=True)
        plane.kubectl("create", "namespace", "gangway")
        plane.kubectl("label", "namespace", "gangway", "pod-security.kubernetes.io/enforce=restricted")
        helm(plane, "install", "gangway", DEPLOY / "chart", "--set=webhook.enabled=true")
        yield plane


def test_plain_manifests_are_what_the_chart_makes():
    assert run([DEPLOY / "render"], True).stdout == (DEPLOY / "gangway.yaml").read_text()


def test_a_misspelt_value_is_refused():
    assert "enable" in run(["helm", "template", DEPLOY / "chart", "--set=webhook.enable=true"], False).stderr


def test_several_replicas_need_postgresql_and_no_volume():
    command = ["helm", "template", DEPLOY / "chart", "--set=replicas=2"]
    assert "set store.postgresSecret" in run(command, False).stderr
    text = run([*command, "--set=store.postgresSecret=database"], True).stdout
    assert "replicas: 2" in text and 'secretKeyRef: {name: "database", key: url}' in text
    assert "kind: PersistentVolumeClaim" not in text


def test_http_gets_a_service_and_the_sites_certificate():
    values = "--set=http.enabled=true,http.port=9000,http.certificateSecret=site"
    text = run(["helm", "template", "gangway", DEPLOY / "chart", values], True).stdout
    for words in ("--http=[0.0.0.0]:9000", "--http-certificates=/etc/gangway-http", "mountPath: /etc/gangway-http",
                  'secretName: "site"', "name: gangway-http", "targetPort: 9000"):
        assert words in text


def test_the_pod_passes_the_restricted_profile(installed):
    eventually(lambda: installed.api.call("GET", "/api/v1/namespaces/gangway/pods")["items"], "its pod is let in")


def test_the_cases_pass_with_the_service_accounts_rights(installed, tmp_path):
    config = json.loads(installed.kubeconfig.read_text())
    token = installed.kubectl("create", "token", "gangway", "-n", "gangway").stdout.strip()
    config["users"][0]["user"]["token"] = token
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    # The cases show what COMMAND prints only if one fails.
    command = ["sh", "-c", 'KUBECONFIG=$1/kubeconfig GANGWAY_DIR=$2 exec "$0" kube >>"$1/log" 2>&1',
               BIN / "gangway", tmp_path, installed.dir / "gangway"]
    done = subprocess.run([sys.executable, cases.__file__, "--patience=60", "--", *command], text=True,
                          capture_output=True, env=os.environ | {"KUBECONFIG": str(installed.kubeconfig)})
    log = (tmp_path / "log").read_text()
    assert done.returncode == 0, done.stdout + done.stderr + log[-3000:]
    assert "forbidden" not in log + installed.kubectl("get", "events", "-A", "--field-selector=source=gangway").stdout


@pytest.mark.parametrize("what", ["list secrets", "list configmaps", "patch nodes", "create clusterrolebindings",
                                  "create pods --subresource=exec", "patch clusterqueues"])
def test_the_service_account_may_not(installed, what):
    account = "system:serviceaccount:gangway:gangway"
    assert installed.kubectl("auth", "can-i", "-A", *what.split(), "--as", account, ok=False).stdout == "no\n"


# The last to use `installed`, since it uninstalls.
def test_crds_are_added_where_missing_and_never_changed_or_removed(installed):
    def definitions():
        return {each["metadata"]["name"]: each for each in installed.api.call("GET", DEFINITIONS)["items"]}

    def certificate():
        return installed.api.call("GET", "/api/v1/namespaces/gangway/secrets/gangway-webhook")["data"]

    before, first_certificate = definitions(), certificate()
    assert "labels" in before["podgroups.scheduling.volcano.sh"]["metadata"]
    assert "labels" not in before["queues.scheduling.volcano.sh"]["metadata"]
    helm(installed, "upgrade", "gangway", DEPLOY / "chart", "--reuse-values")
    assert certificate() == first_certificate
    helm(installed, "uninstall", "gangway")
    assert definitions() == before
    assert "deletionTimestamp" not in installed.kubectl("get", "pvc", "gangway", "-n", "gangway", "-ojson").stdout


class Webhook:
    """The chart's configuration, with loopback in place of the Service."""

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.options = ["--webhook", f"127.0.0.1:{self.port}", "--webhook-certificates", str(folder)]
        self.certify()

    def certify(self):
        run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
             "/CN=webhook", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", self.folder / "tls.key",
             "-out", self.folder / "tls.crt"], True)
        self.certificate = (self.folder / "tls.crt").read_text()

    def register(self, case):
        text = run(["helm", "template", "gangway", DEPLOY / "chart", "--namespace=gangway",
                    "--set=webhook.enabled=true", "--show-only=templates/webhook.yaml"], True).stdout
        (document,) = [each for each in text.split("---\n") if "kind: MutatingWebhookConfiguration" in each]
        body = case.api.call("POST", CONFIGURATIONS + "?dryRun=All", document, media="application/yaml")
        for hook in body["webhooks"]:
            hook["clientConfig"] = {"url": f"https://127.0.0.1:{self.port}{hook['clientConfig']['service']['path']}",
                                    "caBundle": base64.b64encode(self.certificate.encode()).decode()}
        case.api.call("POST", CONFIGURATIONS, {**body, "metadata": {"name": case.id}})
        case.litter.append(f"{CONFIGURATIONS}/{case.id}")

    def ask(self, method, path, body=None, headers=None):
        tls = ssl.create_default_context(cadata=self.certificate)
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=tls, timeout=60)
        connection.request(method, path, body, headers or {})
        with connection.getresponse() as reply:
            return reply.status, reply.read().decode()


@pytest.fixture
def webhook(gangway, tmp_path):
    made = Webhook(tmp_path)
    gangway.kill()
    gangway.start(*made.options)
    return made


def tried(case, marks):
    """A pod as it would be stored."""
    pod = case.template({"cpu": 1}, marks)
    pod["metadata"]["name"] = "tried"
    return case.api.call("POST", cases.collection("v1", "Pod", case.id) + "?dryRun=All", pod)


QUEUED = cases.Marks("default-scheduler", labels={KUEUE_QUEUE: "team"})
UNQUEUED = cases.Marks("default-scheduler")


def opt_in(case, webhook, how):
    webhook.register(case)
    untouched = tried(case, QUEUED)["spec"]
    case.kubectl("label", "namespace", case.id, f"gangway/admission={how}")
    eventually(lambda: tried(case, QUEUED)["spec"] != untouched, "the API server calls the webhook")


def test_webhook_holds_jobs_and_a_deployments_pods_to_their_quota(case, webhook):
    opt_in(case, webhook, "enabled")
    case.nodes(2, {GPU: 8})
    cases.kueue_queue(case, "team", {cases.kueue_flavor(case): {"nominalQuota": 8}})
    template = case.template({GPU: 4}, cases.Marks("default-scheduler", labels={"app": "web"}), restartPolicy="Always")
    case.create("apps/v1", "Deployment", "web", labels={KUEUE_QUEUE: "team"},
                spec={"replicas": 3, "selector": {"matchLabels": {"app": "web"}}, "template": template})

    def gated():
        return sorted(GATE in pod.body["spec"].get("schedulingGates", []) for pod in case.pods("web"))

    case.until("two of the three pods are let through", lambda: gated() == [False, False, True])
    job = case.create("batch/v1", "Job", "late", labels={KUEUE_QUEUE: "team"},
                      spec={"template": case.template({GPU: 4})})
    case.settle()
    assert case.get(job)["spec"]["suspend"]
    assert gated() == [False, False, True]


def test_webhook_routes_every_pod_where_the_namespace_asks(case, webhook):
    opt_in(case, webhook, "route")
    case.nodes(1, {})
    case.submit("web", 1, {"cpu": 1}, UNQUEUED)
    case.await_bound("web", 1)
    assert tried(case, cases.Marks("volcano"))["spec"]["schedulerName"] == "volcano"


def test_webhook_names_the_person_behind_a_yunikorn_pod(case, webhook):
    opt_in(case, webhook, "enabled")
    forged = {USER: json.dumps({"user": "someone-else", "groups": ["staff"]})}
    (path,) = case.submit("mine", 1, {"cpu": 1}, cases.Marks("yunikorn", annotations=forged))
    assert json.loads(case.get(path)["metadata"]["annotations"][USER])["user"] == "admin"
    changed = case.merge(path, {"metadata": {"annotations": forged}})
    assert json.loads(changed["metadata"]["annotations"][USER])["user"] == "admin"


def test_only_queued_work_depends_on_the_webhook(case, gangway, webhook):
    opt_in(case, webhook, "enabled")
    (path,) = case.submit("old", 1, {"cpu": 1}, QUEUED)
    gangway.kill()
    assert "schedulingGates" not in tried(case, UNQUEUED)["spec"]
    case.merge(path, {"metadata": {"labels": {"changed": "yes"}}})
    with pytest.raises(cases.Failure, match="failed calling webhook"):
        tried(case, QUEUED)
    gangway.start()


def test_webhook_answers_bad_requests_and_goes_on(webhook):
    assert webhook.ask("POST", "/admit", "{")[0] == 400
    assert "request.uid" in webhook.ask("POST", "/admit", "{}")[1]
    assert webhook.ask("POST", "/admit", headers={"Content-Length": str(8 << 20)})[0] == 413
    assert webhook.ask("GET", "/admit")[0] == 404
    assert webhook.ask("GET", "/healthz") == (200, "ok\n")


def test_webhook_takes_a_new_certificate_but_not_a_broken_one(gangway, webhook):
    webhook.certify()
    assert webhook.ask("GET", "/healthz")[0] == 200
    (webhook.folder / "tls.key").write_text("half written")
    assert webhook.ask("GET", "/healthz")[0] == 200
    assert "certificate cannot be used" in gangway.output()


@pytest.mark.gangway("--http", "127.0.0.1:0")
def test_the_http_api_lists_pods_as_jobs(case, gangway):
    case.submit("seen", 1, {"cpu": 1})
    address = (gangway.dir / "run/http.url").read_text().strip().removeprefix("http://")
    headers = {"Authorization": "Bearer " + gangway.run("gangway", "token").stdout.strip()}

    def names():
        connection = http.client.HTTPConnection(address)
        connection.request("GET", "/api/v1/jobs", headers=headers)
        return [job["name"] for job in json.load(connection.getresponse())["jobs"]]

    eventually(lambda: any("seen" in name for name in names()), "the pod is listed")


@pytest.mark.gangway(start=False)
def test_a_replica_that_stands_by_serves_the_webhook(scratch, url, plane, gangway):  # noqa: F811
    gangway.start("--store", url)
    second, hook = Gangway(scratch, plane.kubeconfig), Webhook(scratch)
    with second.log.open("ab") as log:
        second.process = subprocess.Popen([*gangway.command, *hook.options], env=second.env, stderr=log,
                                          start_new_session=True)
    try:
        await_standby(second, gangway)
        # The chart's probe looks for this file.
        eventually((second.dir / "run/standby.pid").exists)
        await_standby(second, gangway)
        assert hook.ask("GET", "/healthz")[0] == 200
        gangway.kill()
        eventually(lambda: second.run("scontrol", "ping", ok=False).returncode == 0, "it leads")
        assert hook.ask("GET", "/healthz")[0] == 200
    finally:
        second.kill()
        print(second.output())
