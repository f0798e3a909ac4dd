"""Usage: bundle.py TREE LIBRARIES BOOST

Copies the libraries that an installed tree needs into it, from the conda environment LIBRARIES, with the licences
of those and of all that is linked statically.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from portability import elf_files, needed_by

BUNDLE = "lib/gangway"
# The libraries read settings and load plug-ins from under their prefix, so it must be where only root can write.
PREFIX = b"/usr/lib/gangway"
PMIX_PARTS = ["lib/pmix/*.so", "share/pmix/help-*.txt"]
COMPILED_IN = ["sysroot_linux-64", "libstdcxx-devel_linux-64", "cpp-expected", "fmt", "spdlog", "libboost-headers"]
GPL = Path("/usr/share/common-licenses/GPL-3")
# SQLite's.
PUBLIC_DOMAIN = "blessing"
NOTICE = """\
These packages of conda-forge's are in lib/gangway or are linked into the programs. Each has a folder here with
its licence and its recipe, which says where its source is. sysroot_linux-64 is glibc, which gangway and
gangway-keeper contain; scripts/package in Gangway's source links them anew. The other folders are for protozero
and for the parts of the dashboard.

"""


def with_new_prefix(content: bytes, environment: Path) -> bytes:
    """Each C string keeps its length."""
    old = bytes(environment)
    return re.sub(
        re.escape(old) + rb"[^\0]*", lambda found: found[0].replace(old, PREFIX).ljust(len(found[0]), b"\0"), content
    )


def set_search_path(file: Path, libraries: Path) -> None:
    # An RPATH, since the LD_LIBRARY_PATH of a user's modules would come before a RUNPATH.
    path = "$ORIGIN/" + os.path.relpath(libraries, file.parent)
    subprocess.run(["patchelf", "--force-rpath", "--set-rpath", path, file], check=True)


def bundle_libraries(tree: Path, environment: Path) -> set[Path]:
    """Returns the files that it took."""
    taken = set()

    def take(source: Path) -> Path:
        copy = tree / BUNDLE / source.relative_to(environment)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
        taken.add(source.resolve())
        return copy

    for pattern in PMIX_PARTS:
        for part in environment.glob(pattern):
            take(part)
    libraries = tree / BUNDLE / "lib"
    waiting = elf_files(tree)
    while waiting:
        file = waiting.pop()
        subprocess.run([environment / "bin/x86_64-conda-linux-gnu-strip", "--strip-unneeded", file], check=True)
        own = [name for name in needed_by(file) if (environment / "lib" / name).exists()]
        waiting += [take(environment / "lib" / name) for name in own if not (libraries / name).exists()]
        if needed_by(file):
            # Setting a path also wipes the old one, which removing does not.
            set_search_path(file, libraries)
            if not own:
                subprocess.run(["patchelf", "--remove-rpath", file], check=True)
        if file.is_relative_to(libraries):
            file.write_bytes(with_new_prefix(file.read_bytes(), environment))
    return taken


def add_licences(folder: Path, environments: list[Path], taken: set[Path]) -> None:
    rows = {}
    for environment in environments:
        for record in environment.glob("conda-meta/*.json"):
            package = json.loads(record.read_text())
            name = package["name"]
            if name not in COMPILED_IN and taken.isdisjoint(environment / file for file in package["files"]):
                continue
            info = Path(package["extracted_package_dir"]) / "info"
            if not info.exists():
                sys.exit(f"{info} is gone, with the licence of {name}; remove {environment} and try again")
            (folder / name).mkdir(parents=True)
            for recipe in [*info.glob("recipe/meta.yaml"), *info.glob("recipe/rendered_recipe.yaml")]:
                shutil.copy(recipe, folder / name)
            if (info / "licenses").exists():
                shutil.copytree(info / "licenses", folder / name, dirs_exist_ok=True)
            elif "GCC-exception" in package["license"]:
                for text in [GPL, environment / "share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION"]:
                    shutil.copy(text, folder / name)
            elif package["license"] != PUBLIC_DOMAIN:
                sys.exit(f"conda-forge's {name} has no text of its licence")
            rows[name] = f"{name} {package['version']} ({package['build']}): {package['license']}\n"
    (folder / "README").write_text(NOTICE + "".join(row for _, row in sorted(rows.items())))


def main(tree: Path, libraries: Path, boost: Path) -> None:
    taken = bundle_libraries(tree, libraries)
    add_licences(tree / "share/doc/gangway/licences", [libraries, boost], taken)


if __name__ == "__main__":
    main(*(Path(word).resolve() for word in sys.argv[1:]))
