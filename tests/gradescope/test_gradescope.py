"""The zip, unpacked into Gradescope's layout and run by its real run_autograder."""

import json
import os
import shutil
import signal
import subprocess
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from class_course import RIGHT
from class_term import FULL, Term, student
from gradescope_layout import Container

from autograder.classroom.store.final import FILE, STUDENTS, Final, Submitter, load_finals
from autograder.gradescope.matching import find_final
from autograder.submission import pack
from autograder.validation import as_json
from scripts.sample_class import write_files

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]
SOLUTIONS = ROOT / "solutions_private"
STUDENT = Submitter("student-01", "0042", "student-01@example.edu")
PUBLISHED = {"score": 91.5, "tests": []}
TOP_KEYS = {
    *("score", "tests", "execution_time", "output", "output_format", "test_output_format"),
    *("test_name_format", "visibility", "stdout_visibility", "extra_data", "leaderboard"),
}
TEST_KEYS = {
    *("score", "max_score", "status", "name", "name_format", "number", "output"),
    *("output_format", "tags", "visibility", "extra_data"),
}
EXPORT = """
submission_1:
  :submitters: [{":name": student-01, ":sid": "0042", ":email": student-01@example.edu}]
submission_2:
  :submitters: [{":name": student-02, ":email": student-02@example.edu}]
"""
NOSY = """
import os
def opens(path):
    try:
        return bool(open(path))
    except OSError:
        return False
def add_triton(x, const_val):
    readable = [path for path in {paths!r} if opens(path)]
    raise RuntimeError(f"root: {{os.getuid() == 0}}, readable: {{readable}}")
"""


@pytest.fixture
def container(tmp_path, autograder):
    return Container(tmp_path / "autograder", autograder)


def of_task(results, task):
    return [test for test in results["tests"] if task in test["tags"]]


def all_pending(tests):
    return bool(tests) and all("pending" in test["tags"] and "score" not in test for test in tests)


def store(folder, *finals):
    for number, final in enumerate(finals):
        (folder / STUDENTS / str(number)).mkdir(parents=True)
        (folder / STUDENTS / str(number) / FILE).write_text(as_json(final))
    return folder


def test_both_stages(container, autograder, tmp_path):
    printed = container.build("hw2")
    assert "1.5 GB" in printed and "10 minutes" in printed and "points   100" in printed
    assert not list((container.root / "source").rglob("max_pool_kernel.py"))
    work = {"max_pool_kernel.py": (SOLUTIONS / "hw2_gcn/max_pool_kernel.py").read_bytes()}
    work["report.pdf"] = b"%PDF"
    tarball, zipped = pack.write_archives(work, tmp_path / "out", "student-01-hw2")
    shutil.copy(tarball, container.root / "submission")

    first = container.run()
    assert set(first) <= TOP_KEYS and first["output_format"] == "text"
    assert all(set(test) <= TEST_KEYS and type(test["number"]) is str for test in first["tests"])
    pooling = of_task(first, "max_pool_forward") + of_task(first, "max_pool_backward")
    assert {test.get("status") for test in pooling} <= {"passed", None}
    assert {test["visibility"] for test in pooling} == {"visible", "after_published"}
    assert first["score"] == pytest.approx(sum(test.get("max_score", 0) for test in pooling))
    assert 20 < first["score"] <= 30 and f"{first['score']:g}" not in first["output"].split()
    assert all_pending([t for t in of_task(first, "max_pool_speed") if t.get("max_score") != 0])
    assert all_pending(of_task(first, "report"))
    assert {test["status"] for test in of_task(first, "relu_forward") if "status" in test} == {
        "failed"
    }

    export, grades = tmp_path / "export", tmp_path / "grades"
    with zipfile.ZipFile(zipped) as archive:
        archive.extractall(export / "submission_1")
    (export / "submission_2").mkdir()
    (export / "submission_2/relu_kernel.py").write_text("")
    (export / "submission_metadata.yml").write_text(EXPORT)
    grade_class = ("grade-class", "hw2", export, "--out", grades, "--device", "cpu", "--jobs", "1")
    grades.mkdir()
    (grades / "marks.csv").write_text("student,override total,reason\n0042,91.5,Agreed\n")
    done = autograder(*grade_class, "--task", "relu_forward", "--unconfined")
    assert done.returncode == 0, done.stderr
    printed = container.build("hw2", "--grades", grades)
    assert "1 final grade." in printed and "pending: student-02@example.edu" in printed
    second = container.run()
    assert second["score"] == 91.5 and not all_pending(of_task(second, "max_pool_speed"))
    assert second in [final.results for final in load_finals(grades)]

    (container.root / "source/grader/autograder/timing/gpu.py").unlink()  # no need to judge again
    for change in ({"report.pdf": b"%PDF, rewritten"}, {"relu_kernel.py": b"# A later version"}):
        pack.write_archives(work | change, tmp_path / "out", "student-01-hw2")
        shutil.copy(tarball, container.root / "submission")
        changed = container.run()
        assert changed["score"] == 0 and "not the files that your final" in changed["output"]


def test_privacy_and_the_deadline(container):
    container.build("hw1", "--minutes", "20")
    root = container.root
    assert "seconds=1140 " in (root / "run_autograder").read_text()
    secrets = ["source/course/course.toml", "results/results.json", "submission_metadata.json"]
    nosy = NOSY.format(paths=[str(root / name) for name in secrets])
    (root / "submission/task01_constant_add.py").write_text(nosy)
    shutil.copy(SOLUTIONS / "hw1_warmups/task02_constant_add_block.py", root / "submission")
    (root / "submission/task03_outer_add.py").write_text("add_vec_triton = 0\nwhile True: pass\n")

    (root / "results/results.json").write_text('{"score": 0}')
    with psutil.Popen([root / "run_autograder"], env=container.env) as script:
        while '"score": 5' not in (root / "results/results.json").read_text()[:20]:
            assert script.poll() is None
            time.sleep(0.1)
        family = script.children(recursive=True)
        (timer,) = script.children()
        timer.send_signal(signal.SIGALRM)  # which is how `timeout` learns that time is up
        assert script.wait(30) == 0
    _, alive = psutil.wait_procs(family, timeout=10)
    assert not [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]

    results = container.results()
    assert results["score"] == 5 and "7 tasks not judged" in results["output"]
    assert all_pending(of_task(results, "task03") + of_task(results, "task09"))
    assert "root: False, readable: []" in of_task(results, "task01")[0]["output"]
    for name in ("source", "results", "submission", "submission_metadata.json"):
        assert (root / name).stat().st_mode & 0o077 == 0
    assert (root / "runtime/grader/autograder/sandbox/wire.py").stat().st_mode & 0o004


def test_a_student_s_own_due_date_counts_in_both_stages(container, tmp_path, monkeypatch):
    term = Term(tmp_path / "term", monkeypatch)
    write_files(container.root / "submission", RIGHT)
    user = {"email": "S1@example.edu", "assignment": {"due_date": "2030-10-02T19:59:59.000-04:00"}}
    (container.root / "submission_metadata.json").write_text(json.dumps({"users": [user]}))
    container.build("lab", "--course", term.course)
    first = container.run()
    for more, total in (({":results": first}, "90"), ({}, "80")):
        term.gradescope({1: ([student(1)], RIGHT, 30, more)})
        term.grade()
        term.enter("student-01", FULL)
        assert term.grade().rows[0].exported == total
    container.build("lab", "--course", term.course, "--grades", term.out)
    second = container.run()
    assert (second["score"], second["visibility"]) == (90, "after_published")


def test_a_grader_that_cannot_start_leaves_everything_pending(container):
    container.build("hw1")
    (container.root / "source/grader/autograder/judge/grader.py").write_text("raise MemoryError")
    results = container.run()
    assert all_pending(results["tests"]) and results["extra_data"]["pending"] == 100


def test_setup_fails_loudly(container, tmp_path):
    container.build("hw1")
    (tmp_path / "python3").write_text('#!/bin/sh\n[ "$1" = -c ]\n')  # it cannot make a venv
    (tmp_path / "python3").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    setup = ["bash", container.root / "source/setup.sh"]
    done = subprocess.run(setup, env=env, capture_output=True, text=True, check=False)
    assert done.returncode and "setup.sh FAILED" in done.stderr and "-m venv" in done.stderr


@pytest.mark.parametrize(
    ("hw", "pending", "cause"), [("hw1", False, "grades for hw1"), ("hw2", True, "pending points")]
)
def test_grades_that_cannot_be_published_are_refused(autograder, tmp_path, hw, pending, cause):
    grades = store(tmp_path / "grades", Final(hw, (STUDENT,), "abc", PUBLISHED, pending))
    done = autograder("gradescope", "hw2", "--out", tmp_path / "x.zip", "--grades", grades)
    assert done.returncode == 2 and cause in done.stderr and not (tmp_path / "x.zip").exists()


@pytest.mark.parametrize(
    ("graded", "person", "matches"),
    [
        (STUDENT, Submitter(email=" Student-01@Example.edu"), True),
        (STUDENT, Submitter(id="0042", email="new@example.edu"), True),
        (Submitter(name="student-01"), STUDENT, True),
        (STUDENT, Submitter("student-01", email="namesake@example.edu"), False),
        (STUDENT, Submitter("student-02", "0042", "mistyped-the-id@example.edu"), False),
        (Submitter(), Submitter(), False),
    ],
)
def test_the_same_files_earn_a_grade_only_for_the_same_person(graded, person, matches):
    final = Final("hw2", (Submitter(email="partner@example.edu"), graded), "abc", PUBLISHED, False)
    assert (find_final([final], [person], "abc") == final) == matches


def test_conflicting_grades_are_not_chosen_between():
    final = Final("hw2", (STUDENT,), "abc", PUBLISHED, False)
    assert "Several" in find_final([final, replace(final, results={"score": 1})], [STUDENT], "abc")
