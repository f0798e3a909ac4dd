"""A PostgreSQL server of a test's own."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[1] / "store/postgres-server"


class Server:
    """`url` reaches it by a Unix socket. It runs under `prefix`, such as nsenter."""

    def __init__(self, folder, settings, prefix):
        self.folder, self.settings, self.prefix = folder, settings, prefix

    def _control(self, *words):
        return subprocess.run([*self.prefix, SCRIPT, *words], check=True, stdout=subprocess.PIPE, text=True).stdout

    def start(self):
        self.url = self._control("start", self.folder, *self.settings).strip()

    def stop(self, mode="fast"):
        self._control("stop", self.folder, mode)

    def sql(self, statement):
        return subprocess.check_output(["psql", "-XqAt", self.url, "-c", statement], text=True).strip()

    def new_database(self, name):
        self.sql(f"CREATE DATABASE {name}")
        return self.url.replace("/postgres?", f"/{name}?")


@contextmanager
def new_server(*settings, prefix=()):
    scratch = Path(tempfile.mkdtemp(prefix="gangway-postgres."))
    scratch.chmod(0o755)
    server = Server(scratch / "server", settings, prefix)
    try:
        server.start()
        yield server
    finally:
        server.stop("immediate")
        shutil.rmtree(scratch)
