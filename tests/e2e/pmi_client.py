"""A task that speaks PMI-1 and PMI-2 by hand, for test_pmi.py."""

import os
import socket
import time
from pathlib import Path

RANK, SIZE = int(os.environ["PMI_RANK"]), int(os.environ["PMI_SIZE"])
_stream = socket.socket(fileno=int(os.environ["PMI_FD"])).makefile("rw")


def tell(text):
    _stream.write(text)
    _stream.flush()


def ask(command):
    tell(f"cmd={command}\n")
    return dict(word.split("=", 1) for word in _stream.readline().split())


def ask2(command):
    """The answer as it came, less its length."""
    tell(f"{len(command) + 4:<6}cmd={command}")
    return _stream.read(int(_stream.read(6)))


def init():
    assert ask("init pmi_version=1 pmi_subversion=1")["rc"] == "0"


def put(key, value):
    assert ask(f"put kvsname=any key={key} value={value}") == {"cmd": "put_result", "rc": "0"}


def get(key):
    return ask(f"get kvsname=any key={key}").get("value")


def barrier():
    assert ask("barrier_in") == {"cmd": "barrier_out", "rc": "0"}


def finalize():
    assert ask("finalize") == {"cmd": "finalize_ack", "rc": "0"}


def wait_for(name):
    while not Path(name).exists():
        time.sleep(0.01)
