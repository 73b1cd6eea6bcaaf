"""Wording that every renderer shares."""

from collections.abc import Sequence

from autograder.course.settings import Ramp
from autograder.grades.record import Check, Grade, TaskResult, Timing
from autograder.grades.score import Score, ramp_credit

TIMING_COLUMNS = ("Shape", "Yours, µs", "torch, µs", "Speed-up", "Copy bandwidth", "Credit")


def points(score: Score) -> str:
    if score.pending and score.pending == score.possible and not score.earned:
        return f"pending / {score.possible:g}"
    waiting = f" ({score.pending:g} pending)" if score.pending else ""
    return f"{score.earned:g} / {score.possible:g}{waiting}"


def conditions(grade: Grade) -> str:
    where = grade.gpu or "the CPU, in Triton's interpreter"
    tests = "public tests only" if grade.public_only else "public and hidden tests"
    return f"Graded on {where}; {tests}."


def timing_rows(timings: Sequence[Timing], ramp: Ramp | None) -> list[tuple[str, ...]]:
    return [
        (
            timing.shape,
            f"{timing.student_us:.1f}",
            f"{timing.torch_us:.1f}",
            f"{timing.speed_up:.2f}×",
            f"{timing.bandwidth_share:.0%}",
            f"{ramp_credit(timing.ratio, ramp):.0%}" if ramp else "",
        )
        for timing in timings
    ]


def timing_table(timings: Sequence[Timing], ramp: Ramp | None) -> str:
    rows = [TIMING_COLUMNS, *timing_rows(timings, ramp)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True))
        for row in rows
    )


def explained(task: TaskResult) -> list[Check]:
    """The checks worth reading in full: the first failure, and the first of each other cause.

    Wrong values with no named cause are most likely the first failure again.
    """
    chosen: dict[str, Check] = {}
    for check in sorted(task.checks, key=lambda check: check.status == "pending"):
        if check.status != "passed" and not (chosen and check.kind == "values"):
            chosen.setdefault(check.kind, check)
    return list(chosen.values())[:2]
