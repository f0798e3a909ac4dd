"""How a node runs a batch job: as whom, in what environment, with which files, and how it ends."""

import os
import pwd
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from conftest import eventually, is_alive

SIZE = ("--nodes", 1, "--cpus", 8, "--mem", 16000)
CONFIG = "kill_grace: 1s\n"
WAIT_FOR_GO = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture(scope="module")
def module_cluster(make_module_cluster):
    return make_module_cluster(*SIZE, config=CONFIG)


@pytest.fixture
def node(module_cluster, request):
    """The file's shared cluster, with an empty working directory."""
    return module_cluster.in_new_directory(request.node.name)


def run_job(cluster, *arguments, **options):
    """Returns what the job printed."""
    job = cluster.sbatch("-o", "out", *arguments, **options)
    state = cluster.finish(job)
    printed = (cluster.work / "out").read_text(errors="surrogateescape")
    assert state == "COMPLETED", printed
    return printed


def environment_of(cluster, *arguments, **options):
    listing = run_job(cluster, *arguments, "--wrap", "env -0", **options)
    return dict(entry.split("=", 1) for entry in listing.split("\0") if entry)


def field(cluster, job, name):
    return cluster.out("sacct", "-nPX", "-j", job, "-o", name)


def process_state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def test_a_job_runs_as_its_submitter_with_none_of_roots_groups(node, other_user):
    account = pwd.getpwnam(other_user)
    printed = run_job(node, "--wrap", "grep -E '^(Uid|Gid|Groups|CapEff):' /proc/self/status", user=other_user)
    status = {name: values.split() for name, values in (line.split(":") for line in printed.splitlines())}
    assert status["Uid"] == [str(account.pw_uid)] * 4
    assert status["Gid"] == [str(account.pw_gid)] * 4
    assert set(map(int, status["Groups"])) == set(os.getgrouplist(other_user, account.pw_gid))
    assert int(status["CapEff"][0], 16) == 0
    assert (node.work / "out").owner() == other_user


def test_missing_output_directories_are_made_as_the_user(node, other_user):
    job = node.sbatch("-o", "logs/%j/out", "-e", "errors/%u", "--wrap", "echo hi", user=other_user)
    assert node.finish(job) == "COMPLETED"
    assert (node.work / f"logs/{job}/out").read_text() == "hi\n"
    made = ("logs", f"logs/{job}", "errors", f"errors/{other_user}")
    assert {(node.work / path).owner() for path in made} == {other_user}


def test_output_is_opened_with_the_users_rights(node, other_user):
    kept = node.work / "roots"
    kept.write_text("kept\n")
    kept.chmod(0o644)
    job = node.sbatch("-o", kept, "--wrap", "touch ran", user=other_user)
    assert node.finish(job) == "FAILED"
    assert field(node, job, "SystemComment") == f"cannot open {kept} for output: Permission denied"
    assert kept.read_text() == "kept\n"
    assert not (node.work / "ran").exists()


def test_only_its_owner_can_read_a_running_script(node, other_user):
    job = node.sbatch("--wrap", f"echo $0 >path; {WAIT_FOR_GO}")
    script = node.text_of("path")
    assert Path(script).exists()
    assert "Permission denied" in node.run("cat", script, user=other_user).stderr
    (node.work / "go").touch()
    assert node.finish(job) == "COMPLETED"
    eventually(lambda: not Path(script).exists(), "the script is removed")


def test_an_ordinary_users_cluster_runs_their_jobs_and_no_one_elses(make_cluster, other_user):
    cluster = make_cluster(*SIZE, user=other_user)
    assert run_job(cluster, "--wrap", "id -un") == f"{other_user}\n"
    done = cluster.run("sbatch", "--wait", "--wrap", "touch ran", user="root")
    assert done.returncode != 0
    assert not (cluster.work / "ran").exists()


@pytest.mark.parametrize(
    ("options", "first_line", "cause"),
    [
        (["-o", "file/out"], "#!/bin/sh", "cannot open {}/file/out for output: Not a directory"),
        (["-e", "."], "#!/bin/sh", "cannot open {}/. for error output: Is a directory"),
        (["-i", "missing"], "#!/bin/sh", "cannot open {}/missing for input: No such file or directory"),
        (["-D", "file/sub", "-o", "o"], "#!/bin/sh", "cannot open {}/file/sub/o for output: Not a directory"),
        ([], "#!/no/such -e", "execve(): bad interpreter(/no/such): No such file or directory"),
        ([], "#!/etc/passwd", "execve(): bad interpreter(/etc/passwd): Permission denied"),
    ],
    ids=["output", "error", "input", "directory", "no-interpreter", "interpreter-not-executable"],
)
def test_a_job_that_cannot_start_fails_with_the_cause(node, options, first_line, cause):
    (node.work / "file").touch()
    job = node.sbatch(*options, input=f"{first_line}\ntouch {node.work}/ran\n")
    assert node.finish(job) == "FAILED"
    assert field(node, job, "SystemComment") == cause.format(node.work)
    exits = {"#!/bin/sh": "0:53", "#!/no/such -e": "2:0", "#!/etc/passwd": "13:0"}
    assert field(node, job, "ExitCode") == exits[first_line]
    assert cause.format(node.work) in node.out("scontrol", "show", "job", job)
    assert not (node.work / "ran").exists()
    assert run_job(node, "--wrap", "echo next") == "next\n"


def test_a_job_whose_directory_is_missing_runs_in_tmp_and_says_so(node):
    job = node.sbatch("-D", "gone", "-o", node.work / "out", "--wrap", "pwd")
    assert node.finish(job) == "COMPLETED"
    assert (node.work / "out").read_text().splitlines() == [
        f"slurmstepd: error: couldn't chdir to `{node.work}/gone': No such file or directory: going to /tmp instead",
        "/tmp",
    ]


def test_output_that_blocks_holds_up_only_its_own_job(node):
    os.mkfifo(node.work / "unread")
    stuck = node.sbatch("-o", "unread", "--wrap", "true")
    node.reach(stuck, "RUNNING")
    assert run_job(node, "--wrap", "echo next") == "next\n"
    node.out("scancel", stuck)
    assert node.finish(stuck).startswith("CANCELLED")


def test_file_name_patterns(node):
    job = node.sbatch("-J", "name", "-a", "13", "-o", "%x-%A-%4a-%b-%6j-%J-%N-%n-%s-%t-%%-%z", "--wrap", "true")
    literal = node.sbatch("-o", r"as\%j-typed", "--wrap", "true")
    assert node.finish(job) == node.finish(literal) == "COMPLETED"
    assert {path.name for path in node.work.iterdir()} == {
        f"name-{job}-0013-3-{int(job):06}-{job}-n1-0-batch-0-%-%z",
        "as%j-typed",
    }


def test_output_is_emptied_unless_appending(node):
    (node.work / "out").write_text("old\n")
    assert run_job(node, "--open-mode=append", "--wrap", "echo a; echo b >&2") == "old\na\nb\n"
    assert run_job(node, "--wrap", "echo c") == "c\n"


def test_variables_arrive_byte_for_byte(node):
    odd = {"LINES_IN_IT": "a\nb=c", "NOT_UTF8": "caf\udce9", "EMPTY": "", "LONG": "x" * 100_000}
    assert environment_of(node, env=odd).items() >= odd.items()


def test_an_outer_jobs_variables_do_not_pass_for_the_inner_ones(node):
    inner = "sbatch --wait --mem=100 -o inner --wrap='env; srun true'"
    run_job(node, "-n2", "-c2", "-a7", "--mem-per-cpu=100", "--wrap", f"srun -n1 {inner}")
    names = {line.split("=")[0] for line in (node.work / "inner").read_text().splitlines()}
    assert "SLURM_MEM_PER_NODE" in names
    stale = ("MEM_PER_CPU", "NTASKS", "CPUS_PER_TASK", "ARRAY_TASK_ID", "STEP_ID")
    assert not names & {f"SLURM_{name}" for name in stale}


def test_export_none_gives_the_login_environment_and_the_clusters_commands(node):
    account = pwd.getpwuid(os.getuid())
    seen = environment_of(node, "--export=NONE", env={"PRIVATE": "1", "HOME": "/elsewhere"})
    assert "PRIVATE" not in seen
    assert (seen["HOME"], seen["USER"]) == (account.pw_dir, account.pw_name)
    assert seen["GANGWAY_SOCKET"] == node.env["GANGWAY_SOCKET"]
    if Path(account.pw_shell).name in ("nologin", "false"):
        pytest.skip(f"{account.pw_name} has no login shell whose PATH could be compared")
    login = subprocess.run(
        [f"-{Path(account.pw_shell).name}", "-c", "printenv PATH"],
        executable=account.pw_shell,
        env={"HOME": account.pw_dir, "PATH": "/usr/local/bin:/usr/bin:/bin"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    assert set(seen["PATH"].split(":")) >= set(login.stdout.splitlines()[-1].split(":"))
    assert seen["PATH"].startswith(f"{node.programs.resolve()}:")


def test_a_login_environment_needs_no_home_or_shell(node, other_user):
    seen = environment_of(node, "--export=HOME=/mine", user=other_user)
    assert (seen["HOME"], seen["LOGNAME"]) == ("/mine", other_user)


def test_tmpdir_is_made_or_replaced(node):
    wanted = node.work / "scratch/job"
    assert run_job(node, "--wrap", "cd $TMPDIR; pwd", env={"TMPDIR": str(wanted)}) == f"{wanted}\n"
    printed = run_job(node, "--wrap", "echo $TMPDIR", env={"TMPDIR": "/etc/passwd"})
    assert "Unable to create TMPDIR [/etc/passwd]: Not a directory" in printed
    assert printed.endswith("\n/tmp\n")


def test_umask_and_soft_limits_are_the_submitters(node):
    def lower_limits():
        for limit, value in ((resource.RLIMIT_NOFILE, 123), (resource.RLIMIT_CPU, 456)):
            resource.setrlimit(limit, (value, resource.getrlimit(limit)[1]))

    def seen(*options):
        show = "umask; ulimit -Sn; ulimit -St"
        return run_job(node, *options, "--wrap", show, umask=0o027, preexec_fn=lower_limits).split()

    assert seen() == ["0027", "123", "456"]
    assert (node.work / "out").stat().st_mode & 0o777 == 0o640
    _, files, seconds = seen("--propagate=CPU")
    assert (files, seconds) == (str(resource.getrlimit(resource.RLIMIT_NOFILE)[0]), "456")


def test_a_job_starts_with_three_descriptors_and_no_signal_blocked_or_ignored(node):
    printed = run_job(node, "--wrap", "grep -E '^Sig(Blk|Ign)' /proc/self/status | cut -f2; ls /proc/self/fd")
    blocked, ignored, *descriptors = printed.split()
    assert int(blocked, 16) == int(ignored, 16) == 0
    # The fourth is the one through which ls reads the folder.
    assert descriptors == ["0", "1", "2", "3"]


def test_usage_counts_the_scripts_children(node):
    hog = "head -c 50000000 /dev/zero | tail | wc -c"
    job = node.sbatch("--wrap", f"{hog}; seq 10000000 | cksum; times >times")
    assert node.finish(job) == "COMPLETED"
    by_the_shell = sum(map(float, re.findall(r"0m([\d.]+)s", node.text_of("times"))))
    memory, time = node.out("sacct", "-nP", "-j", f"{job}.batch", "-o", "MaxRSS,TotalCPU", "--units=M").split("|")
    assert 45 < float(memory.removesuffix("M")) < 120
    # The shell cuts each of its four figures down to hundredths.
    assert float(time.removeprefix("00:")) == pytest.approx(by_the_shell + 0.02, abs=0.04)
    assert by_the_shell > 0


def test_the_warning_comes_first_then_sigterm_then_sigkill(node):
    script = node.script(
        "job", "trap 'echo warned' USR1", "trap 'echo told' TERM", "touch up", "while :; do sleep 9 & wait; done"
    )
    job = node.sbatch("-o", "out", "-t", 10, "--signal=B:USR1@120", script)
    eventually((node.work / "up").exists, "the job runs")
    node.out("scontrol", "update", f"job={job}", "TimeLimit=2")
    assert node.text_of("out") == "warned"
    node.out("gangway", "cancel", job)
    assert node.finish(job).startswith("CANCELLED")
    assert re.fullmatch(
        rf"warned\nslurmstepd: error: \*\*\* JOB {job} ON n1 CANCELLED AT [-\d]{{10}}T[:\d]{{8}} \*\*\*\ntold\n",
        (node.work / "out").read_text(),
    )
    assert node.out("sacct", "-nP", "-j", f"{job}.batch", "-o", "ExitCode") == "0:9"


def test_the_time_limit_holds_while_the_controller_and_the_agent_are_away(make_cluster):
    cluster = make_cluster(*SIZE, config=CONFIG)
    script = cluster.script("job", "trap '' TERM", "echo $$ >pid", "sleep 60")
    job = cluster.out("gangway", "submit", "--time", "2s", "--output", "out", script).split()[-1]
    pid = int(cluster.text_of("pid"))
    cluster.kill("controller")
    cluster.kill("agent-n1")
    eventually(lambda: not is_alive(pid), "the job is killed")
    assert "DUE TO TIME LIMIT ***" in (cluster.work / "out").read_text()
    cluster.up()
    assert cluster.finish(job) == "TIMEOUT"


def test_a_program_may_use_the_grace_period_after_its_shell_has_died(cluster):
    saver = cluster.script("saver", "trap 'sleep 0.3; touch saved; exit' TERM", "touch up", "sleep 60 & wait")
    job = cluster.sbatch("--wrap", f"{saver}; true")
    eventually((cluster.work / "up").exists, "the job runs")
    cluster.out("scancel", job)
    assert cluster.finish(job, seconds=20).startswith("CANCELLED")
    assert (cluster.work / "saved").exists()


@pytest.mark.parametrize(("option", "reached"), [("--batch", {"script"}), ("--full", {"script", "child"})])
def test_a_signal_reaches_the_script_or_all_its_processes(node, option, reached):
    # A trap runs before the next command, so `go` ends each only after any signal that came before it.
    node.script("child", "trap 'touch got.child' USR1", "touch up", f"{WAIT_FOR_GO} 2>/dev/null")
    job = node.sbatch(node.script("job", "trap 'touch got.script' USR1", "./child &", "wait", "wait"))
    eventually((node.work / "up").exists, "the job runs")
    node.out("scancel", option, "--signal=USR1", job)
    eventually((node.work / "got.script").exists, "the script has the signal")
    (node.work / "go").touch()
    assert node.finish(job) == "COMPLETED"
    assert {path.suffix[1:] for path in node.work.glob("got.*")} == reached


def test_suspension_stops_every_process_until_resumed(node):
    job = node.sbatch("--wrap", "setsid sleep 60 & echo $$ $! >pids; exec sleep 60")
    pids = node.text_of("pids").split()
    node.out("scontrol", "suspend", job)
    eventually(lambda: {process_state(pid) for pid in pids} == {"T"}, "all have stopped")
    node.out("scontrol", "resume", job)
    eventually(lambda: {process_state(pid) for pid in pids} == {"S"}, "all go on")
    node.out("scontrol", "suspend", job)
    node.out("scancel", job)
    assert node.finish(job).startswith("CANCELLED")
    assert node.out("sacct", "-nP", "-j", f"{job}.batch", "-o", "ExitCode") == "0:15"
    assert not any(map(is_alive, pids))


def test_a_program_that_catches_sigtstp_gets_it_before_it_is_stopped(node):
    job = node.sbatch("--wrap", "trap 'echo yes >prepared' TSTP; echo $$ >pid; while :; do sleep 9 & wait; done")
    pid = node.text_of("pid")
    node.out("scontrol", "suspend", job)
    eventually(lambda: process_state(pid) == "T", "it has stopped")
    assert node.text_of("prepared") == "yes"
    node.out("scancel", job)
    node.finish(job)


def test_nothing_of_a_job_survives_it_and_its_neighbour_is_spared(node):
    neighbour = node.sbatch("--wrap", f"(setsid sleep 60 & echo $! >spared); {WAIT_FOR_GO}")
    spared = node.text_of("spared")
    script = node.script(
        "job",
        "sleep 60 & echo $!",
        "(trap '' TERM HUP; nohup sleep 60 >/dev/null 2>&1 & echo $!)",
        "env -i /usr/bin/setsid /bin/sh -c '/bin/sleep 60 & echo $!'",
    )
    left = run_job(node, script).split()
    assert len(left) == 3
    assert not any(map(is_alive, left))
    assert is_alive(spared)
    (node.work / "go").touch()
    assert node.finish(neighbour) == "COMPLETED"
    assert not is_alive(spared)


def test_an_exit_while_the_agent_is_dead_is_kept_even_by_the_next_keeper(cluster):
    job = cluster.sbatch("--wrap", f"echo $$ >>pid; {WAIT_FOR_GO}; exit 7")
    pid = cluster.text_of("pid")
    cluster.kill("agent-n1")
    assert is_alive(pid)
    (cluster.work / "go").touch()
    eventually(lambda: not Path(f"/proc/{pid}").exists(), "the keeper has reaped the job")
    cluster.kill("keeper-n1", signal.SIGTERM)
    cluster.up()
    assert cluster.finish(job) == "FAILED"
    assert field(cluster, job, "ExitCode") == "7:0"
    assert cluster.text_of("pid") == pid


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_a_lost_keepers_jobs_are_killed_before_they_run_again(cluster, how):
    again = cluster.script(
        "again",
        'if [ -z "$SLURM_RESTART_COUNT" ]; then setsid sleep 60 & echo $! >first; wait; fi',
        "! grep -qs '(sleep) [RS]' /proc/$(cat first)/stat",
    )
    requeued = cluster.sbatch(again)
    failed = cluster.sbatch("--no-requeue", "--wrap", "echo $$ >once; exec sleep 60")
    pids = [cluster.text_of("first"), cluster.text_of("once")]
    cluster.kill("keeper-n1", how)
    assert cluster.finish(requeued) == "COMPLETED"
    assert cluster.finish(failed) == "NODE_FAIL"
    assert cluster.out("sacct", "-nPXD", "-j", requeued, "-o", "State").split() == ["NODE_FAIL", "COMPLETED"]
    assert not any(map(is_alive, pids))


def test_the_keeper_never_wakes_while_a_job_just_runs(cluster):
    def wakings():
        status = Path(f"/proc/{cluster.pid('keeper-n1')}/status").read_text()
        return re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.MULTILINE)[1]

    def stays_asleep():
        before = wakings()
        cluster.out("sleep", 1.2)
        return wakings() == before

    cluster.sbatch("-t", 60, "--wrap", "echo up >up; srun sleep 60")
    cluster.text_of("up")
    eventually(stays_asleep, "the keeper stays asleep", seconds=10)
