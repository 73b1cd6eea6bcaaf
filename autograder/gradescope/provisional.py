"""The first stage's results.json, which students read while they can still resubmit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from autograder.course.layout import Assignment
from autograder.course.settings import Task
from autograder.grades import score
from autograder.grades.record import Check, Grade, TaskResult
from autograder.grades.results_json import results
from autograder.text import counted

NOT_REACHED = (
    "The autograder stopped before it had judged this task, for lack of time or memory. "
    "No point is lost: the course's own grading will judge it."
)
GRADER_FAILED = "The autograder failed here, through no fault of yours. Tell the course staff."


def unjudged(task: Task, message: str) -> TaskResult:
    check = Check("unjudged", "Not judged", "pending", message=message)
    by_hand = bool(task.rubric)
    result = TaskResult(task.id, task.title, task.points, (check,), task.optional, by_hand)
    return replace(result, extra_credit=task.extra_credit)


def nothing_judged(assignment: Assignment, message: str, notes: Sequence[str] = ()) -> Grade:
    tasks = tuple(unjudged(task, message) for task in assignment.tasks)
    return Grade(assignment.name, assignment.settings.title, tasks, notes=tuple(notes))


def public_part(tasks: Mapping[str, TaskResult]) -> dict[str, TaskResult]:
    return {
        name: replace(task, checks=tuple(check for check in task.checks if not check.hidden))
        for name, task in tasks.items()
    }


def provisional_results(grade: Grade) -> dict[str, Any]:
    """The usual summary opens with the total, which would tell how the hidden tests went."""
    shown = score.add(
        points
        for task in grade.tasks
        for check, points in zip(task.checks, score.check_scores(task), strict=True)
        if not check.hidden
    )
    judged = round(shown.possible - shown.pending, 2)
    summary = [
        f"{grade.title}: {shown.earned:g} / {judged:g} on the public tests that were judged.",
        "This is not your final grade. Hidden tests show once grades are published.",
    ]
    if shown.pending:
        summary.append(
            f"Pending: {shown.pending:g} points, which are neither lost nor granted. "
            "Gradescope has no GPU, so speed and large cases are judged later."
        )
    if unreached := [task.id for task in grade.tasks if task.checks[0].name == "unjudged"]:
        summary.append(f"{counted(len(unreached), 'task')} not judged: {', '.join(unreached)}.")
    return {**results(grade), "output": "\n".join([*summary, *grade.notes])}
