"""What daemons hold at rest, and whether that grows."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from jobs import SoakError

# The allocator keeps some of what a busier moment took.
MEMORY_SLACK_KIB = 1024
MEMORY_SLACK_PART = 0.1


@dataclass
class Footprint:
    pid: int
    # Heap and stacks: the pages of files come and go with the machine's cache.
    memory_kib: int
    descriptors: int

    @staticmethod
    def of(pid: int) -> "Footprint":
        status = Path(f"/proc/{pid}/status").read_text()
        memory = sum(int(kib) for kib in re.findall(r"(?:RssAnon|VmSwap):\s*(\d+)", status))
        return Footprint(pid, memory, len(os.listdir(f"/proc/{pid}/fd")))


def check_flat(what: str, series: list[Footprint]) -> str:
    """The last third against the first. Each has its lowest figure, since a leak never goes down."""
    third = len(series) // 3
    early, late = series[:third], series[-third:]
    memory = [min(one.memory_kib for one in part) for part in (early, late)]
    descriptors = [min(one.descriptors for one in part) for part in (early, late)]
    words = f"{what}: {memory[0]} then {memory[1]} KiB, {descriptors[0]} then {descriptors[1]} descriptors"
    if descriptors[1] > descriptors[0] or memory[1] > memory[0] * (1 + MEMORY_SLACK_PART) + MEMORY_SLACK_KIB:
        raise SoakError(f"something leaks in {words}")
    return words
