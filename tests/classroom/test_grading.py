"""grade-class with real graders: what it runs, what it does not run again, and being killed."""

import subprocess
import sys
import time

import psutil
import pytest
from class_course import RIGHT, UNMASKED, Classroom, edit
from samples import ROOT

from autograder.classroom.store.final import load_finals
from autograder.classroom.store.folder import Store
from autograder.submission.sources import open_submission
from scripts.sample_class import write_export, write_files

pytestmark = pytest.mark.slow


def start(room, *more):
    command = [sys.executable, "-m", "autograder", *room.arguments, *more]
    return subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.02)


def rerun(room):
    """The tasks that another run grades."""
    before = room.run_times()
    room.grade()
    return {place for place, when in room.run_times().items() if before.get(place) != when}


def test_a_term_of_regrades(tmp_path, autograder):
    room = Classroom(tmp_path)
    write_export(room.export, [RIGHT, UNMASKED, {"work.zip": b"PK\x03\x04 broke off"}])
    done = autograder(*room.arguments, "--jobs", 2)
    assert done.returncode == 0, done.stderr
    book = room.table()
    assert [(row["status"], row["earned"], row["total"]) for row in book.values()] == [
        ("pending", "70", ""),
        ("pending", "50", ""),
        ("unreadable", "0", ""),
    ]
    assert rerun(room) == set()

    # Marks, points and weights need no run.
    room.mark("student,report plots,report text", "student-02,5,4")
    edit(room.assignment, "points = 30", "points = 32")
    edit(room.assignment.parent / "tests/test_public.py", "weight=1)", "weight=3)  # heavier")
    assert rerun(room) == set()
    assert room.table()["student-02"]["total"] == "71"
    assert "student-02,add,20,30" in (room.out / "changes.csv").read_text()

    # Staff see the hidden input, and the student does not.
    shown = autograder(*room.arguments, "--student", "student-02@example.edu")
    assert "1,077" in shown.stdout
    for path in (room.out / "students/student-02").iterdir():
        assert "1,077" not in path.read_text()

    # A changed test runs for all, and a changed file for its owner.
    edit(room.assignment.parent / "tests/test_public.py", "* 3).eq(6)", "* 4).eq(8)")
    write_files(room.export / "submission_101", {"add.py": RIGHT["add.py"] + "# tidied\n"})
    assert rerun(room) == {
        *(("student-01", task) for task in ("add", "double", "speed")),
        ("student-02", "double"),
    }

    write_files(tmp_path, {"mended.py": RIGHT["add.py"]})
    replacing = [*room.arguments, "--student", "student-02", "--replace", tmp_path / "mended.py"]
    assert autograder(*replacing).returncode == 2
    done = autograder(*replacing, "--reason", "Sent the wrong draft")
    assert "add  30 -> 40" in done.stdout, done.stderr
    assert rerun(room) == set()
    assert "Sent the wrong draft" in room.results("student-02")["output"]
    with open_submission(room.export / "submission_102") as handed_in:
        assert load_finals(room.out)[1].digest == handed_in.digest


def test_a_killed_run_resumes(tmp_path, autograder):
    room = Classroom(tmp_path)
    write_export(room.export, [RIGHT] * 3)
    process = start(room, "--jobs", "1")
    wait_until(lambda: len(room.run_times()) >= 2, process)
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.communicate()
    alive = psutil.wait_procs(children, timeout=5)[1]
    assert not [child for child in alive if child.is_running() and child.status() != "zombie"]
    before = room.run_times()
    assert len(before) < 9

    with Store(room.out).locked():
        assert "Another grade-class" in autograder(*room.arguments).stderr
    room.grade()
    assert room.run_times().items() >= before.items()
    assert [row["earned"] for row in room.table().values()] == ["70"] * 3


def test_a_grader_that_dies_or_fails_costs_no_points(tmp_path):
    room = Classroom(tmp_path)
    write_export(room.export, [RIGHT])
    room.invent_results()
    room.mark("student,report plots,report text", "student-01,6,4")
    # The judge is killed on the first try, and meets a broken test on the second.
    fault = f"""
    import os, pathlib
    if not (seen := pathlib.Path({str(tmp_path / "seen")!r})).exists():
        seen.touch()
        os.kill(os.getpid(), 9)
    1 / 0"""
    edit(room.assignment.parent / "tests/test_public.py", '"""Doubles"""', '"""Doubles"""' + fault)
    process = start(room)
    output = process.communicate()[0]
    assert process.returncode == 3
    assert "ZeroDivisionError" in output
    row = room.table()["student-01"]
    assert row["total"] == "100"
    assert "this is the earlier result" in row["attention"]


@pytest.mark.gpu
def test_a_gpu_settles_pending_points_and_times_stand(tmp_path, autograder):
    room = Classroom(tmp_path)
    write_export(room.export, [RIGHT, RIGHT])
    room.grade()
    on_gpu = [*room.arguments, "--device", "cuda"]
    done = autograder(*on_gpu)
    assert "speed  pending -> " in done.stdout, done.stdout + done.stderr
    first = room.run_times()
    assert autograder(*on_gpu).returncode == 0
    assert room.run_times() == first
    assert autograder(*on_gpu, "--retime").returncode == 0
    assert {task for (_, task), _ in room.run_times().items() - first.items()} == {"speed"}
