"""PBS's commands, beyond what tests/pbs-cases covers on one node."""

import os
import pty
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from pbs_site import FOUR_NODES, SITE, WAIT, clear, job, output_of, qsub, reach, refusal

from conftest import ROOT, eventually


@pytest.fixture(scope="module")
def shared(make_module_cluster):
    return make_module_cluster(*FOUR_NODES, config=SITE)


@pytest.fixture
def site(shared, request):
    yield shared.in_new_directory(request.node.name)
    clear(shared)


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
    done = site.run("qsub", "-h", "-m", "n", "-c", "w", "-l", "nice=10", input="true")
    warnings = [f"qsub: warning: {option} has no effect in Gangway" for option in ("-c", "-l nice")]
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


def test_output_appears_when_the_job_ends_unless_it_is_kept(site):
    (site.work / "real").touch()
    (site.work / "link").symlink_to("real")
    script = f"trap '' TERM; echo out; echo err >&2; {WAIT}"
    name = qsub(site, "-o", "link", "-e", "err", script=script)
    kept = qsub(site, "-k", "od", "-o", "live", "-e", "late", script=script)
    assert site.text_of("live") == "out"
    eventually(lambda: site.run("gangway", "logs", "-e", name.split(".")[0]).stdout == "err\n", "the spool is read")
    assert [path.name for path in site.work.glob("[el][ra]*")] == []
    site.out("qdel", "-W", "force", name, kept)
    assert [reach(site, one, "F")["Exit_status"] for one in (name, kept)] == [265, 265]
    assert [(site.work / file).read_text() for file in ("real", "err", "late")] == ["out\n", "err\n", "err\n"]
    assert sorted(path.name for path in site.work.iterdir()) == ["err", "late", "link", "live", "real", "up"]


RUNS = 'echo run; echo >>"$PBS_O_WORKDIR/runs"; while [ ! -e "$PBS_O_WORKDIR/go" ]; do sleep 0.05; done'


def await_runs(site, count):
    eventually(lambda: site.text_of("runs") == "\n" * (count - 1), f"{count} runs have begun")


@pytest.mark.parametrize("daemon", ["agent-n1", "keeper-n1"])
def test_the_output_of_every_run_arrives(cluster, daemon):
    name = qsub(cluster, "-j", "oe", "-o", "out", script=RUNS)
    await_runs(cluster, 1)
    cluster.kill(daemon)
    runs = 1 if daemon == "agent-n1" else 2
    await_runs(cluster, runs)
    (cluster.work / "go").touch()
    cluster.up()
    assert "Undelivered_Output" not in reach(cluster, name, "F")
    assert (cluster.work / "out").read_text() == "run\n" * runs
    assert sorted(path.name for path in cluster.work.iterdir()) == ["go", "out", "runs"]


def test_output_that_a_failed_node_left_is_named(cluster):
    name = qsub(cluster, "-r", "n", "-j", "oe", script=RUNS)
    await_runs(cluster, 1)
    assert "Undelivered_Output" not in job(cluster, name)
    cluster.kill("keeper-n1")
    assert Path(reach(cluster, name, "F")["Undelivered_Output"]).read_text() == "run\n"
    assert cluster.out("gangway", "logs", name.split(".")[0]) == "run"


def test_output_does_not_replace_a_write_protected_file(site, other_user):
    site.out("sh", "-c", "echo precious >out; chmod 444 out", user=other_user)
    name = qsub(site, "-j", "oe", "-o", "out", "-S", "/bin/sh", "-d", site.work, script="echo new", user=other_user)
    assert Path(reach(site, name, "F")["Undelivered_Output"]).read_text() == "new\n"
    assert site.text_of("out") == "precious"


def test_qstat_lists_the_jobs_of_a_silent_node(cluster):
    names = [qsub(cluster, script=RUNS) for _ in range(2)]
    await_runs(cluster, 2)
    keeper = cluster.pid("keeper-n1")
    os.kill(keeper, signal.SIGSTOP)
    try:
        for words in (["-a"], ["-a", *names]):
            assert [row.split()[-2] for row in cluster.out("qstat", *words).splitlines()[-2:]] == ["R", "R"]
    finally:
        os.kill(keeper, signal.SIGCONT)


def test_a_site_may_have_all_output_written_in_place(make_cluster):
    site = make_cluster("--nodes", 1, config="spool_pbs_output: false")
    qsub(site, "-o", "out", script=f"echo early; {WAIT}")
    assert site.text_of("out") == "early"


BUSY = "sh -c 'while :; do :; done'"


@pytest.mark.parametrize(
    ("resources", "script", "status", "words"),
    [
        ("cput=1", f"{BUSY} & {BUSY}", -28, r"cput \d+ exceeded limit 1"),
        ("select=2,place=scatter,cput=1", f"pbsdsh -n 1 -- {BUSY}", -28, r"cput \d+ exceeded limit 1"),
        ("vmem=100mb", "python3 -c 'import mmap, time; m = mmap.mmap(-1, 2**28); time.sleep(99)'", -26,
         r"vmem \d+kb exceeded limit 102400kb"),
    ],
)  # fmt: skip
def test_a_job_past_its_cput_or_vmem_is_stopped_and_told_so(site, resources, script, status, words):
    name = qsub(site, "-l", resources, "-e", "err", script=script)
    assert reach(site, name, "F")["Exit_status"] == status
    assert len(re.findall(f"^=>> PBS: job killed: {words}$", site.text_of("err"), re.MULTILINE)) == 1


def test_a_running_job_shows_its_session_and_can_be_given_a_cput(site):
    name = qsub(site, "-l", "select=1:vmem=10gb", script=f'cut -d " " -f 6 /proc/$$/stat >"$PBS_O_WORKDIR/sid"; {BUSY}')
    session = site.text_of("sid")
    assert job(site, name)["session_id"] == int(session)
    assert site.out("qstat", "-aw", name).splitlines()[-1].split()[4] == session
    site.out("qalter", "-l", "cput=1", name)
    ended = reach(site, name, "F")
    assert (ended["Exit_status"], ended["session_id"]) == (-28, int(session))
    assert 0 < int(ended["resources_used"]["vmem"].removesuffix("kb")) < 10 * 2**20


def test_only_an_operator_gives_a_soft_walltime_and_it_stops_nothing(site, other_user):
    assert refusal(site, "qsub", "-l", "soft_walltime=1", input="true", user=other_user)[0] == 159
    assert output_of(site, "-l", "soft_walltime=1", script="sleep 2; echo done") == ["done"]


def test_of_runone_jobs_one_runs_and_the_rest_are_held_then_deleted(site):
    first = qsub(site, "-a", "209001010000")
    second = qsub(site, "-W", f"depend=runone:{first}", script=WAIT)
    reach(site, second, "R")
    assert (job(site, first)["job_state"], job(site, first)["depend"]) == ("H", f"runone:{second}@gangway")
    (site.work / "go").touch()
    assert "Exit_status" not in reach(site, first, "F")
    assert site.run("qsub", "-W", f"depend=runone:{first}", input="true").returncode != 0


def test_qdel_x_takes_jobs_out_of_qstats_history_but_not_out_of_the_accounts(make_cluster, other_user):
    site = make_cluster("--nodes", 1, config="keep_ended: 0s")
    old, array, kept = (qsub(site, "-W", "block=true", *options) for options in ([], ["-J", "1-3"], []))
    site.kill("controller")
    site.up()
    recent, held = qsub(site, "-W", "block=true"), qsub(site, "-h")
    assert refusal(site, "qdel", "-x", old, user=other_user) == (159, f"qdel: Unauthorized Request {old}")
    site.out("qdel", "-x", old, array, recent, held)
    assert site.out("qselect", "-x") == kept
    assert refusal(site, "qstat", "-x", old) == (153, f"qstat: Unknown Job Id {old}")
    assert site.state(old.split(".")[0]) == "COMPLETED"


def test_pbs_default_must_name_this_server(site):
    assert site.run("qstat", env={"PBS_DEFAULT": "gangway.example.org"}).returncode == 0
    elsewhere = {"PBS_DEFAULT": "other"}
    assert refusal(site, "qsub", input="true", env=elsewhere) == (1, "qsub: cannot connect to server other")
    assert site.out("qselect") == ""


def test_a_job_waits_for_a_placement_set_that_could_hold_it(make_cluster):
    sets = 'placement_sets: [{name: a, nodes: "n[1-2]"}, {name: b, nodes: "n[3-4]"}]\nwhen_sets_are_full: wait'
    site = make_cluster(*FOUR_NODES, config=sets)
    blockers = [qsub(site, "-l", f"select=1:ncpus=4:host={node}", script=WAIT) for node in ("n1", "n3")]
    name = qsub(site, "-l", "select=2:ncpus=4")
    assert "one placement set" in job(site, name)["comment"]
    site.out("qdel", blockers[1])
    assert reach(site, name, "F")["exec_host"] == "n3/0*4+n4/0*4"
    assert reach(site, qsub(site, "-l", "select=3:ncpus=4"), "F")["exec_host"] == "n2/0*4+n3/0*4+n4/0*4"
