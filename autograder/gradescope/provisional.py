"""The first stage's results.json, which students read while they can still resubmit."""

import statistics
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


def one_stage_results(grade: Grade, assignment: Assignment, notes: Sequence[str]) -> dict[str, Any]:
    """With the leaderboard. A speed task that needs hidden tests is hidden with them."""
    secret = {t.id for t in assignment.tasks if t.speed and t.requires and t.requires_hidden}
    tasks = tuple(
        replace(task, checks=tuple(replace(check, hidden=True) for check in task.checks))
        if task.id in secret
        else task
        for task in grade.tasks
    )
    leaderboard = [
        {"name": f"{task.title}: speed-up", "value": round(statistics.geometric_mean(ups), 3)}
        for task in public_part({task.id: task for task in tasks}).values()
        if score.task_status(task) == "passed" and not any(c.flagged for c in task.checks)
        if (ups := [timing.speed_up for check in task.checks for timing in check.timings])
    ]
    shown = replace(grade, tasks=tasks, notes=(*notes, *grade.notes))
    return {**provisional_results(shown), "leaderboard": leaderboard}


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
        why = " This run had no GPU, so speed and large cases are judged later." * (not grade.gpu)
        summary.append(
            f"Pending: {shown.pending:g} points, which are neither lost nor granted.{why}"
        )
    if unreached := [task.id for task in grade.tasks if task.checks[0].name == "unjudged"]:
        summary.append(f"{counted(len(unreached), 'task')} not judged: {', '.join(unreached)}.")
    return {**results(grade), "output": "\n".join([*summary, *grade.notes])}
