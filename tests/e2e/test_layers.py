"""The folders of src/ depend one way, as the table in docs/architecture.md says. Nothing here needs a build."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "src"
LAYERS = {
    folder: int(layer)
    for layer, folders in re.findall(r"^\| (\d+) \| (.+?) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    for folder in re.findall(r"`(\S+)/`", folders)
}
FILES = sorted(path for path in SOURCE.rglob("*") if path.suffix in (".h", ".cpp"))


def folder_of(path):
    return next((folder for folder in LAYERS if path.is_relative_to(SOURCE / folder)), None)


def headers_of(path):
    names = re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.M)
    return [header.resolve() for name in names for header in (path.parent / name, SOURCE / name) if header.is_file()]


def test_the_table_has_every_folder_and_no_other():
    assert {folder_of(path) or str(path.parent.relative_to(SOURCE)) for path in FILES} == set(LAYERS)


def test_the_build_has_the_same_layers():
    rows = re.findall(r'"(.+)"', (SOURCE / "CMakeLists.txt").read_text())
    assert {folder: layer for layer, row in enumerate(rows, 1) for folder in row.split()} == LAYERS


def test_a_folder_includes_only_earlier_layers():
    uses = [(path, header) for path in FILES for header in headers_of(path) if folder_of(path) != folder_of(header)]
    assert uses
    wrong = [
        f"{path.relative_to(ROOT)} includes {header.relative_to(ROOT)}"
        for path, header in uses
        if LAYERS[folder_of(header)] >= LAYERS[folder_of(path)]
    ]
    assert not wrong, "\n".join(wrong)
