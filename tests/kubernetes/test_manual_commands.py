"""The manual's lines of kubectl and helm, as those programs parse them. tests/e2e/test_docs.py has the rest."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from markdown_pages import PAGES, ROOT

COMMANDS = [words for page in PAGES for words in page.commands() if words[0] in ("kubectl", "helm") and words[1:]]
CHART = ROOT / "deploy/kubernetes/chart"


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_the_program_takes_the_subcommand_and_the_options(words):
    if "KUBE_UP_PREFIX" not in os.environ:
        pytest.skip("scripts/acceptance kubernetes installs the programs")
    program = Path(os.environ["KUBE_UP_PREFIX"], "bin/kubectl") if words[0] == "kubectl" else "helm"
    own = words[1 : words.index("--")] if "--" in words else words[1:]
    # With --help they parse the whole line, and call no server.
    shown = subprocess.run([program, *own, "--help"], capture_output=True, text=True, check=False)
    assert shown.returncode == 0, shown.stderr
    works_alone = own[0] == "apply" or "-f" in own
    assert works_alone or "Available Commands:" not in shown.stdout, "a subcommand is missing or misspelt"


def test_the_chart_has_the_values_that_are_set():
    values = (CHART / "values.yaml").read_text()
    settings = [words[words.index("--set") + 1] for words in COMMANDS if "--set" in words]
    assert settings
    for key in re.findall(r"([\w.]+)=", " ".join(settings)):
        assert re.search("^" + r":\n(?: .*\n)*? +".join(key.split(".")) + ":", values, re.MULTILINE), key


def test_the_example_of_values_makes_a_template():
    (example,) = [block.text for page in PAGES for block in page.blocks("yaml") if "# values.yaml" in block.text]
    rendered = subprocess.check_output(["helm", "template", CHART, "--values", "-"], input=example, text=True)
    assert "kind: PodTemplate" in rendered and "our-software" in rendered
