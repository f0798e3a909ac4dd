"""gangway map, gangway tasks and gangway retry."""

import csv
import json
import os
import pty
import random
import re
import shlex
import signal
import subprocess

import pytest

from conftest import eventually, is_alive
from network import ALICE, new_network

AWKWARD = ["a b", "it's", 'say "x"', "$(touch hit)", "`touch hit`", "; touch hit", "*", "\\", "$HOME", "{}", "-n", "é"]
# Tasks after the fourth wait until the file `go` exists.
GATED = "[ {} -le 4 ] || { echo $$ >pid{}; until [ -e go ]; do sleep 0.05; done; }; echo {}"


def with_records(cluster):
    cluster.env["GANGWAY_MAP_DIR"] = str(cluster.work / "records")
    return cluster


@pytest.fixture(scope="module")
def shared(make_module_cluster):
    return make_module_cluster("--nodes", 2, "--cpus", 2, "--mem", 2000, "--gpus", 2, config="kill_grace: 20s")


@pytest.fixture
def site(shared, request):
    yield with_records(shared.in_new_directory(request.node.name))
    for job in jobs(shared):
        shared.run("gangway", "cancel", job["id"])
    eventually(lambda: not jobs(shared), "the queue is empty")


def jobs(site, *options):
    return json.loads(site.out("gangway", "jobs", "--json", *options))["jobs"]


def last_job(site):
    return max(jobs(site, "--all"), key=lambda job: int(job["id"].partition("_")[0]))["id"]


def run_map(site, *words, **options):
    return site.run("gangway", "map", *words, **options)


def lines(site, *words, **options):
    return site.out("gangway", "map", *words, **options).splitlines()


def tasks(site, job, *options):
    return json.loads(site.out("gangway", "tasks", "--json", job, *options))["tasks"]


def numbers_in(text):
    return sorted(map(int, text.split()))


def start_gated(site, *options):
    """Returns when tasks 1 to 4 of 12 are in the record, and four others wait."""
    process = site.start("gangway", "map", "-j4", *options, GATED, ":::", *range(1, 13))
    eventually(lambda: len(list(site.work.glob("pid*"))) == 4, "four tasks wait")
    waiting = [int(site.text_of(path.name)) for path in site.work.glob("pid*")]
    job = last_job(site)
    eventually(lambda: sum(task["state"] == "completed" for task in tasks(site, job)) == 4, "four are recorded")
    return process, job, waiting


# The right sides are what GNU Parallel 20221122 runs.
@pytest.mark.parametrize(
    ("words", "commands"),
    [
        ("echo {.} {/} {//} {/.} {#} ::: a/b.c.d a.b/c", ["echo a/b.c b.c.d a b.c 1", "echo a.b/c c a.b c 2"]),
        ("echo {//} ::: /a a/ / a//b x", ["echo /", "echo .", "echo /", "echo a", "echo ."]),
        ("echo ::: a b ::: 1 2", ["echo a 1", "echo a 2", "echo b 1", "echo b 2"]),
        ("echo {2}-{1/.} x{3}y{-1} ::: d/a.c ::: 1", ["echo 1-a xy1"]),
        ("--link echo ::: a b c ::: 1 2", ["echo a 1", "echo b 2", "echo c 1"]),
        ("echo ::: a b c :::+ 1 2", ["echo a 1", "echo b 2"]),
        ("-n2 echo {#} {} ::: a b c", ["echo 1 a b", "echo 2 c"]),
        ("-N0 echo x ::: a b", ["echo x", "echo x"]),
        ("-I @ echo @.txt ::: a", ["echo a.txt"]),
        ("--colsep , echo {2} {1} ::: a,b", ["echo b a"]),
        ("--header : echo {x} {y/} ::: x 1 2 ::: y a/b", ["echo 1 b", "echo 2 b"]),
        ("echo {} > {.}.out ::: a.in", ["echo a.in > a.out"]),
        ("echo :::", []),
    ],
)
def test_placeholders_and_sources(site, words, commands):
    assert lines(site, "--dry-run", *words.split()) == commands


@pytest.mark.parametrize(
    "command",
    [
        ["printf", r"%s\n"],
        [r"printf '%s\n' {}"],
        [r"""printf '%s\n' "{}" | cat"""],
        [r"printf '%s\n' '{}'"],
        ["sh", "-ec", r"""printf '%s\n' "$(printf %s {})" # it's {}"""],
        ["bash", "+e", "-c", r"printf '%s\n' {}"],
        ["bash", "-c", r"""x=$'\'{}\n'; printf %s "${x#?}" """],
        ["flock", "-w", "60", "lock", "-c", r"printf '%s\n' {}"],
        ["env", "bash", "-o", "pipefail", "-c", "cat <<END\n{}\nEND"],
    ],
)
def test_an_input_is_never_shell_text(site, command):
    generator = random.Random(1)
    noise = ["x" + "".join(generator.choices("'\"\\$`(){};&|<> \t#*!a", k=8)) for _ in range(30)]
    assert lines(site, "-k", *command, input="\n".join(AWKWARD + noise)) == AWKWARD + noise
    assert not (site.work / "hit").exists()


def test_arithmetic_takes_only_numbers(site):
    done = run_map(site, "-k", "bash", "-c", "echo $(( ({} + 1) * 2 ))", ":::", "3", "a[$(touch hit)]")
    assert (done.returncode, done.stdout) == (1, "8\n")
    assert "is not a whole number" in done.stderr
    assert not (site.work / "hit").exists()


@pytest.mark.parametrize(
    "script",
    [
        "[[ {} -gt 0 ]] && echo 2",
        "echo $[{}+1]",
        "n={}; echo $((n + 1))",
        "let n={}+1; echo $n",
        "a=(1 2); echo ${a[{}]}",
        "s=12; echo ${s:{}}",
    ],
)
def test_bash_does_not_run_a_subscript(site, script):
    done = run_map(site, "bash", "-c", script, ":::", "1", "a[$(touch hit)]")
    assert (done.returncode, done.stdout, "the command calculates" in done.stderr) == (1, "2\n", True)
    assert not (site.work / "hit").exists()


def test_a_subscript_is_data_where_nothing_calculates(site):
    word = "a[$(touch hit)]"
    assert lines(site, "bash", "-c", '[[ -n {} ]] && echo "${unset:-{}}"', ":::", word) == [word]


@pytest.mark.parametrize("command", [["true;sh -c 'echo {}' | cat"], ["./tcsh", "-c", "echo {}"]])
def test_an_input_is_not_text_for_a_second_shell(site, command):
    (site.work / "tcsh").symlink_to("/bin/sh")
    done = run_map(site, *command, ":::", "dir/a.txt", "$(touch hit)")
    assert (done.returncode, done.stdout, "as an argument" in done.stderr) == (1, "dir/a.txt\n", True)
    assert not (site.work / "hit").exists()
    assert lines(site, """sh -c 'echo "$1"' sh {} | cat""", ":::", "$(touch hit)") == ["$(touch hit)"]


@pytest.mark.parametrize("wrap", [["--wrap", "echo {}"], ["--wrap=echo {}"]])
def test_an_input_is_data_in_a_wrapped_job(site, wrap):
    job = site.out("gangway", "map", "sbatch", "--parsable", "-o", "out", *wrap, ":::", "$(touch hit)")
    assert site.finish(job.partition(";")[0]) == "COMPLETED"
    assert site.text_of("out") == "$(touch hit)"


@pytest.mark.parametrize("ending", [[], ["{}"]])
def test_a_pattern_is_not_taken_for_an_order_to_empty_the_input(site, ending):
    (site.work / "a.fasta").write_text(">one\nACGT\n")
    words = ["grep", "-c", ">", *ending, ":::", "a.fasta"]
    done = run_map(site, *words)
    assert (done.returncode, "add -q" in done.stderr) == (255, True)
    assert lines(site, "-q", *words) == ["1"]


def test_what_a_dry_run_prints_does_the_same(site):
    script = site.out("gangway", "map", "--dry-run", r"""printf '%s\n' "<{}>" {}""", ":::", *AWKWARD)
    assert site.out("sh", "-c", script).splitlines() == [text for word in AWKWARD for text in (f"<{word}>", word)]


def test_functions_and_scripts_without_a_first_line_are_commands(site):
    assert site.out("bash", "-c", 'f() { echo "[$1]"; }; export -f f; gangway map f ::: "a b"') == "[a b]"
    (site.work / "plain").write_text('echo "got $1"\n')
    (site.work / "plain").chmod(0o755)
    assert lines(site, "./plain", ":::", "x") == ["got x"]
    assert lines(site, "sh", "-c", input="echo asked for\n") == ["asked for"]


@pytest.mark.parametrize(
    "saved",
    [
        b"a\nb c\n",
        b"\xef\xbb\xbfa\r\nb c\r\n",
        b"\xef\xbb\xbfa\n\xef\xbb\xbfb c\n",
        b"a\nb c",
        b"a\rb c\r",
        b"\na\r\n\r\n \nb c\n\n",
    ],
)
def test_files_as_people_save_them(site, saved):
    (site.work / "list").write_bytes(saved)
    assert lines(site, "--dry-run", "-a", "list", "echo", "{#}", "{}") == ["echo 1 a", "echo 2 'b c'"]


@pytest.mark.parametrize("separator", ",;\t", ids=["comma", "semicolon", "tab"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_table_as_a_spreadsheet_saves_it(site, separator, quoting):
    names = [f"a{separator} b", 'say "hi"', "two\n\nlines"]
    with (site.work / "table").open("w", newline="", encoding="utf-8-sig") as table:
        rows = [("size", "name"), *enumerate(names), ("", "")]
        csv.writer(table, delimiter=separator, quoting=quoting).writerows(rows)
    options = ["--csv", "--header", ":", "-a", "table"] + (["-C", separator] if separator != "," else [])
    done = run_map(site, "--dry-run", *options, "echo", "{size}", "{name}")
    assert shlex.split(done.stdout) == [word for row in enumerate(names) for word in ("echo", str(row[0]), row[1])]
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("option", "table", "status", "complaint"),
    [
        ("-C,", 'name,size\n"a,b",1\n', 0, "input:2: '\"a,b\",1' has quotes"),
        ("-C,", "name,size\na,1\nb\n", 0, "input:3: 'b' has 1 column, and the header has 2"),
        ("-C,", "name;size\na;1\n", 0, "{name} is passed on as it is, since the header's columns are 'name;size'"),
        ("--csv", "name;size\na;1\n", 0, "input:1: 'name;size' has 1 column; if another sign parts them"),
        ("--csv", 'name,size\n"a,1\nb,2\n', 255, "input:2: a quote is not closed"),
    ],
)
def test_a_table_that_may_be_misread_is_named(site, option, table, status, complaint):
    done = run_map(site, "--dry-run", option, "--header", ":", "echo", "${HOME}", "{name}", input=table)
    assert (done.returncode, complaint in done.stderr) == (status, True), done.stderr


def test_the_first_row_that_lacks_a_numbered_column_is_named(site):
    done = run_map(site, "--dry-run", "-C,", "echo", "{2}", input="a,1\nb;2\nc\n")
    assert (done.returncode, done.stdout) == (0, "echo 1\necho\necho\n")
    (warning,) = done.stderr.splitlines()
    assert "'b;2' has 1 column, so the command's column 2 is left empty" in warning


@pytest.mark.parametrize(
    ("saved", "complaint"),
    [
        ("a\nb\n".encode("utf-16"), "list:1: it is saved as UTF-16"),
        (b"a\nb\0c\0", "list:2: it has a zero byte"),
        (b"a\n" + b"x" * 200_000, "list:2: it is longer"),
    ],
    ids=["utf-16", "zeros", "long"],
)
def test_a_bad_file_runs_nothing(site, saved, complaint):
    (site.work / "list").write_bytes(saved)
    done = run_map(site, "touch", "::::", "list")
    assert (done.returncode, complaint in done.stderr) == (255, True), done.stderr
    assert not (site.work / "a").exists()
    assert not list((site.work / "records").iterdir())


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("-j many true ::: a", "--jobs: 'many' is not a count"),
        ("--halt now true ::: a", "--halt: 'now' is not a rule"),
        ("--mem lots true ::: a", "--mem"),
        ("--cpus 99 true ::: a", "99"),
        ("--resume true ::: a", "--joblog"),
        ("true :::: missing", "cannot read missing"),
        ("--chdir missing true ::: a", "cannot enter"),
        ("::: a", "there is no command"),
    ],
)
def test_mistakes_are_named(site, words, complaint):
    done = run_map(site, *words.split())
    assert (done.returncode, complaint in done.stderr) == (255, True), done.stderr


def test_blanks_at_line_ends_are_pointed_out(site):
    done = run_map(site, "--dry-run", "echo", input="a\n b \nc \n")
    assert done.stdout == "echo a\necho ' b '\necho 'c '\n"
    assert done.stderr.count("ends in a blank") == done.stderr.count("standard input:2") == 1
    done = run_map(site, "--dry-run", "--trim", "r", "echo", input=" b \n")
    assert (done.stdout, done.stderr) == ("echo ' b'\n", "")


def test_separators_columns_and_tags(site):
    assert site.out("gangway", "map", "-0k", "printf", "[%s]", input="a\nb\0c\r\0") == "[a\nb][c\n]"
    table = "name\tsize\r\nx y\t1\r\n"
    assert lines(site, "--header", ":", "-C", r"\t", "echo", "{size}:{name}", input=table) == ["1:x y"]
    assert lines(site, "-k", "--keep-empty", "echo", "<{}>", input="a\r\n\r\n") == ["<a>", "<>"]
    done = run_map(site, "-k", "--tag", "echo 1; echo 2; echo {} >&2", ":::", "a", "b")
    assert (done.stdout, done.stderr) == ("a\t1\na\t2\nb\t1\nb\t2\n", "a\ta\nb\tb\n")


def test_one_job_runs_every_task_once_on_all_nodes(site):
    before = len(jobs(site, "--all"))
    rows = lines(site, "-k", "echo {} $SLURMD_NODENAME {%}", input="".join(f"{n}\n" for n in range(1000)))
    assert [row.split()[0] for row in rows] == [str(n) for n in range(1000)]
    assert {row.split()[1] for row in rows} == {"n1", "n2"}
    assert {row.split()[2] for row in rows} <= {"1", "2", "3", "4"}
    assert len(jobs(site, "--all")) == before + 1
    assert site.state(last_job(site)) == "COMPLETED"
    assert len([path for path in (site.work / "records").rglob("*") if path.is_file()]) == 4


def test_large_outputs_never_mix_and_can_be_read_later(site):
    printed = lines(site, "yes {} | head -n 200000; echo about {} >&2", ":::", "a", "b", "c", "d")
    assert sorted(printed[::200_000]) == ["a", "b", "c", "d"]
    assert printed == [word for word in printed[::200_000] for _ in range(200_000)]
    job = last_job(site)
    kept = site.run("gangway", "logs", f"{job}_2")
    assert (kept.stdout, kept.stderr) == ("b\n" * 200_000, "about b\n")
    assert site.out("gangway", "tasks", job, "3-4", "--stderr") == "about c\nabout d"
    assert [task["input"] for task in tasks(site, f"{job}_2")] == [["b"]]
    assert "has no task 9" in site.run("gangway", "logs", f"{job}_9").stderr


def test_tasks_start_and_lines_come_while_the_input_is_open(site):
    command = "echo began {}; until [ -e go ]; do sleep 0.05; done"
    process = site.start("gangway", "map", "--line-buffer", command, stdin=subprocess.PIPE)
    for word in "ab":
        print(word, file=process.stdin, flush=True)
        assert process.stdout.readline() == f"began {word}\n"
    (site.work / "go").touch()
    assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 0


def test_tasks_that_were_sent_ahead_move_to_an_idle_node(site):
    """Task 200 holds one node's only slot until all the others have run."""
    command = "[ {} != 200 ] || until [ $(wc -l <ran) = 399 ]; do sleep 0.05; done; echo {} >>ran"
    lines(site, "-c2", command, ":::", *range(1, 401))
    assert numbers_in((site.work / "ran").read_text()) == list(range(1, 401))


def test_resources_are_for_each_task(site):
    meet = "touch {}; until [ $(ls | grep -c '^[0-9]') = 4 ]; do sleep 0.05; done"
    shown = "echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES $SLURM_NTASKS"
    rows = lines(site, "--gpus", 1, f"{meet}; {shown}", ":::", 1, 2, 3, 4)
    assert sorted(rows) == ["n1 0 1", "n1 1 1", "n2 0 1", "n2 1 1"]
    site.finish(last_job(site))
    assert set(lines(site, "--mem", "1500M", "echo", "{%}", ":::", *range(20))) == {"1", "2"}
    done = run_map(site, "-j", 9, "true", ":::", *range(20))
    assert (done.returncode, done.stderr) == (0, "gangway map: the cluster has room for only 4 tasks at once, not 9\n")


def test_it_takes_what_is_free_and_widens_after_a_wait(site):
    first = site.sbatch("-n3", "--wrap", "sleep 600")
    site.reach(first, "RUNNING")
    assert set(lines(site, "echo", "{%}", ":::", *range(8))) == {"1"}
    site.out("scancel", first)
    site.finish(first)
    full = site.sbatch("-n4", "--wrap", "sleep 600")
    site.reach(full, "RUNNING")
    process = site.start("gangway", "map", "echo", "{%}", ":::", *range(8))
    eventually(lambda: len(jobs(site)) == 2, "the map waits")
    site.out("scancel", full)
    assert len(process.communicate(timeout=60)[0].split()) == 8
    assert site.out("sacct", "-nPX", "-j", last_job(site), "-o", "NCPUS") in {"2", "3", "4"}


@pytest.mark.parametrize(
    ("options", "codes", "status", "ran"),
    [
        ([], [0, 5, 6, 0], 2, 4),
        ([], [1] * 102, 101, 102),
        (["--halt", "now,fail=1"], [0, 5, 6], 5, 2),
        (["--halt", "soon,fail=2"], [0, 5, 6, 7], 2, 3),
        (["--halt", "now,success=1"], [3, 0, 6], 0, 2),
        (["--halt", "soon,fail=30%"], [3, 4, 6] + [0] * 7, 30, 3),
        (["--retries", "3"], [0, 5], 1, 4),
    ],
)
def test_exit_status(site, options, codes, status, ran):
    assert run_map(site, "-j1", *options, "echo >>ran; exit {}", ":::", *codes).returncode == status
    assert len((site.work / "ran").read_text()) == ran


def test_halting_now_kills_running_tasks(site):
    command = "if [ {} = 1 ]; then echo $$ >pid; sleep 600; else until [ -s pid ]; do sleep 0.05; done; exit 7; fi"
    assert run_map(site, "--halt", "now,fail=1", command, ":::", 1, 2).returncode == 7
    assert not is_alive(int(site.text_of("pid")))
    assert [task["state"] for task in tasks(site, last_job(site))] == ["interrupted", "failed"]


def test_timeouts_missing_programs_and_the_job_log(site):
    done = run_map(site, "--timeout", 0.2, "--joblog", "log", "trap '' TERM; : >deaf; sleep {}", ":::", 600)
    assert (done.returncode, "task 1 timed out" in done.stderr) == (1, True)
    done = run_map(site, "--joblog", "+log", "no-such-program", ":::", "a\tb")
    assert "cannot run 'no-such-program'" in done.stderr
    rows = [line.split("\t") for line in (site.work / "log").read_text().splitlines()]
    assert rows[0] == ["Seq", "Host", "Starttime", "JobRuntime", "Send", "Receive", "Exitval", "Signal", "Command"]
    assert (rows[1][6], rows[1][8]) == ("-1", "trap '' TERM; : >deaf; sleep 600")
    assert rows[1][7] == "9" or not (site.work / "deaf").exists()
    assert rows[2][6:] == ["127", "0", "no-such-program 'a?b'"]


def test_resuming_from_a_job_log(site):
    words = ["-k", "--joblog", "log", "echo {}; [ {} != 2 ] || [ -e fixed ]", ":::", 1, 2, 3]
    assert run_map(site, "--resume", *words).stdout == "1\n2\n3\n"
    with open(site.work / "log", "a") as log:
        log.write("4\tn1\t17")
    assert lines(site, "--resume", *words, 4) == ["4"]
    (site.work / "fixed").touch()
    assert lines(site, "--resume-failed", *words, 4) == ["2"]
    assert lines(site, "--resume-failed", *words, 4) == []


def test_retry_runs_only_failed_tasks_as_they_were_first_asked_for(site):
    done = run_map(site, "-k", "echo $WORD {}; [ -e {} ]", input="a\n.\nb\n", env={"WORD": "first"})
    job = last_job(site)
    assert (done.returncode, f"gangway retry {job}" in done.stderr) == (2, True)
    assert site.state(job) == "FAILED"
    assert [task["input"] for task in tasks(site, job, "--failed")] == [["a"], ["b"]]
    (site.work / "a").touch()
    again = site.run("gangway", "retry", job, cwd="/")
    assert (again.returncode, again.stdout) == (1, "first a\nfirst b\n")
    (site.work / "b").touch()
    assert site.out("gangway", "retry", job) == "first b"
    assert site.out("gangway", "retry", job) == ""
    assert {task["state"] for task in tasks(site, job)} == {"completed"}


@pytest.mark.parametrize(("how", "status"), [("ctrl-c", 130), ("kill", -9), ("cancel", 255), ("time", 255)])
def test_retry_finishes_an_interrupted_map(site, how, status):
    process, job, waiting = start_gated(site)
    assert "still running" in site.run("gangway", "retry", job).stderr
    if how == "cancel":
        site.out("gangway", "cancel", job)
    elif how == "time":
        site.out("scontrol", "update", f"JobId={job}", "EndTime=now+2")
    else:
        process.send_signal(signal.SIGINT if how == "ctrl-c" else signal.SIGKILL)
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == status
    assert how == "kill" or f"4 completed and 0 failed; `gangway retry {job}`" in errors
    assert site.finish(job).startswith("TIMEOUT" if how == "time" else "CANCELLED")
    assert not any(map(is_alive, waiting))
    # As if it had died in the middle of a write.
    with open(next((site.work / "records").glob("*/results")), "ab") as results:
        results.write(b"\x40\0\0\0\x0a")
    (site.work / "go").touch()
    assert numbers_in(site.out("gangway", "retry", job)) == list(range(5, 13))
    assert {task["state"] for task in tasks(site, job)} == {"completed"}


def test_a_retry_says_that_a_pipe_was_not_read_to_its_end(site):
    process = site.start("gangway", "map", "echo", stdin=subprocess.PIPE)
    print("a", file=process.stdin, flush=True)
    assert process.stdout.readline() == "a\n"
    process.send_signal(signal.SIGTERM)
    assert process.wait(timeout=60) == 143
    process.communicate()
    done = site.run("gangway", "retry", last_job(site))
    assert (done.returncode, "no retry can run what follows task 1" in done.stderr) == (255, True)


def test_a_reader_that_leaves_ends_the_map(site):
    assert site.out("sh", "-c", "yes | gangway map echo | head -n 1") == "y"


def test_it_goes_on_through_a_restart_and_a_lost_node(make_cluster):
    site = with_records(make_cluster("--nodes", 2, "--cpus", 2))
    process, job, waiting = start_gated(site)
    site.kill("controller")
    site.kill("agent-n1")
    site.up()
    assert all(map(is_alive, waiting))
    site.out("gangway", "node", "down", "n2")
    eventually(lambda: last_job(site) != job, "the map has a new job")
    (site.work / "go").touch()
    printed, errors = process.communicate(timeout=60)
    assert (process.returncode, numbers_in(printed)) == (0, list(range(1, 13))), errors
    assert site.state(job) == "NODE_FAIL"


def test_it_goes_on_when_its_only_keeper_dies(make_cluster):
    site = with_records(make_cluster("--nodes", 1, "--cpus", 4))
    process, job, _ = start_gated(site)
    site.kill("keeper-n1")
    eventually(lambda: last_job(site) != job, "the map has a new job")
    (site.work / "go").touch()
    printed, errors = process.communicate(timeout=60)
    assert (process.returncode, numbers_in(printed)) == (0, list(range(1, 13))), errors


def test_from_a_login_node_it_outlasts_a_host_that_falls_silent():
    with new_network() as network:
        login = with_records(network.cluster(config="node_timeout: 2s\n").login)
        command = "touch on-$SLURMD_NODENAME; until [ -e go ]; do sleep 0.05; done; echo {} $(id -un)"
        process = login.start("gangway", "map", "-k", command, ":::", *range(40), user=ALICE)
        eventually(lambda: len(list(login.work.glob("on-*"))) == 2, "tasks run on both hosts")
        with network.n[2].cut_off():
            eventually(lambda: login.out("sacct", "-anPX", "-j", 2, "-o", "JobId"), "the map has a new job", 60)
            (login.work / "go").touch()
            printed, errors = process.communicate(timeout=90)
        assert (process.returncode, printed.splitlines()) == (0, [f"{n} {ALICE}" for n in range(40)]), errors


def test_it_makes_way_for_an_urgent_job_and_then_goes_on(make_cluster):
    config = "preemption: {enabled: true, worth_waiting: 0s}\npriority_classes: [{name: urgent, priority: 1}]"
    site = with_records(make_cluster("--nodes", 1, "--cpus", 4, config=config))
    process, _, _ = start_gated(site)
    assert site.finish(site.sbatch("-n4", "--qos=urgent", "--wrap", "touch go")) == "COMPLETED"
    printed, errors = process.communicate(timeout=60)
    assert (process.returncode, numbers_in(printed)) == (0, list(range(1, 13))), errors
    assert "preempted" in errors


def test_inside_a_job_it_uses_all_of_that_job(site):
    script = site.script("job", "seq 40 | gangway map 'echo $SLURM_JOB_ID $SLURMD_NODENAME; [ {} != 7 -o -e fixed ]'")
    job = site.sbatch("-N2", "-n4", "-o", "out", script)
    assert site.finish(job) == "FAILED"
    printed = (site.work / "out").read_text().splitlines()
    assert set(printed[:-1]) == {f"{job} n1", f"{job} n2"}
    assert f"gangway retry {job}.0" in printed[-1]
    (site.work / "fixed").touch()
    assert len(site.out("gangway", "retry", job).splitlines()) == 1
    assert site.finish(site.out("gangway", "retry", "--script", job)) == "COMPLETED"


def test_inside_a_pbs_job_too(site):
    script = site.script("job", 'cd "$PBS_O_WORKDIR"', "seq 8 | gangway map 'echo $PBS_JOBID {%}' >out")
    job = site.out("qsub", "-V", "-l", "select=2:ncpus=2", "-l", "place=scatter", script)
    assert site.finish(job.partition(".")[0]) == "COMPLETED"
    assert set((site.work / "out").read_text().splitlines()) <= {f"{job} {slot}" for slot in range(1, 5)}
    assert len(tasks(site, job)) == 8


def test_a_terminal_gets_a_bar_and_clean_lines(site):
    ours, theirs = pty.openpty()
    command = "until [ -e go ]; do sleep 0.05; done; echo out{}"
    process = site.start("gangway", "map", command, ":::", 1, 2, stdout=theirs, stderr=theirs)
    os.close(theirs)
    seen = b""
    while b"0/2, 2 running" not in seen:
        seen += os.read(ours, 4096)
    (site.work / "go").touch()
    while not re.search(rb"100% 2/2, \w+\r\n", seen):
        seen += os.read(ours, 4096)
    os.close(ours)
    assert process.wait(timeout=60) == 0
    shown = [line.rpartition(b"\r")[2].replace(b"\033[K", b"") for line in seen.split(b"\r\n")]
    assert sorted(shown[:2]) == [b"out1", b"out2"]


def test_old_records_go_and_output_can_be_forgotten(site):
    assert lines(site, "--forget-output", "echo", ":::", "a") == ["a"]
    assert "--forget-output" in site.run("gangway", "logs", last_job(site)).stderr
    (record,) = (site.work / "records").iterdir()
    assert (record / "output").stat().st_size == 0
    assert record.stat().st_mode & 0o077 == 0
    old = record.rename(record.with_name("map-1000-abcdef"))
    lines(site, "true", ":::", "a")
    assert old.exists()
    os.utime(old / "results", (1000, 1000))
    lines(site, "true", ":::", "a")
    assert not old.exists()


def test_retry_of_an_array_counts_earlier_retries(site):
    record = "echo $SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT/$WORD >>ran"
    script = site.script("job", record, "[ -e ok$SLURM_ARRAY_TASK_ID ]")
    for index in (1, 3, 4):
        (site.work / f"ok{index}").touch()
    array = site.sbatch("--array=1-5", "--no-requeue", script, env={"WORD": "first"})
    site.finish(array)
    assert site.out("gangway", "retry", "--dry-run", array) == f"{array}_[2,5]"
    for index, expected in ((2, ["2/5/first", "5/5/first"]), (5, ["5/5/first"])):
        (site.work / "ran").unlink()
        (site.work / f"ok{index}").touch()
        again = site.out("gangway", "retry", "--mem", "100M", array)
        site.finish(again)
        assert sorted((site.work / "ran").read_text().split()) == expected
    assert site.out("sacct", "-nPX", "-j", again, "-o", "ReqMem").startswith("100M")
    done = site.run("gangway", "retry", array)
    assert (done.returncode, done.stdout, "has completed" in done.stderr) == (0, "", True)


def test_retry_of_a_pbs_array_by_the_id_that_qsub_printed(site):
    record = "echo $PBS_ARRAY_INDEX $PBS_ARRAY_ID >>ran"
    script = site.script("job", 'cd "$PBS_O_WORKDIR"', record, "[ $PBS_ARRAY_INDEX = 4 ]")
    array = site.out("qsub", "-J", "2-6:2", script)
    number, _, server = array.partition("[].")
    site.finish(number)
    assert site.out("gangway", "retry", "--dry-run", f"{number}[6]") == f"{number}_6"
    assert site.run("gangway", "retry", f"{number}[].elsewhere").returncode == 255
    (site.work / "ran").unlink()
    again = site.out("gangway", "retry", array)
    site.finish(again)
    assert sorted((site.work / "ran").read_text().splitlines()) == [f"{n} {again}[].{server}" for n in (2, 6)]


def test_retry_refuses_what_runs_is_unknown_or_is_anothers(site, other_user):
    running = site.sbatch("--wrap", "sleep 600")
    assert "still waits or runs" in site.run("gangway", "retry", running).stderr
    assert site.run("gangway", "retry", 999999).returncode == 255
    theirs = site.sbatch("--wrap", "false", user=other_user)
    site.finish(theirs)
    assert f"belongs to {other_user}" in site.run("gangway", "retry", theirs).stderr
    done = run_map(site, "id -un; false", ":::", "a", user=other_user)
    assert done.stdout == f"{other_user}\n"
    assert f"belongs to {other_user}" in site.run("gangway", "retry", last_job(site)).stderr
