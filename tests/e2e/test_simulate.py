"""`gangway simulate` as a user runs it."""

import gzip
import json
import subprocess

from conftest import BIN


def swf(*jobs):
    """Each job is (submit, run, width, limit)."""
    lines = [f"{n} {submit} -1 {run} {width} -1 -1 {width} {limit} -1 1 1 1 -1 -1 -1 -1 -1"
             for n, (submit, run, width, limit) in enumerate(jobs, 1)]
    return "; MaxProcs: 4\n" + "\n".join(lines) + "\n"


LOG = swf((10, 100, 3, 100), (11, 50, 4, 50), (12, 20, 1, 30))


def simulate(folder, *options):
    command = [BIN / "gangway", "simulate", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_starts_are_on_the_logs_clock_and_differ_by_policy(tmp_path):
    (tmp_path / "log.swf.gz").write_bytes(gzip.compress(LOG.replace("\n", "\r\n").encode()))
    for policy, third in ("fcfs", 160), ("easy", 12):
        done = simulate(tmp_path, "log.swf.gz", "--policy", policy, "--starts", "starts", "--json")
        assert json.loads(done.stdout)["mean_wait"] == (99 + third - 12) / 3
        assert (tmp_path / "starts").read_text() == f"1 10\n2 110\n3 {third}\n"


def test_two_files_are_compared_in_a_table_and_a_report(tmp_path):
    (tmp_path / "log.swf").write_text(LOG)
    (tmp_path / "<new>.yaml").write_text("backfill: true\n")
    (tmp_path / "old.yaml").write_text("backfill: false\nscheduling: {most_credit: 0}\n")
    done = simulate(tmp_path, "log.swf", "--config", "<new>.yaml", "--compare", "old.yaml", "--html", "report.html")
    assert "mean wait (s) 33.0 82.3 0.401" in " ".join(done.stdout.split())
    report = (tmp_path / "report.html").read_text()
    assert report.count("<polyline") == 10 and "<new>" not in report and "82.3" in report


def test_nodes_on_demand_trade_cost_against_waiting(tmp_path):
    (tmp_path / "log.swf").write_text(swf((0, 1800, 8, 3600), (3600, 1800, 8, 3600)))
    group = "name: c, nodes: 'c[1-9]', cpus: 4, memory: 8G, cost_per_hour: 3, start: /start, stop: /stop"
    for name, idle in ("thrifty", "1m"), ("warm", "1h"):
        (tmp_path / name).write_text(f"elastic: {{groups: [{{{group}, idle_timeout: {idle}}}]}}")
    done = simulate(tmp_path, "log.swf", "--no-own-nodes", "--config", "thrifty", "--compare", "warm", "--json",
                    "--html", "page")
    thrifty = json.loads(done.stdout)
    warm = thrifty["compared"]
    # Two nodes, for twice 2 + 30 + 1 minutes, or from the start until an hour after the second job.
    assert (thrifty["mean_wait"], thrifty["node_starts"], round(thrifty["cost"], 6)) == (120, 4, 6.6)
    assert (warm["mean_wait"], warm["node_starts"], warm["cost"]) == (60, 2, 15)
    assert "Cost of nodes on demand" in (tmp_path / "page").read_text()


def test_damage_and_bad_options_are_named(tmp_path):
    (tmp_path / "log.swf").write_text(LOG + "4 13 oops\n")
    (tmp_path / "cut.swf.gz").write_bytes(gzip.compress(LOG.encode())[:-12])
    (tmp_path / "good.swf").write_text(LOG)
    for options, words in [(["log.swf"], "log.swf:5: field 3 is 'oops'"), (["cut.swf.gz"], "cut short"),
                           (["none.swf"], "No such file"), (["good.swf", "--policy", "eazy"], "did you mean 'easy'"),
                           (["good.swf", "--html", "./good.swf"], "one of the inputs")]:
        done = simulate(tmp_path, *options)
        assert done.returncode == 1 and words in done.stderr


def test_the_clusters_own_history_and_its_sacct_export_replay(cluster):
    for _ in range(2):
        cluster.out("sbatch", "--wait", "--wrap", "sleep 1.1")
    assert json.loads(cluster.out("gangway", "simulate", "--history", "--json"))["jobs"] == 2
    export = cluster.out("sacct", "-aP", "-o", "JobID,User,Submit,Eligible,Start,End,Timelimit,NNodes,NCPUS,ReqTRES")
    (cluster.work / "export").write_text(export)
    assert json.loads(cluster.out("gangway", "simulate", "export", "--json"))["jobs"] == 2
