"""A real one-node Slurm and a real sshd, both on loopback."""

import contextlib
import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=localhost
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/ctld.pid
SlurmdPidFile={folder}/d.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=localhost CPUs=2 RealMemory=4000 Features=fast Gres=gpu:a100:1
PartitionName=debug Nodes=localhost Default=YES
"""
SSHD = """\
Port {port}
ListenAddress 127.0.0.1
HostKey {folder}/host
AuthorizedKeysFile {folder}/key.pub
PidFile none
StrictModes no
UsePAM no
SetEnv HOME={folder}/home SLURM_CONF={slurm}
"""
SSH = """\
Host box jump
  HostName 127.0.0.1
  Port {port}
Host behind
  HostName 127.0.0.1
  Port {port}
  ProxyJump jump
Host *
  User {user}
  IdentityFile {folder}/key
  IdentitiesOnly yes
  BatchMode yes
  UserKnownHostsFile {folder}/known_hosts
"""


def call(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, call("squeue") + call("sinfo")
        time.sleep(0.1)
    return found


def free_ports():
    with socket.socket() as one, socket.socket() as other:
        one.bind(("127.0.0.1", 0))
        other.bind(("127.0.0.1", 0))
        return one.getsockname()[1], other.getsockname()[1]


@contextlib.contextmanager
def slurm():
    if not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch", "unshare"))):
        pytest.skip("needs Slurm: apt-get install slurm-wlm")
    if os.geteuid() or call("unshare", "-u", "echo", "yes") != "yes":
        pytest.skip("starting Slurm needs root, and a namespace for its host name")
    # pytest's own folders have paths too long for a socket.
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o600)
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, ports=free_ports()))
        (folder / "gres.conf").write_text("Name=gpu Type=a100 File=/dev/null\n")
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        munge = (
            "munged -F -f --key-file=key --pid-file=m.pid --seed-file=seed --socket=$PWD/munge.sock"
        )
        daemons = []
        try:
            for command in (munge, "slurmctld -D -c", "slurmd -D -N localhost"):
                script = ["unshare", "-u", "sh", "-c", f"hostname localhost && exec {command}"]
                daemons.append(subprocess.Popen(script, cwd=folder))
                wait_for((folder / "munge.sock").exists, 30)
            wait_for(lambda: call("sinfo", "-h", "-o", "%t") == "idle", 60)
            yield
            call("scancel", "--partition=debug")
            wait_for(lambda: not call("squeue", "-h"), 60)
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()


class Sshd:
    """It is `box`, or `behind` a jump host, to the ssh on `path`, which has a config of its own."""

    def __init__(self, folder):
        if not (program := shutil.which("sshd", path="/usr/sbin")) or not shutil.which("ssh"):
            pytest.skip("needs sshd: apt-get install openssh-server")
        if not os.geteuid():
            Path("/run/sshd").mkdir(exist_ok=True)
        self.folder, self.key, self.base = folder, folder / "key", folder / "home/work"
        (folder / "home").mkdir(parents=True)
        for name in ("host", "key"):
            call("ssh-keygen", "-t", "ed25519", "-N", "", "-f", folder / name)
        values = {"folder": folder, "port": free_ports()[0], "user": getpass.getuser()}
        slurm = os.environ.get("SLURM_CONF", "none")
        (folder / "sshd_config").write_text(SSHD.format(**values, slurm=slurm))
        (folder / "config").write_text(SSH.format(**values))
        public = (folder / "host.pub").read_text()
        (folder / "known_hosts").write_text(f"[127.0.0.1]:{values['port']} {public}")
        (folder / "bin").mkdir()
        ssh = f'#!/bin/sh\nexec {shutil.which("ssh")} -F {folder}/config "$@"\n'
        (folder / "bin/ssh").write_text(ssh)
        (folder / "bin/ssh").chmod(0o755)
        self.path, self._log = f"{folder}/bin:{os.environ['PATH']}", folder / "log"
        self._log.touch()
        self._server = psutil.Popen([program, "-D", "-f", folder / "sshd_config", "-E", self._log])
        wait_for(lambda: "listening" in self._log.read_text(), 30)

    def target(self, name="far", **settings):
        """For course.toml. This test's own Python is the shared environment."""
        settings = {"host": "box", "python": sys.executable, "folder": "~/work", **settings}
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        return f"[targets.{name}]\n{''.join(lines)}"

    def logins(self):
        return self._log.read_text().count("Accepted publickey")

    def wait_for_job(self):
        """The folder of a run whose job has started."""
        return wait_for(lambda: next(self.base.glob("run-*/outbox"), None), 60).parent

    def cut(self):
        """End every connection, and tell neither side."""
        for process in self._server.children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.name().startswith("sshd"):
                    process.kill()

    def jobs(self):
        """The processes and folders of runs."""
        found = psutil.process_iter(["cwd", "cmdline"])
        at_work = [p for p in found if f"{self.base}/" in f"{p.info['cwd']} {p.info['cmdline']}"]
        return [*at_work, *self.base.glob("run-*")]

    def stop(self):
        if self._server.poll() is None:
            self.cut()
            self._server.terminate()
            self._server.wait()
