"""`autograder new`, and leaving an assignment out. test_wheel.py has a course with only content."""

import re

import pytest
from samples import ROOT

from autograder.audit import trials
from autograder.bench import load
from autograder.cli.new import new
from autograder.course import scaffold, stubs
from autograder.course.layout import load_course
from autograder.errors import UsageError
from autograder.files import PACKAGE
from autograder.release.repository import write_release


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A new course, in a clone that had only a README."""
    root = tmp_path / "course"
    (root / ".git").mkdir(parents=True)
    (root / "README.md").write_text("Ours")
    monkeypatch.chdir(root)
    new("lab1_long_vectors")
    return root


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def leave_out(root, names):
    path = root / "course.toml"
    path.write_text(path.read_text().replace("leave_out = []", f"leave_out = {names}"))
    return load_course(root)


def test_it_is_complete_and_can_be_released(root, tmp_path):
    course = load_course(root)
    assignment = course.assignment()
    assert assignment.settings.title == "Long vectors"
    assert [path.read_text() == stub for path, stub in stubs.generate(assignment)] == [True]
    assert [each.task for each in load.benchmarks(assignment)] == ["axpy"]
    assert write_release(course, [], tmp_path / "students").notes == ()
    assert not [text for text in files_of(tmp_path / "students").values() if b"a * x + y" in text]


@pytest.mark.slow
def test_its_solution_passes_and_no_mutant_survives(root, grader):
    assignment = load_course(root).assignment()
    verdicts = [trials.run(grader, assignment, each) for each in trials.plan(assignment, (), 1)]
    assert len(verdicts) > 1 and [each.trial.name for each in verdicts if each.problem] == []


def test_a_second_assignment_joins_the_enclosing_course_and_changes_nothing(root, monkeypatch):
    before = files_of(root)
    monkeypatch.chdir(root / "handouts")
    new("lab2")
    assert files_of(root).items() > before.items() and before[root / "README.md"] == b"Ours"
    assert [each.name for each in load_course(root).assignments()] == ["lab1", "lab2"]


@pytest.mark.parametrize(
    "name, words",
    [
        *((name, "cannot name") for name in ("", "Lab2", "lab 2", "../lab2", "2nd", "a" * 300)),
        ("lab1_long_vectors", "exists already"),
        ("lab1_other", "is lab1 already"),
        ("notes", r"notes\.md exists already"),
        ("primer", "means something else"),
        ("hidden_tests", "means something else"),
    ],
)
def test_a_bad_or_taken_name_is_refused(root, name, words):
    (root / "handouts/notes.md").write_text("Ours")
    before = files_of(root)
    with pytest.raises(UsageError, match=words):
        new(name)
    assert files_of(root) == before


def test_no_assignment_is_named_like_a_make_target(root):
    for target in re.findall(r"(?m)^([a-z]+):", (ROOT / "Makefile").read_text()):
        with pytest.raises(UsageError, match="means something else"):
            scaffold.write_assignment(root, f"{target}_one")


def test_where_it_does_not_write(root, tmp_path, monkeypatch):
    (root / ".release.json").write_text("{}")
    with pytest.raises(UsageError, match="students' repository"):
        new("lab2")
    with pytest.raises(UsageError, match="installed package"):
        new("Lab2", PACKAGE / "_course")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="neither in a course nor empty"):
        new("lab2")


def test_an_assignment_that_is_left_out_is_found_only_by_its_name(root):
    new("lab2")
    course = leave_out(root, ["lab1"])
    assert [each.name for each in course.assignments()] == ["lab2"]
    assert course.assignment("lab1").name == "lab1"
    with pytest.raises(UsageError, match=r"Choose from: lab2\.$"):
        course.assignment("other")
    with pytest.raises(UsageError, match="leaves out its current assignment"):
        course.assignment()


def test_a_misspelt_name_does_not_leave_the_assignment_in(root):
    with pytest.raises(UsageError, match=r"'lab 1', no assignment\. Did you mean lab1"):
        leave_out(root, ["lab 1"]).assignments()
