"""Users who are only in LDAP, also while it is away, and homes that root cannot read."""

import json
import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from api_client import Api
from conftest import eventually
from ldap_site import BECOME, LAB, NSSWITCH, PEOPLE, PHYSICS, UIDS, new_directory, new_site
from network import new_network

PARTITIONS = "partitions: [{name: batch, default: true}, {name: physics, users: ['@physics']}]\n"
SOON_STALE = "user_cache: {refresh_after: 1s}\n"
IMPATIENT = {"GANGWAY_CONNECT_TIMEOUT": "0"}


@pytest.fixture(scope="module")
def directory():
    with new_directory() as made:
        yield made


@pytest.fixture
def make_site(directory):
    with ExitStack() as stack:
        yield lambda config="": stack.enter_context(new_site(directory, PARTITIONS + config))


def groups_in_job(site, user, *options):
    return set(map(int, site.out("srun", *options, "id", "-G", user=user).split()))


def checks(site, topic):
    found = json.loads(site.run("gangway", "doctor", "--json").stdout)["checks"]
    return [(check["verdict"], check["text"]) for check in found if check["topic"] == topic]


def test_a_user_who_is_only_in_ldap_has_a_name_a_home_and_groups_everywhere(make_site, directory):
    site = make_site()
    job = site.sbatch("-p", "physics", "--export=NONE", "--wrap", "id -un; id -Gn; echo $HOME", user="ada")
    assert site.finish(job) == "COMPLETED"
    assert site.text_of(f"slurm-{job}.out").splitlines()[-3:] == ["ada", "people physics", str(directory.homes / "ada")]
    assert site.out("sacct", "-nPX", "-u", "ada", "-o", "User,Group,UID") == f"ada|people|{UIDS['ada']}"
    assert "not permitted" in site.run("sbatch", "-p", "physics", "--wrap", "true", user="cy").stderr

    held = site.sbatch("-H", "--uid=bob", "--gid=physics", "--wrap", "true")
    assert site.out("squeue", "-hu", "bob", "-o", "%i %u %g") == f"{held} bob physics"
    assert "bob" in site.out("qstat", "-u", "bob")
    site.out("scancel", "-u", "bob")
    assert site.finish(held).startswith("CANCELLED")
    assert "Invalid --gid" in site.run("sbatch", "--gid=none", "--wrap", "true").stderr
    assert checks(site, "directory") == [("ok", "the sources of users and groups (files ldap) answer")]


def test_output_that_only_a_supplementary_group_reaches_is_read_for_root_and_over_http(make_site):
    site = make_site()
    project = site.work / "project"
    project.mkdir()
    project.chmod(0o770)
    os.chown(project, 0, PHYSICS)
    api = Api(site, site.out("gangway", "token", user="ada"))
    job = api.post("/jobs", {"script": "#!/bin/sh\n#SBATCH -o out\necho $HOME\n", "chdir": str(project)})["id"]
    assert api.finish(job) == "completed"
    assert api.get(f"/jobs/{job}/logs")["text"] == f"{site.directory.homes / 'ada'}\n"
    assert site.out("gangway", "logs", job) == str(site.directory.homes / "ada")


def test_changes_in_the_directory_count_after_a_reload_or_by_themselves(make_site, directory):
    site = make_site(SOON_STALE)
    api = Api(site, site.out("gangway", "token", user="bob"))
    assert groups_in_job(site, "cy") == {PEOPLE, LAB}
    with directory.edited("cn=physics", "memberUid: bob", "memberUid: cy"):
        site.out("scontrol", "reconfigure")
        eventually(lambda: site.run("srun", "-p", "physics", "true", user="cy").returncode == 0)
        eventually(lambda: groups_in_job(site, "cy") == {PEOPLE, LAB, PHYSICS})
    eventually(lambda: site.run("sbatch", "--test-only", "-p", "physics", "--wrap=:", user="cy").returncode != 0)
    eventually(lambda: groups_in_job(site, "cy") == {PEOPLE, LAB})

    with directory.edited("uid=bob"):
        eventually(lambda: api.send("GET", "/api/v1/jobs").status == 401, "the token has gone with its user")
        eventually(lambda: site.run("squeue", "-u", "bob").stderr, "bob is unknown")
    eventually(lambda: not site.run("squeue", "-u", "bob").stderr, "bob is known again")


def test_a_group_with_a_blank_is_one_entry_and_doctor_names_those_that_do_not_exist(make_site):
    site = make_site("""operators: ["@domain users"]
reservers: "ada @lab @physics bob, cy"
accounts: [{name: all, members: ["@domain users", ada]}]
""")
    site.sbatch("-H", "-A", "all", "--wrap", "true", user="u0")
    assert "Invalid account" in site.run("sbatch", "-A", "all", "--wrap", "true", user="u1").stderr
    site.out("gangway", "account", "add", "more", "members=@domain users,cy", user="u0")
    for user in ("u0", "cy"):
        site.sbatch("-H", "-A", "more", "--wrap", "true", user=user)
    lacking = ("warning", "access lists name groups that the controller's host lacks: '@physics bob'")
    eventually(lambda: checks(site, "directory")[1:] == [lacking])


def test_a_process_that_has_kept_a_groups_gid_has_not_kept_its_rights(make_site, directory):
    site = make_site()
    after_newgrp = (sys.executable, "-ISc", BECOME, UIDS["bob"], PHYSICS, PEOPLE)
    command = (*after_newgrp, "sbatch", "-H", "-p", "physics", "--wrap", "true")
    site.out(*command)
    with directory.edited("cn=physics", "memberUid: bob", "memberUid: cy"):
        site.out("scontrol", "reconfigure")
        eventually(lambda: "not permitted" in site.run(*command).stderr)


@pytest.mark.parametrize("outage", ["stalled", "away"])
def test_known_users_go_on_in_an_outage_and_a_strangers_job_says_what_it_waits_for(make_site, directory, outage):
    site = make_site()
    assert groups_in_job(site, "ada") == {PEOPLE, PHYSICS}
    api = Api(site, site.out("gangway", "token", user="ada"))
    # Only the controller has seen bob, and nobody cy.
    job = site.sbatch("-H", "--wrap", "id -Gn", user="bob")
    with getattr(directory, outage)():
        site.out("scontrol", "reconfigure")
        site.out("scontrol", "release", job)
        patient = site.start("sbatch", "--parsable", "--wrap", "id -Gn", user="cy")
        eventually(lambda: site.out("squeue", "-hj", job, "-o", "%r") == "UserLookup", "the job says why it waits")
        why = json.loads(site.out("gangway", "why", job, "--json"))
        assert why["reason"] == "user_lookup" and "tells n1 who bob is" in why["message"]
        assert "user directory" in site.out("gangway", "jobs")
        assert "user directory" in site.out("gangway", "top")
        assert 'gangway_waiting_jobs{reason="user_lookup"} 1' in api.get("/metrics")
        assert api.get(f"/jobs/{job}/why").items() >= {"message": why["message"], "nodes": []}.items()
        assert api.send("GET", "/dashboard/overview").body["reasons"] == {"user_lookup": 1}
        for view in (f"job?id={job}", "queue?state=waiting&reason=user_lookup"):
            assert "user directory" in str(api.send("GET", f"/dashboard/{view}").body)

        assert groups_in_job(site, "ada", "-p", "physics") == {PEOPLE, PHYSICS}
        assert site.out("squeue", "-hu", "bob", "-o", "%i", user="bob") == job
        over_http = api.post("/jobs", {"script": "#!/bin/sh\n#SBATCH -J x\nid -G\n", "chdir": str(site.work)})["id"]
        assert api.finish(over_http) == "completed"
        assert api.get(f"/jobs/{over_http}/logs")["text"] == f"{PEOPLE} {PHYSICS}\n"
        assert site.out("squeue", "-h", "-o", "%i", user="cy") == job
        refused = site.run("sbatch", "--wrap", "true", user="cy", env=IMPATIENT)
        assert f"the user directory has not answered the controller about uid {UIDS['cy']}" in refused.stderr
        assert [verdict for verdict, _ in checks(site, "directory")] == ["failed", "warning"]
        assert patient.poll() is None

    later = patient.communicate(timeout=60)[0].strip()
    assert (site.finish(job), site.finish(later)) == ("COMPLETED", "COMPLETED")
    assert (site.text_of(f"slurm-{job}.out"), site.text_of(f"slurm-{later}.out")) == ("people physics", "people lab")
    assert site.out("sacct", "-nPX", "-u", "cy", "-o", "JobID") == later


def test_a_batch_jobs_limit_does_not_run_while_it_waits_and_it_can_be_cancelled(make_site, directory):
    site = make_site()
    job, unwanted = (site.out("qsub", "-h", "-l", "walltime=8", "--", "/bin/true", user="bob") for _ in range(2))
    job, unwanted = job.partition(".")[0], unwanted.partition(".")[0]
    (directory.homes / "bob").mkdir(exist_ok=True)
    with directory.stalled():
        site.out("scontrol", "release", f"{job},{unwanted}")
        eventually(lambda: site.out("squeue", "-h", "-o", "%r").split() == 2 * ["UserLookup"], "both wait")
        limit_passed = time.monotonic() + 8
        assert "waits for the user directory" in site.out("qstat", "-fw", job)
        site.out("scancel", unwanted)
        assert site.finish(unwanted).startswith("CANCELLED")
        eventually(lambda: time.monotonic() > limit_passed)
    assert site.finish(job) == "COMPLETED"


def test_an_answer_is_not_used_past_its_keeping(make_site, directory):
    site = make_site("user_cache: {refresh_after: 1s, keep_for: 1s}\n")
    site.sbatch("-H", "--wrap", "true", user="ada")
    with directory.away():
        command = ("sbatch", "--test-only", "--wrap", "true")
        eventually(lambda: "user directory" in site.run(*command, user="ada", env=IMPATIENT).stderr)


def test_stuck_threads_are_bounded_and_the_daemons_stop_and_start_meanwhile(make_site, directory):
    site = make_site()
    site.sbatch("-H", "--wrap", "true", user="ada")

    def stuck():
        tasks = Path(f"/proc/{site.pid('controller')}/task")
        return site.run("cat", *tasks.glob("*/comm")).stdout.split().count("directory")

    with directory.stalled():
        flood = site.run("squeue", "-u", ",".join(f"x{number}" for number in range(200)), user="ada", env=IMPATIENT)
        assert "user directory" in flood.stderr
        assert stuck() == 4
        listings = [site.start("squeue", "-h", user=f"u{number}") for number in range(80)]
        assert all("ada" in listing.communicate(timeout=60)[0] for listing in listings)
        assert eventually(lambda: stuck() >= 64 and stuck()) == 64
        site.sbatch("-H", "--wrap", "true", user="ada")
        site.down()
        site.up()
        assert len(site.out("squeue", "-h").splitlines()) == 2
    eventually(lambda: directory.inside("getent", "passwd", "ada", check=False), "nslcd has caught up")


def test_a_login_node_carries_commands_while_its_directory_is_stalled(directory):
    with new_network() as network:
        network.cluster(nodes=0)
        login = network.login
        login.down()
        login.prefix = directory.words_for(None, "/")
        login.up()
        login.prefix = directory.words_for("ada", login.work)
        with directory.stalled():
            listing = login.start("squeue", "-h")
            login.prefix = []
            assert listing.communicate(timeout=50) == ("", "") and listing.returncode == 0


def test_doctor_warns_of_an_order_of_sources_that_hides_outages(make_site, directory):
    site = make_site()
    switch = directory.scratch / "etc/nsswitch.conf"
    switch.write_text(NSSWITCH.replace("passwd: files ldap", "passwd:\tldap files # users"))
    try:
        assert checks(site, "directory")[1] == (
            "warning",
            "files follows ldap for passwd, so an outage looks as if users had been deleted",
        )
    finally:
        switch.write_text(NSSWITCH)


def test_all_works_in_a_home_that_root_cannot_read(make_site, directory):
    home = directory.mount_home("ada")
    site = make_site()
    assert "Permission denied" in site.run("ls", home).stderr

    def ada(*command, **options):
        return site.out(*command, user="ada", cwd=home, **options)

    def text_of(name):
        return eventually(lambda: site.run("cat", home / name, user="ada").stdout, f"{name} is written")

    ada(
        "sh",
        "-c",
        "echo data >input; echo 'export SEEN=profile' >.bash_profile; cat >job; chmod +x job",
        input="#!/bin/sh\npwd; cat; echo $SEEN\n",
    )
    job = ada("sbatch", "--parsable", "--wait", "--export=NONE", "-i", "input", "-o", "batch-%j.out", "job")
    assert text_of(f"batch-{job}.out") == f"{home}\ndata\nprofile\n"
    assert ada("gangway", "logs", job) == site.out("gangway", "logs", job) == f"{home}\ndata\nprofile"
    assert ada("srun", "./job").strip() == str(home)
    ada("srun", "-n2", "-o", "task-%t", "pwd")
    assert text_of("task-1") == f"{home}\n"
    assert ada("salloc", "-Q", "srun", "cat", "input") == "data"

    files = f"stagein=copy@localhost:{home}/input,stageout=copy@localhost:{home}/back"
    ada("qsub", "-W", "block=true", "-W", "sandbox=PRIVATE", "-W", files, "-o", "pbs.out", "--", "/bin/cat", "copy")
    assert text_of("pbs.out") == text_of("back") == "data\n"

    assert ada("gangway", "map", "-k", "--joblog", "log", "cat", ":::", "input", "back") == "data\ndata"
    last = ada("sacct", "-nPX", "-o", "JobID").split()[-1]
    assert ada("gangway", "logs", last) == "data\ndata"

    api = Api(site, ada("gangway", "token"))
    job = api.post("/jobs", {"script": "#!/bin/sh\n#SBATCH -o http.out\npwd\n"})["id"]
    assert api.finish(job) == "completed"
    assert api.get(f"/jobs/{job}/logs")["text"] == text_of("http.out") == f"{home}\n"
    assert site.out("sbatch", "--parsable", "--wait", "--uid=ada", "-D", home, "--wrap", "cat input")
