"""Holds a command of the manual against its program's help, and the files that it names against the tree."""

import os
import re
import subprocess
from functools import cache

from conftest import BIN, BUILD, ROOT

# Their first operand is a command of the user's, and the options after it are that one's.
TAKE_A_COMMAND = {"map", "submit", "sbatch", "srun", "salloc", "qsub", "pbsdsh"}
TAKE_AN_ACTION = {"account", "compatibility", "completion", "config", "import", "node", "store", "token"}
TAKE_AN_ACTION |= {"scontrol", "sacctmgr"}
# Their help leaves out the options that have no effect or are refused, so their parsers are asked.
HIDE_OPTIONS = {"sacct", "salloc", "sbatch", "sinfo", "squeue", "srun", "sstat"}
# Meant for Slurm's own program.
SLURMS_OWN = [["sacctmgr", "dump"]]
PLAIN = os.environ | {"LC_ALL": "C", "GANGWAY_SOCKET": os.devnull}
IN_THE_TREE = re.compile(r"(\.ci|\.github|bench|catalog|cmake|deploy|docs|examples|scripts|src|tests|web)/[\w./*-]*")


@cache
def help_of(*command):
    done = subprocess.run([*command, "--help"], input="", capture_output=True, text=True, env=PLAIN, check=False)
    return done.stdout + done.stderr


@cache
def subcommands():
    return set(re.findall(r"^  (\S+)", help_of(BIN / "gangway"), re.MULTILINE))


def is_gangways(program):
    return program.removeprefix("build/bin/") in os.listdir(BIN)


def has_word(text, word):
    return re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text)


def operands_of(words, text, ends_at_operand=False):
    """Asserts that the help in `text` has each option."""
    operands, words = [], list(words)
    while words and (word := words.pop(0)) != "--":
        if not re.match(r"--?[a-zA-Z]", word):
            operands.append(word)
            if ends_at_operand:
                break
            continue
        name, _, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        assert has_word(text, name), f"{name} is not in its help"
        if not re.search(rf"(?<![\w-]){name}(, --[\w-]+)?( [A-Z<]|=)", text):
            words[:0] = [f"-{value}"] if value and not word.startswith("--") else []
        elif not value:
            del words[:1]
    return operands


def check_gangways(words):
    if len(words) == 1 or words[:2] in SLURMS_OWN:
        return
    program, *words = words
    name = program.removeprefix("build/bin/")
    if name == "gangway" and words and re.match(r"[a-z]", words[0]):
        name = words.pop(0)
        assert name in subcommands(), f"there is no gangway {name}"
    text = help_of(BIN / "gangway", name) if name in subcommands() else help_of(BIN / name)
    if name == "shell":
        text += help_of(BIN / "salloc") + help_of(BIN / "srun")
    if name in HIDE_OPTIONS:
        unlisted = {word.partition("=")[0] for word in words if word.startswith("--") and not has_word(text, word)}
        # The first --help may be taken as its value.
        text += "\n".join(one for one in unlisted if "unrecognized" not in help_of(BIN / name, one, "--help"))
    operands = operands_of(words, text, name in TAKE_A_COMMAND)
    if name in TAKE_AN_ACTION and operands and re.fullmatch(r"[a-z_]+", operands[0]):
        assert re.search(rf"(^ +|{name} (\[|\[OPTION...\] )?|[|,] ?){operands[0]}\b", text, re.MULTILINE), (
            f"it cannot {operands[0]}"
        )


def check_script(words):
    """A script is not asked for its help, since it may install or build something first."""
    script = ROOT / words[0]
    assert os.access(script, os.X_OK), "there is no such script"
    source = script.read_text()
    text = re.match(r"(#.*\n)*", source)[0]
    if program := re.search(r'^exec /usr/bin/python3 (?:-B )?"\$root/(\S+)"', source, re.MULTILINE):
        text += help_of("/usr/bin/python3", "-B", ROOT / program[1])
    for operand in operands_of(words[1:], text):
        if script.name == "acceptance" and operand.islower():
            assert list(ROOT.glob(f"tests/*/{operand}")), f"there is no check {operand}"
        elif script.name in ("package", "bench") and operand.islower():
            assert has_word(text, operand), f"{operand} is not in its help"


def check_test_program(words):
    """It is there only in a build with the unit tests."""
    name = words[0].rpartition("/")[2]
    lists = "".join(path.read_text() for path in ROOT.glob("tests/**/CMakeLists.txt"))
    assert has_word(lists, name), "no target has that name"


def check_man_page(words):
    assert (BUILD / f"share/man/man1/{words[1]}.1").exists(), "the build has no such page"


def missing_files(words):
    paths = [word for word in words if IN_THE_TREE.fullmatch(word) and not re.search("FOLDER|NAME|VERSION", word)]
    return [path for path in paths if not list(ROOT.glob(path.rstrip("/")))]
