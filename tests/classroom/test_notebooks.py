"""Notebooks in a class's export, and in a class folder from before they were read."""

from dataclasses import replace

import pytest
from class_course import RIGHT, Classroom
from notebook_samples import notebook

from autograder.classroom import workflow
from autograder.classroom.scheduling.class_job import ClassJob
from autograder.classroom.store.intake import work_version
from autograder.classroom.store.records import ClassList, Intake, Sources
from autograder.submission import sources
from autograder.submission.locate import locate
from scripts.sample_class import write_files

BOTH = notebook(RIGHT["add.py"], RIGHT["double.py"])


@pytest.fixture
def room(tmp_path):
    return Classroom(tmp_path)


def read(room, **options):
    """The store, the only student's key, and the file that each task is graded from."""
    job = ClassJob(room.request())
    workflow.prepare(job, workflow.ClassOptions(**options), print)
    (key,), tasks = job.store.load(ClassList).handins, job.assignment.tasks
    files = job.store.load(Sources, key).files
    return job.store, key, [locate(task, tasks, files).file for task in tasks[:2]]


@pytest.mark.parametrize(
    ("name", "key", "file"),
    [
        ("student-01-lab.ipynb", "student-01", "student-01-lab.ipynb"),
        ("studentone_11_22_lab.ipynb", "studentone-11", "lab.ipynb"),
        ("submission_1/lab.ipynb", "submission-1", "lab.ipynb"),
    ],
)
def test_a_bare_notebook_is_a_hand_in(room, name, key, file):
    metadata = {"submission_metadata.yml": ""} if "/" in name else {}
    write_files(room.export, {name: BOTH, **metadata})
    assert read(room)[1:] == (key, [file, file])


def test_a_replacement_for_one_task_leaves_the_notebook_the_others(room, tmp_path):
    write_files(room.export, {"student-01.ipynb": BOTH})
    write_files(tmp_path, {"mended.py": RIGHT["add.py"]})
    options = {"student": "student-01", "replacement": tmp_path / "mended.py", "reason": "Typo"}
    assert read(room, **options)[2] == ["mended.py", "student-01.ipynb"]


def test_a_folder_from_before_notebooks_keeps_its_work(room, tmp_path, monkeypatch):
    files = {**RIGHT, "add.ipynb": notebook("print(1)")}
    write_files(room.export, {f"student-01/{n}": f for n, f in files.items()})
    write_files(tmp_path, {"add.py": RIGHT["add.py"] + "# mended\n"})
    with monkeypatch.context() as old:
        old.setattr(sources, "SOURCE_SUFFIXES", (".py",))
        store, key, _ = read(
            room, student="student-01", replacement=tmp_path / "add.py", reason="Typo"
        )
    before = replace(store.load(Intake, key), content="", work="", unread=(), version=1)
    store.save(before, key)
    version = work_version(store, key, before)
    read(room)
    after = store.load(Intake, key)
    assert "add.ipynb" in store.load(Sources, key).files
    assert (work_version(store, key, after), after.code) == (version, before.code)
    write_files(room.export, {"student-01/add.ipynb": notebook("print(2)")})
    assert work_version(store, key, read(room)[0].load(Intake, key)) != version
