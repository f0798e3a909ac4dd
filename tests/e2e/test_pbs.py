"""PBS's commands, beyond what tests/pbs-cases covers on one node."""

import json
import os
import pty
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from conftest import ROOT, eventually

SITE = """
kill_grace: 1s
reservers: [nobody]
partitions:
  - {name: batch, default: true}
  - {name: short, max_time: 1h}
pools: [{name: solver, count: 2}]
nodes:
  - {names: "n[1-3]", labels: [switch=a]}
  - {names: n4, labels: [switch=b, bigmem]}
"""
FOUR_NODES = ("--nodes", 4, "--cpus", 4, "--mem", 8000, "--gpus", 2)
WAIT = 'touch "$PBS_O_WORKDIR/up"; while [ ! -e "$PBS_O_WORKDIR/go" ]; do sleep 0.05; done'


@pytest.fixture(scope="module")
def shared(make_module_cluster):
    return make_module_cluster(*FOUR_NODES, config=SITE)


@pytest.fixture
def site(shared, request):
    yield shared.in_new_directory(request.node.name)
    if jobs := shared.out("qselect").split():
        shared.run("qdel", *jobs)
    eventually(lambda: not shared.out("qselect"), "the queue is empty")
    if reservations := [line.split()[1] for line in shared.out("pbs_rstat", "-B").splitlines()]:
        shared.out("pbs_rdel", *reservations)


def qsub(site, *options, script="true", **more):
    return site.out("qsub", *options, input=script, **more)


def output_of(site, *options, script):
    site.out("qsub", "-W", "block=true", "-j", "oe", "-o", "out", *options, input=script)
    return (site.work / "out").read_text().splitlines()


def job(site, name):
    return json.loads(site.out("qstat", "-xfF", "json", name))["Jobs"][name]


def reach(site, name, state):
    eventually(lambda: job(site, name)["job_state"] == state, f"{name} is in state {state}")
    return job(site, name)


def refusal(site, *command, **options):
    done = site.run(*command, **options)
    return done.returncode, done.stderr.splitlines()[0]


def stamp(seconds_from_now):
    return time.strftime("%Y%m%d%H%M.%S", time.gmtime(time.time() + seconds_from_now))


@pytest.mark.parametrize("dialect", ["slurm", "pbs"])
def test_the_compatibility_page_is_what_the_tables_give(shared, dialect):
    page = (ROOT / f"docs/compatibility-{dialect}.md").read_text()
    assert shared.out("gangway", "compatibility", dialect) + "\n" == page


@pytest.mark.parametrize(("indices", "expected"), [("1-1", [1]), ("7", [7]), ("3,8,20", [3, 8, 20])])
def test_an_array_may_have_one_index_or_a_list(site, indices, expected):
    array = qsub(site, "-W", "block=true", "-N", "a", "-J", indices, script="echo $PBS_ARRAY_INDEX")
    number = array.split("[")[0]
    found = {path.name: path.read_text() for path in site.work.glob("a.o*")}
    assert found == {f"a.o{number}.{index}": f"{index}\n" for index in expected}
    assert job(site, array)["array_indices_submitted"] in (indices, expected[0])


def test_an_array_is_one_row_and_its_subjobs_have_states_of_their_own(site):
    array = qsub(site, "-J", "1-4%1", script=f'[ "$PBS_ARRAY_INDEX" = 1 ] || {{ {WAIT}; }}')
    subjob = array.replace("[]", "[{}]").format
    eventually((site.work / "up").exists)
    site.out("qdel", subjob(4))
    assert [line.split()[4] for line in site.out("qstat").splitlines()[2:]] == ["B"]
    rows = [line.split() for line in site.out("qstat", "-t").splitlines()[2:]]
    assert [(row[0], row[4]) for row in rows] == [(array, "B"), *zip(map(subjob, range(1, 5)), "XRQX", strict=True)]
    assert job(site, array)["array_state_count"] == "Queued:1 Running:1 Exiting:0 Expired:2"
    assert site.out("qselect", "-T", "-s", "RQ").split() == [subjob(2), subjob(3)]
    assert refusal(site, "qstat", subjob(9)) == (153, f"qstat: Unknown Job Id {subjob(9)}")
    (site.work / "go").touch()
    assert reach(site, array, "F")["Exit_status"] == 2


def test_tables_list_jobs_and_arrays_by_rising_id(site):
    names = [qsub(site, "-h", *options) for options in ([], ["-J", "1-2"], ["-q", "short"], ["-J", "1-2"], [])]

    def listed(*options):
        return [line.split()[0] for line in site.out("qstat", *options).splitlines() if line[:1].isdigit()]

    assert listed() == listed("-i") == names
    assert (listed("short"), listed("-r"), listed("-J")) == ([names[2]], [], names[1::2])


def test_what_nextflow_writes_for_torque(site):
    directives = ["#PBS -N nf", "#PBS -l nodes=1:ppn=2", "#PBS -l mem=1gb", "#PBS -t 0-1"]
    site.script("run", *directives, "echo $PBS_ARRAYID $PBS_NP")
    number = site.out("qsub", "-W", "block=true", "run").split("[")[0]
    assert [site.text_of(f"nf.o{number}-{index}") for index in (0, 1)] == ["0 2", "1 2"]
    held = qsub(site, "-h")
    assert site.out("qstat", "-B", "-f").startswith("Server: gangway\n")
    for operands in (["-1"], ["@gangway"], ["batch"]):
        assert site.out("qstat", "-f", *operands).startswith(f"Job Id: {held}\n")


def test_old_style_nodes_are_scattered_with_a_line_for_each_rank(site):
    lines = output_of(site, "-l", "nodes=4:ppn=2,walltime=43200", script='cat "$PBS_NODEFILE"; echo $PBS_WALLTIME')
    assert lines == ["n1", "n1", "n2", "n2", "n3", "n3", "n4", "n4", "43200"]


@pytest.mark.parametrize(
    ("resources", "hosts"),
    [
        ("select=1:bigmem=true+1:mpiprocs=2:ncpus=2,place=scatter", ["n4", "n1", "n1"]),
        ("select=3:ncpus=1+1:switch=a,place=scatter", ["n2", "n3", "n4", "n1"]),
        ("select=1:ncpus=2+2:host=n3,place=pack:excl", ["n3", "n3", "n3"]),
        ("select=1:ncpus=4,place=group=switch", ["n4"]),
        ("select=2:ncpus=4,place=group=switch", ["n1", "n2"]),
        ("select=4:ncpus=4,place=group=switch", ["n1", "n2", "n3", "n4"]),
        ("select=1:ncpus=2:bigmem=true+1:mpiprocs=2:switch=b,place=excl", ["n4", "n4", "n4"]),
        ("select=1:switch=b,solver=2", ["n4"]),
    ],
)
def test_chunks_are_placed_as_asked_and_the_script_runs_on_the_first(site, resources, hosts):
    script = 'cat "$PBS_NODEFILE"; echo $PBS_NODENUM; squeue -h -o %B -j ${PBS_JOBID%%.*}'
    assert output_of(site, "-l", resources, script=script) == [*hosts, "0", hosts[0]]


def test_a_script_has_what_all_its_chunks_have_on_its_node(site):
    chunks = "select=1:ngpus=1:host=n2+1:ncpus=2:ngpus=1:host=n2"
    assert output_of(site, "-l", chunks, script="echo $CUDA_VISIBLE_DEVICES") == ["0,1"]


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["-l", "select=5:ncpus=4,place=group=switch"], 188, "Job violates queue and/or server resource limits"),
        (["-l", "select=3+2,place=scatter"], 188, "Job violates queue and/or server resource limits"),
        (["-l", "select=1:switch=c"], 166, "Illegal attribute or resource value Resource_List.switch"),
        (["-l", "nodes=1:ppn=2:walltime=60"], 166, "Illegal attribute or resource value Resource_List.nodes"),
        (["-l", "max_walltime=10"], 166, 'Cannot have "max_walltime" without "min_walltime"'),
        (["-q", "short", "-l", "walltime=2:00:00"], 188, "Job violates queue and/or server resource limits"),
        (["-q", "batch@other"], 1, "cannot connect to server other"),
        (["-W", "depend=afterok:"], 2, "illegal -W value"),
        (["-W", "stagein=a:c"], 2, "illegal -W value"),
        (["-J", "1-2", "-r", "n"], 2, "cannot submit non-rerunable Array Job"),
    ],
)
def test_what_cannot_be_done_is_refused_and_makes_no_job(site, options, status, words):
    assert refusal(site, "qsub", *options, input="true") == (status, f"qsub: {words}")
    assert site.out("qselect") == ""


def test_an_option_without_effect_is_warned_about(site):
    done = site.run("qsub", "-h", "-m", "n", "-c", "w", "-l", "cput=10", input="true")
    warnings = [f"qsub: warning: {option} has no effect in Gangway" for option in ("-c", "-l cput")]
    assert (done.returncode, done.stderr.splitlines()) == (0, warnings)


def test_nextflow_reads_only_the_id_from_both_streams_and_finds_the_jobs_state(site):
    log = site.work / "a b" / ".command.log"
    directives = ["-m abe", "-c w", "-N nf-a_1", f'-o "{log}"', "-j oe", "-q short", "-l select=1:ncpus=2:mem=512mb"]
    site.script(".command.run", *(f"#PBS {line}" for line in directives), "echo ran")
    name = site.out("qsub", "-h", "-N", "nf-a_1", ".command.run", stderr=subprocess.STDOUT)
    assert job(site, name)["No_Effect"] == "-c"
    servers = """$(qstat -B | grep -Ev '(^Server|^---)' | awk '{print "@"$1}')"""
    status = site.out("sh", "-c", f"qstat -f {servers} | grep -E '(Job Id:|job_state =)'")
    assert status == f"Job Id: {name}\n    job_state = H"
    site.out("qrls", name)
    assert site.text_of(log) == "ran"


def test_files_are_staged_through_a_sandbox_that_then_goes(site):
    (site.work / "in 1").write_text("given\n")
    (site.work / "results").mkdir()
    options = ["-J", "1", "-W", f"sandbox=PRIVATE,stagein=data@host:{site.work}/in ^array_index^"]
    options += ["-W", f"stageout=*.out@host:{site.work}/results,copy@host:{site.work}/renamed"]
    script = 'cp data a.out; cp data b.out; cp data copy; pwd; echo "$PBS_JOBDIR"; pbsdsh pwd'
    sandbox, *others = output_of(site, *options, script=script)
    assert (others, Path(sandbox).name[:4], Path(sandbox).exists()) == ([sandbox] * 2, "pbs.", False)
    assert [site.text_of(name) for name in ("results/a.out", "results/b.out", "renamed")] == ["given"] * 3


def test_nothing_is_lost_where_staging_fails(site):
    stageout = f"sandbox=private,stageout=kept@host:{site.work}/missing/kept"
    sandbox, *errors = output_of(site, "-R", "oe", "-W", stageout, script="pwd; echo result >kept")
    kept = (Path(sandbox) / "kept").read_text()
    assert errors[-1] == f"=>> PBS: the job's files are kept in {sandbox}"
    shutil.rmtree(sandbox)
    assert kept == "result\n"
    name = qsub(site, "-W", f"stagein=a@host:{site.work}/missing", "-j", "oe", "-o", "out", script="echo ran")
    assert reach(site, name, "F")["Exit_status"] == 1
    assert site.text_of("out").splitlines()[1:] == [f"=>> PBS: cannot stage in {site.work}/missing to a"]


def test_a_deleted_job_is_staged_out_and_keeps_its_signal(site):
    name = qsub(site, "-W", f"stageout={site.work}/up@host:{site.work}/saved", script=WAIT)
    eventually((site.work / "up").exists)
    site.out("qdel", name)
    assert (reach(site, name, "F")["Exit_status"], (site.work / "saved").exists()) == (271, True)


@pytest.mark.parametrize(
    ("options", "status", "left"),
    [("-R oe", 0, []), ("-R e", 0, ["out"]), ("-R e -j oe", 0, ["out"]), ("-R oe", 3, ["err", "out"])],
)
def test_output_files_are_removed_only_after_success(site, options, status, left):
    done = site.run("qsub", "-Wblock=true", "-o", "out", "-e", "err", *options.split(), input=f"exit {status}")
    assert (done.returncode, sorted(path.name for path in site.work.iterdir())) == (status, left)


def test_each_process_has_the_limits_that_were_asked_for(site):
    script = "#!/bin/bash\nulimit -t; ulimit -v; ulimit -f"
    assert output_of(site, "-l", "pcput=1:00,pvmem=2gb,file=1mb", script=script) == ["60", "2097152", "1024"]


def test_qdel_takes_its_jobs_at_once_and_force_gives_no_grace(site):
    running = qsub(site, "-l", "select=1:ncpus=4:host=n1", script=f"trap '' TERM; {WAIT}")
    waiting = qsub(site, "-l", "select=1:host=n1")
    dependent = qsub(site, "-W", f"depend=afterok:{waiting}")
    eventually((site.work / "up").exists)
    done = site.run("qdel", "-W", "force", running, waiting, dependent)
    assert (done.returncode, done.stderr) == (0, "")
    assert [reach(site, name, "F").get("Exit_status") for name in (running, waiting, dependent)] == [265, None, None]


def test_a_script_with_a_byte_order_mark_runs_as_a_clean_one(site):
    assert output_of(site, script="\ufeff#!/usr/bin/python3\n#PBS -N marked\nprint(6 * 7)\n") == ["42"]


def test_only_named_variables_reach_a_job_and_another_jobs_do_not(site):
    site.env = site.env | {"OWN": "1", "PBS_ARRAY_INDEX": "9"}
    script = "echo ${OWN-no} ${PBS_ARRAY_INDEX-no} ${SLURM_JOB_ID-no} $(umask)"
    assert output_of(site, script=script) == ["no no no 0077"]
    assert output_of(site, "-V", "-W", "umask=22", script=script) == ["1 no no 0022"]


def test_a_path_is_taken_as_typed_and_other_commands_find_it(site):
    name = qsub(site, "-W", "block=true", "-o", "100%j\\x", script="echo here")
    assert site.text_of("100%j\\x") == "here"
    assert site.out("gangway", "logs", name.split(".")[0]) == "here"


def test_each_dialect_sees_and_controls_the_others_jobs(site):
    ours = qsub(site, "-h", "-N", "ours", "-l", "select=2:ncpus=2")
    theirs = site.sbatch("--hold", "-N2", "-c2", "--mem=1G", "-t5", "--wrap=true")
    assert site.out("squeue", "-h", "-j", ours.split(".")[0], "-o", "%j %C %r") == "ours 4 JobHeldUser"
    resources = job(site, f"{theirs}.gangway")["Resource_List"]
    assert (resources["select"], resources["mem"], resources["walltime"]) == ("2:ncpus=2:mem=1gb", "2gb", "00:05:00")
    assert refusal(site, "qdel", f"{theirs}.elsewhere") == (153, f"qdel: Unknown Job Id {theirs}.elsewhere")
    site.out("qrls", theirs)
    assert site.finish(theirs) == "COMPLETED"


def test_listings_stay_well_formed_whatever_names_and_variables_hold(site):
    odd = 'a"b\\|,\n    job_state = F\t\x01é'
    values = {"ODD": odd, "ZEROS": "007", "RAW": os.fsdecode(b"\xff"), "LONG": "é" * 200}
    ours = qsub(site, "-h", "-v", ",".join(values), env=values)
    theirs = site.sbatch("--hold", "-J", odd, "--wrap=true") + ".gangway"
    variables = job(site, ours)["Variable_List"]
    assert {name: variables[name] for name in values} == values | {"RAW": "\ufffd"}
    assert job(site, theirs)["Job_Name"] == odd
    full = site.out("qstat", "-f", errors="replace")
    assert [line for line in full.split("\n") if line.startswith("    job_state")] == ["    job_state = H"] * 2
    assert "é" * 200 in full.replace("\n\t", "")
    assert len(site.out("qstat", "-f", "-F", "dsv", errors="replace").split("\n")) == 2
    assert len(site.out("qstat").split("\n")) == 4


def test_a_blocking_qsub_exits_as_its_job_did(site):
    assert site.run("qsub", "-W", "block=true", input="exit 7").returncode == 7
    with site.start("qsub", "-h", "-W", "block=true", "--", "true") as waiting:
        site.out("qdel", waiting.stdout.readline().strip())
        assert waiting.wait(30) == 3
    with site.start("qsub", "-W", "block=true", "--", "sh", "-c", WAIT) as waiting:
        name = waiting.stdout.readline().strip()
        eventually((site.work / "up").exists)
        waiting.send_signal(signal.SIGTERM)
    reach(site, name, "F")


def test_a_job_past_its_walltime_is_told_so(site):
    name = qsub(site, "-l", "walltime=1", "-e", "err", script="sleep 60")
    assert reach(site, name, "F")["Exit_status"] == -29
    assert site.text_of("err").startswith("=>> PBS: job killed: walltime 2 exceeded limit 1")


def test_a_job_awaits_those_that_are_to_come_before_it(site):
    last = qsub(site, "-W", "depend=on:2")
    reach(site, qsub(site, "-W", f"depend=beforeok:{last}"), "F")
    assert (job(site, last)["job_state"], job(site, last)["depend"]) == ("H", "on:1")
    assert "1 more job" in site.out("gangway", "why", last.split(".")[0])
    qsub(site, "-W", f"depend=beforeany:{last}", script="false")
    assert reach(site, last, "F")["Exit_status"] == 0


def test_afterany_on_a_job_that_never_ran_deletes_the_dependent(site):
    first = qsub(site, "-h")
    second = qsub(site, "-W", f"depend=afterany:{first}")
    site.out("qdel", first)
    assert "Exit_status" not in reach(site, second, "F")


def test_holds_are_independent_and_two_are_the_operators(site, other_user):
    name = qsub(site, "-h", "-S", "/bin/sh", user=other_user)
    assert refusal(site, "qhold", "-h", "s", name, user=other_user) == (159, f"qhold: Unauthorized Request {name}")
    site.out("qhold", "-h", "os", name)
    site.out("qrls", name, user=other_user)
    assert refusal(site, "qrls", "-h", "o", name, user=other_user)[0] == 159
    site.out("qrls", "-h", "o", name)
    assert job(site, name)["Hold_Types"] == "s"
    assert "Variable_List" not in site.out("qstat", "-f", qsub(site, "-h"), user=other_user)
    site.out("qalter", "-h", "n", name)
    assert reach(site, name, "F")["Exit_status"] == 0


def test_a_waiting_job_can_be_resized_redirected_and_moved(site):
    name = qsub(site, "-h", "-l", "ncpus=2,walltime=10:00", script='wc -l <"$PBS_NODEFILE"; echo $PBS_QUEUE >&2')
    site.out("qalter", "-l", "select=3:ncpus=1", "-j", "eo", "-e", "both", name)
    site.out("qmove", "short", name)
    assert site.out("qselect", "-q", "short", "-l", "ncpus.gt.2,walltime.le.600", "-h", "u") == name
    assert site.out("qselect", "-l", "ncpus.gt.3") == ""
    assert " ".join(site.out("qstat", "-Q", "short").splitlines()[2].split()[:8]) == "short 0 1 yes yes 0 0 1"
    site.out("qrls", name)
    reach(site, name, "F")
    assert site.text_of("both") == "3\nshort"


def test_a_running_job_is_signalled_rerun_and_traced(site):
    script = f"#!/bin/sh\ntrap 'echo got it >\"$PBS_O_WORKDIR/told\"' USR1\necho run\n{WAIT}"
    name = qsub(site, "-o", "out", "-l", "select=1:ncpus=4:host=n1", script=script)
    eventually((site.work / "up").exists)
    assert job(site, name)["resources_used"]["mem"] != "0kb"
    blocked = qsub(site, "-l", "select=1:host=n1")
    assert job(site, blocked)["comment"].startswith("Not Running: Insufficient amount of resource: ncpus")
    assert refusal(site, "qrerun", blocked) == (168, f"qrerun: Request invalid for state of job {blocked}")
    row = site.out("pbsnodes", "-Sj", "n1").splitlines()[3].split()
    assert row == ["n1", "job-busy", "1", "1", "0", "7gb/7gb", "0/4", "0/0", "2/2", name.split(".")[0]]
    site.out("qsig", "-s", "USR1", name)
    assert site.text_of("told") == "got it"
    site.out("qrerun", name)
    (site.work / "go").touch()
    assert reach(site, name, "F")["run_count"] == 2
    assert site.text_of("out") == "run\nrun"
    trace = site.out("tracejob", name)
    events = ("Job Queued", "Job Run", "Exit_status=-11", "Exit_status=0")
    assert [trace.count(words) for words in events] == [1, 2, 1, 1]


def test_pbsdsh_and_pbs_tmrsh_reach_the_jobs_nodes(site):
    script = """
        pbsdsh -- sh -c 'echo $PBS_VNODENUM $PBS_NODENUM $NCPUS' | sort
        pbsdsh -n 2 -- sh -c 'echo line $PBS_VNODENUM'
        echo input | pbs_tmrsh "$(tail -n 1 "$PBS_NODEFILE")" 'cat; echo $PBS_NODENUM; exit 5'; echo $?
        pbs_tmrsh nowhere true; true"""
    lines = output_of(site, "-l", "select=1:ncpus=2:mpiprocs=2+1:ncpus=3,place=scatter", script=script)
    unknown = 'pbs_tmrsh: host "nowhere" is not a node in job'
    assert lines == ["0 0 2", "1 0 2", "2 1 3", "line 2", "input", "1", "5", unknown]


def test_an_interactive_job_has_a_terminal_and_ends_with_its_shell(site):
    near, far = pty.openpty()
    with site.start("qsub", "-I", "-l", "select=2,place=scatter", stdin=far) as session:
        name = session.stdout.readline().split()[4]
        assert session.stdout.readline() == f"qsub: job {name} ready\n"
        seen = '$(test -t 0 && echo tty) $PBS_ENVIRONMENT $(wc -l <"$PBS_NODEFILE") $(pbsdsh echo | wc -l)'
        script = site.script("look", f'echo {seen} >"$PBS_O_WORKDIR/seen"')

        def has_looked():
            # qsub makes the terminal raw only after it has said that the job is ready.
            os.write(near, f"{script}; exit\n".encode())
            return session.poll() is not None

        eventually(has_looked, "the shell has exited")
        assert session.stdout.read().endswith(f"qsub: job {name} completed\n")
    os.close(near)
    os.close(far)
    assert site.text_of("seen") == "tty PBS_INTERACTIVE 2 2"
    assert reach(site, name, "F")["Exit_status"] == 0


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
        return dict(line.split(" = ") for line in site.out("pbs_rstat", "-f", reservation).splitlines()[1:])

    first, second = facts("--job", running), facts("-W", f"qmove={waiting}")
    assert (first["resv_nodes"], first["reserve_start"]) == ("(n2:ncpus=4)", job(site, running)["stime"])
    assert (second["reserve_start"], second["reserve_duration"]) == (first["reserve_end"], "600")
    assert job(site, waiting)["queue"] == second["queue"]
    assert refusal(site, "pbs_rsub", "--job", waiting)[0] == 168


def test_a_standing_reservation_begins_on_its_day(site):
    rule = "FREQ=WEEKLY;BYDAY=MO;COUNT=2"
    times = ("-R", "209001010900", "-D", "1:00:00", "-r", rule)
    reservation = site.out("pbs_rsub", *times, "-l", "select=5:ncpus=1").split()[0]
    facts = dict(line.split(" = ") for line in site.out("pbs_rstat", "-f", reservation).splitlines()[1:])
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
