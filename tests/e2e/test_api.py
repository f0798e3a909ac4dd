"""The HTTP API, as a client sees it. api_client holds each answer to the OpenAPI description."""

import copy
import http.client
import itertools
import json
import os
import re
import select
import signal
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from api_client import Api, succeeded
from conftest import IS_SANITIZED, eventually, is_alive
from network import new_network
from ports import free_port
from postgres import new_server

SIZES = ("--nodes", 2, "--cpus", 4, "--mem", 4000)
HTTP = ("--http", "127.0.0.1:0")
CONFIG = """
kill_grace: 1s
requeue_by_default: true
pools: [{name: matlab, count: 4}]
roll: {command: "true"}
partitions:
  - name: batch
  - name: small
    each_user: {unfinished_jobs: 3}
"""
HELD = {"command": ["true"], "hold": True}


@pytest.fixture(scope="module")
def shared(make_module_cluster):
    return make_module_cluster(*SIZES, *HTTP, config=CONFIG)


@pytest.fixture
def site(shared, request):
    yield shared.in_new_directory(request.node.name)
    shared.out("gangway", "cancel", "--user", "root,nobody," + str(os.geteuid()))
    eventually(lambda: not shared.out("squeue", "-h"), "the queue is empty")


@pytest.fixture
def api(site):
    return Api(site)


def with_token(api, token):
    twin = copy.copy(api)
    twin.token = token
    return twin


def submit(api, site, **job):
    return api.post("/jobs", {"chdir": str(site.work)} | job)["id"]


def ids(listing):
    return [job["id"] for job in listing["jobs"]]


def reach(api, job, state):
    eventually(lambda: api.get(f"/jobs/{job}")["state"] == state, f"job {job} is {state}")


def server_pid(cluster):
    return int(subprocess.check_output(["pgrep", "-P", str(cluster.pid("controller")), "-f", "gangwayd http"]))


def test_up_prints_an_address_that_outlives_restarts_until_http_is_turned_off(make_cluster):
    cluster = make_cluster(*SIZES)
    assert "serves no HTTP" in cluster.run("gangway", "web").stderr
    line = cluster.up("--http", "0").splitlines()[2]
    assert re.fullmatch(r"export GANGWAY_URL=http://127\.0\.0\.1:\d+", line)
    api = Api(cluster)
    cluster.kill("controller")
    assert cluster.up().splitlines()[2] == line
    assert api.get("/jobs") == {"jobs": []}

    os.kill(server := server_pid(cluster), signal.SIGKILL)
    eventually(lambda: not is_alive(server), "the server is gone")
    assert api.get("/jobs") == {"jobs": []}

    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = cluster.run("gangway", "up", cluster.dir, "--http", f"127.0.0.1:{taken.getsockname()[1]}")
    assert refused.returncode == 1 and "--http: cannot listen" in refused.stderr
    assert api.get("/jobs") == {"jobs": []}
    assert "GANGWAY_URL" not in cluster.up("--http", "off")
    with pytest.raises(ConnectionRefusedError):
        api.get("/jobs")


def test_every_route_needs_a_token(api):
    targets = [(method, re.sub(r"\{\w+\}", "1", path)) for method, path, _ in api.operations()]
    slip = api.token[:-1] + ("0" if api.token[-1] != "0" else "1")
    for token in (None, " ", slip):
        for method, target in [*targets, ("GET", "/dashboard/overview"), ("GET", "/api/v1/nothing")]:
            answer = with_token(api, token).send(method, target)
            assert answer.status == 401 and answer.body["code"] == "bad_token", (method, target)
            assert answer.headers["WWW-Authenticate"].startswith("Bearer")
    assert with_token(api, None).send("GET", "/").status == 200


def test_tokens_expire_and_are_revoked_with_those_made_from_them(api, site):
    brief = with_token(api, site.out("gangway", "token", "--valid-for", "1s"))
    eventually(lambda: brief.send("GET", "/api/v1/jobs").status == 401, "the token has expired")

    parent = with_token(api, site.out("gangway", "token", "--name", "portal", "--valid-for", "1h"))
    made = parent.post("/tokens", {"name": "child", "valid_for": "30d"})
    assert made["expires_at"] == parent.get("/session")["expires_at"]
    listed = api.get("/tokens")
    assert listed == json.loads(site.out("gangway", "token", "list", "--json"))
    assert {"portal", "child"} <= {token["name"] for token in listed["tokens"]}

    line = [parent, with_token(api, made["token"])]
    for _ in range(3):
        line.append(with_token(api, line[-1].post("/tokens")["token"]))
    site.out("gangway", "token", "revoke", parent.token)
    for one in line:
        one.get("/jobs", status=401)
    other = api.post("/tokens")
    api.call("DELETE", f"/tokens/{other['id']}")
    api.call("DELETE", f"/tokens/{other['id']}", status=404)
    with_token(api, other["token"]).get("/jobs", status=401)
    assert "cannot last" in site.run("gangway", "token", "--valid-for", "unlimited").stderr

    secret = api.token.rpartition("_")[2].encode()
    files = [path for folder in ("state", "log") for path in (site.dir / folder).iterdir() if path.is_file()]
    assert files and not [path for path in files if secret in path.read_bytes()]


@pytest.mark.parametrize("store", ["sqlite", "postgresql"])
def test_tokens_revocations_and_keys_survive_a_crash(make_cluster, store):
    with ExitStack() as stack:
        url = store if store == "sqlite" else stack.enter_context(new_server()).url
        cluster = make_cluster(*SIZES, *HTTP, "--store", url)
        api, revoked = Api(cluster), Api(cluster)
        revoked.call("DELETE", "/session")
        batch, key = {"defaults": HELD, "jobs": 500 * [{}]}, {"Idempotency-Key": "first"}
        made = api.post("/batches", batch, headers=key)
        cluster.kill("controller")
        cluster.up()
        assert api.post("/batches", batch, headers=key) == made
        assert ids(api.get("/jobs")) == ids(made)
        revoked.get("/jobs", status=401)
        cluster.down()


def test_a_link_signs_in_once_and_is_good_for_nothing_else(api, site):
    address, _, secret = site.out("gangway", "web").partition("/#token=")
    assert address == api.url.geturl()
    link = with_token(api, secret)
    link.get("/jobs", status=401)
    link.post("/tokens", status=401)
    assert link.send("GET", "/dashboard/overview").status == 401
    session = with_token(api, link.post("/session")["token"])
    link.post("/session", status=401)
    assert session.get("/session")["uid"] == os.geteuid()
    session.call("DELETE", "/session")
    session.get("/session", status=401)


def test_a_read_only_token_changes_nothing_and_reads_no_secrets(api, site):
    job = submit(api, site, command=["echo", "secret"])
    api.finish(job)
    reader = with_token(api, site.out("gangway", "token", "--read-only"))
    assert ids(reader.get(f"/jobs?id={job}")) == [job]
    assert "gangway_jobs" in reader.get("/metrics")
    for part in ("script", "logs"):
        reader.get(f"/jobs/{job}/{part}", status=403)
    reader.post("/jobs", HELD, status=403)
    for target in ("/nodes/n1/drain", "/tokens", "/session", "/cluster/reload", f"/jobs/{job}/requeue"):
        reader.post(target, status=403)


def test_a_user_may_do_what_the_socket_lets_them(api, site, other_user):
    user = with_token(api, site.out("gangway", "token", user=other_user))
    assert user.get("/session")["is_operator"] is False
    roots = submit(api, site, command=["sh", "-c", "echo private; sleep 60"])
    reach(api, roots, "running")
    for target in (f"/jobs/{roots}/cancel", f"/jobs/{roots}/retry", "/nodes/n1/drain", "/cluster/reload"):
        user.post(target, status=403)
    for target in (f"/jobs/{roots}/script", f"/jobs/{roots}/logs", "/tokens?all=true"):
        user.get(target, status=403)
    for target in ("/accounts", "/priority-classes"):
        user.post(target, {"name": "mine"}, status=403)
    user.call("DELETE", f"/tokens/{api.get('/session')['token_id']}", status=404)
    assert user.post("/jobs/cancel", {"state": "running"})["count"] == 0
    assert site.run("gangway", "token", "--user", "root", user=other_user).returncode == 1

    own = submit(user, site, command=["id", "-un"])
    assert user.finish(own) == "completed"
    assert user.get(f"/jobs/{own}/logs")["text"] == api.get(f"/jobs/{own}/logs")["text"] == f"{other_user}\n"
    assert with_token(api, site.out("gangway", "token", "--user", other_user)).get("/session")["user"] == other_user

    # Whoever asks, the file is opened with its owner's rights.
    Path(user.get(f"/jobs/{own}")["stdout"]).chmod(0)
    for asker in (user, api):
        assert f"as {other_user}: Permission denied" in asker.get(f"/jobs/{own}/logs", status=403)["detail"]


def test_answers_are_the_commands_json(api, site):
    job = submit(api, site, **HELD, array="1-3", name='a "name" <é>')
    for target, command in {
        "/jobs": ["jobs"],
        "/jobs?ranges&me": ["jobs", "--ranges", "--me"],
        f"/jobs?id={job}_2": ["jobs", f"{job}_2"],
        f"/jobs/{job}/why": ["why", job],
        "/hosts": ["node", "hosts"],
        "/clusters": ["clusters"],
    }.items():
        assert api.get(target) == json.loads(site.out("gangway", *command, "--json")), target
    # Loads and decayed usage change between two looks.
    for name, command in {"nodes": "nodes", "accounts": "account"}.items():
        steady = [
            [
                {key: value for key, value in row.items() if key not in ("load", "usage", "members")}
                for row in rows[name]
            ]
            for rows in (api.get(f"/{name}"), json.loads(site.out("gangway", command, "--json")))
        ]
        assert steady[0] and steady[0] == steady[1]
    assert api.get("/cluster")["pools"] == [{"name": "matlab", "count": 4, "in_use": 0}]
    assert api.get("/openapi.json")["openapi"] == "3.1.0"


def test_reports_are_the_commands_json(api, site):
    job = submit(api, site, command=["false"])
    api.finish(job)
    reader = with_token(api, site.out("gangway", "token", "--read-only"))
    for report, options in {"efficiency": [job], "failures": [job], "audit": ["--job", job]}.items():
        rows = reader.get(f"/{report}?job={job}")["rows"]
        assert rows and rows == json.loads(site.out("gangway", report, *options, "--json"))["rows"]
    [mine] = reader.get("/usage?by=user&me")["rows"]
    [printed] = json.loads(site.out("gangway", "usage", "--by=user", "--me", "--json"))["rows"]
    assert mine | {"until": None} == printed | {"until": None}
    api.get("/usage?since=soon", status=400)
    assert reader.get("/usage?by=user,group,account,partition,class,job,size,cluster&period=day")["rows"]


def test_a_job_runs_with_its_members_over_its_directives(api, site):
    script = '#!/bin/sh\n#SBATCH -c 2 -J ignored -t 5\necho "$1|$GREETING|$SLURM_CPUS_PER_TASK|é€"\necho oops >&2\n'
    job = submit(api, site, script=script, arguments=["a b;$x"], env={"GREETING": "hi"}, name="mine", error="e.txt")
    assert api.finish(job) == "completed"
    shown = api.get(f"/jobs/{job}")
    assert (shown["name"], shown["cpus"], shown["time_limit_seconds"]) == ("mine", 2, 300)
    assert api.get(f"/jobs/{job}/logs?stream=stderr")["text"] == "oops\n"
    assert api.get(f"/jobs/{job}/logs?offset=-5")["text"] == "€\n"
    text, part = "", {"next_offset": 0, "finished": False}
    while not part["finished"]:
        part = api.get(f"/jobs/{job}/logs?limit=5&offset={part['next_offset']}")
        text += part["text"]
    assert text == "a b;$x|hi|2|é€\n"
    assert api.get(f"/jobs/{job}/script")["script"] == script
    [attempt] = api.get(f"/jobs/{job}/attempts")["attempts"]
    assert [(step["id"], step["exit_code"]) for step in attempt["steps"]] == [("batch", 0)]

    assert api.post("/jobs", {"command": ["true"], "nodes": 2, "dry_run": True}, status=200)["nodes"] == ["n1", "n2"]
    later = submit(api, site, command=["true"], begin="2099-01-31T10:00:00.000+01:00")
    assert api.get(f"/jobs/{later}")["expected_start_at"] == "2099-01-31T09:00:00.000Z"
    assert api.get(f"/jobs/{later}/wait?timeout=1s")["ended"] is False
    api.get(f"/jobs/{later}/logs", status=409)


def test_a_script_with_options_that_only_sbatch_has_runs_as_sbatch_would_run_it(api, site):
    script = '#!/bin/sh\n#SBATCH --ntasks-per-node=2 --mem-per-cpu=100 --nice=3\necho "$1 $SLURM_NTASKS $GREETING"\n'
    job = {"script": script, "sbatch": ["-N2", "--wait"], "arguments": ["a b"], "env": {"GREETING": "hi"}, "time": 5}
    job["chdir"], key = str(site.work), {"Idempotency-Key": "sbatch"}
    made = api.post("/jobs", job, headers=key)
    assert made == api.post("/jobs", job, headers=key)
    assert made["warnings"] == ["sbatch: warning: --wait has no effect here"]
    assert api.finish(made["id"]) == "completed"
    assert (site.work / f"slurm-{made['id']}.out").read_text() == "a b 4 hi\n"
    shown = api.get(f"/jobs/{made['id']}")
    assert (shown["memory_bytes"], shown["time_limit_seconds"]) == (400 << 20, 300)

    assert '"sbatch": [...]' in api.post("/jobs", job | {"cpus": 2}, status=400)["fix"]
    with_token(api, site.out("gangway", "token", "--read-only")).post("/jobs", job, status=403)
    for option in ("--uid=0", "--wrap=true", "--test-only", "--help", "--no-such-option", "/etc/hostname"):
        api.post("/jobs", job | {"sbatch": [option]}, status=400)
    assert "cannot enter" in api.post("/jobs", job | {"chdir": str(site.work / "gone")}, status=400)["detail"]
    assert api.get("/jobs") == {"jobs": []}


def test_pbs_scripts_run_in_a_graph_as_qsub_would_run_them(api, site):
    script = "\ufeff#PBS -N fit -l select=2:ncpus=3\n"
    script += 'echo "$PBS_JOBNAME $(wc -l <$PBS_NODEFILE)" >>"$PBS_O_WORKDIR/order"\n'
    jobs = [{"needs": ["first"], "qsub": ["-N", "second"]}, {"ref": "first"}]
    made = api.post("/batches", {"defaults": {"script": script, "chdir": str(site.work)}, "jobs": jobs})
    assert [api.finish(job) for job in ids(made)] == ["completed", "completed"]
    assert (site.work / "order").read_text() == "fit 2\nsecond 2\n"
    assert api.get(f"/jobs/{ids(made)[0]}")["cpus"] == 6
    options = [{"qsub": [word]} for word in ("-I", "--help", "-lwalltime=soon")]
    for bad in (*options, {"mem": "1G"}, {"qsub": [], "sbatch": []}):
        api.post("/jobs", {"script": script, "chdir": str(site.work)} | bad, status=400)


def test_files_that_a_script_names_are_read_as_its_user(api, site, other_user):
    user = with_token(api, site.out("gangway", "token", user=other_user))
    hosts = site.work / "hosts"
    hosts.write_text("n2\n")
    job = {"script": f"#!/bin/sh\n#SBATCH --nodefile={hosts}\n", "chdir": str(site.work), "dry_run": True}
    hosts.chmod(0o600)
    assert "Permission denied" in user.post("/jobs", job, status=400)["detail"]
    hosts.chmod(0o644)
    assert user.post("/jobs", job, status=200)["nodes"] == ["n2"]


@pytest.mark.parametrize(
    "defaults",
    [{"script": f"#!/bin/sh\n#SBATCH --comment={100_000 * 'x'}\n"}, HELD | {"partition": 20_000 * ["batch"]}],
    ids=["directive", "list"],
)
def test_large_defaults_are_refused_before_they_have_multiplied(api, defaults):
    problem = api.post("/batches", {"defaults": defaults, "jobs": 1000 * [{}]}, status=413)
    assert "the jobs so far" in problem["detail"]


@pytest.mark.parametrize(
    ("job", "status", "words"),
    [
        ({}, 400, "either a script or a command"),
        ({"command": "echo hello"}, 400, "command: it is not a list"),
        (HELD | {"cpu": 2}, 400, "did you mean 'cpus'"),
        (HELD | {"cpus": "two"}, 400, "cpus: 'two' is not a count"),
        (HELD | {"cpus": 200}, 422, "200"),
        (HELD | {"partition": "nowhere"}, 422, "nowhere"),
        (HELD | {"name": "a\0b"}, 400, "zero byte"),
        ({"script": "#!/bin/sh\r\ntrue\r\n"}, 400, "DOS line ends"),
        ({"script": "\ufeff#!/bin/sh\ntrue\n"}, 400, "byte order mark"),
        ({"script": "#!/bin/sh\n#SBATCH --dry-run\n", "chdir": "/"}, 400, "--dry-run"),
        ({"script": "#!/bin/sh\n#SBATCH --time=soon\n", "chdir": "/"}, 400, "script:2"),
        ({"script": "#!/bin/sh\n" + 5_000_000 * "#"}, 413, "limit of 4 MiB"),
    ],
)
def test_a_bad_job_is_refused_with_the_place_and_the_cause(api, job, status, words):
    assert words in api.post("/jobs", job, status=status)["detail"]
    assert api.get("/jobs") == {"jobs": []}


def test_bad_requests_get_problems(api):
    assert "did you mean 'state'" in api.get("/jobs?stat=pending", status=400)["detail"]
    for query in ("state=sleeping", "user=", "limit=0", "cursor=x", "since=soon", "all=maybe", "name=%zz"):
        api.get(f"/jobs?{query}", status=400)
    for target in ("/jobs/99999999", "/jobs/99999999/why", "/jobs/99999999/wait", "/nodes/n9", "/accounts/none"):
        api.get(target, status=404)
    api.post("/jobs/99999999/cancel", status=404)
    api.post("/jobs/cancel", {}, status=400)
    for name in ("id", "user", "state", "partition", "account", "node"):
        api.post("/jobs/cancel", {"me": True, name: []}, status=400)
    assert api.send("GET", "/api/v1/nothing").status == 404
    assert api.send("PUT", "/api/v1/jobs").headers["Allow"] == "POST, GET"
    assert "line 2" in api.send("POST", "/api/v1/jobs", '{\n"command": [true,]}').body["detail"]
    assert api.send("POST", "/api/v1/jobs", 100 * "[").status == 400
    assert api.send("POST", "/api/v1/jobs", 17_000_000 * " ").status == 413
    assert api.send("GET", "/api/v1/jobs", headers={"X-Long": 40_000 * "x"}).status == 413


def test_one_connection_carries_chunks_a_byte_order_mark_and_a_head(api):
    headers = {"Authorization": f"Bearer {api.token}"}
    with closing(api.connect()) as connection:
        connection.request("POST", "/api/v1/jobs", iter([b"\xef\xbb\xbf", json.dumps(HELD).encode()]), headers)
        made = connection.getresponse()
        job = json.load(made)["id"]
        connection.request("HEAD", "/api/v1/jobs", headers=headers)
        assert connection.getresponse().read() == b""
        connection.request("GET", made.headers["Location"], headers=headers)
        assert json.load(connection.getresponse())["id"] == job


def test_jobs_are_changed_held_signalled_and_cancelled(api, site):
    script = "#!/bin/sh\ntrap 'echo got' USR1\necho ready\nwhile :; do sleep 0.1; done\n"
    job = submit(api, site, script=script, hold=True)
    api.call("PATCH", f"/jobs/{job}", {"time": "2h", "name": "renamed"})
    api.post(f"/jobs/{job}/top")
    api.post(f"/jobs/{job}/hold")
    shown = api.get(f"/jobs/{job}")
    assert (shown["name"], shown["time_limit_seconds"], shown["reason"]) == ("renamed", 7200, "held_by_user")
    api.post(f"/jobs/{job}/release")
    site.text_of(f"gangway-{job}.out")
    api.post(f"/jobs/{job}/signal", {"signal": "USR1"})
    eventually(lambda: "got" in api.get(f"/jobs/{job}/logs")["text"], "the signal has arrived")
    api.post(f"/jobs/{job}/suspend")
    reach(api, job, "suspended")
    api.post(f"/jobs/{job}/resume")
    api.post(f"/jobs/{job}/resume", status=409)
    api.post(f"/jobs/{job}/requeue", {"hold": True})
    reach(api, job, "pending")
    assert api.post(f"/jobs/{job}/cancel")["count"] == 1
    assert api.post(f"/jobs/{job}/cancel") == {"count": 0, "failures": []}
    assert [one["job"]["state"] for one in api.get(f"/jobs/{job}/attempts")["attempts"]] == ["requeued", "cancelled"]

    kept, _ = submit(api, site, **HELD, name="keep"), submit(api, site, **HELD, name="drop")
    api.post("/jobs/cancel", {"name": "drop"})
    assert ids(api.get("/jobs")) == [kept]


def test_only_the_failed_tasks_are_retried(api, site):
    array = submit(api, site, script="#!/bin/sh\ntest -e fixed -o $SLURM_ARRAY_TASK_ID != 2\n", array="1-3")
    assert api.get(f"/jobs/{array}/wait")["failed"] == 1
    assert api.get(f"/jobs/{array}")["id"] == f"{array}_2"
    (site.work / "fixed").touch()
    again = api.post(f"/jobs/{array}/retry")
    assert (again["count"], api.finish(again["id"])) == (1, "completed")
    api.post(f"/jobs/{array}/retry", status=409)


def test_a_graph_runs_in_its_order_however_it_is_listed(api, site):
    def step(ref, *needs, then="true"):
        return {"ref": ref, "needs": list(needs), "command": ["sh", "-c", f"echo {ref} >>order; {then}"]}

    jobs = [
        step("report", {"ref": "risky", "when": "failed"}),
        step("never", "risky"),
        step("risky", "shards", then="false"),
        step("shards", "fetch") | {"array": "1-2"},
        step("fetch"),
    ]
    made = api.post("/batches", {"defaults": {"chdir": str(site.work)}, "jobs": jobs})["jobs"]
    assert [one["ref"] for one in made] == [job["ref"] for job in jobs]
    assert [api.finish(one["id"]) for one in made] == ["completed", "cancelled", "failed", "completed", "completed"]
    assert (site.work / "order").read_text().split() == ["fetch", "shards", "shards", "risky", "report"]


@pytest.mark.parametrize(
    ("jobs", "place", "code"),
    [
        ([{"cpus": 200, "needs": ["a"]}, {"ref": "a"}, {}], "jobs[0]", "too_many_cpus_per_node"),
        (4 * [{"partition": "small"}], "jobs[3]", "over_limit"),
        ([{}, {"after": "99999999"}], "jobs[1]", "bad_dependency"),
        ([{}, {"needs": ["ghost"]}], "jobs[1]: needs", "bad_dependency"),
        ([{"needs": ["a"]}, {"ref": "a", "needs": ["a"]}], "jobs[1]", "circular_dependency"),
    ],
)
def test_a_batch_with_one_bad_job_leaves_nothing_behind(api, jobs, place, code):
    before = int(api.post("/jobs", HELD)["id"])
    problem = api.post("/batches", {"defaults": HELD, "jobs": jobs}, status=422)
    assert (problem["place"], problem["code"]) == (place, code)
    made = api.post("/batches", {"defaults": HELD, "jobs": 3 * [{"partition": "small"}]})
    assert ids(api.get("/jobs")) == [str(before), *ids(made)] == [str(before + n) for n in range(4)]


def test_a_key_makes_one_job_however_many_send_it_at_once(api):
    key = {"Idempotency-Key": "once"}
    with ThreadPoolExecutor(8) as pool:
        made = {answer["id"] for answer in pool.map(lambda _: api.post("/jobs", HELD, headers=key), range(16))}
    assert list(made) == ids(api.get("/jobs"))
    assert "another body" in api.post("/jobs", HELD | {"cpus": 2}, headers=key, status=422)["detail"]
    assert api.post("/jobs", HELD, headers={"Idempotency-Key": "twice"})["id"] not in made

    # The second cancel is the first's repeat, and so spares the job that came between.
    assert api.post("/jobs/cancel", {"me": True}, headers=key)["count"] == 2
    spared = api.post("/jobs", HELD)["id"]
    assert api.post("/jobs/cancel", {"me": True}, headers=key)["count"] == 2
    assert ids(api.get("/jobs")) == [spared]


@pytest.mark.parametrize("query", ["name=paged", "name=paged&ranges=true", "name=paged&all=true"])
def test_pages_add_up_to_the_whole_listing(api, query):
    jobs = [{}, {"array": "1-9:2"}, {}, {}, {"array": "0-3"}, {"array": "7"}, {}]
    api.post("/batches", {"defaults": HELD | {"name": "paged"}, "jobs": jobs})
    for limit in (1, 3):
        pages = [api.get(f"/jobs?{query}&limit={limit}")]
        while pages[-1]["next"]:
            pages.append(api.get(f"/jobs?{query}&limit={limit}&cursor={pages[-1]['next']}"))
        assert [job for page in pages for job in ids(page)] == ids(api.get(f"/jobs?{query}"))
        assert {len(page["jobs"]) for page in pages[:-1]} == {limit}


def test_nodes_accounts_and_reservations_are_changed(make_cluster):
    cluster = make_cluster(*SIZES, *HTTP, config=CONFIG)
    api = Api(cluster)
    api.post("/nodes/n%5B1-2%5D/drain", {"reason": "fans"})
    api.call("PATCH", "/nodes/n1", {"comment": "rack 4"})
    node = api.get("/nodes/n1")
    assert (node["state"], node["reason"], node["comment"]) == ("drained", "fans", "rack 4")
    api.post("/nodes/n1,n2/resume")

    api.post("/accounts", {"name": "Optics", "settings": {"weight": 2, "limits.at_once": "cpus=2"}})
    account = api.call("PATCH", "/accounts/optics", {"settings": {"weight": None, "budget": 50}})
    assert (account["weight"], account["budget_hours"]) == (1, 50)
    account = api.call("PUT", "/accounts/optics/members/ada", {"settings": {"weight": 3}})
    assert [(member["name"], member["weight"]) for member in account["members"]] == [("ada", 3)]
    assert [(one["account"], one["left_hours"]) for one in api.get("/usage?budgets")["budgets"]] == [("optics", 50)]
    api.call("DELETE", "/accounts/optics/members/ada")
    assert api.get("/accounts/optics")["members"] == []
    api.call("DELETE", "/accounts/optics")
    api.get("/accounts/optics", status=404)

    course = {"name": "course", "start": "2099-01-31T09:00:00Z", "length": "2h", "node_count": 1, "users": ["ada"]}
    made = api.post("/reservations", course)
    assert (made["nodes"], made["end_at"]) == ("n1", "2099-01-31T11:00:00.000Z")
    assert api.get("/reservations") == {"reservations": [made]}
    api.post("/reservations", course, status=409)
    api.call("DELETE", "/reservations/course")
    api.call("DELETE", "/reservations/course", status=404)
    api.post("/cluster/reload")

    job = submit(api, cluster, command=["sleep", "60"], nodes=2)
    reach(api, job, "running")
    api.post("/nodes/n2/roll", {"reboot": False})
    assert api.get("/nodes/n2")["roll"] in ("waiting", "draining")
    api.post("/nodes/n2/spare")
    assert api.get("/nodes/n2")["roll"] is None
    api.post(f"/jobs/{job}/cancel")
    api.finish(job)
    api.post("/nodes/n2/down")
    assert api.get("/nodes/n2")["state"] == "down"
    cluster.kill("agent-n2")
    eventually(lambda: api.get("/nodes/n2")["load"] is None, "the agent is missed")
    api.post("/nodes/n2/remove")
    assert [node["name"] for node in api.get("/nodes")["nodes"]] == ["n1"]


def test_priority_classes_are_made_changed_and_removed(api, site):
    settings = {"priority": 5, "when_preempted": "never", "billing_factor": 1.5, "each_user.running_jobs": 2}
    api.post("/priority-classes", {"name": "Urgent", "settings": settings})
    api.post("/priority-classes", {"name": "urgent"}, status=409)
    changed = api.call("PATCH", "/priority-classes/urgent", {"settings": {"priority": None, "users": ["ada", "@lab"]}})
    assert changed in api.get("/cluster")["priority_classes"]
    assert (changed["priority"], changed["when_preempted"], changed["billing_factor"]) == (0, "never", 1.5)
    assert (changed["users"], changed["each_user"]["running_jobs"]) == (["ada", "@lab"], 2)
    assert "urgent" in site.out("sacctmgr", "-nP", "show", "qos", "format=name").split()
    slip = api.call("PATCH", "/priority-classes/urgent", {"settings": {"priorty": 1}}, status=400)
    assert "did you mean 'priority'" in slip["detail"]
    api.call("DELETE", "/priority-classes/urgent")
    api.call("DELETE", "/priority-classes/urgent", status=404)
    api.call("DELETE", "/priority-classes/normal", status=400)


def test_a_node_on_demand_is_listed_in_its_group_and_interrupted(make_cluster):
    cluster = make_cluster(start=False)
    address = f"127.0.0.1:{free_port()}"
    cluster.out("gangway", "init", "--login", "--name", "head", "--address", address, *HTTP)
    stopped = cluster.work / "stopped"
    commands = {"start": ["/bin/true"], "stop": ["/usr/bin/touch", str(stopped)]}
    group = {"name": "a", "nodes": "a1", "cpus": 2, "memory": "1000M"} | commands
    (cluster.dir / "gangway.yaml").write_text(json.dumps({"listen": address, "elastic": {"groups": [group]}}))
    api = Api(cluster)
    api.post("/cluster/reload")
    assert api.get("/node-groups") == json.loads(cluster.out("gangway", "node", "groups", "--json"))
    submit(api, cluster, command=["true"])
    eventually(lambda: api.get("/node-groups")["groups"][0]["starting"] == 1, "a1 is starting")
    api.post("/nodes/a1/interrupt")
    eventually(stopped.exists, "a1 is stopped")


def test_init_serves_http_and_hosts_are_invited_and_revoked(make_cluster):
    cluster = make_cluster(start=False)
    address = f"127.0.0.1:{free_port()}"
    done = cluster.run("gangway", "init", "--login", "--name", "head", "--address", address, *HTTP)
    assert done.returncode == 0 and "export GANGWAY_URL=" in done.stderr, done.stderr
    api = Api(cluster)
    assert api.post("/hosts/invitations", {"valid_for": "5m"})["address"] == address
    api.post("/hosts/head/revoke")
    assert [(host["name"], host["state"]) for host in api.get("/hosts")["hosts"]] == [("head", "revoked")]


def test_events_come_in_order_and_resume_exactly(api, site):
    def changes(stream):
        return (event for event in stream if event["type"] != "position")

    with api.events() as stream:
        start = next(stream)
        assert start["type"] == "position"
        job = submit(api, site, command=["srun", "true"], hold=True)
        held = next(changes(stream))
        assert (held["job"]["id"], held["job"]["reason"]) == (job, "held_by_user")
    api.post(f"/jobs/{job}/release")
    api.finish(job)
    api.post("/nodes/n2/drain", {"reason": "fans"})
    api.post("/nodes/n2/resume")

    rest = api.get(f"/events?follow=false&cursor={held['cursor']}")
    told = [event["job"]["state"] if event["type"] == "job" else event["node"]["drained"] for event in rest["events"]]
    stages = [state for state in told if state != "completing"]
    assert stages == ["running", "completed", True, False]
    with api.events(f"?cursor={start['cursor']}", {"Last-Event-ID": held["cursor"]}) as stream:
        assert list(itertools.islice(changes(stream), len(told))) == rest["events"]
    lines = site.out("gangway", "events", "--no-follow", "--json", "--cursor", held["cursor"]).splitlines()
    assert list(changes(map(json.loads, lines))) == rest["events"]
    assert api.get(f"/events?follow=false&cursor={rest['cursor']}")["events"] == []
    [ended] = api.get(f"/events?follow=false&state=completed&id={job}&cursor={start['cursor']}")["events"]
    assert ended["job"]["exit_code"] == 0
    api.get("/events?cursor=12", status=400)


def test_no_ending_is_missed_across_restarts(make_cluster):
    cluster = make_cluster(*SIZES, *HTTP)
    api = Api(cluster)
    cursor = api.get("/events?follow=false")["cursor"]
    with cluster.start("gangway", "events", "--state", "failed", "--cursor", cursor) as follower:
        try:
            for _ in range(2):
                job = submit(api, cluster, command=["false"])
                api.finish(job)
                cluster.kill("controller")
                cluster.up()
            assert any(f"job {job} (false)" in line and "failed, exit code 1" in line for line in follower.stdout)
        finally:
            follower.kill()
    gap, *replayed = api.get(f"/events?follow=false&cursor={cursor}")["events"]
    assert gap["type"] == "gap"
    assert [(event["job"]["id"], event["job"]["state"]) for event in replayed] == [("1", "failed"), ("2", "failed")]


def test_a_stream_ends_when_its_token_is_revoked(api):
    with api.events() as stream:
        next(stream)
        api.call("DELETE", "/session")
        try:
            assert all(event["type"] == "position" for event in itertools.islice(stream, 3))
            assert next(stream, None) is None
        except http.client.IncompleteRead:
            pass


def test_clients_that_stall_hold_up_nobody(api, site):
    submit(api, site, **HELD, array="1-1000000")
    head = f"HTTP/1.1\r\nAuthorization: Bearer {api.token}\r\n"
    openings = ["", "GET /api/v1/jo", f"GET /api/v1/jobs {head}\r\n", f"GET /api/v1/events {head}\r\n"]
    openings.append(f"POST /api/v1/jobs {head}Content-Length: 100\r\n\r\n{{")
    with ExitStack() as stack:
        for opening in 4 * openings:
            stalled = stack.enter_context(socket.create_connection((api.url.hostname, api.url.port)))
            stalled.sendall(opening.encode())
        other = stack.enter_context(socket.create_connection((api.url.hostname, api.url.port)))
        other.sendall(f"GET /api/v1/nodes {head}\r\n".encode())
        assert select.select([other], [], [], 30)[0], "another client gets no answer"
        assert api.finish(submit(api, site, command=["true"])) == "completed"
        # Each of the four listings would be 600 MB.
        status = Path(f"/proc/{server_pid(site)}/status").read_text()
        assert int(re.search(r"VmRSS:\s*(\d+)", status)[1]) < (1_500_000 if IS_SANITIZED else 300_000)


def test_spooled_output_is_read_while_its_job_runs_and_if_it_is_never_delivered(api, site):
    script = 'echo early; while [ ! -e "$PBS_O_WORKDIR/go" ]; do sleep 0.05; done; echo late'
    jobs = [site.out("qsub", "-o", name, input=script).split(".")[0] for name in ("taken", "free")]
    (site.work / "taken").mkdir()
    for job in jobs:
        eventually(lambda job=job: site.run("gangway", "logs", job).stdout, "it has begun to write")
        assert api.get(f"/jobs/{job}/logs")["text"] == "early\n"
    (site.work / "go").touch()
    for job in jobs:
        assert api.finish(job) == "completed"
        assert api.get(f"/jobs/{job}/logs")["text"] == "early\nlate\n"


def test_a_job_that_leaves_qstats_history_has_ended_once(api, site):
    def ended():
        return sum(map(float, re.findall(r"^gangway_jobs_ended_total\S+ (\S+)$", api.get("/metrics"), re.MULTILINE)))

    before = ended()
    site.out("qdel", "-x", site.out("qsub", "-W", "block=true", input="true"), site.out("qsub", "-h", input="true"))
    assert ended() == before + 2


def test_metrics_count_what_the_commands_show(api, site):
    def samples():
        lines = [line.rpartition(" ") for line in api.get("/metrics").splitlines() if not line.startswith("#")]
        return {name.removeprefix("gangway_"): float(value) for name, _, value in lines}

    failed = 'jobs_ended_total{state="failed"}'
    before = samples()[failed]
    api.finish(submit(api, site, command=["false"]))
    submit(api, site, **HELD, array="1-5")
    reach(api, submit(api, site, command=["sleep", "60"], cpus=3, pool="matlab:2", account='a"b\\c'), "running")
    expected = {
        failed: before + 1,
        'jobs{partition="batch",state="pending"}': 5,
        'jobs{partition="batch",state="running"}': 1,
        'waiting_jobs{reason="held_by_user"}': 5,
        'cpus{state="allocated"}': 3,
        'cpus{state="free"}': 5,
        'nodes{state="busy"}': 1,
        'pool_in_use{pool="matlab"}': 2,
    }
    eventually(lambda: expected.items() <= samples().items(), f"the metrics have {expected}")
    # A label is a name that the site has defined, and never a user's text.
    assert [name for name in samples() if not re.fullmatch(r'\w+(\{(\w+="[\w.-]*",?)+\})?', name)] == []


def test_the_sites_certificate_is_served_and_its_renewal_noticed(make_cluster):
    cluster = make_cluster(start=False)
    folder = cluster.work

    def renew():
        names = ["-subj", "/CN=site", "-addext", "subjectAltName=IP:127.0.0.1"]
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "tls.key"]
        cluster.out("openssl", "req", "-x509", *key, *names, "-out", "tls.crt")
        return ssl.create_default_context(cafile=folder / "tls.crt")

    tls = renew()
    assert "GANGWAY_URL=https://127.0.0.1:" in cluster.up(*SIZES, *HTTP, "--http-certificates", folder)
    api = Api(cluster, tls=tls)
    assert len(api.post("/batches", {"defaults": HELD, "jobs": 300 * [{}]})["jobs"]) == len(ids(api.get("/jobs")))
    api.tls = renew()
    api.get("/session")


def test_off_loopback_there_is_only_tls():
    with new_network() as network:
        head, laptop = network.host("head"), network.host("laptop")
        url = head.up(*SIZES, "--http", f"{head.address}:0").rpartition("GANGWAY_URL=")[2]
        curl = ["curl", "-sSf", "--noproxy", "*", "-H", f"Authorization: Bearer {head.out('gangway', 'token')}"]
        assert url.startswith(f"https://{head.address}:")
        assert json.loads(laptop.out(*curl, "--cacert", head.dir / "run/http.crt", url + "/api/v1/jobs")) == {
            "jobs": []
        }
        assert laptop.run(*curl, url.replace("https", "http") + "/api/v1/jobs").returncode != 0


def test_the_next_leader_serves_with_the_same_tokens_and_keys(make_cluster):
    with new_server() as server:
        first, second = make_cluster(start=False), make_cluster(start=False)
        for host, name in ((first, "a"), (second, "b")):
            address = f"127.0.0.1:{free_port()}"
            options = ("--store", server.url, "--address", address, "--port", free_port())
            host.out("gangway", "init", "--name", name, *options, *HTTP)
        api, key = Api(first), {"Idempotency-Key": "before"}
        made = api.post("/jobs", HELD, headers=key)
        first.kill("controller")
        eventually((second.dir / "run/http.url").exists, "the second leads", 90)
        successor = Api(second, api.token)
        assert successor.post("/jobs", HELD, headers=key) == made
        assert ids(successor.get("/jobs")) == [made["id"]]
        second.down()


def test_the_tests_above_have_used_every_operation(api, request):
    own = [item for item in request.session.items if item.module is request.module]
    if {item.originalname for item in own} != {name for name in globals() if name.startswith("test_")}:
        pytest.skip("it needs the whole file to run")
    assert {operation["operationId"] for _, _, operation in api.operations()} == succeeded
