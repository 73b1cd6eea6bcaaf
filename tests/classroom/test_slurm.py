"""grade-class --slurm on a real one-node cluster."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from class_course import RIGHT, UNMASKED, Classroom
from samples import ROOT

from autograder.course.layout import load_course
from autograder.release.contents import _slurm_scripts
from scripts.sample_class import write_export

pytestmark = pytest.mark.slow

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
SETTINGS = '[slurm]\npartition = "debug"\ngpus = ""\ncpus = 1\nmemory = "1500M"\nconcurrency = 2\n'


COMMENT = "$(touch made) #1; a b"
SITE = f'options = ["--constraint=fast|fast", "--gres=gpu:a100:1", "--comment={COMMENT}", "--hold"]'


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


@pytest.fixture(scope="module")
def cluster():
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


def test_a_killed_task_runs_again_after_a_logout(cluster, tmp_path, autograder):
    room = Classroom(tmp_path / "a folder's name", SETTINGS)
    write_export(room.export, [RIGHT, UNMASKED] * 3)
    command = [sys.executable, "-m", "autograder", *room.arguments, "--slurm"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as login:
        job = next(line for line in login.stdout if line.startswith("Submitted")).split()[2][:-1]
        login.kill()
    assert "Slurm is still grading" in autograder(*room.arguments).stderr

    wait_for(lambda: ("student-01", "add") in room.run_times())
    call("scancel", f"{job}_0")
    before = room.run_times()
    wait_for(lambda: (room.out / "index.html").exists() and not call("squeue", "-h"))

    logs = "".join(path.read_text() for path in room.out.glob("slurm/*/*.log"))
    assert "1 array task did not finish" in logs
    assert [row["earned"] for row in room.table().values()] == ["70", "50"] * 3
    assert room.run_times().items() >= before.items()
    again = autograder(*room.arguments, "--slurm")
    assert again.returncode == 0
    assert "Submitted" not in again.stdout


def test_the_command_waits_and_gathers(cluster, tmp_path, autograder):
    room = Classroom(tmp_path, SETTINGS)
    write_export(room.export, [UNMASKED])
    done = autograder(*room.arguments, "--slurm")
    assert done.returncode == 0, done.stderr
    assert "50 / 100" in done.stdout


def test_a_refusal_is_passed_on(cluster, tmp_path, autograder):
    room = Classroom(tmp_path, SETTINGS.replace("debug", "absent"))
    write_export(room.export, [RIGHT])
    done = autograder(*room.arguments, "--slurm")
    assert done.returncode == 3
    assert "partition" in done.stderr
    assert "course.toml" in done.stderr


def test_a_site_s_options_reach_every_job_and_only_gather_has_no_gpu(cluster, tmp_path):
    room = Classroom(tmp_path, SETTINGS + SITE)
    write_export(room.export, [RIGHT])
    command = [sys.executable, "-m", "autograder", *room.arguments, "--device=auto", "--slurm"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as login:
        assert "You may log out" in next(line for line in login.stdout if "Waiting" in line)
        login.kill()
    (tmp_path / "job").write_bytes(_slurm_scripts(load_course(room.course))["slurm/bench.sbatch"])
    call("sbatch", tmp_path / "job")
    queue = call("squeue", "-h", "--states=PD", "--sort=i", "-o", "%b~%f~%k").splitlines()
    call("scancel", "--partition=debug")
    jobs = [line.split("~") for line in queue]
    assert sorted("gpu:a100:1" in job[0] for job in jobs) == [False, True, True]
    assert [job[1:] for job in jobs] == [["fast|fast", COMMENT]] * 3


def test_the_wait_goes_on_if_the_gather_job_is_refused(cluster, tmp_path, autograder):
    """The real controller refuses it, as a site's filter would, for want of a partition."""
    room = Classroom(tmp_path, SETTINGS)
    write_export(room.export, [UNMASKED])
    (tmp_path / "sbatch").write_text(
        '#!/bin/sh\ncase "$*" in *autograder-gather*) set -- "$@" --partition=absent;; esac\n'
        f'exec {shutil.which("sbatch")} "$@"\n'
    )
    (tmp_path / "sbatch").chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = autograder(*room.arguments, "--slurm", env=environment)
    assert done.returncode == 0, done.stderr
    for words in ("The array is queued", "partition", "run the same command again", "50 / 100"):
        assert words in done.stdout
