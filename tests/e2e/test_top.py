"""`gangway top`, printed once and on a terminal."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios

import pytest

from conftest import eventually


class Terminal:
    def __init__(self, cluster):
        self.keys, self.device = pty.openpty()
        fcntl.ioctl(self.device, termios.TIOCSWINSZ, struct.pack("4H", 12, 100, 0, 0))
        self.settings = termios.tcgetattr(self.device)
        self.written = b""
        self.process = cluster.start(
            "gangway", "top", "-d", "0.1", env={"TERM": "xterm"}, stdin=self.device, stdout=self.device
        )

    def read(self):
        while select.select([self.keys], [], [], 0)[0]:
            self.written += os.read(self.keys, 65536)
        return self.written

    def screen(self):
        """The last frame that is surely whole."""
        frames = self.read().decode(errors="replace").split("\x1b[H")
        return re.sub(r"\x1b\[\d*[Km]|\r", "", frames[-2]) if len(frames) > 2 else ""

    def shows(self, text, after=""):
        os.write(self.keys, after.encode())
        return eventually(lambda: text in (screen := self.screen()) and screen, f"the screen shows {text}")


@pytest.fixture
def terminal(cluster):
    made = Terminal(cluster)
    yield made
    made.process.kill()
    made.process.communicate()
    os.close(made.keys)
    os.close(made.device)


def test_without_a_terminal_it_prints_once(cluster):
    cluster.reach(cluster.sbatch("-J", "runs", "-c", 2, "--wrap", "sleep 600"), "RUNNING")
    cluster.sbatch("-J", "waits", "--hold", "--array", "1-30", "--wrap", "true")
    text = cluster.out("gangway", "top")
    assert "1 running, 30 waiting" in text
    assert re.search(r"CPUs +\[\|{10} {30}\] +25% +2 of 8", text)
    assert re.search(r"runs .* n1\n.* waits .* held$", text)
    assert "--interval: 'soon' is not a time" in cluster.run("gangway", "top", "-d", "soon").stderr


def test_it_follows_the_cluster_and_the_keys(cluster, terminal):
    terminal.shows("0 running, 0 waiting")
    for number in range(8):
        cluster.sbatch("--hold", "-J", f"part{number}\x1b]0;title\x07", "--wrap", "true")
    screen = terminal.shows("1-4 of 8")
    assert "part0?]0;title?" in screen and len(screen.split("\n")) == 12
    assert "part7" in terminal.shows("5-8 of 8", after="\x1b[F")
    assert "part5" in terminal.shows("1-1 of 1 with 'PART5'", after="/PART5\n")
    assert re.search(r"n1 +idle", terminal.shows("[2 Nodes]", after="\t"))
    cluster.kill("controller")
    terminal.shows("Not up to date")
    cluster.up()
    terminal.shows("[2 Nodes]")


@pytest.mark.parametrize("by_key", [True, False])
def test_it_gives_the_terminal_back(terminal, by_key):
    terminal.shows("q quit")
    assert termios.tcgetattr(terminal.device) != terminal.settings
    os.write(terminal.keys, b"q") if by_key else terminal.process.send_signal(signal.SIGTERM)
    eventually(lambda: terminal.read().endswith(b"\x1b[?1049l"), "it has left the screen")
    assert terminal.process.wait(30) == 0
    assert termios.tcgetattr(terminal.device) == terminal.settings
