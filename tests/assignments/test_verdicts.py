"""Every solution earns every point that can be judged here, and every stub none."""

import ast
import re
from pathlib import Path

import pytest

from autograder.audit import trials
from autograder.course.layout import load_course
from autograder.grades import score
from autograder.submission.sources import open_submission

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]
ASSIGNMENTS = load_course(ROOT).assignments()
each_assignment = pytest.mark.parametrize("assignment", ASSIGNMENTS, ids=lambda item: item.name)


@each_assignment
def test_solutions_earn_every_point(grader, assignment):
    with open_submission(assignment.solutions) as submission:
        grade = grader.grade(assignment, submission)
    total = score.total(grade)
    unpassed = [check for task in grade.tasks for check in task.checks if check.status != "passed"]
    may_wait = {"by_hand", "no_compiler", "other_card" if grader.gpu else "needs_gpu"}
    assert [check.message for check in unpassed if check.kind not in may_wait] == []
    assert total.earned + total.pending == total.possible


@each_assignment
def test_stubs_are_not_started(grader, assignment):
    with open_submission(assignment.folder) as submission:
        grade = grader.grade(assignment, submission)
    assert {score.task_status(task) for task in grade.tasks if not task.by_hand} == {"not_started"}
    assert score.total(grade).earned == 0
    assert score.needs_work(grade)


def test_graded_assignments_total_100_points():
    graded = [assignment for assignment in ASSIGNMENTS if assignment.hidden_tests.is_dir()]
    assert {sum(task.points for task in assignment.tasks) for assignment in graded} == {100}


def test_the_grader_names_no_assignment_outside_its_help():
    names = "|".join(assignment.folder.name + "|" + assignment.name for assignment in ASSIGNMENTS)
    for path in (ROOT / "autograder").rglob("*.py"):
        tree = ast.parse(path.read_text())
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = ""
        assert not re.search(rf"\b({names})\b", ast.unparse(tree)), path


def known_kernels():
    """Of the graded assignments. `make audit` adds the rest, the drills' kernels, and mutants."""
    for assignment in ASSIGNMENTS:
        for trial in (
            trials.plan(assignment, (), seeds=1) if assignment.hidden_tests.is_dir() else ()
        ):
            slow = trial.role == "right" and assignment.name == "hw5" and trial.task != "rope"
            if trial.role in ("right", "wrong") and trial.name != "the solution" and not slow:
                yield pytest.param(assignment, trial, id=f"{trial.task} {trial.role}: {trial.name}")


@pytest.mark.parametrize("assignment, trial", list(known_kernels()))
def test_known_kernel_is_graded_rightly(grader, assignment, trial):
    verdict = trials.run(grader, assignment, trial)
    assert not verdict.problem, [
        check.staff_message or check.message for check in verdict.result.checks
    ]
    points = score.task_score(verdict.result)
    assert trial.role == "right" or not points.possible or points.earned < points.possible
