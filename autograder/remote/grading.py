"""Grade one submission on another machine: both ends. Only grade records come back."""

import json
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autograder import validation
from autograder.course.layout import Assignment, Course
from autograder.course.settings import Task
from autograder.files import write_atomically
from autograder.grades.record import Grade, TaskResult
from autograder.judge.grader import Grader, Options
from autograder.remote import course_files
from autograder.remote.job import OUTBOX
from autograder.remote.machine import Machine
from autograder.submission.sources import Submission

COMMAND = "grade-sent"
_ORDER, _GRADE = "order.json", "whole.json"  # which sorts after the tasks' numbers


@dataclass(frozen=True)
class _Order:
    tasks: tuple[str, ...]
    sources: dict[str, str]
    documents: tuple[str, ...]  # only their names: a person marks them
    options: Options
    version: int = 1


def grade_there(
    machine: Machine,
    course: Course,
    assignment: Assignment,
    submission: Submission,
    task_ids: Sequence[str],
    options: Options,
    on_task: Callable[[TaskResult], None] = lambda result: None,
) -> Grade:
    tasks, grades = assignment.select(task_ids), []
    documents = tuple(t.file for t in tasks if t.rubric and submission.document(t.file))
    sources = course_files.own_work(submission, assignment)
    order = _Order(tuple(task_ids), sources, documents, replace(options, private=()))
    files = course_files.for_grading(course, assignment, hidden=not options.public_only)
    by_name = {_task_file(number): task for number, task in enumerate(tasks)}

    def receive(name: str, content: bytes) -> None:
        if name == _GRADE:
            grades.append(checked(json.loads(content), assignment, tasks))
        elif name in by_name:
            result = validation.load(TaskResult, json.loads(content))
            _require_result_of(by_name.pop(name), result)
            on_task(result)
        else:
            raise ValueError(f"no {name} was asked for.")

    files[_ORDER] = validation.as_json(order).encode()
    machine.require_success(machine.run([COMMAND], files, receive) or 3 * (not grades))
    return replace(grades[-1], notes=(*submission.notes, *grades[-1].notes))


def checked(data: object, assignment: Assignment, tasks: Sequence[Task]) -> Grade:
    """A grade record of exactly these tasks. Raises ValueError for anything else."""
    grade = validation.load(Grade, data)
    if grade.assignment != assignment.name or len(grade.tasks) != len(tasks):
        raise ValueError("the grade is for other tasks.")
    for task, result in zip(tasks, grade.tasks, strict=True):
        _require_result_of(task, result)
    return grade


def _require_result_of(task: Task, result: TaskResult) -> None:
    times = [min(t.student_us, t.torch_us) for check in result.checks for t in check.timings]
    if (result.id, result.points, result.speed) != (task.id, task.points, task.speed):
        raise ValueError(f"the result for {task.id} is of another task.")
    if min((c.weight for c in result.checks), default=-1) < 0 or min(times, default=1) <= 0:
        raise ValueError(f"the result for {task.id} cannot be scored.")


def _task_file(number: int) -> str:
    return f"{number:04}.json"


def grade_here(course: Course) -> None:
    """The far end, in the run's folder."""
    order, assignment = validation.load_stored(_Order, Path(_ORDER)), course.assignment()
    numbers = iter(range(len(assignment.tasks)))

    def send(name: str, result: TaskResult | Grade) -> None:
        write_atomically(Path(OUTBOX, name), validation.as_json(result))

    options = replace(order.options, private=(Path.cwd(),))
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as name, Grader(course, options) as grader:
        for document in order.documents:
            Path(name, document).touch()
        submission = Submission(Path(name), Path(name), order.sources, ())
        grade = grader.grade(
            assignment, submission, order.tasks, lambda each: send(_task_file(next(numbers)), each)
        )
        send(_GRADE, grade)
