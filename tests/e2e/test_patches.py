"""The patches of scripts/remove-guards and scripts/plant-bugs, which are too slow for CI, still fit the tree."""

import re
import subprocess

import pytest

from conftest import ROOT

GUARDS = sorted(ROOT.glob("tests/guards/*.patch"))
BUGS = sorted(ROOT.glob("tests/faults/bugs/*.patch"))


@pytest.mark.parametrize("patches", [GUARDS, BUGS], ids=["guards", "bugs"])
def test_each_patch_applies(patches):
    stale = [patch.name for patch in patches if subprocess.call(["git", "apply", "--check", patch], cwd=ROOT) != 0]
    assert patches and not stale, "make the same change in today's code, and put its `git diff -U1` in the patch"


def test_each_guard_names_a_test_that_exists():
    for patch in GUARDS:
        [test] = re.findall(r"^Caught by: (.*)", patch.read_text(), re.MULTILINE)
        if found := re.match(r"(.*)::(\w+)", test):
            files, opening = [ROOT / found[1]], f"def {found[2]}("
        elif found := re.match(r"(\S+\.js) (.*)", test):
            files, opening = [ROOT / found[1]], f'"{found[2]}'
        else:
            folder, suite, name = re.match(r"(\w+)_test (?:\w+/)?(\w+)\.(\w+)", test).groups()
            files, opening = ROOT.glob(f"tests/{folder}/*.cpp"), f"({suite}, {name})"
        assert any(opening in file.read_text() for file in files), patch.name


def test_each_rule_has_patches_and_the_manual_lists_them_all():
    rules = re.findall(r"^\| (\d+)\. .*\| (`.*) \|$", (ROOT / "docs/security.md").read_text(), re.MULTILINE)
    assert len(rules) == 10
    listed = [f"{rule:0>2}-{name}" for rule, names in rules for name in re.findall(r"`(.*?)`", names)]
    assert sorted(listed) == sorted(patch.stem for patch in GUARDS)
