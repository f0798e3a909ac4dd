"""`gangway choose`, with no cluster. web/tests/chooser.test.js holds the page to the same results.

No test here knows a fact about another product, so that correcting one stays a change of one line.
"""

import json
import os
import pty
import re
import select
import subprocess

import pytest

from conftest import BIN, ROOT

GROUPS = ("fit", "unsure", "ruled_out")
CHOOSE = [BIN / "gangway", "choose"]


def run(*words, **options):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([*CHOOSE, *words], text=True, env={}, cwd="/", timeout=120, **options)


def results(*words):
    return json.loads(run("--json", *words, check=True).stdout)


def verdict(*words):
    found = results(*words)
    ((group, entry),) = [(group, entry) for group in GROUPS for entry in found[group] if entry["id"] == "gangway"]
    return group, entry["reasons"]


@pytest.fixture
def terminal():
    keys, device = pty.openpty()
    yield keys, device
    os.close(keys)
    os.close(device)


def screen_until(keys, end):
    screen = b""
    while not re.search(end, screen):
        assert select.select([keys], [], [], 120)[0], screen
        screen += os.read(keys, 65536)
    return screen.decode()


def test_answers_that_need_nothing_leave_all_in_alphabetical_order():
    found = results("windows=no", "submit_rate=under_500", "task_duration=minutes_to_hours")
    names = [entry["name"] for entry in found["fit"]]
    assert names == sorted(names, key=str.lower) and {"Gangway", "Slurm"} < set(names)
    assert found["unsure"] == found["ruled_out"] == []
    assert "model-collected" in found["notice"]


@pytest.mark.parametrize(
    ("answers", "group", "facts"),
    [
        ("windows=compute_and_controller", "ruled_out", {"windows_compute": False, "windows_controller": False}),
        ("managed_service=yes location=aws backfill=yes", "ruled_out", {"managed_service": False}),
        ("location=aws backfill=yes", "unsure", {"runs_on_aws": "partial"}),
        ("arch=x86_64,riscv64", "unsure", {"arch_riscv64": "unknown"}),
        ("backfill=yes gpu=no fair_share=yes", "fit", {"backfill": True, "fair_share": True}),
    ],
)
def test_the_worst_fact_decides_and_is_given_with_its_source(answers, group, facts):
    found, reasons = verdict(*answers.split())
    assert (found, {reason["fact"]: reason["value"] for reason in reasons}) == (group, facts)
    for reason in reasons:
        assert f"{reason['question']}=" in answers and reason["answer"] in answers
        assert (reason["source"] is None) == (reason["value"] == "unknown")


def test_the_text_has_the_answer_the_note_and_the_source():
    fit, ruled_out = run("windows=compute").stdout.split("Ruled out: ")
    (reason,) = verdict("windows=compute")[1]
    assert "  Gangway (" not in fit
    entry = f"Gangway (Apache-2.0) Windows nodes: no (windows=compute). {reason['note']} {reason['source']}"
    assert entry in " ".join(ruled_out.split())
    assert "model-collected" in ruled_out


@pytest.mark.parametrize(
    "words",
    [
        ["ARCH=X86-64,ARM64", " Location = On Prem \r"],
        ["location", "=", "on-prem", "arch=aarch64,", "amd64"],
        ["arch=arm64", "location=on_prem", "arch=x86_64", "arch=arm64", "location=", "On", "premises"],
        ["arch=x86_64+arm64 location=on_prem", ""],
        ["arch=arm64 and x86_64,", "location=on_prem"],
    ],
)
def test_answers_as_people_type_them(words):
    assert results(*words) == results("arch=x86_64,arm64", "location=on_prem")
    assert results(*words)["answers"] == {"arch": ["x86_64", "arm64"], "location": ["on_prem"]}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("gpu=intel", "'intel' is not an answer to gpu; use no, nvidia, amd or nvidia_and_amd"),
        ("arch=arm64,sparc", "'sparc' is not an answer to arch; use one or more of x86_64, arm64 or riscv64"),
        ("gpu=no gpu=amd", "gpu takes one answer, and has both 'amd' and 'no'; use one of no, nvidia"),
        ("location=aws,gcp", "location takes one answer"),
        ("gpu= backfill=yes", "gpu has no answer; use no, nvidia"),
        ("gpu=amd backfill", "backfill has no answer; use no or yes"),
        ("gpus=amd", "'gpus' is not a question (did you mean 'gpu'?); write QUESTION=ANSWER, with task_duration, "),
        ("kubernetes=yes", "'kubernetes' is not a question (did you mean 'kubernetes_native'?)"),
        ("gpu amd", "'gpu amd' is not a question (did you mean 'gpu'?); write QUESTION=ANSWER"),
        ("task_rate=1", "'task_rate' is not a question; write"),
        ("gpu=amd please", "'please' is not an answer to gpu"),
        ("location=my basement", "'my basement' is not an answer to location"),
        ("=yes", "'' is not a question"),
    ],
)
def test_a_wrong_answer_is_refused_with_the_allowed_ones(words, message):
    done = run("--json", *words.split())
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


def test_on_a_terminal_it_asks_and_asks_again(terminal):
    keys, device = terminal
    os.write(keys, b"1\n\n9\nCompute\n1, 2\n\x04")
    with subprocess.Popen(CHOOSE, stdin=device, stdout=device, stderr=device) as process:
        screen = screen_until(keys, rb"Ruled out \(\d+\)|gangway choose: ")
    assert process.returncode == 0
    assert "'9' is not an answer to windows; use no, compute or compute_and_controller" in screen
    assert "gangway choose task_duration=seconds_to_minutes windows=compute arch=x86_64,arm64\r\n" in screen
    assert re.search(r"arch=x86_64,arm64: \d+ fit, \d+ unsure, \d+ ruled out", screen)
    assert "Which GPUs?" in screen and "containers>" not in screen


def test_it_waits_for_input_nowhere_else(terminal):
    keys, device = terminal
    assert "No question was answered" in run(stdin=device).stdout
    for words, stdin in ((["gpu=amd"], device), (["--json"], device), ([], subprocess.PIPE)):
        with subprocess.Popen([*CHOOSE, *words], stdin=stdin, stdout=device, stderr=device) as process:
            assert "Enter skips" not in screen_until(keys, rb'Ruled out \(\d+\)|"notice"|Enter skips') or process.kill()
            assert process.wait(120) == 0


def test_the_manual_lists_every_question_and_answer():
    listed = run("--help").stdout.partition("Questions:\n")[2].splitlines()
    manual = (ROOT / "docs/choosing.md").read_text()
    assert len(listed) >= 30
    for question, answers in zip(listed[::2], listed[1::2], strict=True):
        quoted = ", ".join(f"`{word}`" for word in re.split(", | or ", answers.split(" of ")[-1].strip()))
        assert re.search(rf"`{question.split()[0]}`.*\| {quoted} \|", manual), question


def test_gangways_rate_is_the_one_that_was_measured():
    measured = re.search(r"^\| jobs / [^|]*\| \S+ \(([\d,]+)/s\)", (ROOT / "docs/performance.md").read_text(), re.M)
    (reason,) = verdict("submit_rate=over_1000")[1]
    assert reason["value"] == int(measured[1].replace(",", "")), "copy the figure into catalog/schedulers.yaml"
