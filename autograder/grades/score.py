"""Points from a grade record. Pure, and exact: the sums are done in hundredths of a point."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from autograder.course.settings import Ramp
from autograder.grades.record import Check, Grade, Status, TaskResult


@dataclass(frozen=True)
class Score:
    """`pending` is the part of `possible` that nobody has judged yet."""

    earned: float
    pending: float
    possible: float


def ramp_credit(ratio: float, ramp: Ramp) -> float:
    """From 1 at `ramp.full` times torch's time to 0 at `ramp.zero`, linear in the logarithm."""
    return min(1.0, max(0.0, math.log(ramp.zero / ratio) / math.log(ramp.zero / ramp.full)))


def check_scores(task: TaskResult) -> list[Score]:
    """The task's points, shared among its checks by weight."""
    shares = _share(round(task.points * 100), [check.weight for check in task.checks])
    return [
        Score(
            earned=math.floor(share * _credit(check, task.speed) + 1e-9) / 100,
            pending=share / 100 if check.status == "pending" else 0.0,
            possible=share / 100,
        )
        for check, share in zip(task.checks, shares, strict=True)
    ]


def task_score(task: TaskResult) -> Score:
    return add(check_scores(task))


def total(grade: Grade) -> Score:
    return add(in_total(task, task_score(task)) for task in grade.tasks)


def in_total(task: TaskResult, points: Score) -> Score:
    """Extra credit adds to what is earned, and not to what is possible."""
    return Score(points.earned, points.pending, 0) if task.extra_credit else points


def add(scores: Iterable[Score]) -> Score:
    rows = [(score.earned, score.pending, score.possible) for score in scores]
    return Score(*(round(math.fsum(row[i] for row in rows), 2) for i in range(3)))


def task_status(task: TaskResult, *, hidden: bool = True) -> Status:
    """Without `hidden`, by its public tests alone."""
    statuses = {check.status for check in task.checks if hidden or not check.hidden}
    order: tuple[Status, ...] = ("failed", "not_started", "pending")
    return next((status for status in order if status in statuses), "passed")


def needs_work(grade: Grade) -> bool:
    """Whether a required task fails or is not started."""
    required = (task for task in grade.tasks if not task.optional)
    return any(task_status(task) in ("failed", "not_started") for task in required)


def _credit(check: Check, ramp: Ramp | None) -> float:
    if check.status != "passed":
        return 0.0
    if ramp is None or not check.timings:
        return 1.0
    return sum(ramp_credit(timing.ratio, ramp) for timing in check.timings) / len(check.timings)


def _share(amount: int, weights: Sequence[float]) -> list[int]:
    """Whole shares that add up to `amount`; the largest remainders get what is left over."""
    parts = [Fraction(weight) for weight in weights] if any(weights) else [1] * len(weights)
    exact = [Fraction(amount * part, sum(parts)) for part in parts]
    shares = [math.floor(value) for value in exact]
    neediest = sorted(range(len(exact)), key=lambda i: (shares[i] > 0, shares[i] - exact[i]))
    for i in [i for i in neediest if parts[i]][: amount - sum(shares)]:
        shares[i] += 1
    return shares
