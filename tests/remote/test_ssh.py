"""--on through a real sshd: directly, through a real Slurm, and through a site's own command."""

import json
import signal
import site
import subprocess
import sys
from dataclasses import replace

import pytest
from class_course import RIGHT, UNMASKED, Classroom
from samples import ROOT
from servers import call, wait_for

from autograder.course.layout import load_course
from autograder.errors import GraderError
from autograder.grades import record
from autograder.judge.grader import Grader, Options
from autograder.remote import course_files
from autograder.remote.machine import Machine
from autograder.submission.sources import open_submission
from scripts.sample_class import write_export, write_files

pytestmark = pytest.mark.slow

SLURM = '[slurm]\npartition = "debug"\ngpus = ""\ncpus = 1\nmemory = "1500M"\n'
ENDLESS = {**RIGHT, "double.py": "def double(x):\n    while True: pass\n"}
# A laptop: the libraries are loaded first, since some would look for parts of that system.
LAPTOP = """
import sys, asyncio, filelock, multiprocessing.connection, psutil, pypdf, rich.console, typer, uuid
import ctypes, getpass, nbformat, zoneinfo
sys.platform = "darwin"
sys.modules.update(dict.fromkeys(["torch", "triton", "py_landlock", "fcntl", "resource", "pwd"]))
from autograder.cli import main
main()
"""


def start(*arguments):
    """As a laptop with neither Linux nor Triton would."""
    command = [sys.executable, "-c", LAPTOP, *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=ROOT, stdout=pipe, stderr=subprocess.STDOUT, text=True)


def finish(process):
    with process:
        return process.stdout.read(), process.wait()


def run(*arguments):
    return finish(start(*arguments))


def until(process, words):
    assert any(words in line for line in process.stdout)


def require_nothing_left(sshd):
    wait_for(lambda: not sshd.jobs(), 30)


@pytest.fixture(scope="module")
def local_grade(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    course = load_course(Classroom(folder).course)
    write_files(folder / "work", UNMASKED)
    options = Options("cpu", unconfined=True, advice=True)
    with Grader(course, options) as grader, open_submission(folder / "work") as submission:
        return grader.grade(course.assignment(), submission)


@pytest.mark.parametrize("launcher", ["none", "slurm"])
def test_grades_equal_local_ones_though_the_connection_is_cut(
    request, tmp_path, launcher, local_grade
):
    if launcher == "slurm":
        request.getfixturevalue("cluster")
    sshd = request.getfixturevalue("sshd")
    room = Classroom(tmp_path / "a folder's name", SLURM + sshd.target(launcher=launcher))
    flags = ("--course", room.course, "--device", "cpu", "--on", "far")
    write_files(room.assignment.parent, ENDLESS)
    test = start("test", *flags)
    sent = sshd.wait_for_job()
    names = {path.name for path in sent.rglob("*")}
    assert not names & {"hidden_tests", "seed.txt"} and not sent.stat().st_mode & 0o077
    assert "test_ragged" not in (sent / "order.json").read_text()
    assert launcher == "none" or call("squeue", "-h", "-o", "%j") == "autograder"
    sshd.cut()
    said, status = finish(test)
    assert status == 3 and "was lost" in said and "Total" not in said
    require_nothing_left(sshd)

    write_files(room.assignment.parent, UNMASKED)
    said, status = run("test", *flags)
    assert status == 0 and "70 / 100 (30 pending)" in said and "public tests only" in said
    write_files(tmp_path / "work", UNMASKED)
    said, status = run("grade", "lab", tmp_path / "work", "--out", tmp_path / "one", *flags)
    grade = record.load(tmp_path / "one/grade.json")
    assert replace(grade, seconds=0, confinement=()) == replace(
        local_grade, seconds=0, confinement=()
    )
    assert json.loads((tmp_path / "one/results.json").read_text())["score"] == 50
    assert (status, sshd.logins()) == (0, 3)

    write_export(room.export, [UNMASKED, ENDLESS])
    first = start(*room.arguments, "--on", "far", "--jobs", "1")
    wait_for(lambda: ("student-01", "speed") in room.run_times())
    sshd.cut()
    said, status = finish(first)
    assert status == 3 and "was lost" in said
    assert room.table()["student-02"]["status"] == "pending"
    require_nothing_left(sshd)
    before = room.run_times()
    write_export(room.export, [UNMASKED, RIGHT])
    said, status = run(*room.arguments, "--on", "far")
    assert status == 0 and "Sending 1 submission" in said, said
    assert [row["earned"] for row in room.table().values()] == ["50", "70"]
    assert room.run_times().items() > before.items()
    assert "cannot be read" not in (room.out / "index.html").read_text()
    room.grade()
    assert room.said == ["Reading 2 submissions"]  # a run here finds nothing left to do


def test_a_full_queue_and_ctrl_c_in_it(cluster, sshd, tmp_path):
    targets = sshd.target(launcher="slurm") + sshd.target(
        "brief", launcher="slurm", queue_minutes=0.02
    )
    room = Classroom(tmp_path, SLURM + targets)
    hog = call("sbatch", "--parsable", "--exclusive", "--output=/dev/null", "--wrap=sleep 600")
    wait_for(lambda: call("squeue", "-h", "--states=R"))
    said, status = run("test", "--course", room.course, "--on", "brief")
    assert status == 3 and "no GPU came free" in said and "Total" not in said
    waiting = start("test", "--course", room.course, "--on", "far")
    until(waiting, "queued")
    waiting.send_signal(signal.SIGINT)
    assert finish(waiting)[1] == 130
    wait_for(lambda: call("squeue", "-h", "-o", "%i") == hog, 30)
    call("scancel", hog)
    require_nothing_left(sshd)


def test_ctrl_c_ends_a_pod_that_outlives_its_launcher(sshd, tmp_path):
    pod = tmp_path / "launch.sh"
    pod.write_text('#!/bin/sh\nprintf "Starting pod $1"; shift\nsetsid -w sh -c "$*"\n')
    pod.chmod(0o755)
    room = Classroom(tmp_path, sshd.target(host="behind", launcher=f"{pod} --gpus=1"))
    write_files(room.assignment.parent, ENDLESS)
    test = start("submit", "--name", "student-01", "--course", room.course, "--on", "far")
    until(test, "Starting pod --gpus=1")
    sshd.wait_for_job()
    test.send_signal(signal.SIGINT)
    assert finish(test)[1] == 130 and (room.course / "out/student-01-lab.zip").exists()
    require_nothing_left(sshd)


def test_what_stops_a_run_is_named_and_changes_no_grade(sshd, tmp_path):
    targets = sshd.target("bare", python="python3") + sshd.target("typo", setup="module lod x")
    room = Classroom(tmp_path, targets)
    write_files(tmp_path / "work", RIGHT)
    write_files(tmp_path / "one", {"results.json": "earlier"})
    grade = ("grade", "lab", tmp_path / "work", "--out", tmp_path / "one", "--course", room.course)
    said, status = run(*grade, "--on", "bare")
    assert status == 3 and "The grader cannot start under" in said
    assert (tmp_path / "one/results.json").read_text() == "earlier"
    for target, words in (
        ("typo", "The target's setup failed"),
        ("nobody@box", "Check that `ssh nobody@box python3 -V` works"),
    ):
        lines = []
        with pytest.raises(GraderError) as error:
            Machine(load_course(room.course), target).run(["doctor"], {}, None, lines.append)
        assert words in f"{lines}{error.value}"


def test_an_environment_is_set_up_once(sshd, tmp_path, monkeypatch):
    """It borrows this one's pip and packages, where a real one would download them."""
    setup = f"""
        export PYTHONPATH={site.getsitepackages()[0]}
        python3() {{ {sys.executable} "$@" --without-pip; }}
    """
    room = Classroom(tmp_path, sshd.target(python="", setup=setup))
    monkeypatch.setattr("autograder.release.contents.requirements", lambda *_: ["pip"])
    said = []
    for _ in range(2):
        machine = Machine(load_course(room.course), "far")
        assert machine.run(["test", "--help"], {}, None, said.append) == 0
    assert "".join(said).count("Setting up") == 1 and "".join(said).count("Usage:") == 2


def test_doctor_audit_and_bench_run_there(sshd, tmp_path):
    room = Classroom(tmp_path, sshd.target())
    flags = ("--course", room.course, "--on", "far")
    said, status = run("doctor", *flags)
    assert status == 0 and "caught an out-of-bounds one" in said and "hidden" not in said
    block = "    # BEGIN SOLUTION {}\n    return out\n    # END SOLUTION\n"  # which has no mutants
    marked = {
        f"{name}.py": RIGHT[f"{name}.py"].replace("    return out\n", block.format(name))
        for name in ("add", "double")
    }
    write_files(room.course / "solutions_private/lab_small", marked)
    said, status = run("audit", "lab", "--task", "double", "--device", "cpu", *flags)
    assert "Right kernels that pass: 1 of 1" in said and status == 0, said
    write_files(room.assignment.parent, RIGHT)
    said, status = run("bench", *flags)
    assert status == 2 and "lab has nothing to time" in said


@pytest.mark.gpu
def test_speed_points_and_plots_come_back(sshd, tmp_path):
    solutions = ROOT / "solutions_private/hw2_gcn"
    course = load_course(ROOT)
    write_files(tmp_path, course_files.for_grading(course, course.assignment("hw2"), hidden=True))
    with (tmp_path / "course/course.toml").open("a") as settings:
        settings.write(sshd.target())
    flags = ("--course", tmp_path / "course", "--on", "far", "--out", tmp_path / "out")
    said, status = run("grade", "hw2", solutions, *flags)
    print(said)
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert status == 0 and "Speed-up" in said and results["extra_data"]["gpu"]
    said, status = run("bench", "hw2", "--task", "relu_forward", "--from", solutions, *flags)
    assert status == 0 and f"are in {tmp_path / 'out'}" in said
    assert (tmp_path / "out/relu_forward.png").exists()
