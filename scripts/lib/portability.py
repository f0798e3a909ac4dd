"""Usage: portability.py TREE GLIBC PATH...

Checks that every ELF file in TREE needs only libraries and symbol versions that the tree or the folder GLIBC has,
and that no file holds one of the PATHs of the build machine.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

LOADER = "/lib64/ld-linux-x86-64.so.2"
# Only PAM loads the module that needs these, and every Linux-PAM since 0.99 has them.
PAM = {"libpam.so.0": {"LIBPAM_1.0", "LIBPAM_EXTENSION_1.0", "LIBPAM_MODUTIL_1.0"}}


def files_in(tree: Path) -> list[Path]:
    return sorted(path for path in tree.rglob("*") if path.is_file() and not path.is_symlink())


def elf_files(tree: Path) -> list[Path]:
    return [file for file in files_in(tree) if file.read_bytes().startswith(b"\x7fELF")]


def headers_of(file: Path) -> str:
    return subprocess.check_output(["objdump", "--private-headers", file], text=True)


def needed_by(file: Path) -> list[str]:
    return re.findall(r"^ +NEEDED +(\S+)", headers_of(file), re.MULTILINE)


def versions_needed_by(file: Path) -> dict[str, set[str]]:
    parts = re.findall(r"required from (\S+):\n((?: +0x.*\n)+)", headers_of(file))
    return {library: {line.split()[-1] for line in lines.splitlines()} for library, lines in parts}


def versions_in(library: Path) -> set[str]:
    return set(re.findall(r"^\d+ 0x\w+ 0x\w+ (\S+)", headers_of(library), re.MULTILINE))


def faults_of(file: Path, tree: Path, glibc: Path) -> Iterator[str]:
    is_module = file.name.startswith("pam_")
    folders = [glibc]
    for kind, paths in re.findall(r"^ +(RPATH|RUNPATH) +(.*)", headers_of(file), re.MULTILINE):
        for path in paths.split(":"):
            folders.append(Path(path.replace("$ORIGIN", str(file.parent))).resolve())
            if is_module or kind != "RPATH" or not path.startswith("$ORIGIN") or not folders[-1].is_relative_to(tree):
                yield f"has the {kind} {path}"

    segments = subprocess.check_output(["readelf", "--program-headers", file], text=True)
    for loader in re.findall(r"interpreter: (.*)\]", segments):
        if loader != LOADER:
            yield f"is loaded by {loader}"

    wanted = versions_needed_by(file)
    for name in needed_by(file):
        found = [versions_in(folder / name) for folder in folders if (folder / name).exists()]
        if is_module and name in PAM:
            found.append(PAM[name])
        if not found:
            yield f"needs {name}, which is neither bundled nor glibc's"
        elif missing := wanted.get(name, set()) - found[0]:
            yield f"needs {', '.join(sorted(missing))} of {name}"


def main(tree: Path, glibc: Path, paths: list[str]) -> int:
    programs = elf_files(tree)
    faults = [f"{file} {fault}" for file in programs for fault in faults_of(file, tree, glibc)]
    for file in files_in(tree):
        content = file.read_bytes()
        faults += [f"{file} holds the path {path}" for path in paths if path.encode() in content]
    versions = {name for file in programs for names in versions_needed_by(file).values() for name in names}
    numbers = [name.removeprefix("GLIBC_") for name in versions if re.fullmatch(r"GLIBC_[\d.]+", name)]
    if not numbers:
        faults.append(f"{tree} has no program that uses glibc")
    if faults:
        print(*faults, sep="\n", file=sys.stderr)
        return 1
    newest = max(numbers, key=lambda number: list(map(int, number.split("."))))
    print(f"ok: {len(programs)} ELF files need no more than glibc {newest}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), sys.argv[3:]))
