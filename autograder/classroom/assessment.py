"""One submission's total, from stored results, today's points, hand marks and lateness. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from autograder import validation
from autograder.classroom.exports.handin import Handin
from autograder.classroom.people import lateness
from autograder.classroom.people.marks import TOTAL, Marks
from autograder.classroom.store.fingerprints import Suite
from autograder.classroom.store.records import Intake, TaskRun
from autograder.course.layout import Assignment, Course
from autograder.course.settings import CourseSettings, Task
from autograder.grades import score
from autograder.grades.record import Check, Grade, TaskResult
from autograder.grades.score import Score
from autograder.judge.feedback.bugs import bug_kinds

State = Literal["final", "pending", "unreadable", "missing", "excused"]

_OTHER_CARD = "Run on the class's card, or move the whole class with --retime."


@dataclass(frozen=True)
class Award:
    """Points that a person gave, in place of a task's checks."""

    title: str
    score: Score
    text: str = ""


@dataclass(frozen=True)
class Assessment:
    grade: Grade
    awards: dict[str, tuple[Award, ...]]  # by task
    scores: dict[str, Score]  # by task
    adjustments: tuple[Award, ...]  # to the total
    total: Score
    days_late: int | None  # None: late, and nobody has said by how much
    state: State
    concerns: tuple[str, ...]


@dataclass(frozen=True)
class GradingRules:
    course: Course
    assignment: Assignment
    suite: Suite
    card: str


def counted_tasks(course: CourseSettings, assignment: Assignment) -> list[Task]:
    return [task for task in assignment.tasks if task.entry or course.hand_marking == "csv"]


def assess(
    rules: GradingRules, handin: Handin, intake: Intake, runs: Mapping[str, TaskRun], marks: Marks
) -> Assessment:
    tasks = counted_tasks(rules.course.settings, rules.assignment)
    held = {
        name: run
        for name, run in runs.items()
        if run.code == intake.code.get(name) and run.confirmed
    }
    grade = _grade(rules, tasks, intake, held)
    awards = {task.id: given for task in tasks if (given := _awards(task, marks))}
    scores = {
        result.id: score.add(award.score for award in awards[result.id])
        if result.id in awards
        else score.task_score(result)
        for result in grade.tasks
    }
    total, policy = score.add(scores.values()), rules.course.settings.late
    days = _days_late(rules, handin, marks)
    concerns = [*handin.notes, *filter(None, [intake.problem]), *intake.notes, *intake.concerns]
    concerns += [
        f"There is no {task.file}."
        for task in tasks
        if intake.digest and task.rubric and not task.optional
        if task.id not in intake.documents and task.id not in awards
    ]
    concerns += _concerns(rules, grade, held, awards)
    if intake.resubmitted and awards:
        concerns.append("The hand-in has changed since the first run: check its marks.")
    adjustments = []
    state: State = "pending" if total.pending else "final"
    if (fixed := marks.numbers.get(TOTAL)) is not None:
        change = Score(round(fixed - total.earned, 2), -total.pending, 0)
        adjustments.append(Award(f"Total set to {fixed:g} by staff", change, marks.reason))
        state = "final"
    elif marks.excused:
        adjustments.append(Award("Excused", Score(0, 0, 0), marks.reason))
        state = "excused"
    elif not intake.code and total.pending:
        state = "unreadable" if handin.files or handin.problem else "missing"
    elif days is None and (policy.percent_per_day or policy.max_days is not None):
        concerns.append("Canvas calls this late, but gives no time: fill in `days late`.")
        state = "pending"
    elif days and (cost := lateness.penalty(total.earned, days, policy)):
        adjustments.append(
            Award(f"{days} {'day' if days == 1 else 'days'} late", Score(-cost, 0, 0))
        )
    if state == "missing":
        concerns.append("On the roster, with no submission.")
    total = score.add([total, *(adjustment.score for adjustment in adjustments)])
    if marks.comment:
        grade = replace(grade, notes=(*grade.notes, f"From the marker: {marks.comment}"))
    return Assessment(
        grade, awards, scores, tuple(adjustments), total, days, state, tuple(concerns)
    )


def _grade(
    rules: GradingRules, tasks: Sequence[Task], intake: Intake, runs: Mapping[str, TaskRun]
) -> Grade:
    parts = {
        task.id: validation.load(Grade, runs[task.id].grade) for task in tasks if task.id in runs
    }
    results = []
    for task in tasks:
        if task.id in parts:
            result = _reweighed(rules, parts[task.id].tasks[0], runs[task.id])
        else:
            result = TaskResult(
                task.id, "", 0, (_unjudged(task, intake),), by_hand=bool(task.rubric)
            )
        results.append(
            replace(
                result,
                title=task.title,
                points=task.points,
                optional=task.optional,
                speed=task.speed,
                family=task.family,
            )
        )
    assignment = rules.assignment
    base = next(reversed(parts.values()), Grade(assignment.name, "", ()))
    notes = [*filter(None, [intake.problem]), *intake.notes, *base.notes]
    if len(tasks) < len(assignment.tasks):
        notes.append("What a person marks is graded in Gradescope, and is not part of this total.")
    return replace(
        base,
        title=assignment.settings.title,
        tasks=tuple(results),
        gpu=" and ".join(sorted({part.gpu for part in parts.values()} - {""})),
        notes=tuple(notes),
        seconds=round(sum(part.seconds for part in parts.values()), 2),
    )


def _unjudged(task: Task, intake: Intake) -> Check:
    if task.rubric:
        absent = "" if task.id in intake.documents else f" There is no {task.file}."
        message = f"A person marks this.{absent}"
        return Check("by_hand", "Marked by hand", "pending", kind="by_hand", message=message)
    return Check("ungraded", "Not graded yet", "pending", message="This has not been graded.")


def _reweighed(rules: GradingRules, result: TaskResult, run: TaskRun) -> TaskResult:
    checks = []
    for check in result.checks:
        check = replace(check, weight=rules.suite.weights.get(check.name, check.weight))
        if check.timings and check.status == "passed" and run.timed:
            card, wanted = run.timed.card, rules.course.settings.gpu
            if card != rules.card or wanted.lower() not in card.lower():
                proper = rules.card if card != rules.card else wanted
                message = f"These times are from {card}, and the class is timed on {proper}."
                check = replace(check, status="pending", kind="other_card", message=message)
        checks.append(check)
    return replace(result, checks=tuple(checks))


def _awards(task: Task, marks: Marks) -> tuple[Award, ...]:
    if (points := marks.override(task)) is not None:
        return (Award("Set by staff", Score(points, 0, task.points), marks.reason),)
    given = marks.rubric(task)
    if all(value is None for value in given):
        return ()
    return tuple(
        Award(row.title, Score(value or 0, row.points if value is None else 0, row.points))
        for row, value in zip(task.rubric, given, strict=True)
    )


def _days_late(rules: GradingRules, handin: Handin, marks: Marks) -> int | None:
    extension, due = marks.numbers.get("extension days", 0.0), rules.assignment.settings.due
    if (entered := marks.numbers.get("days late")) is not None:
        return lateness.days_entered(entered, extension)
    if handin.time and due:
        return lateness.days_late(
            datetime.fromisoformat(handin.time), due, extension, rules.course.settings
        )
    return None if handin.late else 0


def _concerns(
    rules: GradingRules, grade: Grade, runs: Mapping[str, TaskRun], awards: Mapping[str, object]
) -> list[str]:
    kinds = bug_kinds(rules.assignment.settings)
    tasks: dict[str, list[str]] = {}
    for result in grade.tasks:
        if result.id in awards or result.id not in runs:
            continue
        if runs[result.id].tests != rules.suite.tests[result.id]:
            tasks.setdefault("Its tests have changed, and this is the earlier result.", []).append(
                result.id
            )
        for check in result.checks:
            undecided = check.status == "pending" and check.kind != "needs_gpu"
            if check.kind in kinds and (check.flagged or undecided or check.kind == "timeout"):
                text = kinds[check.kind].summary
                if check.kind == "other_card":
                    text = f"Timed on {runs[result.id].gpu}, which does not count. {_OTHER_CARD}"
                tasks.setdefault(text, []).append(result.id)
    return [f"{', '.join(dict.fromkeys(ids))}: {text}" for text, ids in tasks.items()]
