"""Usage: tidy.py BUILD CACHE FILE...

Runs clang-tidy on every core, from the repository's root. A source is skipped if it has passed before with the
same settings, flags and text, that of every header included. Headers are checked through their sources.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

TIDY = "clang-tidy-22"
ROOT = Path.cwd()
# Library templates that nothing uses then go unparsed, which saves a quarter of the time.
LAZY_TEMPLATES = ["-fdelayed-template-parsing", "-Wno-delayed-template-parsing-in-cxx20"]
CORES = len(os.sched_getaffinity(0))


@dataclass
class Source:
    path: Path
    arguments: list[str]
    inputs: list[Path] = field(default_factory=list)


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def parts_of(unit: Path) -> list[Path]:
    """A library that is compiled as one unit is still checked file by file."""
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name) for name in re.findall(r'#include "(.*)"', unit.read_text())]


def read_sources(build: Path) -> dict[Path, Source]:
    """Keeps only the flags that change what the code means, so that every kind of build shares one cache."""
    sources = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags = [word for word in words if word.startswith(("-std=", "-I", "-D")) and "_GLIBCXX_" not in word]
        flags += [f"-isystem{words[at + 1]}" for at, word in enumerate(words) if word == "-isystem"]
        for path in parts_of(Path(entry["file"])):
            sources[path] = Source(path, ["clang++-22", *flags, "-c", str(path)])
    return sources


def write_database(sources: list[Source], folder: Path) -> Path:
    database = folder / "compile_commands.json"
    entries = [{"directory": str(ROOT), "file": str(s.path), "arguments": s.arguments} for s in sources]
    database.write_text(json.dumps(entries))
    return database


def find_inputs(sources: dict[Path, Source], database: Path) -> None:
    scan = output_of("clang-scan-deps-22", f"-compilation-database={database}", "-format=experimental-full")
    for unit in json.loads(scan)["translation-units"]:
        for command in unit["commands"]:
            inputs = sorted({os.path.normpath(name) for name in command["file-deps"]})
            sources[Path(command["input-file"])].inputs = [Path(name) for name in inputs]


@functools.cache
def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def fingerprint(source: Source, version: str) -> str:
    settings = [folder / ".clang-tidy" for folder in source.path.parents if folder.is_relative_to(ROOT)]
    files = [*filter(Path.exists, settings), Path(__file__).resolve(), *source.inputs]
    # Clones in other folders share the results, so neither the root nor an order that follows from it counts.
    digests = sorted(f"{path} {file_digest(path)}".removeprefix(f"{ROOT}/") for path in files)
    text = "\n".join([version, *source.arguments, *digests])
    return hashlib.sha256(text.replace(f"{ROOT}/", "").encode()).hexdigest()


def passes(source: Source, database: Path, mark: Path) -> bool:
    extra = [f"--extra-arg={flag}" for flag in LAZY_TEMPLATES]
    command = [TIDY, "--quiet", *extra, "-p", str(database.parent), str(source.path)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode == 0:
        mark.touch()
    else:
        print(done.stdout or done.stderr, end="", flush=True)
    return done.returncode == 0


def choose(sources: dict[Path, Source], files: list[Path]) -> tuple[list[Source], list[Path]]:
    """The sources that cover these files, and the files that none covers."""
    chosen = [sources[path] for path in files if path in sources]
    covered = {path for source in chosen for path in source.inputs}
    for path in files:
        users = [] if path in covered else [source for source in sources.values() if path in source.inputs]
        if users:
            chosen.append(min(users, key=lambda source: len(source.inputs)))
            covered.update(chosen[-1].inputs)
    return chosen, [path for path in files if path not in covered]


def main(build: Path, cache: Path, files: list[Path]) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    sources = read_sources(build)
    version = output_of(TIDY, "--version").splitlines()[0]
    with tempfile.TemporaryDirectory() as scratch:
        database = write_database(list(sources.values()), Path(scratch))
        find_inputs(sources, database)
        chosen, unused = choose(sources, files)
        for path in unused:
            print(f"{path}: error: no target builds or includes this file")
        marks = {source.path: cache / fingerprint(source, version) for source in chosen}
        due = [source for source in chosen if not marks[source.path].exists()]
        # The heaviest first, so that no core is left alone with one at the end.
        due.sort(key=lambda source: -len(source.inputs))
        print(f"checking {len(due)} sources; {len(chosen) - len(due)} have passed as they are", flush=True)
        with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", CORES))) as pool:
            results = list(pool.map(lambda source: passes(source, database, marks[source.path]), due))
    return int(bool(unused) or not all(results))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), [ROOT / name for name in sys.argv[3:]]))
