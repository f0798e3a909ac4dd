"""The manual's commands, examples and links. docs/testing-the-manual.md says how to add one."""

import json
import re
import shlex
import shutil
import subprocess

import doc_syntax
import pytest
from doc_scenes import FUNCTIONS, NOT_RUN, SCENES, Scene
from markdown_pages import PAGES, Page, commands_in
from test_x11 import screen  # noqa: F401

from conftest import BUILD, ROOT, Cluster
from ports import free_port
from postgres import new_server

# The shell would not notice a failure within `eval "$(...)"`, nor curl an error from the server.
PRELUDE = r"""
set -euo pipefail
eval() { [[ $1 ]] && builtin eval "$@"; }
source() { local text; text=$(<"$1") && eval "$text"; }
curl() { command curl --fail-with-body --noproxy '*' "$@"; }
"""
# Others' programs that lines which are not run may use. tests/kubernetes/ checks kubectl and helm.
TOOLS = ["createdb", "createuser", "install", "mkdir", "ninja", "podman", "rm", "systemctl"]
WITHOUT_A_CHECK_HERE = {"cd", "export", "helm", "kubectl"}
# The manual's YAML that is no gangway.yaml, by its beginning.
OTHER_YAML = ("apiVersion:", "# values.yaml")
LANGUAGES = ("sh", "yaml", "text")
OPTIONAL = re.compile(r" \[[-A-Z][^\[\]]*(\[[^\[\]]*\])?\]")


def script_of(page, scene):
    """The shell text that runs the page's lines. Those of a synopsis go without what is optional."""
    names = "|".join(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Z0-9])" for name in scene.names) or "(?!)"
    lines = []
    for statement in runnable(page):
        lines += [text for start, text in scene.before.items() if statement.startswith(start)]
        wanted = next((status for start, status in scene.statuses.items() if statement.startswith(start)), 0)
        typed = re.sub(names, lambda name: scene.names[name[0]], OPTIONAL.sub("", statement))
        lines.append(f"echo {shlex.quote('$ ' + statement)} >&2; status=0; {{ {typed}\n}} || status=$?")
        lines.append(f'((status == {wanted})) || {{ echo "It exited with $status." >&2; exit 1; }}')
    return "\n".join([PRELUDE, FUNCTIONS, scene.first, *lines])


def runnable(page):
    # These are the usage lines of --help, which test_pbs.py compares.
    if str(page).startswith("compatibility-"):
        return []
    return [line for line in page.statements() if not any(re.search(rule, line) for rule in NOT_RUN.values())]


def run_page(page, scene, cluster, variables):
    for name, target in {"examples": ROOT / "examples", "deploy": ROOT / "deploy", "build": BUILD}.items():
        (cluster.work / name).symlink_to(target)
    for number, block in enumerate(page.blocks("yaml"), 1):
        (cluster.work / f"example-{number}.yaml").write_text(block.text)
    if scene.cluster is not None:
        cluster.up(*scene.cluster.split())
    variables |= {f"port{number}": str(free_port()) for number in range(1, 5)}
    variables |= {"root": str(ROOT), "HOME": str(cluster.work), "XDG_STATE_HOME": str(cluster.work), "SHELL": "/bin/sh"}
    transcript = cluster.work.parent / "transcript"
    try:
        with transcript.open("w") as file:
            done = cluster.run("bash", "-c", script_of(page, scene), env=variables, stdout=file, stderr=file)
    finally:
        print(transcript.read_text())
        for folder in cluster.work.glob("*/run"):
            cluster.out("gangway", "down", folder.parent)
    assert done.returncode == 0, transcript.read_text()[-1000:]


def check_syntax(page):
    """Each command in a block must be run or be of a program that can be checked."""
    not_run = [words for line in page.statements() if line not in runnable(page) for words in commands_in(line)]
    faults = [f"{one.language} is not sh, yaml or text" for one in page.blocks() if one.language not in LANGUAGES]
    for words in page.commands():
        program = words[0]
        try:
            assert not (missing := doc_syntax.missing_files(words)), f"there is no {missing[0]}"
            if doc_syntax.is_gangways(program):
                doc_syntax.check_gangways(words)
            elif re.fullmatch(r"(scripts|\.ci)/[\w-]+", program):
                doc_syntax.check_script(words)
            elif words not in not_run or program in TOOLS or program in WITHOUT_A_CHECK_HERE:
                continue
            elif re.search(r"build[\w-]*/tests/", program):
                doc_syntax.check_test_program(words)
            elif program == "man":
                doc_syntax.check_man_page(words)
            else:
                assert words[:3] == ["/usr/bin/python3", "-m", "pytest"], "it is neither run nor checked"
        except AssertionError as fault:
            faults.append(f"{' '.join(words)}: {fault}")
    assert not faults, "\n".join(faults)


def check_links(page):
    for path, anchor in page.links():
        assert path.exists(), f"there is no {path}"
        assert not anchor or anchor in Page(path).anchors(), f"{path.name} has no #{anchor}"


def check_configuration(page, cluster):
    for block in page.blocks("yaml"):
        if not block.text.startswith(OTHER_YAML):
            (cluster.work / "gangway.yaml").write_text(block.text)
            cluster.out("gangway", "config", "check", "gangway.yaml")


def check_has_scene(page):
    assert str(page) in SCENES or not runnable(page), "its commands need a scene in doc_scenes.py"


@pytest.fixture(scope="module")
def server():
    if not shutil.which("psql"):
        pytest.skip("PostgreSQL is not installed")
    with new_server("fsync=off") as started:
        yield started


@pytest.fixture
def database(server):
    """Every server has these two, and more would take seconds to make and remove."""
    urls = {"database": server.url, "spare_database": server.url.replace("/postgres?", "/template1?")}
    for url in urls.values():
        subprocess.run(["psql", "-Xq", url, "-c", "DROP SCHEMA IF EXISTS gangway CASCADE"], check=True)
    return urls


@pytest.mark.parametrize("name", SCENES)
def test_the_commands_run(name, make_cluster, request):
    (page,) = [page for page in PAGES if str(page) == name]
    scene, variables = SCENES[name], {"DISPLAY": ""}
    assert runnable(page), "the scene has nothing to run"
    for fixture in scene.needs:
        variables |= request.getfixturevalue(fixture)
    run_page(page, scene, make_cluster(start=False), variables)


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_the_options_files_examples_and_links_are_real(page, tmp_path):
    check_has_scene(page)
    check_syntax(page)
    check_configuration(page, Cluster(tmp_path))
    check_links(page)


@pytest.mark.parametrize("tool", TOOLS)
def test_other_programs_have_the_options(tool):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    for words in (words for page in PAGES for words in page.commands() if words[0] == tool):
        text = doc_syntax.help_of(*words[: 2 if tool == "podman" else 1])
        operands = doc_syntax.operands_of(words[1:], text)
        if tool == "systemctl" and operands:
            assert re.search(rf"^  {operands[0]}\b", text, re.MULTILINE), words
        if tool == "install":
            assert (ROOT / "deploy/login-node" / operands[-1]).exists(), words


def test_the_index_reaches_every_page_and_the_table_every_command():
    index = Page(ROOT / "docs/README.md")
    assert {page.path for page in PAGES[1:]} - {path for path, _ in index.links()} == {index.path}
    named = {span.split()[0] for span in Page(ROOT / "docs/commands.md").spans()}
    assert not [name for name in doc_syntax.subcommands() - named if not doc_syntax.is_gangways(name)]


def test_the_tables_have_every_key_of_the_json(cluster):
    cluster.sbatch("--hold", "--wrap", "true")
    named = Page(ROOT / "docs/commands.md").spans()
    for kind in ("jobs", "nodes"):
        (entry,) = json.loads(cluster.out("gangway", kind, "--json"))[kind]
        assert not entry.keys() - named


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("    gangway usage --by colour", "It exited with 1"),
        ("    gangway wait 77 && echo done", "It exited with 1"),
        ('    eval "$(gangway up --cpus many)"', "It exited with 1"),
        ("    Some output.", "It exited with 127"),
        ("    gangway init --singel", "--singel is not in its help"),
        ("    gangway import slurp --ask", "it cannot slurp"),
        ("Run `gangway nods`.", "there is no gangway nods"),
        ("Run `sacct -XZ`.", "-Z is not in its help"),
        ("Run `squeue --colour`.", "--colour is not in its help"),
        ("    scripts/soak --forever", "--forever is not in its help"),
        ("    scripts/acceptance nothing", "there is no check nothing"),
        ("    kubectl apply -f deploy/none.yaml", "there is no deploy/none.yaml"),
        ("    chmod 600 /etc/gangway/credential", "neither run nor checked"),
        ("```console\ngangway jobs\n```", "is not sh, yaml or text"),
        ("```yaml\nkill_grase: 1s\n```", "kill_grase"),
        ("[gone](gone.md)", "there is no"),
        ("[gone](#gone)", "has no #gone"),
    ],
)
def test_a_wrong_page_is_caught(text, complaint, make_cluster):
    cluster = make_cluster(start=False)
    page = Page(cluster.work / "wrong.md")
    page.path.write_text(f"# Wrong\n\n{text}\n")
    with pytest.raises(AssertionError, match=complaint):
        check_syntax(page)
        check_configuration(page, cluster)
        check_links(page)
        run_page(page, Scene(cluster="--nodes 1"), cluster, {})


def test_a_page_with_commands_and_no_scene_is_caught(tmp_path):
    page = Page(tmp_path / "new.md")
    page.path.write_text("# New\n\n    gangway jobs\n")
    with pytest.raises(AssertionError, match="need a scene"):
        check_has_scene(page)
