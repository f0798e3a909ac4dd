"""Real Slurm, with its database, on the files in tests/importer/slurm. It needs root and a network of its own."""

import os
import pwd
import shutil
import subprocess
from pathlib import Path

from imported_site import SITE

from conftest import eventually

NODES = [f"n{number}" for number in range(1, 7)]


class RealSlurm:
    def __init__(self, folder: Path):
        self.folder = folder
        self.conf = folder / "etc/slurm.conf"
        self.env = {"PATH": "/usr/sbin:/usr/bin", "SLURM_CONF": str(self.conf), "TZ": "UTC", "LC_ALL": "C"}
        self.daemons = []

    def run(self, *command, user="root"):
        own = pwd.getpwnam(user)
        options = {"env": self.env, "cwd": self.folder / "work", "timeout": 120}
        options |= {"user": own.pw_uid, "group": own.pw_gid, "extra_groups": []}
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    def out(self, *command, **options):
        done = self.run(*command, **options)
        assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
        return done.stdout.rstrip("\n")

    def launch(self, *command, ready=None):
        with (self.folder / f"{command[0]}.log").open("a") as log:
            self.daemons.append(subprocess.Popen(command, env=self.env, stdout=log, stderr=log, cwd=self.folder))

        def answers():
            done = self.run(*ready)
            print(done.stderr, end="")
            return done.returncode == 0

        if ready:
            eventually(answers, f"{command[0]} answers", 60)

    def write_files(self):
        top, etc = self.folder, self.conf.parent
        shutil.copytree(SITE, etc)
        for name in ("work", "state", "spool"):
            (top / name).mkdir()
        (top / "work").chmod(0o1777)
        with (etc / "local.conf").open("a") as local:
            local.write(
                f"AuthInfo=socket={top}/munge.sock\nAccountingStoragePass={top}/munge.sock\n"
                f"StateSaveLocation={top}/state\nSlurmdSpoolDir={top}/spool/%n\nMailProg=/bin/true\n"
                f"SlurmctldPidFile={top}/ctld.pid\nSlurmdPidFile={top}/%n.pid\nPriorityCalcPeriod=1\n"
            )
        (etc / "cgroup.conf").write_text(f"CgroupPlugin=cgroup/v1\nCgroupMountpoint={top}/no-cgroup\n")
        (etc / "slurmdbd.conf").write_text(
            f"AuthInfo=socket={top}/munge.sock\nDbdHost=localhost\nSlurmUser=root\nPidFile={top}/dbd.pid\n"
            "StorageType=accounting_storage/mysql\nStorageHost=127.0.0.1\nStorageUser=root\n"
        )
        (top / "munge.key").write_bytes(os.urandom(128))
        for secret in (etc / "slurmdbd.conf", top / "munge.key"):
            secret.chmod(0o600)

    def start(self, first, then):
        """Both have sacctmgr's commands: those that slurm.conf needs, and those that need its resources."""
        top = self.folder
        self.write_files()
        munge = [f"--{name}-file={top}/munge.{name}" for name in ("key", "pid", "seed")]
        socket = f"--socket={top}/munge.sock"
        self.launch("munged", "--foreground", socket, *munge, ready=("munge", "-n", socket))
        database = ("--no-defaults", "--user=root", f"--datadir={top}/db")
        self.out("mariadb-install-db", *database)
        ping = ("mariadb-admin", "--no-defaults", "--host=127.0.0.1", "ping")
        open_to_all = ("--skip-grant-tables", "--bind-address=127.0.0.1", f"--socket={top}/db.sock")
        self.launch("mariadbd", *database, *open_to_all, ready=ping)
        self.launch("slurmdbd", "-D", ready=("sacctmgr", "show", "cluster"))
        for command in first:
            self.out("sacctmgr", "-i", *command.split())
        self.launch("slurmctld", "-D", ready=("sinfo",))
        for command in then:
            self.out("sacctmgr", "-i", *command.split())
        for node in NODES:
            (top / "spool" / node).mkdir()
            self.launch("slurmd", "-D", "-N", node)
        idle = ("sinfo", "-hp", "old", "-t", "idle", "-o", "%D")
        eventually(lambda: self.out(*idle) == str(len(NODES)), "Slurm's nodes are up", 120)

    def stop(self):
        for daemon in reversed(self.daemons):
            daemon.terminate()
            try:
                daemon.wait(30)
            except subprocess.TimeoutExpired:
                daemon.kill()
                daemon.wait()
        for log in sorted(self.folder.glob("*.log")):
            print(f"--- {log.name}", *log.read_text(errors="replace").splitlines()[-8:], sep="\n")
