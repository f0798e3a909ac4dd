"""TCP ports for servers that must be told theirs before they start. As a program, it prints as many as it is asked for.

A port that the kernel picks is no good for that: once released, any outgoing connection may take it.
"""

import random
import socket
import sys
from pathlib import Path

_first_outgoing = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
_candidates = range(_first_outgoing // 2, _first_outgoing)
_unused = iter(random.SystemRandom().sample(_candidates, len(_candidates)))


def free_port() -> int:
    for port in _unused:
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return port
    raise RuntimeError(f"no port from {_candidates[0]} to {_candidates[-1]} is free")


if __name__ == "__main__":
    print(*(free_port() for _ in range(int(sys.argv[1]))))
