"""A real directory: slapd, nslcd and libnss-ldapd, which only a private mount namespace knows of."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest

from conftest import BIN, Cluster, eventually
from unpacked import ROOT, unpacked

BASE = "dc=example,dc=org"
PEOPLE, PHYSICS, LAB, DOMAIN = 61000, 61001, 61002, 61003
# All are in people, and ada and bob in physics too.
UIDS = {"ada": 61001, "bob": 61002, "cy": 61003} | {f"u{number}": 62000 + number for number in range(80)}
NSSWITCH = "passwd: files ldap\ngroup: files ldap\nhosts: files\n"
# setpriv would ask the directory whether a number is a name.
BECOME = """
import os, sys
uid, gid, other = map(int, sys.argv[1:4])
os.setgroups([other]), os.setgid(gid), os.setuid(uid), os.execvp(sys.argv[4], sys.argv[4:])
"""


def entries(homes):
    yield f"dn: {BASE}\nobjectClass: domain\ndc: example"
    for name, uid in UIDS.items():
        yield (
            f"dn: uid={name},{BASE}\nobjectClass: account\nobjectClass: posixAccount\nuid: {name}\ncn: {name}\n"
            f"uidNumber: {uid}\ngidNumber: {PEOPLE}\nhomeDirectory: {homes / name}\nloginShell: /bin/bash"
        )
    groups = [("people", PEOPLE, []), ("physics", PHYSICS, ["ada", "bob"]), ("lab", LAB, ["cy"])]
    for name, gid, members in [*groups, ("domain users", DOMAIN, ["u0"])]:
        lines = "".join(f"\nmemberUid: {member}" for member in members)
        yield f"dn: cn={name},{BASE}\nobjectClass: posixGroup\ncn: {name}\ngidNumber: {gid}{lines}"


class Directory:
    def __init__(self, scratch):
        self.scratch, self.homes = scratch, scratch / "home"
        self.processes = []
        for name in ("etc", "lib", "db", "home", "dev"):
            (scratch / name).mkdir()
        self.env = os.environ | {"LD_LIBRARY_PATH": ":".join(map(str, ROOT.glob("usr/lib/*-linux-*")))}
        self.uri = "ldapi://" + quote(str(scratch / "ldap.sock"), safe="")

    def start(self):
        self._start_slapd()
        holder = self._spawn("unshare", "--mount", "sh", "-c", "echo; exec cat", stdout=subprocess.PIPE)
        holder.stdout.readline()
        self.enter = ["nsenter", f"--mount=/proc/{holder.pid}/ns/mnt"]
        etc = self.scratch / "etc"
        (etc / "nsswitch.conf").write_text(NSSWITCH)
        (etc / "nslcd.conf").write_text(
            f"uri {self.uri}\nbase {BASE}\nthreads 8\nbind_timelimit 600\ncache dn2uid off\nlog none\n"
            "nss_initgroups_ignoreusers root\nvalidnames /^[a-z0-9 ]+$/\n"
        )
        (etc / "nslcd.conf").chmod(0o600)
        shutil.copy(next(unpacked("/lib").glob("*/libnss_ldap.so.2")), self.scratch / "lib")
        self.inside("mount", "-t", "tmpfs", "-o", "mode=755", "none", "/run")
        self.inside("mount", "-t", "tmpfs", "none", "/var/cache")
        self.inside("/sbin/ldconfig", "-X", "-C", etc / "ld.so.cache", self.scratch / "lib")
        self.inside("mount", "-t", "overlay", "-o", f"lowerdir={etc}:/etc", "none", "/etc")
        self.start_nslcd()

    def _spawn(self, *command, **options):
        self.processes.append(subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, **options))
        return self.processes[-1]

    def _start_slapd(self):
        schemas = "".join(f"include {ROOT}/etc/ldap/schema/{name}.schema\n" for name in ("core", "cosine", "nis"))
        config = self.scratch / "slapd.conf"
        config.write_text(f"{schemas}database ldif\nsuffix {BASE}\ndirectory {self.scratch / 'db'}\n")
        slapd = unpacked("/usr/sbin/slapd")
        ldif = "\n\n".join(entries(self.homes)) + "\n"
        subprocess.run([slapd, "-Tadd", "-f", config], input=ldif, text=True, env=self.env, check=True)
        self.slapd = self._spawn(slapd, "-d0", "-f", config, "-h", self.uri, env=self.env)
        eventually((self.scratch / "ldap.sock").exists, "slapd listens")

    def start_nslcd(self):
        self.nslcd = self._spawn(*self.enter, unpacked("/usr/sbin/nslcd"), "--nofork")
        eventually(lambda: self.inside("getent", "passwd", "ada", check=False), "nslcd answers")

    def inside(self, *command, check=True):
        return subprocess.run([*self.enter, *map(str, command)], stdout=subprocess.PIPE, text=True, check=check).stdout

    @contextmanager
    def stalled(self):
        self.slapd.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.slapd.send_signal(signal.SIGCONT)

    @contextmanager
    def away(self):
        """Each lookup fails at once."""
        self.nslcd.kill()
        self.nslcd.wait()
        try:
            yield
        finally:
            self.start_nslcd()

    @contextmanager
    def edited(self, entry, old=None, new=None):
        """Without `old` the entry is deleted. slapd reads these files afresh for each search."""
        path = self.scratch / f"db/{BASE}/{entry}.ldif"
        text = path.read_text()
        path.write_text(text.replace(old, new)) if old else path.unlink()
        try:
            yield
        finally:
            path.write_text(text)

    def words_for(self, user, directory):
        """They come before a command that is to run there, as after a login."""
        groups = {"ada": PHYSICS, "bob": PHYSICS, "cy": LAB}.get(user, PEOPLE)
        become = [sys.executable, "-ISc", BECOME, str(UIDS[user]), str(PEOPLE), str(groups)] if user else []
        login = [f"HOME={self.homes / user}", f"USER={user}"] if user else []
        return [*self.enter, *become, "env", "-C", directory, *login]

    def mount_home(self, user):
        """With FUSE, which lets nobody else in, not even root."""
        if not shutil.which("fuse-overlayfs") or not Path("/dev/fuse").exists():
            pytest.skip("there is no fuse-overlayfs, or no /dev/fuse")
        home, disk, device = self.homes / user, self.scratch / f"disk-{user}", self.scratch / "dev/fuse"
        for path in (home, disk, disk / "lower", disk / "upper", disk / "work"):
            path.mkdir(mode=0o700)
            os.chown(path, UIDS[user], PEOPLE)
        self.inside("mount", "-t", "tmpfs", "-o", "mode=755", "none", device.parent)
        self.inside("mknod", "-m", "666", device, "c", 10, 229)
        self.inside("mount", "--bind", device, "/dev/fuse")
        layers = f"lowerdir={disk}/lower,upperdir={disk}/upper,workdir={disk}/work"
        fuse = self._spawn(*self.words_for(user, "/"), "fuse-overlayfs", "-f", "-o", layers, home)
        eventually(lambda: fuse.poll() is not None or str(home) in self.inside("cat", "/proc/mounts"), "it is mounted")
        if fuse.poll() is not None:
            pytest.skip("users cannot mount with FUSE here")
        return home

    def stop(self):
        for process in reversed(self.processes):
            process.kill()
            process.communicate()


class Site(Cluster):
    """Its daemons and commands see the directory, and `user=` names one of that's users."""

    def __init__(self, scratch, directory):
        super().__init__(scratch)
        self.directory = directory

    def run(self, *command, user=None, cwd=None, **options):
        where = cwd or self.work
        return super().run(*self.directory.words_for(user, where), f"PWD={where}", *command, **options)

    def start(self, *command, user=None, **options):
        return super().start(*self.directory.words_for(user, self.work), *command, **options)


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory(prefix="gangway-test.", ignore_cleanup_errors=True) as name:
        os.chmod(name, 0o755)
        yield Path(name).resolve()


@contextmanager
def new_directory():
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"], check=False).returncode != 0:
        pytest.skip("only root can make mount namespaces")
    if subprocess.run(["test", "-x", BIN / "gangway"], user="nobody", check=False).returncode != 0:
        pytest.skip(f"other users cannot reach {BIN}")
    with scratch_folder() as scratch:
        directory = Directory(scratch)
        try:
            directory.start()
            yield directory
        finally:
            directory.stop()


@contextmanager
def new_site(directory, config):
    with scratch_folder() as scratch:
        site = Site(scratch, directory)
        (scratch / "site.yaml").write_text(config)
        try:
            site.up(
                "--nodes", 1, "--cpus", 8, "--mem", 8000, "--http", "127.0.0.1:0", "--config", scratch / "site.yaml"
            )
            yield site
        finally:
            for log in sorted(site.dir.glob("log/*.log")):
                print(f"--- {log.name}", *log.read_text(errors="replace").splitlines()[-15:], sep="\n")
            site.down()
