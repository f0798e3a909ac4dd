"""`gangway lint`."""

import datetime
import json
import os
import re

import pytest

from conftest import ROOT


@pytest.fixture(scope="module")
def cluster(make_module_cluster):
    return make_module_cluster("--nodes", 2, "--cpus", 8, "--mem", 16000)


def lint(cluster, script, *options, **more):
    done = cluster.run("gangway", "lint", "--json", *options, "-", input=script, **more)
    findings = json.loads(done.stdout)["findings"]
    assert (done.returncode, done.stderr) == (1 if findings else 0, "")
    return findings


def codes(cluster, script, *options, **more):
    return [(finding["line"], finding["code"]) for finding in lint(cluster, script, *options, **more)]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("set -e\n#SBATCH -n 2\n#SBATCH -t 5", [(3, "after_command"), (4, "after_command")]),
        ("  #SBATCH -n 2", [(2, "indented")]),
        ("#SBATCH -o $HOME/out\n#SBATCH -t ${T}\n#SBATCH -D ~/run", [(n, "shell_variable") for n in (2, 3, 4)]),
        (
            "# SBATCH -n 2\n#sbatch -n 2\n#SBACTH -n 2\n#!SBATCH -n 2\nSBATCH -n 2",
            [(n, "look_alike") for n in range(2, 7)],
        ),
        ("#SB\u0410TCH -n 2", [(2, "look_alike")]),
        ("#SBATCH \u2013n 2\n#SBATCH -J \u201ca b\u201d\n#SBATCH\u00a0-t 5", [(n, "look_alike") for n in (2, 3, 4)]),
        ("#SBATCH --ntaks=2\n#SBATCH -mem=4G\n#SBATCH --cpus_per_task 2", [(n, "misspelt") for n in (2, 3, 4)]),
        (
            "#SBATCH --time=soon\n#SBATCH --nodes = 2\n#SBATCH -c 200",
            [(2, "bad_option"), (3, "bad_option"), (None, "refused")],
        ),
        ("#SBATCH -t 5\n#SBATCH --time=10", [(2, "overridden")]),
        ('#SBATCH -J "a', [(2, "bad_option")]),
        ("x=$((1 << n))\n#SBATCH -N 2", [(3, "after_command")]),
        ("#SBATCH --wrap 'echo $HOME' # it's read by a shell", []),
        ("#SBATCH --mem=16", [(2, "units")]),
        ("#SBATCH --acctg-freq=task=5", [(2, "no_effect")]),
        ("#SBATCH -N 3", [(None, "refused")]),
        ("#SBATCH --gres=gpu:1", [(None, "refused")]),
        ("#SBATCH -n 2\r\n#SBATCH --ntaks=2\r", [(2, "line_ends"), (3, "misspelt")]),
        (
            "##SBATCH -n 2\n# sbatch -n 2 this.sh\n#SBATCH -J a # costs $x\n"
            "# batch - nightly\n#----\nsbatch -n 2 next.sh",
            [],
        ),
        ("#SBATCH -t\n#SBATCH 5\ncat <<'END' | sbatch\n#!/bin/sh\n#SBATCH -n $N\nEND", []),
    ],
)
def test_slurm_scripts(cluster, lines, expected):
    assert codes(cluster, f"#!/bin/bash\n{lines}\nhostname\n") == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("cd $PBS_O_WORKDIR\n#PBS -N a", [(3, "after_command")]),
        ("#PBS -o $HOME/out\n#PBS -l select=${N}", [(2, "shell_variable"), (3, "shell_variable")]),
        ("# PBS -N a\n#pbs -N a\n#PBS \u2013N a\nPBS -N a", [(n, "look_alike") for n in range(2, 6)]),
        ("#PBS --time=5\n#PBS -hy", [(2, "misspelt"), (3, "misspelt")]),
        ("#PBS -l walltime=soon\n#PBS -l ncpus=1, mem=1gb\n#PBS -N", [(n, "bad_option") for n in (2, 3, 4)]),
        ("#PBS -N a\n#PBS -N b\n#PBS -l ncpus=1\n#PBS -l ncpus=2", [(2, "overridden"), (5, "overridden")]),
        ("#PBS -l select=1:ncpus=1:mem=16\n#PBS -l walltime=12", [(2, "units"), (3, "units")]),
        ("#PBS -c w\n#PBS -l nice=10", [(2, "no_effect"), (3, "no_effect")]),
        ("#PBS -l select=1:ncpus=9", [(None, "refused")]),
        ("#PBS -l select=1\n#PBS -l mem=1gb", [(None, "refused")]),
        ("#PBS -l waltime=1:00:00", [(None, "refused")]),
        ("#PBS -W depend=afterok:x", [(2, "bad_option")]),
        ("#PBS -N 'a", [(2, "bad_option")]),
        ("#PBS -q nowhere", [(None, "refused")]),
        ("#PBS -N a\r", [(2, "line_ends")]),
        (
            "  #PBS -N -a -Vj oe -m n\n#PBS -lnodes=2:ppn=8,\\\nwalltime=5:00\n"
            "#PBS -v A=1\n#PBS -v B=2\n#PBS\n##PBS -x",
            [],
        ),
    ],
)
def test_pbs_scripts(cluster, lines, expected):
    assert codes(cluster, f"#!/bin/bash\n{lines}\nhostname\n") == expected


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("\ufeff#!/bin/sh\n", "first_line"),
        ("\n#!/bin/sh\n", "first_line"),
        ("#!/bin/sh\rtrue\r", "line_ends"),
        ("#\0!\0", "not_a_script"),
    ],
)
def test_the_start_of_a_script(cluster, script, code):
    assert [finding["code"] for finding in lint(cluster, script)] == [code]


def test_a_finding_names_the_place_the_value_and_the_fix_and_no_job_is_made(cluster):
    cluster.script("job.sh", "#SBATCH --ntaks=2", "#SBATCH --mem=1T")
    done = cluster.run("gangway", "lint", "job.sh", "gone.sh")
    first, second = done.stdout.splitlines()
    assert first == "job.sh:2: '--ntaks' is not an option of sbatch; did you mean --ntasks? [misspelt]"
    assert second.startswith("job.sh: the cluster would refuse the job: ")
    assert done.returncode == 2
    assert cluster.out("sacct", "-nX") == ""


def test_a_misspelt_resource_is_found_without_a_cluster(cluster):
    script = "#PBS -l waltime=1:00:00\n#PBS -l select=1:ncpu=2\n#PBS -l matlab=1,scratch=1gb\n"
    assert codes(cluster, script, "--offline") == [(1, "misspelt"), (2, "misspelt")]


def test_a_variable_that_beats_a_directive(cluster):
    assert codes(cluster, "#!/bin/sh\n#SBATCH -t 5\n", env={"SBATCH_TIMELIMIT": "9"}) == [(2, "overridden")]


def test_without_a_cluster_it_says_what_it_did_not_check(make_cluster):
    idle = make_cluster(start=False)
    idle.script("job.sh", "#SBATCH -c 200")
    done = idle.run("gangway", "lint", "job.sh")
    assert (done.returncode, done.stdout) == (0, "")
    assert "not checked against the nodes" in done.stderr


def test_the_examples_are_clean(cluster):
    assert cluster.out("gangway", "lint", "--offline", *sorted(ROOT.glob("examples/*.sh"))) == ""


def test_a_limit_far_above_past_runs(make_cluster):
    site = make_cluster(start=False)
    uid = site.out("id", "-u")
    start = int(datetime.datetime.now(datetime.UTC).timestamp()) - 86400
    runs = [("quick", "COMPLETED", 600)] * 3 + [("slow", "COMPLETED", 600)] * 3 + [("slow", "TIMEOUT", 7200)]
    rows = [
        f"{n}|{n}|u|{uid}|{state}|{start}|{start}|{start + ran}|n1|cpu=1|{name}\n"
        for n, (name, state, ran) in enumerate(runs, 1)
    ]
    (site.work / "jobs").write_text(
        "JobIDRaw|JobID|User|UID|State|Submit|Start|End|NodeList|AllocTRES|JobName\n" + "".join(rows)
    )
    (site.work / "slurm.conf").write_text("ClusterName=c\n")
    site.out("gangway", "import", "slurm", "slurm.conf", "--jobs=jobs", "--into", site.dir)
    site.up()

    def findings(name, limit):
        return lint(site, f"#!/bin/sh\n#SBATCH -J {name}\n#SBATCH -t {limit}\n")

    [finding] = findings("quick", "8:00:00")
    assert (finding["line"], finding["code"]) == (3, "long_limit")
    assert "none ran longer than 10 minutes" in finding["problem"]
    assert findings("quick", "40") == findings("slow", "8:00:00") == findings("new", "7-0") == []


@pytest.mark.parametrize(
    ("command", "line"),
    [("sbatch -H", "#SBATCH -J a\u00a0--time=10"), ("qsub -h", "#PBS\u00a0-l walltime=10:00")],
)
def test_submitting_at_a_terminal_names_a_pasted_space_that_hides_an_option(cluster, command, line):
    cluster.script("job", "# a\u00a0note", line)
    terminal, its_end = os.openpty()
    cluster.out(*command.split(), "job", stderr=its_end)
    os.close(its_end)
    with open(terminal, "rb", buffering=0) as screen:
        assert re.search(rb"job:3: this #\w+ line has a no-break space", screen.read(4096))
    assert cluster.run(*command.split(), "job").stderr == ""
