"""The clouds' scripts, and what they give a new machine to run. PATH has only stand-ins and a few plain tools."""

import json
import shutil
import subprocess
import sys

import pytest

from conftest import ROOT, eventually

RECORD = 'echo "${0##*/} $*" >>calls\n'
# Keeps the scripts that are for the machine.
CLOUD = RECORD + """for word; do case $word in
  file://*) cp "${word#file://}" boot ;;
  /*) cp "$word" boot ;;
  startup-script=*) word=${word#*=}; cp "${word%,*}" boot; cp "${word#*=}" halt ;;
  describe-instances | list) echo machine-1 ;;
esac; done"""
# Gives each answer once, and fails for an empty one.
CURL = """case $* in *PUT*) echo key; exit ;; esac
echo asked >>calls
read -r turn <turn; echo $((turn + 1)) >turn
mapfile -t answers <answers
[[ -n ${answers[turn]} ]] && echo "${answers[turn]}"
"""
STAND_INS = {"aws": CLOUD, "az": CLOUD, "gcloud": CLOUD, "curl": CURL, "sleep": "",
             "gangway": RECORD + '[[ $1 != join ]] || { read -r token; echo "$token" >token; }'}


def event(kind, node):
    return json.dumps({"Events": [{"EventType": kind, "Resources": [node]}]})


@pytest.mark.parametrize(("cloud", "place", "answers", "removal"), [
    ("aws", ["region"], ["", "", '{"action": "terminate"}'], "terminate-instances --instance-ids machine-1"),
    ("azure", ["group"], ["", '{"Events": []}', event("Freeze", "c1"), event("Preempt", "c11"), event("Preempt", "c1")],
     "vm delete --yes --resource-group group --name c1"),
    ("google", ["project", "zone"], [], "instances delete c1 --zone zone"),
])
def test_a_machine_joins_passes_on_its_own_notice_and_is_removed(tmp_path, cloud, place, answers, removal):
    tools = tmp_path / "bin"
    tools.mkdir()
    for name, text in STAND_INS.items():
        (tools / name).write_text(f"#!/bin/bash\n{text}\n")
        (tools / name).chmod(0o755)
    for name in "cp", "date", "mktemp", "rm":
        (tools / name).symlink_to(shutil.which(name))
    (tools / "python3").symlink_to(sys.executable)
    (tmp_path / "turn").write_text("0\n")
    (tmp_path / "answers").write_text("\n".join(answers))
    env = {"PATH": str(tools), "GANGWAY_NODE": "c1", "GANGWAY_CLUSTER": "lab", "GANGWAY_START_ID": "1000",
           "GANGWAY_CONTROLLER": "head:7", "GANGWAY_TOKEN": "a.b $c"}

    def run(*command, env=env):
        subprocess.run(["/bin/bash", *command], cwd=tmp_path, env=env, check=True, timeout=60)

    def calls():
        return (tmp_path / "calls").read_text().splitlines()

    run(ROOT / "deploy/providers" / cloud, "start", *place, "template")
    assert "a.b" not in calls()[0]
    for script in ["boot"] + ["halt"] * (cloud == "google"):
        run(script, env={"PATH": str(tools)})
    eventually(lambda: "gangway node interrupt c1" in calls(), "the notice is passed on")
    assert calls()[1:] == ["gangway join head:7 - --name c1", *["asked"] * len(answers), "gangway node interrupt c1"]
    assert (tmp_path / "token").read_text() == "a.b $c\n"
    run(ROOT / "deploy/providers" / cloud, "stop", *place)
    assert removal in calls()[-1]
