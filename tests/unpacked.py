"""Finds the files of the Debian packages that `need_unpacked` in scripts/lib/common.sh keeps in the cache."""

import os
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gangway/debian"


def unpacked(path):
    """unpacked("/usr/sbin/sshd") is where that file or directory is. Without it, the test is skipped."""
    found = ROOT / path.lstrip("/")
    if not found.exists():
        pytest.skip(f"there is no {found}; scripts/test unpacks it")
    return found
