"""The man pages and completions that the build makes."""

import os
import re
import shutil
import subprocess

import pytest

from conftest import BIN, BUILD

SHARE = BUILD / "share"
COMPLETE = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _gangway "$1"; echo "${COMPREPLY[*]}" """


def test_every_command_has_a_page_with_its_options():
    if not shutil.which("groff"):
        pytest.skip("groff is not installed")
    names = re.findall(r"^  (\S+)", subprocess.check_output([BIN / "gangway", "--help"], text=True), re.MULTILINE)
    assert {"usage", "sbatch", "qsub", "store"} < set(names)
    for name in names:
        command = ["groff", "-man", "-Tascii", "-P-cbou", "-wmac", SHARE / f"man/man1/gangway-{name}.1"]
        page = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | {"LC_ALL": "C"})
        assert not page.stderr, name
        help_text = subprocess.check_output([BIN / "gangway", name, "--help"], text=True)
        assert set(re.findall(r"--[a-z][-a-z]+", help_text)) <= set(re.findall(r"--[a-z][-a-z]+", page.stdout)), name


def test_pages_are_made_where_gangwayd_needs_a_library_path(tmp_path):
    shutil.copy(BIN / "gangway", tmp_path)
    (tmp_path / "gangwayd").write_text('#!/bin/sh\ntest "$LD_LIBRARY_PATH" = /modules && echo Usage: gangwayd\n')
    (tmp_path / "gangwayd").chmod(0o755)
    subprocess.run([tmp_path / "gangway", "manual", tmp_path], check=True, env={"LD_LIBRARY_PATH": "/modules"})
    assert "gangwayd" in (tmp_path / "man/man1/gangway-store.1").read_text()


def test_bash_completes_commands_options_and_what_the_cluster_has(cluster):
    def completed(*words):
        return cluster.out("bash", "-c", COMPLETE, SHARE / "bash-completion/completions/gangway", *words).split()

    job = cluster.sbatch("--hold", "--wrap", "true")
    assert completed("gangway", "eff") == ["efficiency"]
    assert completed("gangway", "store", "p") == ["prune"]
    assert completed("gangway", "node", "drain", "") == ["n1"]
    assert completed("gangway", "why", "") == [job]
    assert completed("sbatch", "--mail") == ["--mail-type", "--mail-user"]
    assert completed("sbatch", "--partition", "=") == completed("gangway", "sbatch", "-p", "b") == ["batch"]
    assert completed("sbatch", "-o", "") == completed("sbatch", "") == []
