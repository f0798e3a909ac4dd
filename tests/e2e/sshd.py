"""A real sshd on loopback. Its PAM configuration, users and logs exist only in a mount namespace of its own."""

import os
import pwd
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from conftest import BUILD, ROOT, eventually
from ports import free_port
from unpacked import unpacked

# Accounts that every Debian system has. In the namespace they have shells, and OSCAR is in the group "wardens".
ALICE, BOB, OLGA, OSCAR = "nobody", "daemon", "games", "man"
MODULE = BUILD / "lib/pam_gangway.so"
CONTROL = "[success=ok module_unknown=ignore default=die]"

ENTER = """set -e
[ ! -d /etc/systemd ] || mount -t tmpfs units /etc/systemd
for name in passwd group nsswitch.conf pam.d ssh security/limits.d; do mount --bind "$0/${name##*/}" /etc/$name; done
mount -t tmpfs run /run
mount -t tmpfs log /var/log
mkdir /run/sshd
exec "$@"
"""


class Sshd:
    def __init__(self, cluster):
        self.cluster = cluster
        self.etc = cluster.dir.parent / "etc"
        self.port = free_port()
        for name in ("pam.d", "ssh", "limits.d"):
            (self.etc / name).mkdir(parents=True)
        shutil.copy(ROOT / "deploy/login-node/gangway-limits.conf", self.etc / "limits.d")
        people = [pwd.getpwnam(name) for name in ("root", ALICE, BOB, OLGA, OSCAR)]
        accounts = [f"{one.pw_name}:*:{one.pw_uid}:{one.pw_gid}::{cluster.work}:/bin/sh\n" for one in people]
        (self.etc / "passwd").write_text("".join(accounts) + "sshd:*:64999:64999::/run/sshd:/bin/false\n")
        (self.etc / "group").write_text(f"root:x:0:\ntty:x:5:\nwardens:x:64998:{OSCAR}\n")
        (self.etc / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
        for key in ("host", "user"):
            subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", self.etc / key], check=True)
        (self.etc / "known").write_text(f"[127.0.0.1]:{self.port} {(self.etc / 'host.pub').read_text()}")
        sftp = shutil.copy(unpacked("/usr/lib/openssh/sftp-server"), self.etc)
        (self.etc / "ssh/sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {self.etc}/host\nAuthorizedKeysFile {self.etc}/user.pub\n"
            f"StrictModes no\nUsePAM yes\nPidFile none\nX11Forwarding yes\nSubsystem sftp {sftp}\n"
        )
        (self.etc / "client").write_text(
            f"Hostname 127.0.0.1\nPort {self.port}\nIdentityFile {self.etc}/user\nIdentityAgent none\nBatchMode yes\n"
            f"UserKnownHostsFile {self.etc}/known\nKexAlgorithms curve25519-sha256\n"
        )
        self.configure()

    def configure(self, options="", module=MODULE, before="", after=""):
        """`before` and `after` are lines around the module's session line."""
        ours = f"{CONTROL} {module} dir={self.cluster.dir} {options}"
        (self.etc / "pam.d/common-session").write_text("session required pam_limits.so\n")
        (self.etc / "pam.d/sshd").write_text(
            f"auth required pam_permit.so\naccount required pam_permit.so\naccount {ours}\n"
            f"@include common-session\n{before}\nsession {ours}\n{after}\n"
        )

    def inside(self, *command):
        return ["unshare", "--mount", "--propagation", "private", "sh", "-c", ENTER, self.etc, *command]

    def command(self, user, *options):
        return ["ssh", "-F", self.etc / "client", *options, f"{user}@node"]

    def run(self, user, script, *options):
        return self.cluster.run(*self.command(user, *options), script)

    def out(self, user, script, *options):
        return self.cluster.out(*self.command(user, *options), script)

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def need_mount_namespaces():
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"], check=False).returncode != 0:
        pytest.skip("only root can make mount namespaces")


@contextmanager
def sshd_beside(cluster):
    need_mount_namespaces()
    if subprocess.run(["test", "-x", cluster.programs / "gangway"], user=ALICE, check=False).returncode != 0:
        pytest.skip(f"other users cannot reach {cluster.programs}")
    sshd = Sshd(cluster)
    with (cluster.dir / "log/sshd.log").open("w") as log:
        process = cluster.start(*sshd.inside(unpacked("/usr/sbin/sshd"), "-De"), stdout=log, stderr=log)
    try:
        eventually(sshd.is_listening, "sshd listens")
        yield sshd
    finally:
        process.terminate()
        process.wait()
