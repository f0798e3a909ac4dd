"""`gangway import`. tests/importer/slurm/recorded came from Slurm 22.05; see tests/manual/slurm-import."""

import csv
import io
import json
import re
import shutil

import pytest
from imported_site import DIFFERENCES, RECORDED, SHAPE, SITE, listings, verdicts

from conftest import ROOT
from network import new_network
from postgres import new_server

PBS = ROOT / "tests/importer/pbs"
ACCOUNTING = ("--dump", RECORDED / "dump.txt", "--qos", RECORDED / "qos.txt")
WHOLE_SITE = ("slurm", SITE / "slurm.conf", *ACCOUNTING)
PAST = ("--jobs", RECORDED / "jobs.txt", "--usage", RECORDED / "usage.txt")
ANSWERS = json.loads((RECORDED / "answers.json").read_text())
BASE = "ClusterName=c\nNodeName=n[1-4]\n"
JOB_HEADINGS = "JobIDRaw|JobID|User|State|Submit|Start|End|NodeList|AllocTRES|JobName\n"


class Imported:
    def __init__(self, cluster, *arguments):
        self.done = cluster.run("gangway", "import", *arguments, "--json", "--force", "-o", "out.yaml")
        assert self.done.stdout, self.done.stderr
        self.settings = json.loads(self.done.stdout)["settings"]
        self.yaml = (cluster.work / "out.yaml").read_text()
        self.plain = re.sub(r" *#.*", "", self.yaml)
        cluster.out("gangway", "config", "check", "out.yaml")

    def verdict(self, key):
        [verdict] = {setting["verdict"] for setting in self.settings if setting["key"] == key}
        return verdict

    def places(self, verdict):
        return [setting["place"].rpartition("/")[2] for setting in self.settings if setting["verdict"] == verdict]

    def entry(self, name):
        """The keys of the first entry with that name, as text."""
        block = re.search(rf'^  - names?: "?{re.escape(name)}"?\n((?:    .*\n)*)', self.plain, re.MULTILINE)[1]
        return {key: " ".join(text.split()) for key, text in re.findall(r"    (\w+):(.*(?:\n      .*)*)", block)}


@pytest.fixture
def idle(make_cluster):
    """A cluster that has never been up."""
    return make_cluster(start=False)


def slurm(cluster, conf, **files):
    options = []
    for name, text in {"slurm_conf": conf, **files}.items():
        (cluster.work / name.replace("_", ".")).write_text(text)
        options += [] if "_" in name else [f"--{name}", name]
    return Imported(cluster, "slurm", "slurm.conf", *options)


def job_row(number, state="COMPLETED", name="past"):
    return (
        f"{number}|{number}|root|{state}|2024-01-01T10:00:00|2024-01-01T10:01:00|2024-01-01T10:11:00|n1|cpu=2|{name}\n"
    )


@pytest.mark.usefixtures("other_user")
@pytest.mark.parametrize("options", [(), ("--editable-accounts",)])
def test_an_imported_site_answers_as_slurm_did(idle, options):
    idle.out("gangway", "import", *WHOLE_SITE, *PAST, "--into", idle.dir, *options)
    idle.up(*SHAPE)
    assert listings(idle) == ANSWERS["listings"]
    assert verdicts(idle) == ANSWERS["verdicts"] | DIFFERENCES
    changed = idle.run("sacctmgr", "-i", "add", "user", "sys", "Account=optics")
    assert (changed.returncode == 0) == bool(options), changed.stderr


def test_every_setting_has_a_verdict_and_the_file_repeats_the_unsupported(idle):
    site = Imported(idle, *WHOLE_SITE)
    assert site.done.returncode == 0
    places = {setting["place"] for setting in site.settings}
    for path in [*SITE.glob("*.conf"), RECORDED / "dump.txt"]:
        lines = path.read_text().splitlines()
        for number, line in enumerate(lines, 1):
            if line and not line.startswith("#") and not lines[number - 2].endswith("\\"):
                assert f"{path}:{number}" in places
    unsupported = {setting["key"] for setting in site.settings if setting["verdict"] == "unsupported"}
    assert unsupported == {
        "MaxMemPerNode",
        "Flags:NoReserve",
        "MaxJobsPA",
        "GrpWall",
        "Fairshare",
        "Partition",
        "MaxJobs",
    }
    assert all(key in site.yaml for key in unsupported)


def test_weights_limits_and_devices_keep_their_meaning(idle):
    site = Imported(idle, *WHOLE_SITE)
    assert "  fair_share: 14d\n  half_life: 14d\n" in site.plain
    assert site.entry("batch")["billing"] == "{cpus: 1, memory: 0.25}"
    assert site.entry("debug")["each_user"] == "{running_jobs: 1, at_once: {cpus: 4}}"
    assert site.entry("n6")["priority"] == "-99"
    assert site.entry("spine") == {"nodes": '"n[1-6]"'}
    assert site.entry("physics")["budget"] == "10000"
    # One member may run more jobs than the account hands down, so each has a limit of their own.
    optics = site.entry("optics")
    assert optics["each_user"] == "{widest_job: {nodes: 2}, longest_job: 1d}"
    assert "{name: daemon, weight: 3, default: true, limits: {running_jobs: 20}}" in optics["members"]
    assert "{name: nobody, default: true, limits: {running_jobs: 10}}" in optics["members"]
    assert [site.entry(name).get("when_preempted") for name in ("normal", "spare")] == ["never", "cancel"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("MaxTime=90", {"max_time": "1h30m"}),
        ("MaxTime=1:30", {"max_time": "2m"}),
        ("MaxTime=30 DefaultTime=60", {"max_time": "30m"}),
        ('maxtime = "2-12"  # a comment', {"max_time": "2d12h"}),
        ("TRESBillingWeights=Mem=0.001,GRES/gpu:a100=2", {"billing": '{memory: 1.024, "gpu:a100": 2}'}),
        ("RootOnly=YES", {"users": "[root]"}),
        ("MaxNodes=0", {"state": "inactive"}),
        ("QOS=N/A DefMemPerCPU=UNLIMITED\u00a0MaxTime=5", {"max_time": "5m"}),
        ('Nodes=""', {"state": "inactive"}),
    ],
)
def test_a_partition_is_read_as_slurm_reads_it(idle, line, expected):
    assert (
        slurm(idle, f"{BASE}PartitionName=p Nodes=ALL Default=yes {line}\n").entry("p")
        == {"default": "true"} | expected
    )


def test_lines_that_cannot_be_read_are_named_and_the_rest_is_imported(idle):
    conf = (
        BASE
        + "KillWait=soon\nwhat is this\nInclude slurm.conf\nInclude gone.conf\nPartitionName=p Nodes=n[1-\nNewKey=1\n"
    )
    site = slurm(idle, conf + "MinJobAge=60\n")
    assert site.done.returncode == 1
    assert site.places("unreadable") == [f"slurm.conf:{number}" for number in range(3, 8)]
    assert site.verdict("NewKey") == "unsupported"
    assert "keep_ended: 1m" in site.plain
    assert site.entry("p")["state"] == "inactive"


def test_includes_take_patterns_and_the_name_of_the_cluster(idle):
    (idle.work / "parts").mkdir()
    for name in "ab":
        (idle.work / f"parts/c-{name}.conf").write_text(f"PartitionName={name} Nodes=n1\n")
    site = slurm(idle, BASE + "Include parts/%c-*.conf\n")
    assert site.entry("b") == {"nodes": "n1"}


def test_files_saved_on_windows_give_the_same_result(idle):
    shutil.copytree(SITE, idle.work / "site")
    for path in (idle.work / "site").rglob("*.*"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b" \r\n"))
    accounting = ("--dump", "site/recorded/dump.txt", "--qos", "site/recorded/qos.txt")
    assert Imported(idle, "slurm", "site/slurm.conf", *accounting).plain == Imported(idle, *WHOLE_SITE).plain


def test_a_table_with_quoted_cells_gives_the_same_result(idle):
    plain = (RECORDED / "qos.txt").read_text()
    quoted = "".join('"' + line.replace("|", '"|"') + '"\n' for line in plain.splitlines())
    assert "- name: urgent" in slurm(idle, BASE, qos=plain).plain
    assert slurm(idle, BASE, qos=quoted).plain == slurm(idle, BASE, qos=plain).plain


@pytest.mark.parametrize("separator", ",;\t", ids=["comma", "semicolon", "tab"])
def test_a_table_saved_by_a_spreadsheet_gives_the_same_result(idle, separator):
    plain = (RECORDED / "qos.txt").read_text()
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows(line.split("|") for line in plain.splitlines())
    assert slurm(idle, BASE, qos=saved.getvalue()).plain == slurm(idle, BASE, qos=plain).plain


def test_a_line_above_a_tables_headings_is_reported(idle):
    site = slurm(idle, BASE, qos="high|100\nName|Priority\nurgent|5\n")
    assert "- name: urgent" in site.plain
    assert "high|100" in site.yaml and "it stands above the headings" in site.yaml


def test_a_blank_line_ends_a_line_that_a_backslash_would_continue(idle):
    site = slurm(idle, BASE + "PartitionName=a Nodes=n1 \\\n\nPartitionName=b Nodes=n2\n")
    assert (site.entry("a")["nodes"], site.entry("b")["nodes"]) == ("n1", "n2")


def test_a_long_value_is_cut_between_letters(idle):
    assert "\u00e9...\n" in slurm(idle, BASE + "Unknowns=" + "\u00e9" * 120).yaml


def test_nobody_gains_access_or_loses_a_job_by_the_move(idle):
    conf = BASE + (
        "AccountingStorageEnforce=associations\nPreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
        "PriorityWeightQOS=10\nPartitionName=p Nodes=ALL DenyAccounts=optics\nPartitionName=q Nodes=ALL AllowQos=gone\n"
    )
    site = slurm(idle, conf, dump=(RECORDED / "dump.txt").read_text(), qos=(RECORDED / "qos.txt").read_text())
    assert site.entry("p")["accounts"] == "[chemistry]"
    assert site.entry("q")["state"] == "inactive"
    assert "priority" not in site.entry("urgent")
    assert site.verdict("MaxWall") == "not_needed"
    assert "  memory: false\n" in site.plain


def test_text_stays_text_in_the_file(idle):
    dump = "Parent - 'root'\nAccount - 'null':Description='it's: \"x\" # \\ \x1b[1m':Fairshare=2\n"
    slurm(idle, BASE + "Odd=\x1b[2J\n", dump=dump)
    idle.up("--config", idle.work / "out.yaml")
    [account] = [
        one for one in json.loads(idle.out("gangway", "account", "--json"))["accounts"] if one["name"] == "null"
    ]
    assert account["description"] == 'it\'s: "x" # \\ \x1b[1m'
    assert "\x1b" not in (idle.work / "out.yaml").read_text()


def test_switches_that_share_only_some_nodes_are_left_out(idle):
    topology = (
        "SwitchName=a Nodes=n[1-3]\nSwitchName=b Nodes=n[3-4]\nSwitchName=c Switches=a,c\nSwitchName=d Switches=x\n"
    )
    site = slurm(idle, BASE + "TopologyPlugin=topology/tree\n", topology_conf=topology)
    assert site.entry("a") == {"nodes": '"n[1-3]"'}
    assert (site.places("unsupported"), site.places("unreadable")) == (["topology.conf:2"], ["topology.conf:4"])


def test_a_file_is_not_replaced_unasked_and_one_of_another_kind_is_refused(idle):
    (idle.work / "gangway.yaml").write_text("mine")
    assert "--force" in idle.run("gangway", "import", *WHOLE_SITE).stderr
    wrong = idle.run("gangway", "import", *WHOLE_SITE, "--qos", RECORDED / "dump.txt", "--force")
    assert "dump.txt:1: there is no heading 'Name'" in wrong.stderr
    assert (idle.work / "gangway.yaml").read_text() == "mine"


def test_history_is_imported_again_at_the_end_of_a_move(idle):
    def bring(rows, *options):
        (idle.work / "jobs").write_text(JOB_HEADINGS + "".join(rows))
        return idle.run(
            "gangway", "import", "slurm", "slurm.conf", "--jobs=jobs", "--usage=usage", "--into", idle.dir, *options
        )

    (idle.work / "slurm.conf").write_text(BASE)
    (idle.work / "usage").write_text("Account|User|RawUsage\n a|root|3000\n b|root|600\n")
    first = bring([job_row(5), job_row(6, "FAILED"), job_row(7, "RUNNING"), job_row(8, "FINE")], "--next-job=100")
    assert first.returncode == 1
    assert "jobs:5" in first.stdout
    assert "1 unfinished job" in first.stdout
    idle.up("--nodes", 1)
    assert 3590 <= int(idle.out("sshare", "-nPU", "-o", "RawUsage")) <= 3600
    assert idle.finish(idle.sbatch("--dependency=afterok:5", "-J", "own", "--wrap=true")) == "COMPLETED"
    assert "its controller is running" in bring([job_row(7)]).stderr

    idle.down()
    (idle.dir / "gangway.yaml").write_text("cluster_name: edited\n")
    second = bring([job_row(5), job_row(7, name="x|y"), job_row(100)])
    assert "1 past job, from number 100" in second.stdout
    assert (idle.dir / "gangway.yaml").read_text() == "cluster_name: edited\n"
    idle.up()
    history = idle.out("sacct", "-nXP", "-S", "2020-01-01", "-o", "JobID,JobName,State").splitlines()
    assert history == ["5|past|COMPLETED", "6|past|FAILED", "7|x|y|COMPLETED", "100|own|COMPLETED"]


def test_an_imported_directory_becomes_a_cluster_that_nodes_join():
    with new_network() as network:
        head, node = network.host("head"), network.host("n1")
        head.out(
            "gangway", "import", *WHOLE_SITE, *PAST, "--into", head.dir, "--next-job=9000000", "--editable-accounts"
        )
        with (head.dir / "gangway.yaml").open("a") as file:
            file.write(f'listen: "{head.address}:7420"\n')
        line = head.out("gangway", "init", "--login", "--name=head")
        node.out(*line.split(), "--name=n1", "--cpus=8", "--mem=16000")
        assert head.out("srun", "printenv", "SLURM_JOB_ID", "SLURMD_NODENAME").split() == ["9000000", "n1"]
        assert head.run("sbatch", "-N2", "--wrap=true").returncode == 1
        assert head.out("sacct", "-naXPj", 7000, "-o", "JobName") == "a|b"


def test_history_goes_into_the_store_that_the_cluster_uses(idle):
    (idle.work / "slurm.conf").write_text(BASE)
    (idle.work / "jobs").write_text(JOB_HEADINGS + job_row(5))
    with new_server() as server:
        idle.out("gangway", "import", "slurm", "slurm.conf", "--into", idle.dir)
        idle.out("gangway", "store", "migrate", server.new_database("moved"))
        idle.out("gangway", "import", "slurm", "slurm.conf", "--jobs=jobs", "--into", idle.dir)
        idle.up()
        assert idle.out("sacct", "-nXP", "-S", "2020-01-01", "-o", "JobID,JobName") == "5|past"
        assert idle.sbatch("--hold", "--wrap=true") == "6"
        idle.down()


@pytest.mark.usefixtures("other_user")
def test_a_job_that_names_no_qos_gets_the_one_that_slurm_gave_it(idle):
    dump = """Cluster - 'c':QOS='normal'
Parent - 'root'
Account - 'only':QOS='spare'
Account - 'chosen':QOS='normal,urgent'
Parent - 'only'
User - 'daemon'
Account - 'below':QOS='+normal'
Parent - 'below'
User - 'daemon'
Parent - 'chosen'
User - 'daemon':DefaultQOS='urgent'
User - 'bin':DefaultQOS='urgent'
User - 'sys'
"""
    site = slurm(idle, BASE + "AccountingStorageEnforce=qos\n", dump=dump, qos=(RECORDED / "qos.txt").read_text())
    told = [(one["subject"], one["verdict"]) for one in site.settings if one["key"] == "DefaultQOS"]
    assert told == [("user daemon", "carried_over"), ("user bin", "carried_over"), ("user sys", "unsupported")]
    idle.up("--config", idle.work / "out.yaml")
    for account, expected in (("only", "spare"), ("below", "normal"), ("chosen", "urgent")):
        job = idle.sbatch("-H", "-A", account, "--wrap=true", user="daemon")
        assert idle.out("squeue", "-hj", job, "-o", "%q") == expected


def test_what_hides_in_flags_and_other_files_is_named(idle):
    conf = (
        BASE + "PrologFlags=Contain,X11\nDependencyParameters=kill_invalid_depend\n"
        "JobAcctGatherParams=UsePss,OverMemoryKill\n"
    )
    site = slurm(idle, conf, plugstack_conf="required spank_pyxis.so\n")
    assert sorted(site.places("unsupported")) == ["plugstack.conf", "slurm.conf:4"]
    assert "memory: false" not in site.plain


def pbs(cluster, more=""):
    (cluster.work / "server").write_text((PBS / "server.txt").read_text() + more)
    return Imported(
        cluster, "pbs", "--server=server", "--nodes", PBS / "nodes.txt", "--sched-config", PBS / "sched_config"
    )


def test_a_pbs_site_keeps_its_queues_nodes_and_order(idle):
    site = pbs(idle)
    assert site.done.returncode == 0
    assert site.entry("submit") == {"default": "true", "routes": "[short, workq]"}
    assert site.entry("short") == {
        "nodes": '"n[1-3]"',
        "max_time": "1h",
        "tier": "80",
        "limits": "{running_jobs: 20, widest_job: {cpus: 8}}",
        "each_user": "{running_jobs: 2}",
    }
    assert site.entry("workq")["each_user"] == "{at_once: {memory: 64G}}"
    assert site.entry("lab") == {
        "nodes": "n4",
        "state": "down",
        "max_time": "7d",
        "sharing": "exclusive",
        "users": '["@optics"]',
    }
    assert site.entry("n3") == {"labels": '["rack=r2", "Qlist=work", bigmem]', "priority": "-10"}
    assert site.entry("rack-r2") == {"nodes": '"n[3-4]"'}
    assert site.entry("dedicated1") == {
        "start": "2099-02-01 08:00",
        "length": "10h",
        "nodes": "ALL",
        "maintenance": "true",
    }
    assert site.entry("physics") == {"weight": "30", "members": "- {name: ada, weight: 2} - grace"}
    assert site.entry("ada") == {"limits": "{unfinished_jobs: 2000}"}
    assert "  half_life: 12h\n  reserved_jobs: 3\n  backfill_order: priority\n" in site.plain
    assert {setting["key"] for setting in site.settings if setting["verdict"] == "unsupported"} == {
        "route_destinations", "resources_min.walltime", "job_sort_formula", "state", "by_queue", "fairshare_usage_res",
    }  # fmt: skip

    idle.up("--nodes", 4, "--cpus", 8, "--config", idle.work / "out.yaml")
    for limit, queue in (("30", "short"), ("120", "workq")):
        assert idle.out("squeue", "-hj", idle.sbatch("-H", "-t", limit, "--wrap=true"), "-o", "%P") == queue


@pytest.mark.parametrize(("more", "rule"), [("", "wait"), ("set sched do_not_span_psets = True\n", "never_span")])
def test_jobs_wait_for_placement_sets_as_they_did_under_pbs(idle, more, rule):
    site = pbs(idle, more + 'set server default_qsub_arguments = "-k oed"\n')
    assert f"when_sets_are_full: {rule}\nspool_pbs_output: false\n" in site.plain


def reservation(name, flags="", users="Users=root", start="2099-01-05T08:00:00", length="02:00:00", nodes="n[1-2]"):
    return (
        f"ReservationName={name} StartTime={start} EndTime=Unknown Duration={length}\n"
        f"   Nodes={nodes} NodeCnt=2 CoreCnt=4 Features=(null) PartitionName=(null) Flags={flags}\n"
        f"   TRES=cpu=4\n   {users} Licenses=(null) State=INACTIVE BurstBuffer=(null) Watts=n/a\n"
        "   MaxStartDelay=(null)\n   Comment=in plain words\n\n"
    )


def test_a_reservation_may_start_past_what_nanoseconds_can_count(idle):
    site = slurm(idle, BASE, reservations=reservation("far", start="2300-01-05T08:00:00"))
    assert site.entry("far")["start"] == "2300-01-05 08:00"


def test_slurms_reservations_are_carried_over_or_named(idle):
    listed = [
        reservation("course", "WEEKLY,SPEC_NODES", "Users=(null) Groups=students Accounts=(null)"),
        reservation("repair", "MAINT,MAGNETIC", "Users=-eve", length="365-00:00:00", nodes="n4"),
        reservation("past", start="2020-01-01T00:00:00"),
        reservation("float", "TIME_FLOAT"),
        reservation("licences", nodes="(null)"),
        reservation("broken", start="someday"),
    ]
    site = slurm(idle, BASE, reservations="".join(listed))
    course = {"start": "2099-01-05 08:00", "length": "2h", "repeat": "weekly", "nodes": '"n[1-2]"'}
    assert site.entry("course") == course | {"users": '["@students"]'}
    assert [site.entry("repair")[key] for key in ("length", "users", "barred")] == ["unlimited", '["*"]', "[eve]"]
    assert {one["value"]: one["verdict"] for one in site.settings if one["key"] == "ReservationName"} == {
        "course": "carried_over", "repair": "carried_over", "past": "not_needed", "float": "unsupported",
        "licences": "unsupported", "broken": "unreadable",
    }  # fmt: skip
    assert site.verdict("Flags:MAGNETIC") == "unsupported"
    idle.up("--nodes", 4, "--config", idle.work / "out.yaml")
    again = slurm(idle, BASE, reservations=idle.out("scontrol", "-o", "show", "reservations"))
    assert again.entry("course") == site.entry("course")


def test_only_the_express_queues_of_pbs_displace_jobs(idle):
    site = pbs(
        idle,
        "set queue lab Priority = 150\nset sched preempt_order = R\n"
        "set queue short max_run = [u:PBS_GENERIC=x]\nlist\n",
    )
    assert "preemption:\n  enabled: true\n  action: requeue\n" in site.plain
    assert [site.entry(queue).get("tier") for queue in ("short", "workq", "lab")] == [None, None, "150"]
    assert len(site.places("unreadable")) == 2


def test_what_pbs_did_and_gangway_will_not_is_named(idle):
    more = "create queue np_night\nset queue short default_chunk.mem = 8gb\nset server acl_user_enable = True\n"
    site = pbs(idle, more)
    unsupported = {
        (one["subject"], one["key"], one["value"]) for one in site.settings if one["verdict"] == "unsupported"
    }
    assert {
        (None, "queue", "np_night"),
        ("queue short", "default_chunk.mem", "8gb"),
        ("queue lab", "the server's access list", None),
    } < unsupported


@pytest.mark.parametrize(
    ("state", "verdict"), [("job-busy,offline", "unsupported"), ("state-unknown,down", "not_needed")]
)
def test_a_node_that_was_taken_offline_is_named(idle, state, verdict):
    (idle.work / "nodes").write_text(f"n1\n     state = {state}\n")
    assert Imported(idle, "pbs", "--server", PBS / "server.txt", "--nodes=nodes").verdict("state") == verdict


def test_pbs_is_asked_for_its_scheduler_and_its_hooks_too(idle):
    (idle.work / "server").write_text((PBS / "server.txt").read_text() + "set queue lab Priority = 100\n")
    (idle.work / "sched").write_text(
        "create sched default\nset sched preempt_queue_prio = 90\nset sched preempt_order = R\n"
    )
    (idle.work / "hook").write_text(
        "create hook tidy\nimport hook tidy application/x-python base64 -\naW1wb3J0\nIHBicwo=\n\n"
    )
    idle.script("qmgr", 'cat "${2#print }"')
    idle.script("pbsnodes", f"cat {PBS}/nodes.txt")
    shutil.copytree(PBS, idle.work / "sched_priv")
    (idle.work / "pbs.conf").write_text(f"PBS_SERVER=head.example.org\nPBS_HOME={idle.work}\n")
    idle.env["PBS_CONF_FILE"] = "pbs.conf"
    site = Imported(idle, "pbs", f"--ask={idle.work}")
    assert (site.done.returncode, site.verdict("hook"), site.entry("lab")["tier"]) == (0, "unsupported", "100")
    assert "cluster_name: head\n" in site.plain
    assert "  action: requeue\n" in site.plain
