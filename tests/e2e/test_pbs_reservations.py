"""pbs_rsub, pbs_rstat, pbs_ralter and pbs_rdel, and the jobs in their reservations."""

import socket

import pytest
from pbs_site import FOUR_NODES, SITE, WAIT, clear, job, qsub, reach, refusal, stamp

from conftest import eventually


@pytest.fixture(scope="module")
def shared(make_module_cluster):
    return make_module_cluster(*FOUR_NODES, config=SITE)


@pytest.fixture
def site(shared, request):
    yield shared.in_new_directory(request.node.name)
    clear(shared)


def facts_of(site, reservation):
    return dict(line.split(" = ") for line in site.out("pbs_rstat", "-f", reservation).splitlines()[1:])


def test_a_job_shrinks_to_end_before_maintenance(site):
    answer = site.out("pbs_rsub", "-R", stamp(7200), "-D", "1:00:00", "--hosts", "n1", "n2", "n3", "n4")
    assert answer.startswith("M")
    assert answer.endswith(".gangway CONFIRMED")
    name = qsub(site, "-l", "min_walltime=1:00:00,max_walltime=24:00:00")
    assert "01:50:00" < reach(site, name, "F")["Resource_List"]["walltime"] <= "02:00:00"


def test_a_reservation_is_a_queue_whose_jobs_go_with_it(site):
    request = ("pbs_rsub", "-R", stamp(0), "-D", "600", "-l", "select=1:bigmem=true", "-I", "5")
    reservation, answer = site.out(*request).split()
    queue = reservation.split(".")[0]
    assert (queue[0], answer) == ("R", "CONFIRMED")
    assert site.run(*request).stdout.split()[1] == "DENIED"
    name = qsub(site, "-q", queue, script=WAIT)
    running = reach(site, name, "R")
    assert (running["queue"], running["exec_host"]) == (queue, "n4/0")
    assert site.out("pbs_rstat").splitlines()[2].split()[3] == "RN"
    site.out("pbs_rdel", reservation)
    assert (job(site, name)["job_state"], site.out("pbs_rstat")) == ("F", "")


def test_jobs_that_still_wait_are_deleted_when_their_reservation_ends(site):
    reservation = site.out("pbs_rsub", "-R", stamp(-60), "-D", "600").split()[0]
    name = qsub(site, "-h", "-q", reservation, "-l", "walltime=600")
    site.out("pbs_ralter", "-E", stamp(3), reservation)
    assert "Exit_status" not in reach(site, name, "F")


def test_a_job_may_ask_for_all_of_its_reservations_time(site):
    reservation = site.out("pbs_rsub", "-R", stamp(-60), "-D", "600").split()[0]
    assert refusal(site, "qsub", "-q", reservation, "-l", "walltime=601", input="true")[0] == 188
    submitted = qsub(site, "-h", "-q", reservation, "-l", "walltime=600")
    altered = qsub(site, "-h", "-q", reservation, "-l", "walltime=5")
    site.out("qalter", "-l", "walltime=600", altered)
    moved = qsub(site, "-h", "-l", "walltime=600")
    site.out("qmove", reservation, moved)
    site.out("qrls", submitted, altered, moved)
    assert [reach(site, name, "F").get("Exit_status") for name in (submitted, altered, moved)] == [0, 0, 0]


def test_a_job_gives_a_reservation_its_nodes_and_times(site):
    running = qsub(site, "-l", "select=1:ncpus=4:host=n2,walltime=1:00:00", script=WAIT)
    eventually((site.work / "up").exists)
    waiting = qsub(site, "-l", "select=1:host=n2,walltime=600")

    def facts(*options):
        reservation, answer = site.out("pbs_rsub", "-I", "5", *options).split()
        assert answer == "CONFIRMED"
        return facts_of(site, reservation)

    first, second = facts("--job", running), facts("-W", f"qmove={waiting}")
    assert (first["resv_nodes"], first["reserve_start"]) == ("(n2:ncpus=4)", job(site, running)["stime"])
    assert (second["reserve_start"], second["reserve_duration"]) == (first["reserve_end"], "600")
    assert [job(site, name)["queue"] for name in (running, waiting)] == [first["queue"], second["queue"]]
    assert refusal(site, "pbs_rsub", "--job", waiting)[0] == 168


def test_a_standing_reservation_begins_on_its_day(site):
    rule = "FREQ=WEEKLY;BYDAY=MO;COUNT=2"
    times = ("-R", "209001010900", "-D", "1:00:00", "-r", rule)
    reservation = site.out("pbs_rsub", *times, "-l", "select=5:ncpus=1").split()[0]
    facts = facts_of(site, reservation)
    assert facts["reserve_start"] == "Mon Jan  2 09:00:00 2090"
    assert (reservation[0], facts["Resource_List.nodect"]) == ("S", "2")
    request = ("pbs_rsub", "-D", "600", "-l", "select=4,place=scatter", "-I", "5", "-R")
    assert [site.run(*request, f"209001{day}0900").stdout.split()[1] for day in ("09", "16")] == ["DENIED", "CONFIRMED"]


def test_a_reserver_has_power_only_over_plain_reservations_of_their_own(site, other_user):
    times = ("-R", stamp(3600), "-D", "600")
    theirs = site.out("pbs_rsub", *times, user=other_user).split()[0]
    ours = site.out("pbs_rsub", *times).split()[0]
    assert refusal(site, "pbs_rsub", *times, user="daemon")[0] == 159
    assert refusal(site, "pbs_rsub", *times, "--hosts", "n4", user=other_user)[0] == 159
    assert refusal(site, "pbs_ralter", "-D", "60", ours, user=other_user)[0] == 159
    assert site.run("scontrol", "delete", "reservation=" + ours.split(".")[0], user=other_user).returncode == 1
    site.out("pbs_rdel", theirs, user=other_user)
    assert site.out("pbs_rstat", "-B") == f"Name: {ours}"


def test_a_job_may_have_its_nodes_reserved_at_its_start(site, other_user):
    options = ("-W", "create_resv_from_job=true", "-S", "/bin/sh", "-l", "select=1:host=n3")
    assert refusal(site, "qsub", *options, "-l", "walltime=600", input="true", user="daemon")[0] == 159
    assert site.run("qsub", *options, input="true").returncode != 0
    failed = reach(site, qsub(site, *options, "-l", "walltime=600", script="false", user=other_user), "F")
    facts = facts_of(site, failed["queue"])
    assert (facts["resv_nodes"], facts["reserve_duration"], facts["Reserve_Owner"]) == ("(n3:ncpus=4)", "600", "nobody")
    again = qsub(site, "-S", "/bin/sh", "-q", failed["queue"], user=other_user)
    assert reach(site, again, "F")["exec_host"] == "n3/0"


def test_a_reserver_may_reserve_the_nodes_of_their_own_running_job(site, other_user):
    name = qsub(site, "-S", "/bin/sh", "-l", "walltime=600", script=WAIT, user=other_user)
    reach(site, name, "R")
    reservation = site.out("pbs_rsub", "--job", name, "-N", "kept", user=other_user).split()[0]
    assert facts_of(site, reservation)["Reserve_Name"] == "kept"


def test_a_running_job_follows_the_end_of_its_reservation(site):
    reservation = site.out("pbs_rsub", "-R", stamp(-60), "-D", "600").split()[0]
    name = qsub(site, "-q", reservation, script=WAIT)
    reach(site, name, "R")
    site.out("pbs_ralter", "-E", stamp(3), reservation)
    assert reach(site, name, "F")["Exit_status"] == -29


def test_a_reservation_admits_hosts_and_bars_users(site, other_user):
    def reserve(*options):
        return site.out("pbs_rsub", "-R", stamp(3600), "-D", "600", *options).split()[0]

    here = socket.gethostname()
    assert refusal(site, "qsub", "-q", reserve("-H", f"-{here},+*"), input="true")[0] == 174
    reservation = reserve("-H", f"+{here}", "-U", f"-{other_user},+*")
    assert site.run("qsub", "-q", reservation, input="true", user="daemon").returncode == 0
    assert refusal(site, "qsub", "-q", reservation, input="true", user=other_user)[0] == 174
    assert facts_of(site, reservation)["Authorized_Hosts"] == here


def is_taken(site, start):
    request = ("pbs_rsub", "-D", "60", "-l", "select=4,place=scatter", "-I", "5", "-R", start)
    return site.run(*request).stdout.split()[1] == "DENIED"


def test_a_standing_reservation_comes_on_any_days_and_hours(site):
    rule = "FREQ=WEEKLY;BYDAY=MO,TH;BYHOUR=9,15;COUNT=3"
    facts = facts_of(site, site.out("pbs_rsub", "-R", "209001010030", "-D", "600", "-r", rule).split()[0])
    assert (facts["reserve_start"], facts["reserve_rrule"]) == ("Mon Jan  2 09:30:00 2090", rule)
    times = {"020930": True, "021530": True, "030930": False, "050930": True, "051530": False}
    assert {time: is_taken(site, f"209001{time}") for time in times} == times


def test_a_standing_reservation_follows_the_clock_of_pbs_tzid(site):
    year = int(stamp(0)[:4]) + 2
    request = ("pbs_rsub", "-R", f"{year}01151400", "-D", "600", "-r", "FREQ=DAILY;COUNT=300")
    site.out(*request, env={"PBS_TZID": "America/New_York"})
    assert [is_taken(site, f"{year}0715{hour}00") for hour in (13, 14)] == [True, False]
    assert refusal(site, *request, env={"PBS_TZID": "America"})[1] == (
        "pbs_rsub: Unrecognized PBS_TZID environment variable"
    )


@pytest.mark.parametrize(
    "rule", ["FREQ=WEEKLY;BYDAY=XX;COUNT=2", "FREQ=DAILY;BYHOUR=24;COUNT=2", "FREQ=DAILY;BYHOUR=8,9;COUNT=3", "COUNT=2"]
)
def test_a_rule_that_cannot_be_kept_reserves_nothing(site, rule):
    assert site.run("pbs_rsub", "-R", "209001010000", "-D", "2:00:00", "-r", rule).returncode in (1, 2)
    assert site.out("pbs_rstat") == ""
