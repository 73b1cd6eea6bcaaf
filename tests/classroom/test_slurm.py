"""grade-class --slurm on a real one-node cluster."""

import os
import shutil
import subprocess
import sys

import pytest
from class_course import RIGHT, UNMASKED, Classroom
from samples import ROOT
from servers import call, wait_for

from autograder.course.layout import load_course
from autograder.release.contents import _slurm_scripts
from scripts.sample_class import write_export

pytestmark = pytest.mark.slow

SETTINGS = '[slurm]\npartition = "debug"\ngpus = ""\ncpus = 1\nmemory = "1500M"\nconcurrency = 2\n'


COMMENT = "$(touch made) #1; a b"
SITE = f'options = ["--constraint=fast|fast", "--gres=gpu:a100:1", "--comment={COMMENT}", "--hold"]'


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
