"""One submission's total, from stored results, today's points, hand marks and lateness. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, Literal

from autograder import validation
from autograder.classroom.exports.handin import Handin, Person
from autograder.classroom.people import lateness
from autograder.classroom.people.decisions import Doubt, Marks
from autograder.classroom.people.lateness import Deadline, Extension
from autograder.classroom.people.marks import DAYS_LATE, EXTRA, TOTAL
from autograder.classroom.people.sheet import label
from autograder.classroom.store.fingerprints import Suite
from autograder.classroom.store.records import Intake, TaskRun
from autograder.course.layout import Assignment, Course
from autograder.course.settings import Task, course_zone
from autograder.files import short_code
from autograder.grades import score
from autograder.grades.record import Check, Grade, TaskResult
from autograder.grades.score import Score
from autograder.judge.feedback.bugs import bug_kinds
from autograder.text import counted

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
    at_stake: float | None  # the points that lateness takes a share of; None if it cannot
    late: dict[str, Any]  # what Gradescope needs to apply a later due date of its own


@dataclass(frozen=True)
class GradingRules:
    course: Course
    assignment: Assignment
    suite: Suite
    card: str

    @property
    def tasks(self) -> list[Task]:
        """Those that count in the totals."""
        in_csv = self.course.settings.hand_marking == "csv"
        return [task for task in self.assignment.tasks if task.entry or in_csv]

    @property
    def deadline(self) -> Deadline:
        course, assignment = self.course.settings, self.assignment.settings
        policy = assignment.late.applied_to(course.late)
        return Deadline(assignment.due, course_zone(course.timezone), policy)


def assess(
    rules: GradingRules,
    key: str,
    handin: Handin,
    person: Person,
    intake: Intake,
    runs: Mapping[str, TaskRun],
    marks: Marks,
) -> Assessment:
    tasks = rules.tasks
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
    total = score.add(score.in_total(result, scores[result.id]) for result in grade.tasks)
    policy, days = rules.deadline.policy, _days_late(rules.deadline, handin, person, marks)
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
    adjustments, at_stake, late = [], None, {}
    state: State = "pending" if total.pending else "final"
    doubts = [*marks.doubts, *(Doubt(text, short_code(key, text)) for text in handin.doubts)]
    if (fixed := marks.numbers.get(TOTAL)) is not None:
        change = Score(round(fixed - total.earned, 2), -total.pending, 0)
        adjustments.append(Award(f"Total set to {fixed:g} by staff", change, marks.reasons[TOTAL]))
        state = "final"
    elif marks.excused:
        adjustments.append(Award("Excused", Score(0, 0, 0), marks.reasons[TOTAL]))
        state, doubts = "excused", list(marks.doubts)
    elif not intake.code and total.pending:
        state = "unreadable" if handin.files or handin.problem else "missing"
        at_stake = total.earned
    else:
        at_stake = total.earned
        doubts += [
            Doubt(t, short_code(key, t, intake.work)) for t in _unread(intake, grade, awards)
        ]
        if days is None and policy.has_penalty:
            doubts.append(Doubt("Canvas calls this late, but gives no time: fill in `days late`."))
        elif days and (cost := lateness.penalty(at_stake, days, policy)):
            adjustments.append(Award(late_title(days), Score(-cost, 0, 0), _slip_days(rules)))
            if DAYS_LATE not in marks.numbers:
                late = {"handed_in": handin.time, "at_stake": at_stake, "policy": asdict(policy)}
                late["timezone"] = rules.course.settings.timezone
        is_a_rubric_row = any(label(f"{t.id} {r.id}") == EXTRA for t in tasks for r in t.rubric)
        if (extra := marks.numbers.get(EXTRA)) and not is_a_rubric_row:
            adjustments.append(Award("Extra credit", Score(extra, 0, 0), marks.reasons[EXTRA]))
    doubts = [doubt for doubt in doubts if doubt.code not in marks.checked]
    if state == "missing":
        concerns += ["On the roster, with no submission.", *handin.doubts]
    else:
        concerns += map(str, doubts)
        state = "pending" if doubts and state != "unreadable" else state
    total = score.add([total, *(adjustment.score for adjustment in adjustments)])
    if marks.comment:
        grade = replace(grade, notes=(*grade.notes, f"From the marker: {marks.comment}"))
    concerns += marks.notes
    return Assessment(
        grade,
        awards,
        scores,
        tuple(adjustments),
        total,
        days,
        state,
        tuple(concerns),
        at_stake,
        late,
    )


def late_title(days: int) -> str:
    return f"{counted(days, 'day')} late"


def _slip_days(rules: GradingRules) -> str:
    policy = rules.deadline.policy
    if policy.slip_days and policy.max_slip_days != 0:
        return "This is before any slip days, which count in the course's gradebook."
    return ""


def _unread(intake: Intake, grade: Grade, awards: Mapping[str, object]) -> list[str]:
    """A file that was not read matters only if points were lost."""
    lost = any(
        score.task_status(task) in ("failed", "not_started")
        for task in grade.tasks
        if task.id not in awards and task.points
    )
    text = f"Work may be in {', '.join(intake.unread)}, which cannot be read: use --replace."
    return [*intake.doubts, *([text] if intake.unread and lost else [])]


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
                extra_credit=task.extra_credit,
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
    points, reason = marks.override(task)
    if points is not None:
        return (Award("Set by staff", Score(points, 0, task.points), reason),)
    given = marks.rubric(task)
    if all(value is None for value in given):
        return ()
    return tuple(
        Award(row.title, Score(value or 0, row.points if value is None else 0, row.points))
        for row, value in zip(task.rubric, given, strict=True)
    )


def _days_late(deadline: Deadline, handin: Handin, person: Person, marks: Marks) -> int | None:
    extensions = [Extension(), *marks.extensions]
    if own := handin.due_dates.get(person.email.lower()):
        extensions.append(deadline.until(datetime.fromisoformat(own)))
    if (entered := marks.numbers.get(DAYS_LATE)) is not None:
        return min(deadline.days_entered(entered, extension) for extension in extensions)
    if handin.time and deadline.due:
        time = datetime.fromisoformat(handin.time)
        return min(deadline.days_late(time, extension) for extension in extensions)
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
